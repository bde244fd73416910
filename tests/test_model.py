import copy
import pickle
import subprocess
import sys

import numpy as np
import pytest

import nanonet as nn

X = np.random.default_rng(0).normal(size=(20, 3))
Y = np.where(X[:, 0] > 0, "yes", "no")
LAYERS = [nn.Standardize(), nn.Dense(4), nn.Tanh(), nn.Dropout(0.2), nn.Dense(1)]


def make(seed=0, **keywords):
    return nn.Model(LAYERS, nn.BinaryCrossEntropy(), seed=seed, **keywords)


def trained(model):
    model.fit(X, Y, epochs=2, batch_size=8)
    return model


def test_all_randomness_flows_from_the_seed():
    first, again, other = (trained(make(seed)).theta.tolist() for seed in (1, 1, 2))
    assert first == again != other
    unseeded = trained(make(None))
    assert (trained(make(unseeded.seed)).theta == unseeded.theta).all()


def test_importing_loads_only_numpy_and_training_leaves_its_global_state_alone():
    script = """
import pickle, sys, numpy as np
state = lambda: pickle.dumps((np.random.get_state(), np.geterr()))
before, loaded = state(), set(sys.modules)
import nanonet as nn
print(*{name.split(".")[0] for name in set(sys.modules) - loaded} - sys.stdlib_module_names)
nn.Model([nn.Dense(2), nn.Dropout(0.5)], nn.Quadratic()).fit(np.eye(4), [0, 1] * 2, validation=0.5)
assert state() == before
"""
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert set(result.stdout.split()) - {"numpy"} == {"nanonet"}
    assert (result.returncode, result.stderr) == (0, "")  # nor does a bar reach a pipe


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda model: pickle.loads(pickle.dumps(model))])
def test_a_copy_trains_alike_and_independently(clone):
    model = trained(make())
    before, twin = model(X), trained(clone(model))
    assert (model(X) == before).all()
    assert (twin(X) != before).all()
    assert (trained(model)(X) == twin(X)).all()


def test_one_list_of_layers_serves_two_models():
    first = trained(make())
    second = nn.Model(first.layers, first.loss)
    before = first(X)
    assert (second(X) == before).all()  # the trained weights come along
    assert (trained(second)(X) != before).all()
    assert (first(X) == before).all()


def test_parameters_are_in_order_and_write_into_theta():
    model = make(input_shape=3)
    assert list(model.parameters) == ["1.w", "1.b", "4.w", "4.b"]
    model.theta = 0
    model.parameters["4.b"] = 7
    model.layers[1].w = np.ones((4, 3))
    assert model.theta.tolist() == [1] * 12 + [0] * 8 + [7]
    assert model.summary().splitlines()[-1].split() == ["total", "21", "16"]


def test_gradients_change_nothing_and_a_step_follows_them():
    model = make(dtype="float64").build(X, Y)
    before = model.theta.copy()
    cost, gradients = model.gradients(X, Y)
    assert (model.theta == before).all()
    assert model.step(X, Y, nn.SGD(0.5)) == cost
    flat = np.concatenate([each.ravel() for each in gradients.values()])
    np.testing.assert_allclose(before - model.theta, 0.5 * flat)


def test_activations_end_in_the_output():
    model = trained(make())
    activations = model.activations(X)
    assert list(activations) == list("012345")
    np.testing.assert_allclose(activations["5"], model(X))


def test_freezing_holds_against_decay_and_momentum():
    model, optimizer = make().build(X, Y), nn.SGD(0.1, momentum=0.9, weight_decay=0.1)
    model.step(X, Y, optimizer)

    def moved():
        before = {name: array.copy() for name, array in model.parameters.items()}
        model.fit(X, Y, optimizer=optimizer, epochs=1)
        return [name for name in before if (before[name] != model.parameters[name]).any()]

    model.freeze(["1", "4.b"])
    assert moved() == ["4.w"]
    model.unfreeze("1.w")
    assert moved() == ["1.w", "4.w"]
    with pytest.raises(ValueError, match="No parameter is named '9'"):
        model.freeze("9")


@pytest.mark.parametrize("outputs", [1, 2])
def test_the_threshold_rules_predict_and_evaluate(outputs):
    loss = nn.CrossEntropy() if outputs == 2 else nn.BinaryCrossEntropy()
    model = nn.Model([nn.Dense(outputs)], loss, seed=0).build(X, Y)
    usual, scores = model.predict(X), model.predict_proba(X)[:, 1]
    model.threshold = np.sort(scores)[-3]
    assert (model.predict(X) == "yes").sum() == 3
    assert model.evaluate(X, Y).confusion[:, 1].sum() == 3
    model.threshold = None
    assert (model.predict(X) == usual).all()
    with pytest.raises(ValueError, match="from 0 to 1"):
        model.threshold = 50


def test_a_threshold_that_cannot_apply_is_refused():
    model = nn.Model([nn.Dense(3)], nn.CrossEntropy())
    model.threshold = 0.9
    with pytest.raises(ValueError, match="threshold"):
        model.fit(X[:3], [0, 1, 2])


def test_the_report_shows_up_a_model_that_always_says_no():
    x, y = np.zeros((100, 1)), [0] * 89 + [1] * 11
    model = nn.Model([nn.Dense(1, bias_init="zeros")], nn.BinaryCrossEntropy(), input_shape=1)
    model.parameters["0.b"] = -5
    lines = [line.split() for line in str(model.evaluate(x, y)).splitlines()]
    assert lines[0][-2:] == ["always", "0"]
    assert ["accuracy", "89.0%", "89.0%"] in lines
    assert ["balanced_accuracy", "50.0%", "50.0%"] in lines


def test_labels_stay_text_in_a_report():
    y = np.where(Y == "yes", "[bold]", ":smile:")
    report = str(make().build(X, y).evaluate(X, y))
    assert ["true", "\\", "predicted", ":smile:", "[bold]"] in map(str.split, report.splitlines())


@pytest.mark.parametrize("use", ["predict", "activations", "evaluate", "gradients"])
def test_standardize_raises_until_it_has_seen_training_rows(use):
    with pytest.raises(RuntimeError, match="has not seen the training rows"):
        getattr(make(), use)(*((X, Y) if use in ("evaluate", "gradients") else (X,)))


@pytest.mark.parametrize("classes", [2, {"no", "yes"}])  # a set's order changes from run to run
def test_classes_must_have_an_order(classes):
    with pytest.raises(TypeError, match="in order"):
        make(classes=classes)


def test_a_misspelt_attribute_is_refused():
    with pytest.raises(AttributeError, match="treshold"):
        make().treshold = 0.3
