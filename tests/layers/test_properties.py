"""What must hold for every layer, alone and in random stacks."""

import dataclasses
import pickle

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import nanonet as nn
from tests import stand_in
from tests.strategies import LAYERS, assert_slopes, concrete, layer_cases

every_layer = pytest.mark.parametrize(
    "kind", [*LAYERS, None], ids=lambda kind: kind.__name__ if kind else "stack"
)
fewer = settings(max_examples=settings().max_examples // 2)


def test_every_built_in_layer_has_a_strategy():
    assert concrete(nn.Layer, "forward") == set(LAYERS)


def assert_backward_is_the_derivative(case):
    def cost():
        return (case.layer.forward(case.x, case.run())[0] * case.delta).sum()

    claimed, arrays = case.passes(), {"input": case.x, **case.arrays()}
    assert claimed.pop("output").shape == case.delta.shape
    assert claimed.keys() == arrays.keys()
    for name, array in arrays.items():
        assert_slopes(claimed[name], cost, array, name)


@pytest.mark.parametrize("kind", LAYERS)
@given(data=st.data())
def test_backward_matches_central_differences(kind, data):
    assert_backward_is_the_derivative(data.draw(layer_cases(kind)))


@settings(max_examples=5 * settings().max_examples)
@given(layer_cases())
def test_backward_matches_central_differences_through_a_stack(case):
    assert_backward_is_the_derivative(case)


@every_layer
@fewer
@given(data=st.data())
def test_neither_pass_changes_its_inputs_or_the_layer(kind, data):
    case = data.draw(layer_cases(kind))
    before = pickle.loads(pickle.dumps(case.layer))
    arrays = [*case.arrays().values(), *case.arrays("statistic_names").values()]
    for array in (case.x, case.delta, *arrays):
        array.flags.writeable = False

    run = case.run()
    output, saved = case.layer.forward(case.x, run)
    kept = output.copy()
    first = [np.copy(case.layer.backward(saved, case.delta, run)[0]) for _ in range(2)]
    case.layer.forward(case.x + 1, case.run())

    assert_array_equal(output, kept)
    assert_array_equal(*first)  # the record can be used twice
    for (_, old), (_, new) in zip(before.walk(), case.layer.walk(), strict=True):
        assert vars(new).keys() == vars(old).keys()
        assert repr(vars(new)) == repr(vars(old))


@every_layer
@fewer
@given(data=st.data())
def test_the_shortcuts_of_training_change_no_gradient(kind, data):
    case = dataclasses.replace(data.draw(layer_cases(kind)), training=True)
    full, lean = case.passes(), case.passes(needs_input_gradient=False, keeps_records=False)
    for name in ("output", *case.arrays()):
        assert_allclose(lean[name], full[name], 1e-12, 1e-12)


@every_layer
@fewer
@given(data=st.data())
def test_float32_stays_float32_and_close_to_float64(kind, data):
    case = data.draw(layer_cases(kind))
    exact = case.passes()
    for name, value in case.placed("float32").passes().items():
        assert value.dtype == np.float32, name
        assert exact[name].dtype == np.float64, name
        assert_allclose(value, exact[name], 1e-3, 1e-3 * max(1, np.abs(exact[name]).max()))


@every_layer
@fewer
@given(data=st.data())
def test_rows_do_not_depend_on_where_the_batch_is_cut(kind, data):
    case = data.draw(layer_cases(kind))
    if any(layer.batching != "rows" for _, layer in case.layer.walk()):
        case.training = False  # when predicting, no built-in layer lets rows meet
    whole, size = case.passes(), len(case.x)
    cut = data.draw(st.integers(1, max(size - 1, 1)))
    parts = [
        dataclasses.replace(case, x=case.x[start:stop], delta=case.delta[start:stop]).passes(
            first_row=start, batch_size=size
        )
        for start, stop in [(0, cut), (cut, size)]
        if start < stop
    ]
    for name, value in whole.items():
        join = np.concatenate if name in ("output", "input") else sum
        assert_allclose(join([part[name] for part in parts]), value, 1e-9, 1e-10, err_msg=name)


@every_layer
@fewer
@given(data=st.data())
def test_the_device_gives_the_same_values_without_waiting(kind, data):
    case = data.draw(layer_cases(kind))
    with stand_in.installed() as cupy:
        moved = case.placed("float64", "gpu")
        stand_in.waits.clear()
        results = moved.passes(xp=cupy)
        assert stand_in.waits == []
    for name, value in case.passes().items():
        assert_allclose(results[name].get(), value, 1e-9, 1e-10, err_msg=name)


@every_layer
@settings(max_examples=settings().max_examples // 4)
@given(data=st.data())
def test_a_layer_survives_save_and_load(kind, tmp_path_factory, data):
    case, path = data.draw(layer_cases(kind)), tmp_path_factory.getbasetemp() / "layer.npz"
    nn.Model([case.layer], nn.Quadratic(), input_shape=case.x.shape[1:], dtype="float64").save(path)
    (layer,) = nn.load(path).layers
    assert repr(layer) == repr(case.layer)
    loaded = dataclasses.replace(case, layer=layer).passes()
    for name, value in case.passes().items():
        assert_allclose(loaded[name], value, 1e-12, 1e-12, err_msg=name)
