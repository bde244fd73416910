import subprocess
import sys

import numpy as np
import pytest

import nanonet as nn

X = np.random.default_rng(0).normal(size=(40, 3))
Y = (X[:, 0] > 0).astype(int)


def make(seed=0, units=8, **keywords):
    layers = [nn.Standardize(), nn.Dense(units), nn.ReLU(), nn.Dropout(0.3), nn.Dense(2)]
    return nn.Model(layers, nn.CrossEntropy(), seed=seed, **keywords)


def train(path, epochs, model=None, x=X, y=Y, **keywords):
    model = model or make()
    usual = {"optimizer": nn.Adam(0.1), "batch_size": 8, "validation": 0.25}
    model.fit(x, y, epochs=epochs, checkpoint=path, **usual | keywords)
    return model


def arrays(path):
    with np.load(path) as file:
        return {name: file[name].tobytes() for name in file if name != "header"}


def overfit(path, epochs):
    return train(path, epochs, validation=(X, 1 - Y))  # learning makes this score worse


def test_a_new_process_resumes_to_the_same_bits(tmp_path):
    whole = overfit(tmp_path / "whole.npz", 4)
    assert whole.history.best_epoch <= 2  # so the best score has to survive the break
    overfit(tmp_path / "parts.npz", 2)
    script = "import runpy, sys; runpy.run_path(sys.argv[1])['overfit'](sys.argv[2], 4)"
    command = [sys.executable, "-c", script, __file__, tmp_path / "parts.npz"]
    result = subprocess.run(command, capture_output=True, text=True)
    assert "after epoch 2" in result.stderr
    assert arrays(tmp_path / "parts.npz") == arrays(tmp_path / "whole.npz")
    loaded = nn.load(tmp_path / "parts.npz")
    assert (loaded.theta == whole.theta).all()
    assert (loaded.history, loaded.history.best_epoch) == (whole.history, whole.history.best_epoch)


@pytest.mark.parametrize("keywords", [{}, {"input_shape": 3}])
def test_an_unseeded_script_resumes_with_the_first_seed(tmp_path, keywords):
    first = train(tmp_path / "c.npz", 2, make(None, **keywords))
    resumed = train(tmp_path / "c.npz", 4, make(None, **keywords))
    assert resumed.history == train(None, 4, make(first.seed)).history


def test_the_same_model_or_a_loaded_one_may_go_further(tmp_path):
    path = tmp_path / "c.npz"
    train(path, 3, train(path, 2))
    assert train(path, 4, nn.load(path)).history == train(None, 4).history


def test_a_run_that_has_ended_is_not_trained_again(tmp_path):
    first = train(tmp_path / "c.npz", 50, patience=2)
    again = train(tmp_path / "c.npz", 50, patience=2)
    assert (again.history, again.history.stopped_by) == (first.history, "patience")
    assert (again.theta == first.theta).all()


def test_what_a_callback_changes_survives_an_interruption(tmp_path):
    def run(path, stop_at=None):
        optimizer = nn.Adam(0.1)

        def callback(model, history):
            optimizer.lr /= 2
            history.setdefault("size", []).append(np.abs(model.theta).max())
            if history.epochs == 1:
                model.freeze("1")
                model.threshold = 0.9
            if history.epochs == stop_at:
                raise KeyboardInterrupt

        return train(path, 4, optimizer=optimizer, callbacks=[callback])

    with pytest.raises(KeyboardInterrupt):
        run(tmp_path / "c.npz", stop_at=2)
    resumed = run(tmp_path / "c.npz")
    assert resumed.threshold == 0.9
    assert resumed.history == run(None).history


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"x": X + 1}, "training data"),
        ({"y": 1 - Y}, "training data"),
        ({"y": np.array(["a", "b"])[Y]}, "classes"),
        ({"validation": 0.5}, "validation data"),
        ({"sample_weight": 1 + Y}, "their weights"),
        ({"optimizer": nn.Adam(0.2)}, r"optimizer.lr \(was 0.1, now 0.2\)"),
        ({"batch_size": 4}, "batch_size"),
        ({"model": make(units=5)}, r"units \(was 8, now 5\)"),
        ({"model": make(seed=1)}, "seed"),
    ],
)
def test_another_run_is_refused_and_the_file_left_alone(tmp_path, keywords, message):
    path = tmp_path / "c.npz"
    train(path, 1)
    before = path.read_bytes()
    with pytest.raises(ValueError, match=f"another run.*{message}"):
        train(path, 2, **keywords)
    assert path.read_bytes() == before
    assert list(tmp_path.iterdir()) == [path]


def test_ctrl_c_during_a_write_loses_no_epoch(tmp_path, monkeypatch):
    def interrupt_once(*_, **__):
        monkeypatch.undo()
        raise KeyboardInterrupt

    monkeypatch.setattr(np.lib.format, "write_array", interrupt_once)
    with pytest.raises(KeyboardInterrupt, match=r"c\.npz holds the run up to epoch 1"):
        train(tmp_path / "c.npz", 3, model := make())
    assert train(tmp_path / "c.npz", 3, model).history == train(None, 3).history


OWN_CODE = """
class Shift(nn.augment.Transform):
    def apply(self, images, rng):
        return images + sum(2 * n for n in range(3) if str(n) in {"1", "2", "3"})

class Brighten(Shift):
    pass

class Twice(nn.Layer):
    def forward(self, a, run):
        return run.xp.add(a, a), nn.Saved()

    def backward(self, saved, delta, run):
        return 2 * delta, {}

def mirror(image):
    return image.transpose(0)
"""


def train_own_code(path, epochs, source):
    exec(source, own := {"nn": nn, "__name__": "notebook"})
    model = nn.Model([nn.Flatten(), nn.Dense(2), own["Twice"]()], nn.CrossEntropy(), seed=0)
    augment = [nn.augment.OneOf([own["Brighten"](), nn.augment.Pillow(own["mirror"])])]
    return train(path, epochs, model, X.reshape(-1, 3, 1), augment=augment)


@pytest.mark.parametrize(
    ("old", "new", "name"),
    [
        ("images +", "images -", "Shift"),
        ("2 * n", "3 * n", "Shift"),
        ("2 * delta", "delta", "Twice"),
        ("transpose(0)", "transpose(1)", "mirror"),
    ],
)
def test_edited_code_is_another_run(tmp_path, old, new, name):
    train_own_code(tmp_path / "c.npz", 1, OWN_CODE)
    with pytest.raises(ValueError, match=f"differs in: the code of {name} "):
        train_own_code(tmp_path / "c.npz", 1, OWN_CODE.replace(old, new))


def test_comments_layout_and_a_new_process_change_no_code(tmp_path):
    path = tmp_path / "c.npz"
    script = "import runpy, sys; runpy.run_path(sys.argv[1])['train_own_code'](*eval(sys.argv[2]))"
    subprocess.check_call([sys.executable, "-c", script, __file__, repr((str(path), 1, OWN_CODE))])
    remarked = OWN_CODE.replace("rng):\n", "rng):\n        'Brighter.'\n\n        # Why.\n")
    remarked = remarked.replace("(a, a)", "(\na,\na)")
    assert train_own_code(path, 2, remarked).history == train_own_code(None, 2, OWN_CODE).history


def test_a_generator_of_its_own_is_refused_with_the_remedy(tmp_path):
    (flip := type("Flip", (nn.augment.RandomFlip,), {})()).rng = np.random.default_rng(0)
    with pytest.raises(TypeError, match=r"Flip\.rng, a random generator.*apply is given"):
        train(
            tmp_path / "c.npz",
            1,
            nn.Model([nn.Flatten(), nn.Dense(2)], nn.CrossEntropy()),
            X[..., None],
            augment=flip,
        )


def test_other_starting_weights_are_refused(tmp_path):
    train(tmp_path / "c.npz", 1)
    with pytest.raises(ValueError, match="starting weights"):
        train(tmp_path / "c.npz", 2, train(None, 1))


def test_other_files_are_not_overwritten(tmp_path):
    train(None, 1).save(tmp_path / "model.npz")
    (tmp_path / "notes.txt").write_text("mine")
    for path in tmp_path.iterdir():
        before = path.read_bytes()
        with pytest.raises(ValueError, match=r"not a (checkpoint|nanonet model)"):
            train(path, 1)
        assert path.read_bytes() == before


@pytest.mark.parametrize(("name", "cause"), [("missing/c.npz", "no folder"), (".", "is a folder")])
def test_a_path_that_cannot_be_written_is_known_before_the_first_step(tmp_path, name, cause):
    model = make(input_shape=3)
    with pytest.raises(OSError, match=f"Cannot write.*{cause}"):
        train(tmp_path / name, 1, model)
    assert (model.theta == make(input_shape=3).theta).all()
