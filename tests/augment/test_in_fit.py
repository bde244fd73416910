import numpy as np
import pytest
from PIL import ImageFilter

import nanonet as nn
from nanonet import augment as A

X = np.random.default_rng(0).integers(256, size=(24, 8, 8, 3), dtype=np.uint8)
Y = np.arange(24) % 3
NUMBERED = np.broadcast_to(np.arange(24, dtype=np.uint8)[:, None, None], (24, 5, 5))
HEAVY = [
    A.Append([A.HighPass(2)]),
    A.RandomCrop(2),
    A.RandomFlip(),
    A.OneOf([A.CutMix(), A.FMix(), A.AmplitudeMix()]),
    A.Cutout(3),
]


class Spy(A.Transform):
    """Notes the images that reach it."""

    def __init__(self, p=1.0):
        super().__init__(p)
        self.batches = []

    def apply(self, images, rng):
        self.batches.append(images.copy())
        return images

    @property
    def numbers(self):
        return np.concatenate(self.batches)[:, 0, 0, 0].tolist()


class Add(A.Transform):
    def __init__(self, amount, p=1.0):
        self.amount, self.p = amount, p

    def apply(self, images, rng):
        return images + 1.0 * self.amount


def fit(augment, x=X, y=Y, seed=0, device="cpu", **options):
    layers = [nn.Standardize(), nn.Flatten(), nn.Dense(3)]
    model = nn.Model(layers, nn.CrossEntropy(), seed=seed, device=device)
    defaults = {"epochs": 2, "batch_size": 8, "optimizer": nn.SGD(0.01, momentum=0.9)}
    model.fit(x, y, augment=augment, **(defaults | options))
    return model


def seen(augment, **options):
    fit([*augment, spy := Spy()], **options)
    return np.concatenate(spy.batches)


def test_transforms_get_batches_in_their_stored_type_and_the_data_stays():
    x = X.copy()
    fit([Add(10), spy := Spy()], x, shuffle=False, epochs=1)
    assert [(each.shape, each.dtype) for each in spy.batches] == [((8, 8, 8, 3), np.uint8)] * 3
    assert np.array_equal(np.concatenate(spy.batches), np.minimum(X.astype(int) + 10, 255))
    assert np.array_equal(x, X)


def test_the_network_trains_on_the_transformed_images():
    flipped = fit(None, X[:, :, ::-1])
    assert np.allclose(fit(A.RandomFlip(p=1)).theta, flipped.theta, atol=1e-6)
    assert np.array_equal(fit(A.RandomFlip(p=0)).theta, fit(None).theta)


def test_p_is_for_each_sample_and_independent_between_transforms():
    nested = A.Compose([Add(2, p=0.5)], p=0.5)
    values = seen([Add(1, p=0.3), nested], x=NUMBERED * 0, epochs=100, batch_size=None)[:, 0, 0, 0]
    assert np.bincount(values) / 2400 == pytest.approx([0.525, 0.225, 0.175, 0.075], abs=0.03)
    assert len(set(values[:24])) > 1


def test_draws_differ_by_step_epoch_and_seed():
    same = np.broadcast_to(X[0], X.shape)
    runs = [seen([A.RandomCrop(2)], x=same, seed=seed) for seed in (0, 1)]
    assert len({batch.tobytes() for batch in np.reshape(runs, (12, -1))}) == 12


def test_workers_and_chunks_change_nothing(monkeypatch):
    one = seen(HEAVY, workers=1)
    assert np.array_equal(seen(HEAVY, workers=3), one)
    monkeypatch.setattr("nanonet.training.epoch.CHUNK", 1)
    assert np.array_equal(seen(HEAVY), one)


def test_the_device_trains_as_the_host_does(cupy):
    weights = np.linspace(0, 2, 24)
    there, here = (fit(HEAVY, device=each, sample_weight=weights) for each in ("gpu", "cpu"))
    assert np.allclose(there.theta.get(), here.theta, atol=1e-5)


def test_a_resumed_run_has_the_same_bits(tmp_path):
    fit(HEAVY, epochs=2, checkpoint=tmp_path / "run.npz")
    resumed = fit(HEAVY, epochs=4, checkpoint=tmp_path / "run.npz")
    assert np.array_equal(resumed.theta, fit(HEAVY, epochs=4).theta)


@pytest.mark.parametrize(
    ("first", "second"),
    [
        (A.RandomFlip(), None),
        (A.RandomFlip(), A.RandomFlip(p=0.4)),
        (A.OneOf([A.HighPass(2)]), A.OneOf([A.LowPass(2)])),
        (Add(1), Add(2)),
        (A.Pillow(ImageFilter.BoxBlur(1)), A.Pillow(ImageFilter.BoxBlur(2))),
        (A.Pillow(ImageFilter.BLUR), A.Pillow(ImageFilter.SMOOTH)),
    ],
)
def test_a_checkpoint_refuses_another_pipeline(first, second, tmp_path):
    for _ in range(2):
        fit(first, checkpoint=tmp_path / "run.npz")
    with pytest.raises(ValueError, match="differs in: augment"):
        fit(second, checkpoint=tmp_path / "run.npz")


def test_append_copies_each_training_row_and_nothing_from_validation():
    copies = A.Append([Add(100, p=0), Add(200, p=0)])
    model = fit([copies, spy := Spy()], NUMBERED, validation=0.25, epochs=1, batch_size=6)
    originals = sorted(number for number in spy.numbers if number < 100)
    assert len(set(originals)) == 18
    assert sorted(spy.numbers) == [number + k for k in (0, 100, 200) for number in originals]
    assert model.state.steps == 9
    held_out = np.setdiff1d(range(24), originals)
    report = model.evaluate(NUMBERED[held_out], Y[held_out])
    assert model.history["val_loss"] == [pytest.approx(report["loss"])]


def test_copies_keep_their_labels_and_weights():
    weights, options = np.linspace(0, 2, 24), {"batch_size": None}
    appended = fit(A.Append(A.RandomFlip()), sample_weight=weights, **options)
    both = np.concatenate([X, X[:, :, ::-1]])
    by_hand = fit(None, both, np.tile(Y, 2), sample_weight=np.tile(weights, 2), **options)
    assert np.allclose(appended.theta, by_hand.theta, atol=1e-5)


def test_replication_levels_the_copies_too():
    y = np.minimum(np.arange(24), 2)
    fit([A.Append(Add(100)), spy := Spy()], NUMBERED, y, balance="replicate", epochs=1)
    assert np.bincount(y[np.array(spy.numbers) % 100]).tolist() == [44, 44, 44]


def test_standardize_measures_the_rows_as_they_are():
    model = fit([A.Append(Add(100)), Add(50)])
    assert np.allclose(model.activations(X)["0"].mean(axis=(0, 1, 2)), 0, atol=1e-5)


def test_cutout_fills_with_the_mean_color_of_the_training_rows():
    x = np.multiply.outer(np.arange(24.0), np.ones((8, 8, 1)) * [1, 2, 3])
    pixels = seen([A.Cutout(4)], x=x, validation=(x + 99, Y)).reshape(-1, 3)
    assert np.unique(pixels[pixels[:, 0] % 1 > 0], axis=0).tolist() == [[11.5, 23, 34.5]]


@pytest.mark.parametrize("mixer", [A.MixUp(), A.CutMix(p=1), A.FMix(p=1)], ids=repr)
@pytest.mark.parametrize("weights", [None, [0, 1, 3], [0, 0, 1]])
def test_mixed_labels_and_weights_reach_the_loss(mixer, weights):
    """The step is that of each mixed image shown once for every label, weighed by its share."""
    x = np.broadcast_to(np.eye(3)[:, None, None], (3, 8, 8, 3))  # image k lights channel k
    model, twin = (
        nn.Model([nn.Flatten(), nn.Dense(3)], nn.CrossEntropy(), seed=0, dtype="float64")
        for _ in range(2)
    )
    options = {"optimizer": nn.SGD(1), "epochs": 1, "sample_weight": weights}
    history = model.fit(x, [0, 1, 2], augment=[mixer, spy := Spy()], **options)
    (mixed,) = spy.batches
    shares = 3 * mixed.mean(axis=(1, 2)) * (weights or 1)
    cost = twin.step(mixed.repeat(3, axis=0), [0, 1, 2] * 3, nn.SGD(1), shares.ravel())
    assert np.allclose(model.theta, twin.theta)
    assert history["weighted_loss" if weights else "loss"] == [pytest.approx(cost)]


@pytest.mark.parametrize("x", [X, X / 255], ids=["uint8", "float"])
@pytest.mark.parametrize(
    ("value", "message"), [(np.nan, "NaN"), (np.inf, "infin"), (1j, "complex")]
)
def test_what_is_no_image_is_refused_by_the_name_of_the_transform(x, value, message):
    with pytest.raises(ValueError, match=f"Add returned.*{message}"):
        fit(Add(value), x)


@pytest.mark.parametrize(
    ("shape", "value", "message"),
    [((24, 8, 8), 1, "shape"), ((1, 8, 8, 1), 1, "shape"), ((24, 8, 8, 1), 255, "from 0 to 1")],
)
def test_a_wrong_mask_is_refused(shape, value, message):
    class Own(A.Mixer):
        def mask(self, *_):
            return np.full(shape, value)

    with pytest.raises(ValueError, match=f"Own's mask.*{message}"):
        Own().mix(X, np.eye(3)[Y])


def test_a_class_may_state_its_own_chance():
    class Never(A.Transform):
        p = 0

        def apply(self, images, rng):
            return 0 * images

    assert np.array_equal(fit(Never()).theta, fit(None).theta)
    assert Never(p=0.5).p == 0.5


def test_batches_of_one_are_not_mixed():
    assert np.array_equal(fit(A.MixUp(), batch_size=1).theta, fit(None, batch_size=1).theta)


def test_divergence_is_traced_through_the_same_transforms():
    with pytest.raises(nn.Diverged, match=r"epoch 1.*Standardize"):
        fit(Add(1e39), X / 255)


@pytest.mark.parametrize(
    ("augment", "x", "message"),
    [
        (A.RandomFlip(), X.reshape(24, -1), r"take images.*\(24, 192\)"),
        (A.Cutout(9, p=0), X, "larger than the image"),
        (Add(1, p=2), X, "Add.p, a probability"),
        ([np.flip], X, "must be a nanonet Transform"),
        (A.Compose([A.Append(Add(1))]), X, "not inside another"),
        ([A.Append(Add(1)), A.Append(Add(2))], X, "once"),
    ],
)
def test_a_bad_pipeline_is_refused_before_the_model_changes(augment, x, message):
    model = nn.Model([nn.Flatten(), nn.Dense(3)], nn.CrossEntropy())
    with pytest.raises((ValueError, TypeError), match=message):
        model.fit(x, Y, augment=augment)
    assert model.classes is None


def test_targets_that_are_images_may_not_be_left_behind():
    model, x = nn.Model([nn.Conv2D(3, 1)], nn.MeanSquaredError(), seed=0), X / 255
    with pytest.raises(ValueError, match="RandomFlip moves the pixels"):
        model.fit(x, x, augment=[A.Compose([A.RandomFlip()])])
    assert model.fit(x, x, augment=[A.Cutout(2), A.MixUp()], epochs=1).epochs == 1
