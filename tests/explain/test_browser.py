"""The page in headless Chromium. With NANONET_NEEDS_BROWSER set, its absence is a failure."""

import os
import shutil

import pytest

import nanonet as nn
from tests.explain import cases, readers

FLAGS = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]


@pytest.fixture(scope="module")
def browser():
    path = next(
        filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None
    )
    if not path:
        (pytest.fail if os.environ.get("NANONET_NEEDS_BROWSER") else pytest.skip)("No Chromium.")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=FLAGS)


@pytest.fixture
def show(browser, tmp_path):
    """Opens an explanation. Any message on the console, or request, fails the test."""
    page, file, complaints = browser.new_page(offline=True), tmp_path / "page.html", []
    page.on("console", lambda message: complaints.append(message.text))
    page.on("pageerror", lambda error: complaints.append(error))
    page.on("request", lambda asked: asked.url == file.as_uri() or complaints.append(asked.url))

    def show(explanation, width=1400, notebook=False):
        if notebook:
            file.write_text(f'<meta charset="utf-8">{explanation._repr_html_()}', "utf-8")
        else:
            explanation.save(file)
        page.set_viewport_size({"width": width, "height": 900})
        page.goto(file.as_uri())
        return page

    yield show
    page.close()
    assert complaints == []


def title(page):
    return page.locator(".step:visible h2").text_content()


def drawn(page, kind):
    return page.locator(f".{kind}.shown text:not(.symbol)").all_text_contents()


def test_keys_and_buttons_move_values_forward_and_errors_back(show):
    page = show(cases.mazur())
    assert (title(page), drawn(page, "value")) == (
        "Weighted input",
        ["0.05", "0.1", "0.378", "0.392"],
    )
    assert page.locator("#back").is_disabled()
    page.keyboard.press("ArrowRight")
    assert (title(page), drawn(page, "value")) == ("Activation", ["0.05", "0.1", "0.593", "0.597"])
    for _ in range(3):
        page.click("#next")
    assert (title(page), drawn(page, "error")) == ("Cost", [])
    page.keyboard.press("ArrowRight")
    assert drawn(page, "error") == ["0.138", "−0.0381"]
    page.click('[title="Error of the hidden layer"]')
    assert drawn(page, "error") == ["0.00877", "0.00995", "0.138", "−0.0381"]
    assert drawn(page, "link.lit ") == ["0.4", "0.45", "0.5", "0.55"]
    page.keyboard.press("End")
    page.keyboard.press("ArrowRight")
    assert title(page) == "New cost"
    page.keyboard.press("ArrowLeft")
    page.click("#back")
    assert title(page) == "Update the weights"


def test_a_click_on_a_weight_opens_its_gradient_and_its_nudges(show):
    page = show(cases.mazur())
    box = page.get_by_label("Weight (0, 0) of layer 2").bounding_box()
    page.mouse.click(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2)
    probe = page.locator(".probe:visible")
    assert readers.from_mathml(probe.locator(".worked").first.inner_html()) == pytest.approx(
        [0.5933 * 0.1385, 0.08217]
    )
    model = cases.backprop_steps.network()
    model.parameters["2.w"][0, 0] += 0.1
    change = model.gradients(cases.backprop_steps.X, cases.backprop_steps.Y)[0] - 0.298371109
    assert probe.locator("td").all_text_contents()[:3] == ["0.1", "0.008217", f"{change:.4g}"]
    page.keyboard.press("Escape")
    assert probe.count() == 0
    page.locator('.step:visible [data-name="w1"] button').last.click()
    assert probe.locator("h2").text_content().endswith("= 0.3")


def test_a_convnet_draws_its_windows_and_fits_a_phone(show):
    explanation = nn.explain(*cases.case("convnet"))
    page, illustrated = show(explanation, width=380), set()
    for _ in explanation.steps:
        assert page.evaluate("document.documentElement.scrollWidth") <= 380
        if page.locator(".step:visible .windows").count():
            illustrated.add(title(page))
        page.keyboard.press("ArrowRight")
    assert illustrated == {
        *("Convolution", "Gradient of the kernels", "Back through Conv2D"),
        *("Max-pooling", "Back through MaxPool2D"),
    }
    page.locator("#network .cell").first.click()
    assert page.locator(".probe:visible .windows svg").count() == 2


def test_in_a_notebook_it_moves_and_names_stay_text(show):
    frame = show(cases.awkward_names(), notebook=True).frame_locator("iframe")
    assert frame.locator(".name.before").all_text_contents() == cases.NAMES
    frame.locator("#next").click()
    assert frame.locator(".step:visible .result th").all_text_contents() == cases.NAMES
