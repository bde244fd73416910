import io
import re
import sys
from html.parser import HTMLParser

import numpy as np
import pytest
from markdown_it import MarkdownIt

import nanonet as nn
from nanonet.explain.figures import figure_for
from nanonet.explain.nudge import probes
from tests.explain import cases


class Page(HTMLParser):
    def __init__(self, source):
        super().__init__()
        self.tags, self.texts = [], []
        self.feed(source)

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def handle_data(self, data):
        self.texts.append(data)

    def count(self, tag):
        return sum(name == tag for name, _ in self.tags)


def saved(explanation, path):
    explanation.save(path)
    return path.read_text("utf-8")


@pytest.mark.parametrize("name", cases.CASES)
def test_every_view_has_every_step(name, tmp_path):
    explanation = nn.explain(*cases.case(name, dtype="float32"))
    count = len(explanation.steps)
    assert len(re.findall(r"^Step \d+ of", str(explanation), re.MULTILINE)) == count
    assert saved(explanation, tmp_path / "a.md").count("\n## ") == count
    assert saved(explanation, tmp_path / "a.html").count('<section class="step') == count
    latex = saved(explanation, tmp_path / "a.tex")
    assert latex.count(r"\subsection") == count
    assert latex.isascii()  # or pdflatex would stop at a Greek letter


def test_names_stay_text_in_every_view(tmp_path):
    explanation = cases.awkward_names()
    assert re.search(r"<script> +a_b +50%", str(explanation))

    page = Page(saved(explanation, tmp_path / "a.html"))
    assert page.count("script") == 1
    assert set(cases.NAMES) <= set(page.texts)

    [(tag, frame)] = Page(explanation._repr_html_()).tags
    assert (tag, frame["srcdoc"]) == ("iframe", (tmp_path / "a.html").read_text("utf-8"))

    markdown = Page(MarkdownIt().enable("table").render(saved(explanation, tmp_path / "a.md")))
    assert markdown.count("script") == 0
    assert set(cases.NAMES) <= set(markdown.texts)

    latex = saved(explanation, tmp_path / "a.tex")
    assert all(name in latex for name in ("$<$script$>$", r"a\_b", r"50\%"))
    assert not any(name in latex for name in cases.NAMES)


def test_a_name_cannot_style_or_steer_the_terminal():
    names = ["[red]x", "\x1b[2J"]
    model = nn.Model([nn.Dense(2)], nn.CrossEntropy(), classes=names, seed=0)
    assert re.search(r"\[red\]x +\\x1b\[2J", str(nn.explain(model, [[1.0]], names[:1])))


@pytest.mark.parametrize("encoding", ["ascii", "cp1252"])
def test_it_prints_where_there_is_no_greek(encoding, monkeypatch):
    monkeypatch.setattr(sys, "stdout", out := io.TextIOWrapper(io.BytesIO(), encoding))
    print(cases.mazur(), *(nn.explain(*cases.case(name)) for name in ("one sample", "norms")))
    steps = nn.explain(*cases.case("one sample")).steps
    print(steps, *(step.formula for step in steps))
    out.seek(0)
    printed = out.read()
    assert "delta^1 = ((w^2)^T delta^2) (.) phi'(z^1)" in printed
    assert "\\" not in printed


def test_overflow_is_shown_rather_than_raised(tmp_path):
    model = nn.Model(cases.dense(nn.ReLU()), nn.Quadratic(), seed=0)
    explanation = nn.explain(model, cases.ROWS * 1e30, cases.AMOUNTS)
    assert "not a finite number" in explanation.steps[-1].why
    assert "<mn>inf</mn>" in saved(explanation, tmp_path / "a.html")


def test_an_unknown_suffix_is_refused(tmp_path):
    with pytest.raises(ValueError, match=r"\.html.*\.md.*\.tex"):
        cases.mazur().save(tmp_path / "a.pdf")


def test_the_mnist_convnet_is_summarised(tmp_path):
    features = [each for n in (32, 64) for each in (nn.Conv2D(n, 3), nn.ReLU(), nn.MaxPool2D(2))]
    model = nn.Model(
        [*features, nn.Flatten(), nn.Dropout(0.5), nn.Dense(10)], nn.CrossEntropy(), seed=0
    )
    explanation = nn.explain(model, np.random.default_rng(0).random((1, 28, 28)), [3], nn.Adam())
    explanation.save(tmp_path / "a.html")
    assert (tmp_path / "a.html").stat().st_size < 2_000_000
    assert "{1596 more}" in str(explanation)


@pytest.mark.parametrize("name", ["weighted binary", "convnet", "residual", "your own"])
def test_a_small_nudge_changes_the_cost_as_predicted(name):
    explanation = nn.explain(*cases.case(name, dtype="float32"))
    gradients = [step for step in explanation.steps if step.parameter and step.phase == "backward"]
    wanted = {step.parameter: [step.result.peak] for step in gradients}
    found = list(probes(explanation._graph, explanation.steps, wanted, 4))
    assert len(found) == len(wanted)
    for probe in found:
        small = probe.nudges[-1]
        assert small.measured == pytest.approx(small.predicted, rel=0.05, abs=2e-6)


def test_a_nudge_exposes_a_wrong_gradient():
    class Flipped(nn.Tanh):
        def backward(self, saved, delta, run):
            return -super().backward(saved, delta, run)[0], {}

    model = nn.Model(cases.dense(Flipped()), nn.Quadratic(), seed=0)
    explanation = nn.explain(model, cases.ROWS, cases.AMOUNTS)
    [probe] = probes(explanation._graph, explanation.steps, {"0.w": [(0, 0)]}, 4)
    assert probe.nudges[-1].measured == pytest.approx(-probe.nudges[-1].predicted, rel=0.05)


def drawn(layers, image, step_name):
    """The figure for one step of a network whose weights are all 1."""
    model = nn.Model(layers, nn.Quadratic(), input_shape=np.shape(image))
    for name in model.parameters:
        model.parameters[name] = float(name.endswith("w"))
    explanation = nn.explain(model, [image], np.zeros_like(model([image])))
    layout = next(each for each in explanation.document.layouts if each.step.name == step_name)
    node = next(each for each in explanation._graph.nodes if each.layer.path == layout.step.layer)
    return figure_for(node, layout.step, layout.lines[0].workings[0])


def test_the_winning_cells_are_ringed():
    image = [[1, 2, 9, 3], [4, 3, 5, 6], [0, 0, 1, 1], [0, 7, 1, 1]]
    for name, panel in ("a2", 0), ("delta1", 1):
        boxes = drawn([nn.Conv2D(1, 1), nn.MaxPool2D(2)], image, name).panels[panel].boxes
        assert {box[:2] for box in boxes if "dot" in box.kind} == {(1, 0), (0, 2), (3, 1), (2, 2)}


def test_the_patches_behind_a_kernels_gradient_are_outlined():
    pixels, errors = drawn([nn.Conv2D(1, 2, stride=2)], np.ones((4, 4)), "dC/dw1").panels
    patches = [box[:4] for box in pixels.boxes if box.label]
    assert patches == [(0, 0, 2, 2), (0, 2, 2, 2), (2, 0, 2, 2), (2, 2, 2, 2)]
    assert [box[:2] for box in errors.boxes] == [(0, 0), (0, 1), (1, 0), (1, 1)]


def test_overlapping_patches_are_counted():
    _, pixels, counts = drawn([nn.Conv2D(1, 1), nn.Conv2D(1, 2)], np.ones((3, 3)), "delta1").panels
    assert "".join(text for _, _, text in counts.numbers) == "121242121"
    patches = {box[:2] for box in pixels.boxes if box.height == 2}
    assert len(patches) == 3
    assert patches < {(0, 0), (0, 1), (1, 0), (1, 1)}  # those that hold the middle pixel


def test_the_names_can_be_listed_and_looked_for():
    explanation = cases.mazur()
    assert {"delta1", "dC/da1", "w2"} <= set(explanation)
    assert "delta3" not in explanation
