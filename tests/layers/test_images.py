"""Hand-worked values, awkward cases and errors of the image and normalisation layers."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import nanonet as nn

RNG = np.random.default_rng(0)


def passes(layer, x, delta=None, training=True):
    x, run = np.array(x, float), nn.Run(training)
    layer.build(x.shape[1:], RNG)
    z, saved = layer.forward(x, run)
    return z, layer.backward(saved, np.ones_like(z) if delta is None else delta, run)[0]


def test_a_convolution_does_not_flip_its_kernel():
    layer = nn.Conv2D(1, 2)
    layer.w, layer.b = np.array([[1, 10], [100, 1000]]).reshape(1, 2, 2, 1), 0.5
    z, below = passes(layer, [[[1, 2, 3], [4, 5, 6]]])
    assert z.ravel().tolist() == [5421.5, 6532.5]
    assert below.tolist() == [[[1, 11, 10], [100, 1100, 1000]]]


def test_of_equal_values_the_first_wins():
    assert passes(nn.MaxPool2D(2), [[[5, 5], [5, 5]]])[1].tolist() == [[[1, 0], [0, 0]]]


def test_a_cell_that_wins_twice_gets_both_errors():
    assert passes(nn.MaxPool2D((1, 2), 1), [[[0, 9, 0]]])[1].tolist() == [[[0, 2, 0]]]


@pytest.mark.parametrize("kind", [nn.MaxPool2D, nn.AvgPool2D])
def test_padding_is_never_pooled(kind):
    assert_array_equal(passes(kind(3, 2, 1), -np.ones((1, 5, 4)))[0], -np.ones((1, 3, 2, 1)))
    with pytest.raises(ValueError, match="padding must be less"):
        kind(2, padding=2)


def test_a_remainder_is_dropped_unless_the_padding_is_same():
    x = [[[1, 3, 8], [1, 3, 10]]]
    assert passes(nn.AvgPool2D(2), x)[0].ravel().tolist() == [2]
    assert passes(nn.AvgPool2D(2, padding="same"), x)[0].ravel().tolist() == [2, 9]
    assert passes(nn.GlobalAvgPool2D(), [[[[1, 2], [3, 8]]]])[0].tolist() == [[2, 5]]


def test_pooling_before_the_relu_changes_no_bit():
    chain = nn.Sequential([nn.Conv2D(3, 2), nn.ReLU(), nn.MaxPool2D(3, 2, 1)])
    x, delta = RNG.integers(-1, 2, (4, 8, 8, 1)).astype(float), RNG.normal(size=(4, 4, 4, 3))
    chain.build(x.shape[1:], RNG)
    results = []
    for run in (nn.Run(True), nn.Run(True, trace={})):  # a trace keeps the order as written
        z, saved = chain.forward(x, run)
        below, gradients = chain.backward(saved, delta, run)
        results.append([z, below, *gradients.values()])
    for quick, written in zip(*results, strict=True):
        assert_array_equal(quick, written)


def test_the_shortcut_sees_the_input_as_it_was():
    z, below = passes(nn.Residual([nn.ReLU()]), [[-1, 2]])
    assert (z.tolist(), below.tolist()) == ([[-1, 4]], [[1, 2]])


def test_a_padded_shortcut_pools_and_appends_zeros():
    layer = nn.Residual([nn.Conv2D(2, 3, 2, 1, init="zeros")], shortcut="pad")
    z, _ = passes(layer, [[[1, 3, 8], [1, 3, 10]]])
    assert z.tolist() == [[[[2, 0], [9, 0]]]]


def test_a_shortcut_of_another_shape_is_refused_not_broadcast():
    with pytest.raises(ValueError, match=r"Layer 0, Residual.*\(1,\).*\(4,\)"):
        nn.Model([nn.Residual([nn.Dense(1)])], nn.Quadratic(), input_shape=4)


def test_normalised_values():
    x = [[1, 10], [3, 50]]
    assert_allclose(passes(nn.BatchNorm(eps=3), x)[0][:, 0], [-0.5, 0.5])
    assert_allclose(passes(nn.LayerNorm(eps=4.75), x)[0][0], [-0.9, 0.9])


@pytest.mark.parametrize("shape", [(64, 2), (64, 32, 32, 2)])
def test_batch_norm_is_accurate_beside_a_large_mean(shape):
    x = RNG.normal(1e4, 1, shape).astype(np.float32)
    model = nn.Model([nn.BatchNorm()], nn.Quadratic())
    model.step(x, x, nn.SGD(0))
    assert_allclose(
        model.layers[0].variance, x.reshape(-1, 2).var(axis=0, ddof=1, dtype=float), 1e-3
    )


def normalising_model():
    return nn.Model([nn.BatchNorm(), nn.Dense(1)], nn.Quadratic(), input_shape=1, seed=0)


def test_running_statistics_do_not_lag_and_only_a_step_moves_them():
    model, x = normalising_model(), RNG.normal(100, 2, (320, 1))
    model.gradients(x, x), model.predict(x), model.evaluate(x, x)
    assert model.layers[0].mean == 0
    model.fit(x, x, epochs=1)
    assert_allclose(model.layers[0].mean, x.mean(), rtol=1e-5)
    assert_allclose(model.layers[0].variance, 4, rtol=0.25)


def test_later_batches_weigh_the_momentum():
    model = nn.Model([nn.BatchNorm(momentum=0.5)], nn.Quadratic())
    for mean in (0, 0, 0, 8):
        model.step([[mean - 1.0], [mean + 1.0]], [0.0, 0.0], nn.SGD(0))
    assert (model.layers[0].mean, model.layers[0].variance) == (4, 2)


def test_a_last_batch_of_one_row_still_trains():
    model, x = normalising_model(), np.append(np.zeros(32), 33.0)
    model.fit(x, x, epochs=1, batch_size=32, shuffle=False)
    assert model.layers[0].mean == 1
    assert np.isfinite(model.predict(x[:1])).all()
    with pytest.raises(ValueError, match=r"BatchNorm.*larger batch"):
        model.fit(x, x, batch_size=1)


def test_a_frozen_batch_norm_holds_its_statistics_and_trains_with_them():
    model, x = normalising_model(), RNG.normal(5, 2, (8, 1))
    model.freeze("0")
    assert model.gradients(x, x)[0] == pytest.approx(model.evaluate(x, x)["loss"])
    model.fit(x, x, epochs=2)
    assert (model.layers[0].mean, model.layers[0].gamma) == (0, 1)


def test_a_frozen_batch_norm_passes_the_error_on_as_a_fixed_scale():
    model = nn.Model([nn.Dense(1), nn.BatchNorm(eps=1)], nn.Quadratic(), input_shape=1)
    model.parameters["0.w"], model.parameters["1.gamma"], model.layers[1].variance = 1, 6, 3
    model.freeze("1")
    _, gradients = model.gradients([[1.0], [3.0]], [[0.5], [0.5]])
    # a = 6 x / √(3 + 1) = 3 x, so below the layer δ = 3 (a − y) = 7.5 and 25.5.
    assert (gradients["0.b"].item(), gradients["0.w"].item()) == pytest.approx((16.5, 42))


def test_the_best_epochs_statistics_are_kept_with_its_weights():
    model, x, means = normalising_model(), RNG.normal(size=(40, 1)), []
    note = [lambda model, _: means.append(model.layers[0].mean.copy())]
    away = (x, -50 * x)  # training can only make this worse
    history = model.fit(x, 50 * x, validation=away, epochs=3, batch_size=7, callbacks=note)
    assert history.best_epoch == 1
    assert means[0] == model.layers[0].mean != means[2]


@pytest.mark.parametrize(
    ("shape", "message"),
    [
        ((2, 28, 28, 3), r"Layer 0, Conv2D\(32, 3\).*\(28, 28, 1\).*\(28, 28, 3\)"),
        ((2, 1, 28, 28), r"Layer 0, Conv2D.*\(28, 28, 1\).*\(1, 28, 28\).*transpose"),
        ((2, 784), r"Layer 0, Conv2D.*\(28, 28, 1\).*\(784,\)"),
    ],
)
def test_images_of_the_wrong_shape_are_refused(shape, message):
    model = nn.Model(nn.architectures.mnist_convnet(), nn.CrossEntropy(), input_shape=(28, 28, 1))
    with pytest.raises(ValueError, match=message):
        model.predict(np.zeros(shape))


@pytest.mark.parametrize(
    ("shape", "message"),
    [
        ((6, 6), r"Layer 3, Conv2D\(64, 3\).*\(2, 2, 32\).*\(3, 3\)"),
        ((1, 28, 28), r"Layer 0, Conv2D.*\(1, 28, 28\).*\(N, H, W, C\)"),
        ((784,), r"Layer 0, Conv2D.*\(784,\).*needs images"),
    ],
)
def test_an_image_too_small_for_a_layer_is_refused(shape, message):
    with pytest.raises(ValueError, match=message):
        nn.Model(nn.architectures.mnist_convnet(), nn.CrossEntropy(), input_shape=shape)


def test_images_with_their_channels_first_are_refused_before_there_is_a_shape_to_compare():
    model = nn.Model(nn.architectures.pyramidnet(8), nn.CrossEntropy())
    with pytest.raises(
        ValueError, match=r"Layer 0, Conv2D.*\(3, 32, 32\).*\(32, 32, 3\).*transpose"
    ):
        model.fit(np.zeros((4, 3, 32, 32)), [0, 1, 2, 3])
    nn.Model(nn.architectures.pyramidnet(8), nn.CrossEntropy(), input_shape=(3, 32, 32))  # if meant
