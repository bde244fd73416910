"""A replay must give the very bits of the code that it was recorded from."""

import copy
import functools
import gc
import pickle
import threading
import tracemalloc
import weakref

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

import nanonet as nn
from nanonet import evaluation, parallel, passes
from nanonet.backend import Replay, formulas, recomputing
from nanonet.training import step
from tests.strategies import LAYERS, LOSSES, layer_cases, model_cases

RNG = np.random.default_rng(0)
X, Y = RNG.normal(size=(23, 13, 13, 8)).astype(np.float32), RNG.integers(3, size=23)
fewer = settings(max_examples=settings().max_examples // 5)


def outcome(model, x, y, replayed, patches=(), **options):
    """All that training and predicting give, and how many passes were recorded on the way."""
    model, made = copy.deepcopy(model), []
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(step, "WORTH_RECORDING", 2 if replayed else np.inf)
        patch.setattr(passes, "RECORD_AT", 1 if replayed else 0)
        patch.setattr(passes, "Replay", lambda *a, **k: made.append(1) or Replay(*a, **k))
        for each in patches:
            patch.setattr(*each)
        options = {"epochs": 2, "optimizer": nn.SGD(1e-4, 0.9), **options}
        history = model.fit(x, y, **options)
        costs = [model.step(x[i : i + 3], y[i : i + 3], options["optimizer"]) for i in (0, 0, 1)]
        network = model.state.network
        values = [
            history["loss"],
            costs,
            network.theta,
            network.statistics,
            model(x),
            model(x[::-1]),
        ]
        return [*values, model(x[:1]), model(x[1:2]), model.evaluate(x, y)["loss"]], len(made)


def assert_replays_exactly(model, x, y, **options):
    (plain, none), (replayed, some) = (outcome(model, x, y, r, **options) for r in (False, True))
    assert none == 0 < some
    for one, other in zip(plain, replayed, strict=True):
        assert_array_equal(one, other, strict=True)


@pytest.mark.parametrize("kind", [each for each in LAYERS if each is not nn.Unstandardize])
@fewer
@given(
    data=st.data(), dtype=st.sampled_from(["float32", "float64"]), small=st.sampled_from([1, 99])
)
def test_every_layer(kind, data, dtype, small):
    case = data.draw(layer_cases(kind))
    layers = [nn.BatchNorm(), case.layer, nn.Flatten(), nn.Dense(2), nn.Unstandardize()]
    x, y = (
        np.random.default_rng(case.seed).normal(size=(5, *shape))
        for shape in (case.x.shape[1:], [2])
    )
    patches = [(formulas, "SMALL", small), (formulas, "BLOCK", 40)]
    model = nn.Model(layers, nn.Quadratic(), seed=0, dtype=dtype)
    assert_replays_exactly(model, x, y, batch_size=3, patches=patches)


@pytest.mark.parametrize("kind", LOSSES)
@fewer
@given(data=st.data(), workers=st.integers(1, 2))
def test_every_loss_under_a_random_stack(kind, data, workers):
    model, x, y, weights = data.draw(model_cases(kind))
    assert_replays_exactly(model, x, y, sample_weight=weights, workers=workers)


def convnet():
    convolutions = [nn.Conv2D(9, 3, padding=1), nn.ReLU(), nn.Conv2D(12, 3), nn.ReLU()]
    layers = [*convolutions, nn.MaxPool2D(2), nn.Dropout(0.3), nn.Flatten(), nn.Dense(300)]
    return nn.Model([*layers, nn.Dense(3)], nn.CrossEntropy(), seed=0)


@pytest.mark.parametrize("workers", [1, 2])
def test_blocks_of_rows_through_the_fast_kernels(workers):
    patches = [(parallel, "BLOCK_VALUES", 7000)]
    assert_replays_exactly(convnet(), X, Y, batch_size=20, workers=workers, patches=patches)


def test_recomputing_changes_no_bit_and_saves_memory():
    model = nn.Model(nn.architectures.pyramidnet(20, 6, 3), nn.CrossEntropy(), seed=0)
    patches = [(formulas, "BLOCK", 4000), (formulas, "SMALL", 1), (recomputing, "LARGE", 4000)]
    rooms = []

    def room(long):
        def record(*arguments, **options):
            rooms.append(Replay(*arguments, **options))
            return rooms[-1]

        more = [(recomputing, "LONG", long), (passes, "Replay", record)]
        rooms.clear()
        values, _ = outcome(model, X, Y, True, [*patches, *more], workers=1)
        return values[1], len(rooms[0].room)

    (theta, held), (same, less) = room(10**6), room(100)
    assert_array_equal(theta, same)
    assert less < held * 0.9


def test_nothing_is_recomputed_from_an_array_that_has_changed_since(monkeypatch):
    def function(a):
        source = a + 1
        kept = 2 * source
        source += 1
        return (source * source - source + kept) * source

    monkeypatch.setattr(recomputing, "LARGE", 1)
    monkeypatch.setattr(recomputing, "LONG", 2)
    a = np.arange(4.0)
    assert_array_equal(Replay(function, [a]).run([a]), function(a))


def test_a_result_does_not_go_over_an_array_that_is_also_read_backwards():
    product = formulas.formula(lambda one, other: (one + 1) * other)
    a = np.arange(2.0 * formulas.BLOCK)
    assert_array_equal(Replay(lambda a: product(a, a[::-1]), [a]).run([a]), (a + 1) * a[::-1])


def change_the_rate(model, history):
    model.layers[5].rate = 0.6


def freeze(model, history):
    model.freeze("2")


def smooth_the_labels(model, history):
    model.loss.label_smoothing = 0.3


def assign_weights(model, history):
    model.layers[0].w = 0.01


@pytest.mark.parametrize("change", [change_the_rate, freeze, smooth_the_labels, assign_weights])
def test_a_callback_s_change_takes_effect(change):
    assert_replays_exactly(convnet(), X, Y, callbacks=[change])


def test_freezing_one_statistic_takes_effect():
    def freeze_the_mean(model, history):
        if history.epochs == 2:
            model.freeze("0.mean")

    model = nn.Model([nn.BatchNorm(), nn.Flatten(), nn.Dense(3)], nn.CrossEntropy(), seed=0)
    assert_replays_exactly(model, X, Y, epochs=3, batch_size=8, callbacks=[freeze_the_mean])


def test_predictions_follow_the_weights_the_settings_and_the_code(monkeypatch):
    layers = [nn.Conv2D(8, 3), nn.BatchNorm(), nn.LeakyReLU(), nn.Flatten(), nn.Dense(2)]
    model = nn.Model(layers, nn.Quadratic(), input_shape=X.shape[1:])

    def check():
        for _ in range(2 * passes.RECORD_AT):
            assert_array_equal(model(X[:4]), pickle.loads(pickle.dumps(model))(X[:4]))
        return model(X[:4]).tobytes()

    seen = [check()]
    model.layers[0].w[0, 1, 1] *= 2
    seen.append(check())
    model.layers[1].variance[3] = 4
    seen.append(check())
    model.layers[2].slope = 0.5
    seen.append(check())
    monkeypatch.setattr(nn.LeakyReLU, "forward", lambda self, z, run: (abs(z), nn.Saved()))
    seen.append(check())
    assert len(set(seen)) == len(seen)


def test_single_steps_follow_a_change_and_leave_gradients_alone(monkeypatch):
    def stepped():
        model, optimizer, kept = convnet(), nn.Adam(), []
        for i in range(6):
            model.step(X[:4], Y[:4], optimizer)
            kept.append(model.gradients(X[i : i + 4], Y[i : i + 4])[1]["0.b"])
            model.step(X[:4], Y[:4], optimizer)
            model.step(X[:4], Y[:4], optimizer)
            model.layers[5].rate = i / 10
        return np.concatenate([model.theta, *kept])

    monkeypatch.setattr(passes, "RECORD_AT", 0)
    plain = stepped()
    monkeypatch.setattr(passes, "RECORD_AT", 1)
    assert_array_equal(stepped(), plain)


def test_a_dropped_model_frees_its_replays_at_once():
    model = convnet()
    for _ in range(passes.RECORD_AT):
        model.step(X, Y, nn.SGD(0.01))
        model(X)
    rooms = [
        weakref.ref(replay.room)
        for idle in model.state.network.idle_passes.values()
        for each in idle
        for replay in each._replays.values()
    ]
    gc.collect()
    gc.disable()
    try:
        del model
        assert len(rooms) >= 2
        assert not any(room() is not None for room in rooms)
    finally:
        gc.enable()


def test_a_wrapped_method_and_an_added_attribute_are_the_user_s_code(monkeypatch):
    model, sums = convnet(), []
    model.build(X, Y).layers[0].lock = threading.Lock()
    for _ in range(2 * passes.RECORD_AT):
        model(X[:1])
    forward = nn.Flatten.forward

    @functools.wraps(forward)
    def hook(self, a, run):
        sums.append(float(a.sum()))
        return forward(self, a, run)

    model = convnet().build(X, Y)
    monkeypatch.setattr(nn.Flatten, "forward", hook)
    model.fit(X, Y, epochs=1, batch_size=1)
    assert len(sums) == len(X)


def test_an_optimiser_of_one_s_own_may_change_its_settings_at_every_step():
    class Cycling(nn.SGD):
        def rate(self, steps, epochs):
            self.momentum = 0.5 + 0.1 * (steps % 4)
            return self.lr

    def trained(fits, epochs):
        model, optimizer = convnet(), Cycling(1e-3, 0.5)
        for _ in range(fits):
            model.fit(X[:10], Y[:10], optimizer=optimizer, epochs=epochs, batch_size=1)
        return model.theta

    assert_array_equal(trained(1, 2), trained(2, 1))


def test_recording_holds_no_activations():
    def deep(a):
        held = [a := np.maximum(a - 1, 0) for _ in range(20)]
        return held[-1]

    a = np.ones(2**18)
    tracemalloc.start()
    try:
        Replay(deep, [a])
        assert tracemalloc.get_traced_memory()[1] < 8 * a.nbytes
    finally:
        tracemalloc.stop()


def test_growing_batches_leave_one_room_behind(monkeypatch):
    monkeypatch.setattr(passes, "RECORD_AT", 1)
    model = convnet()
    for rows in (1, 2, 3, 1):
        model(X[:rows])
    (forward,) = model.state.network.idle_passes[evaluation.Forward]
    assert len(forward._replays) == 2
    assert len({id(each.room) for each in forward._replays.values()}) == 1


def test_a_user_s_code_runs_at_every_step():
    calls = []

    class Counted(nn.ReLU):
        def forward(self, z, run):
            calls.append(run.training)
            return super().forward(z, run)

    model = nn.Model([nn.Flatten(), Counted(), nn.Dense(3)], nn.CrossEntropy())
    _, recorded = outcome(model, X, Y, True, batch_size=1)
    assert (recorded, sum(calls)) == (0, 2 * len(X) + 3)


@pytest.mark.parametrize(
    "function",
    [
        lambda a: a if a.sum() > 0 else -a,
        lambda a: a * a.max().item(),
        lambda a: np.asarray(a) + a,
        lambda a: np.add(a, 1, out=np.empty(3)),
        lambda a: a.__setitem__([0, 2], 1),
    ],
)
def test_what_cannot_be_recorded_is_refused(function):
    with pytest.raises(TypeError, match=r"replay|recorded"):
        Replay(function, [np.ones(3)])
