import io
import sys

import numpy as np
import pytest

import nanonet as nn

X = np.random.default_rng(0).normal(size=(100, 3))
Y = np.repeat([0, 1], [80, 20])
NUMBERED = np.arange(100.0)[:, None]


def make(*first, **keywords):
    layers = [*first, nn.Dense(4), nn.Tanh(), nn.Dense(1)]
    return nn.Model(layers, nn.BinaryCrossEntropy(), **{"seed": 0} | keywords)


class Spy(nn.Layer):
    """Notes the first input of each row that it trains on, and counts steps in a statistic."""

    def __init__(self):
        self.seen, self.interrupt_at = [], None

    def initial_statistics(self, shape):
        return {"steps": np.zeros(())}

    def forward(self, a, run):
        if run.training:
            if self.steps == self.interrupt_at:
                raise KeyboardInterrupt
            self.seen += a[:, 0].astype(int).tolist()
            run.statistics.append((self, {"steps": self.steps + 1}))
        return a, nn.Saved()

    def backward(self, saved, delta, run):
        return delta, {}


def rows_trained_on(model, **keywords):
    model.layers[0].seen = []
    model.fit(NUMBERED, Y, epochs=1, **keywords)
    return model.layers[0].seen


def test_every_row_trains_once_an_epoch_in_a_new_order():
    model = make(Spy())
    first, second = rows_trained_on(model), rows_trained_on(model)
    assert first != second
    assert sorted(first) == sorted(second) == rows_trained_on(model, shuffle=False) == [*range(100)]


def test_held_out_rows_are_stratified_seeded_and_the_same_in_a_second_fit():
    model, other = make(Spy()), make(Spy(), seed=1)
    rows = sorted(rows_trained_on(model, validation=0.2))
    assert np.bincount(Y[rows]).tolist() == [64, 16]
    assert sorted(rows_trained_on(model, validation=0.2)) == rows
    assert sorted(rows_trained_on(other, validation=0.2)) != rows


def test_replication_and_scaling_come_after_the_split():
    rows = sorted(rows_trained_on(make(Spy()), validation=0.2))
    model = make(Spy(), nn.Standardize())
    replicated = rows_trained_on(model, validation=0.2, balance="replicate")
    assert np.bincount(Y[replicated]).tolist() == [64, 64]
    assert sorted(set(replicated)) == rows
    assert model.layers[1].mean == pytest.approx(np.mean(rows))


@pytest.mark.parametrize(
    ("keywords", "share"),
    [
        ({}, 0.2),
        ({"balance": "weights"}, 0.5),
        ({"balance": "replicate"}, 0.5),
        ({"balance": {1: 12}}, 0.75),
        ({"sample_weight": 1 + 11 * Y}, 0.75),
    ],
)
def test_weights_move_the_answer_for_blank_inputs(keywords, share):
    model, x = nn.Model([nn.Dense(1)], nn.BinaryCrossEntropy(), seed=0), np.zeros((100, 1))
    model.fit(x, Y, optimizer=nn.SGD(2), epochs=25, batch_size=None, **keywords)
    assert model(x[:1]).item() == pytest.approx(share, abs=1e-3)


@pytest.mark.parametrize(
    "keywords", [{"balance": "weights"}, {"balance": "replicate"}, {"sample_weight": 1 + 9 * Y}]
)
def test_weighted_training_and_validation_curves_compare(keywords):
    model = make()
    history = model.fit(X, Y, validation=(X, Y), optimizer=nn.SGD(0), epochs=1, **keywords)
    for name in ("loss", "accuracy"):
        assert history[name] == pytest.approx(history[f"val_{name}"])
        assert history[name][0] == pytest.approx(model.evaluate(X, Y)[name])


def test_the_epoch_cost_is_a_mean_over_samples_not_batches():
    model = nn.Model([nn.Dense(1, init="zeros")], nn.MeanSquaredError())
    keywords = {"optimizer": nn.SGD(0), "batch_size": 2, "shuffle": False, "epochs": 1}
    history = model.fit([0, 0, 0], [0, 0, 3], sample_weight=[1, 1, 2], **keywords)
    assert (history["loss"], history["weighted_loss"]) == ([3], [6])


def descend(**keywords):
    """The output goes 1, 2, 3, ..., one step an epoch, while validation wants 2.2."""
    model = nn.Model([Spy(), nn.Dense(1, init="zeros")], nn.Huber())
    validation = [0, 0], [2.1, 2.3]
    model.fit([0], [100], validation=validation, optimizer=nn.SGD(1), epochs=6, **keywords)
    return model


@pytest.mark.parametrize(
    ("keywords", "kept", "epochs", "stopped_by"),
    [
        ({}, 2, 6, None),
        ({"patience": 50}, 2, 6, None),
        ({"patience": 2}, 2, 4, "patience"),
        ({"monitor": "val_r2"}, 2, 6, None),  # higher is better
        ({"monitor": "val_mae"}, 2, 6, None),
        ({"monitor": "loss"}, 6, 6, None),
        ({"monitor": None}, 6, 6, None),
        ({"monitor": None, "target_loss": 96.5}, 4, 4, "target_loss"),
        ({"callbacks": [lambda model, history: history.epochs == 3]}, 2, 3, "callback"),
    ],
)
def test_which_weights_and_statistics_are_kept(keywords, kept, epochs, stopped_by):
    model = descend(**keywords)
    assert model.predict([0]).item() == model.layers[0].steps == kept
    assert (model.history.epochs, model.history.stopped_by) == (epochs, stopped_by)


def test_a_second_fit_carries_on_with_the_optimiser_and_its_schedule():
    whole, parts = make(nn.Dropout(0.2)), make(nn.Dropout(0.2))
    optimizer = nn.Adam(nn.schedules.Cosine(0.1, epochs=4))  # shared: its state is in the models
    parts.fit(X, Y, optimizer=optimizer, epochs=2)
    whole.fit(X, Y, optimizer=optimizer, epochs=4)
    parts.fit(X, Y, epochs=2)
    assert (parts.theta == whole.theta).all()


def test_ctrl_c_in_the_middle_of_an_epoch_leaves_the_last_whole_one():
    model, expected = make(Spy()), make(Spy())
    model.layers[0].interrupt_at = 10
    with pytest.raises(KeyboardInterrupt):
        model.fit(X, Y, epochs=9)
    assert model.history == expected.fit(X, Y, epochs=2)
    model.layers[0].interrupt_at = None
    for each in (model, expected):
        each.fit(X, Y, epochs=1)
    assert (model.theta == expected.theta).all()


def test_divergence_names_the_place_and_keeps_good_weights():
    model = nn.Model([nn.Dense(4), nn.Dense(1)], nn.MeanSquaredError(), seed=0)
    with pytest.raises(nn.Diverged, match=r"epoch \d+\. Layer \d, Dense.*lower learning rate"):
        model.fit(X, X[:, 0], optimizer=nn.SGD(3), batch_size=None)
    assert np.isfinite(model.evaluate(X, X[:, 0])["loss"])
    assert np.isfinite(model.history["loss"]).all()


def test_large_targets_are_pointed_to_unstandardize_which_learns_them():
    y, layers = 300_000 + 50_000 * X[:, 0], [nn.Dense(8), nn.ReLU(), nn.Dense(1)]
    with pytest.raises(nn.Diverged, match="Unstandardize"):
        nn.Model(layers, nn.MeanSquaredError(), seed=0).fit(X, y, optimizer=nn.SGD(0.1))
    model = nn.Model([*layers, nn.Unstandardize()], nn.MeanSquaredError(), seed=0)
    model.fit(X, y, optimizer=nn.SGD(0.1), epochs=30)
    report = model.evaluate(X, y)
    assert report["r2"] > 0.95
    assert report["loss"] == pytest.approx((report["rmse"] / y.std()) ** 2, rel=1e-3)


@pytest.mark.parametrize("known", [{}, {"input_shape": 3}])
@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"epoch": 3}, "epoch"),
        ({"epochs": 0}, "epochs must"),
        ({"batch_size": 0.5}, "batch_size must"),
        ({"shuffle": "no"}, "shuffle must"),
        ({"optimizer": "adam"}, "like SGD"),
        ({"optimizer": nn.Adam}, "call it"),
        ({"monitor": "val_acc"}, "'val_accuracy'.*got 'val_acc'"),
        ({"monitor": "val_f1"}, "needs validation"),
        ({"balance": "balanced"}, "'weights'"),
        ({"balance": np.array([1, 4])}, "unless a mapping"),
        ({"balance": {"z": 2}}, "weight for 'z'"),
        ({"callbacks": ["early"]}, "callbacks must"),
        ({"sample_weight": -Y}, "negative at row 80"),
        ({"sample_weight": 0 * Y}, "weight of 0"),
        ({"sample_weight": [1]}, "100 numbers"),
        ({"validation": 20}, "below 1"),
        ({"validation": (X, Y, Y)}, "length 3"),
        ({"validation": (X[:, :2], Y)}, r"validation x has shape \(100, 2\)"),
        ({"validation": (X[:1], ["c"])}, "validation y has the label 'c'"),
    ],
)
def test_a_refused_fit_names_the_cause_and_leaves_no_trace(known, keywords, message):
    model, fresh = make(nn.Standardize(), **known), make(nn.Standardize())
    with pytest.raises((ValueError, TypeError), match=message):
        model.fit(X + 5, np.where(Y, "a", "b"), **keywords)
    assert model.fit(X, Y, epochs=1) == fresh.fit(X, Y, epochs=1)


def test_a_number_in_validation_that_training_lacks_is_refused():
    model = nn.Model([nn.Dense(3)], nn.CrossEntropy())
    with pytest.raises(ValueError, match="label 2, which the training rows lack"):
        model.fit(X, Y, validation=(X[:1], [2]))


class Terminal(io.StringIO):
    def isatty(self):
        return True


@pytest.mark.parametrize(
    ("stream", "progress", "shown"),
    [(Terminal, True, True), (Terminal, False, False), (io.StringIO, True, False)],
)
def test_the_bar_is_for_terminals_only(monkeypatch, capsys, stream, progress, shown):
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setenv("FORCE_COLOR", "1")
    monkeypatch.setattr(sys, "stderr", screen := stream())
    make().fit(X, Y, epochs=2, progress=progress, callbacks=[lambda *_: print("mine")])
    assert "epoch 2/2" in screen.getvalue() if shown else not screen.getvalue()
    assert capsys.readouterr().out == "mine\nmine\n"


def test_the_bar_leaves_the_cursor_and_stays_away_from_a_finished_run(monkeypatch, tmp_path):
    def look(*_):  # a kill would leave the terminal like this
        assert screen.getvalue().rfind("\x1b[?25h") > screen.getvalue().rfind("\x1b[?25l")

    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setattr(sys, "stderr", screen := Terminal())
    make().fit(X, Y, epochs=2, checkpoint=tmp_path / "c.npz", callbacks=[look])
    monkeypatch.setattr(sys, "stderr", screen := Terminal())
    make().fit(X, Y, epochs=2, checkpoint=tmp_path / "c.npz")
    assert screen.getvalue() == f"Resuming {tmp_path / 'c.npz'} after epoch 2.\n"


def test_the_plot_draws_the_history(tmp_path):
    history = descend().history
    (panel,) = history.plot(tmp_path / "curves.png", metrics="mae").axes
    lines = {line.get_label(): line for line in panel.lines}
    assert list(lines["validation"].get_ydata()) == history["val_mae"]
    assert list(lines["weights kept"].get_xdata()) == [2, 2]
    assert (tmp_path / "curves.png").read_bytes().startswith(b"\x89PNG")
    with pytest.raises(ValueError, match="no 'f1'"):
        history.plot(metrics=["f1"])
