"""What is shown is what training computes, and follows from what else is shown."""

import copy
import pickle
import re

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import nanonet as nn
from nanonet.explain.typeset import TEXT
from tests.explain import cases, readers

every_case = pytest.mark.parametrize("name", cases.CASES)

MAZUR = {
    "a1": [0.593269992, 0.596884378],
    "a2": [0.751365070, 0.772928465],
    "C": [0.298371109],
    "delta2": [0.138498562, -0.038098237],
    "delta1": [0.008771355, 0.009954255],
    "new w1": [0.149780716, 0.199561432, 0.249751144, 0.299502287],
    "new w2": [0.358916480, 0.408666186, 0.511301270, 0.561370121],
    "new C": [0.280471447],
}


def displayed(explanation, name):
    layout = next(each for each in explanation.document.layouts if each.step.name == name)
    return [float(readers.python(cell.text)) for cell in layout.result.cells]


def test_mazurs_numbers_are_held_and_displayed():
    explanation = cases.mazur(digits=10)
    for name, published in MAZUR.items():
        assert_allclose(explanation[name].ravel(), published, atol=6e-10, rtol=0)
        assert_allclose(displayed(explanation, name), published, atol=6e-10, rtol=0)


def test_the_steps_are_those_of_the_book():
    steps = cases.mazur().steps
    assert [step.name for step in steps] == [
        *("z1", "a1", "z2", "a2", "C"),
        *("delta2", "dC/db2", "dC/dw2", "delta1", "dC/db1", "dC/dw1"),
        *("new w1", "new b1", "new w2", "new b2", "new C"),
    ]
    assert steps[0].formula.text == "z¹ = w¹ a⁰ + b¹"
    assert steps[8].formula.text == "δ¹ = ((w²)ᵀ δ²) ⊙ φ′(z¹)"
    assert steps[10].formula.text == "∂C/∂w¹[j,k] = a⁰[k] δ¹[j]"


@every_case
def test_the_matrix_forms_hold(name):
    for step in nn.explain(*cases.case(name)).steps:
        if step.headline:
            source, arrays = step.headline.text.split(" = ")[1], {}
            symbols = {TEXT.symbol(each.symbol): each for each in step.quantities.values()}
            for i, symbol in enumerate(sorted(symbols, key=len, reverse=True)):
                source, quantity = source.replace(symbol, f"v{i}"), symbols[symbol]
                arrays[f"v{i}"] = quantity.value[0] if quantity.batched else quantity.value
            source = re.sub(r"(?<=[\dT]) (?=v)", " @ ", source.replace("ᵀ", ".T"))
            assert_allclose(eval(readers.python(source), arrays), step.value[0], atol=1e-12)


@every_case
def test_a_symbol_has_one_meaning(name):
    seen = {}
    for step in nn.explain(*cases.case(name)).steps:
        used = [each for equation in step.equations for each in equation.quantities.values()]
        for each in (*used, *step.values):
            first = seen.setdefault(each.name, each.value)
            assert_allclose(each.value.ravel(), first.ravel(), atol=1e-9, err_msg=each.name)


def test_the_cases_hold_every_layer():
    used = {
        type(layer) for name in cases.CASES for layer in cases.case(name)[0].state.network.layers
    }
    exported = {getattr(nn.layers, name) for name in nn.layers.__all__}
    kinds = {kind for kind in exported if issubclass(kind, nn.Layer)}
    assert kinds - used == {nn.Layer, nn.layers.Activation}


@every_case
def test_it_shows_the_gradients_and_the_step_of_the_model(name):
    model, x, y, optimizer = cases.case(name)
    explanation = nn.explain(model, x, y, digits=12)
    cost, gradients = model.gradients(x, y)
    model.step(x, y, optimizer)
    assert explanation.cost == pytest.approx(cost)
    for phase, expected in ("backward", gradients), ("update", model.parameters):
        layouts = [e for e in explanation.document.layouts if e.step.phase == phase]
        shown = {each.step.parameter: each for each in layouts if each.step.parameter}
        assert shown.keys() == expected.keys()
        for parameter, layout in shown.items():
            assert_allclose(layout.step.value, expected[parameter], atol=1e-12)
            for cell in layout.result.cells:
                value = expected[parameter][cell.index]
                assert float(readers.python(cell.text)) == pytest.approx(value, 1e-11, 1e-11)
    model.state.steps -= 1  # the same noise again
    assert explanation.new_cost == pytest.approx(model.gradients(x, y)[0])


def check_equations(explanation):
    rng = np.random.default_rng(0)
    for equation in (each for step in explanation.steps for each in step.equations):
        result, text = equation.result, equation.formula.text
        assert_allclose(equation.evaluate(), result.value, rtol=1e-7, atol=1e-9, err_msg=text)
        arrays = {
            TEXT.symbol(each.symbol, "§").replace("[§]", "§"): each.value[(0,) * each.hidden]
            for each in equation.quantities.values()
        }
        for index in [result.peak, tuple(rng.integers(size) for size in result.value.shape)]:
            read = readers.equation_at(text, arrays, equation.ranges, index[result.hidden :])
            assert read == pytest.approx(result.value[index], rel=1e-7, abs=1e-9), text


@every_case
def test_each_displayed_equation_on_its_operands_gives_its_result(name):
    explanation = nn.explain(*cases.case(name))
    check_equations(explanation)
    assert name == "your own" or all(step.equations for step in explanation.steps)


@every_case
def test_the_numbers_put_in_give_the_result_in_every_notation(name):
    for layout in nn.explain(*cases.case(name), digits=13).document.layouts:
        for formula in (each.formula for line in layout.lines for each in line.workings):
            values = readers.from_text(formula.text)
            assert values[0] == pytest.approx(values[-1], rel=1e-6, abs=1e-8), formula.text
            assert readers.from_latex(formula.latex) == pytest.approx(values, abs=1e-9)
            assert readers.from_mathml(formula.mathml) == pytest.approx(values, abs=1e-9)


def test_a_frozen_batch_norm_uses_its_running_statistics_and_stays():
    model, x, y, _ = cases.case("norms")
    model.freeze("1")
    explanation = nn.explain(model, x, y)
    check_equations(explanation)
    assert_array_equal(explanation["mu2"], model.layers[1].mean)
    assert_array_equal(explanation["new gamma2"], model.layers[1].gamma)


def test_the_slope_is_shown_cancelling_under_cross_entropy():
    step = next(s for s in nn.explain(*cases.case("one sample")).steps if s.name == "delta2")
    assert [equation.formula.text for equation in step.equations] == [
        "∂C/∂a² = (a² − y) / (a² ⊙ (1 − a²))",
        "φ′(z²) = a² ⊙ (1 − a²)",
        "δ² = ∂C/∂a² ⊙ φ′(z²)",
        "δ² = a² − y",
    ]


def test_your_own_layer_shows_its_values():
    model, x, y, _ = cases.case("your own")
    step = nn.explain(model, x, y).steps[1]
    assert (step.title, step.equations) == ("Through Cube", [])
    assert list(step.quantities) == ["z1", "my_scale2", "z2"]
    assert_allclose(step.value, model.activations(x)["1"])


def test_a_subclass_with_its_own_code_is_not_given_its_parents_equations():
    class Doubled(nn.ReLU):
        def backward(self, saved, delta, run):
            return 2 * delta, {}

    model = nn.Model(cases.dense(Doubled()), nn.Quadratic(), seed=0)
    steps = nn.explain(model, cases.ROWS, cases.AMOUNTS).steps
    assert [step.equations for step in steps if step.layer == "1"] == [[], []]


def test_the_model_is_left_as_it_was(tmp_path):
    model, x, y, _ = cases.case("norms")
    before = pickle.dumps(model)
    nn.explain(model, x, y, nn.Adam()).save(tmp_path / "page.html")
    nn.explain(model, x, y)
    assert pickle.dumps(model) == before

    unbuilt = nn.Model([nn.Dense(2)], nn.Quadratic(), seed=0)
    explanation = nn.explain(unbuilt, x, y)
    assert not unbuilt.state.network.built
    assert explanation.cost == pytest.approx(unbuilt.gradients(x, y)[0])


def test_later_changes_do_not_reach_it():
    model, x, y, optimizer = cases.case("curves")
    x, y = copy.deepcopy((x, y))
    explanation, twin = nn.explain(model, x, y), str(nn.explain(model, x, y))
    model.step(x, y, optimizer)
    x[...], y[...] = 0, 0
    assert str(explanation) == twin


def test_it_says_which_optimiser_it_took():
    model, x, y = nn.Model([nn.Dense(2)], nn.Quadratic(), seed=0), cases.ROWS, cases.AMOUNTS
    assert "SGD(0.1), since the model has no optimiser" in str(nn.explain(model, x, y))
    assert "SGD(0.5), as given" in str(nn.explain(model, x, y, nn.SGD(0.5)))
    model.fit(x, y, epochs=3, progress=False)
    assert re.search(r"Adam\(.*\), the model's own, on its step 4", str(nn.explain(model, x, y)))


def test_a_schedule_in_epochs_gives_the_next_epochs_rate():
    model, x, y = nn.Model([nn.Dense(2)], nn.Quadratic(), seed=0), cases.ROWS, cases.AMOUNTS
    optimizer = nn.SGD(nn.schedules.Cosine(0.1, epochs=4))
    model.fit(x, y, optimizer=optimizer, epochs=2, batch_size=1, progress=False)
    assert nn.explain(model, x, y)["eta"] == pytest.approx(0.05)


@pytest.mark.parametrize("name", ["convnet", "residual", "norms", "weighted"])
def test_a_model_on_a_device_gives_the_same_page(name, cupy):
    on_host, on_device = (nn.explain(*cases.case(name, device=each)) for each in ("cpu", "gpu"))
    for ours, theirs in zip(on_host.steps, on_device.steps, strict=True):
        assert_allclose(ours.value, theirs.value, atol=1e-9)
    assert on_device._repr_html_().count("data-probe") == on_host._repr_html_().count("data-probe")


def test_bad_arguments_are_named():
    model, x, y, _ = cases.case("curves")
    with pytest.raises(TypeError, match="optimizer"):
        nn.explain(model, x, y, "sgd")
    with pytest.raises(ValueError, match=r"x\[None\]"):
        nn.explain(model, x[0], y[0])
    with pytest.raises(KeyError, match="'delta1'"):
        nn.explain(model, x, y)["error"]
