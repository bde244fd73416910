"""Forward values against plain Python and numbers worked by hand."""

import math
import statistics

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import nanonet as nn


def forward(layer, x, **run):
    return layer.forward(np.asarray(x, float), nn.Run(**run))[0]


def built(layer, shape):
    layer.build(shape, np.random.default_rng(0))
    return layer


@pytest.mark.parametrize(
    ("layer", "reference"),
    [
        (nn.Sigmoid(), lambda z: (1 + math.tanh(z / 2)) / 2),
        (nn.BipolarSigmoid(), lambda z: 2 / (1 + math.exp(-z)) - 1),
        (nn.Tanh(), lambda z: math.sinh(z) / math.cosh(z)),
        (nn.ReLU(), lambda z: (z + abs(z)) / 2),
        (nn.LeakyReLU(), lambda z: z if z > 0 else z / 100),
        (nn.LeakyReLU(2), lambda z: z if z > 0 else z + z),
    ],
    ids=lambda value: repr(value) if isinstance(value, nn.Layer) else "",
)
def test_activation_values(layer, reference):
    z = [-30, -5, -1, -1e-3, 0, 1e-3, 0.5, 2, 30]
    assert_allclose(forward(layer, [z]), [list(map(reference, z))], 1e-12, 1e-15)


@pytest.mark.parametrize(("layer", "slope"), [(nn.ReLU(), 0), (nn.LeakyReLU(0.25), 0.25)])
def test_the_slope_at_a_kink_is_the_one_on_its_left(layer, slope):
    _, saved = layer.forward(np.array([[-1.0, 0, 1]]), nn.Run())
    assert layer.backward(saved, np.ones((1, 3)), nn.Run())[0].tolist() == [[slope, slope, 1]]


def test_gelu_is_close_to_z_times_the_normal_distribution():
    z = np.linspace(-6, 6, 121)
    exact = [each * statistics.NormalDist().cdf(each) for each in z]
    assert_allclose(forward(nn.GELU(), [z]), [exact], atol=5e-4)
    assert_allclose(forward(nn.GELU(), [[1, -1]]), [[0.8411919906, -0.1588080094]], atol=1e-10)


def test_softmax_works_along_the_last_axis_and_ignores_a_shift():
    z = np.log([[[1, 2, 5], [3, 3, 2]]])
    for shift in (0, 1000, -1000):
        assert_allclose(forward(nn.Softmax(), z + shift) * 8, [[[1, 2, 5], [3, 3, 2]]])


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize(
    ("layer", "values", "slopes"),
    [
        (nn.Sigmoid(), [0, 1], [0, 0]),
        (nn.BipolarSigmoid(), [-1, 1], [0, 0]),
        (nn.Tanh(), [-1, 1], [0, 0]),
        (nn.Softmax(), [0, 1], [0, 0]),
        (nn.GELU(), [0, 1e6], [0, 1]),
    ],
)
def test_huge_inputs_saturate_without_a_warning(layer, values, slopes, dtype):
    a, saved = layer.forward(np.array([[-1e6, 1e6]], dtype), nn.Run())
    assert_allclose(a, [values], atol=1e-30)
    assert_allclose(layer.backward(saved, np.ones_like(a), nn.Run())[0], [slopes], atol=1e-30)


def test_relu_passes_no_error_at_zero_and_keeps_a_nan_visible():
    a, saved = nn.ReLU().forward(np.array([[-1.0, 0.0, 1.0, np.nan]]), nn.Run())
    assert_array_equal(a, [[0, 0, 1, np.nan]])
    assert_array_equal(nn.ReLU().backward(saved, np.ones((1, 4)), nn.Run())[0][0, :3], [0, 0, 1])


def test_dense_by_hand():
    layer = built(nn.Dense(2), (3,))
    layer.w, layer.b = [[1, 2, 3], [4, 5, 6]], [10, 20]
    z, saved = layer.forward(np.array([[1.0, 0, -1], [2, 1, 0]]), nn.Run())
    below, gradients = layer.backward(saved, np.array([[1.0, 0], [1, 2]]), nn.Run())
    assert_array_equal(z, [[8, 18], [14, 33]])
    assert_array_equal(below, [[1, 2, 3], [9, 12, 15]])
    assert_array_equal(gradients["w"], [[3, 1, -1], [4, 2, 0]])
    assert_array_equal(gradients["b"], [2, 2])


def test_dense_without_a_bias_has_none():
    layer = built(nn.Dense(2, bias=False), (3,))
    assert layer.parameter_names == ("w",)
    assert not forward(layer, np.zeros((1, 3))).any()


def test_dense_on_images_asks_for_flatten():
    with pytest.raises(ValueError, match=r"\(4, 4\).*Flatten"):
        built(nn.Dense(2), (4, 4))


def test_flatten_reads_rows_first_whatever_the_memory_order():
    x = np.asfortranarray([[[1, 2], [3, 4]], [[5, 6], [7, 8]]])
    assert_array_equal(forward(nn.Flatten(), x), [[1, 2, 3, 4], [5, 6, 7, 8]])


@pytest.mark.parametrize("layer", [nn.Dropout(0.5), nn.GaussianNoise(1)])
def test_noise_is_off_when_predicting(layer):
    assert_array_equal(forward(layer, [[1, 2, 3]]), [[1, 2, 3]])


@pytest.mark.parametrize(("rate", "kept"), [(0, 1), (0.2, 1.25), (0.75, 4)])
def test_dropout_drops_its_rate_and_keeps_the_mean(rate, kept):
    a = forward(nn.Dropout(rate), np.ones((200, 500)), training=True)
    assert_allclose(a[a != 0], kept)
    assert (a == 0).mean() == pytest.approx(rate, abs=0.006)


def test_two_dropouts_draw_different_masks():
    a = forward(nn.Sequential([nn.Dropout(0.5)] * 2), np.ones((200, 500)), training=True)
    assert (a != 0).mean() == pytest.approx(0.25, abs=0.006)


def test_gaussian_noise_has_its_deviation():
    a = forward(nn.GaussianNoise(0.3), np.full((200, 500), 7), training=True)
    assert (a.mean(), a.std()) == pytest.approx((7, 0.3), abs=0.004)


def test_standardize_measures_across_batches_and_only_centres_a_constant():
    x = np.array([[1e9 + 1, 5], [1e9 + 3, 5], [1e9 + 5, 5], [1e9 + 7, 5]])
    layer = built(nn.Standardize(), (2,))
    layer.learn(lambda: iter([x[:1], x[1:]]), None)
    assert_allclose(forward(layer, x)[:, 0] * math.sqrt(5), [-3, -1, 1, 3])
    assert_array_equal(forward(layer, [[1e9 + 4, 7]]), [[0, 2]])


@pytest.mark.parametrize(("shape", "channels"), [((3, 4), 1), ((3, 4, 2), 2)])
def test_standardize_treats_images_by_channel(shape, channels):
    x = np.random.default_rng(0).normal(5, 3, (6, *shape))
    layer = built(nn.Standardize(), shape)
    layer.learn(lambda: iter([x]), None)
    columns = x.reshape(-1, channels).T.tolist()
    assert_allclose(layer.mean, [statistics.fmean(each) for each in columns])
    assert_allclose(layer.std, [statistics.pstdev(each) for each in columns])


def test_unstandardize_measures_the_targets():
    layer = built(nn.Unstandardize(), (1,))
    layer.learn(None, lambda: iter([np.array([[100.0], [300.0]])]))
    assert_allclose(forward(layer, [[0], [1], [-2]]), [[200], [300], [0]])


def test_a_later_standardize_measures_what_reaches_it():
    x = np.random.default_rng(0).normal(size=(50, 3))
    a = nn.Model([nn.Dense(2), nn.ReLU(), nn.Standardize()], nn.Quadratic(), seed=0).build(x)(x)
    assert_allclose([a.mean(axis=0), a.std(axis=0)], [[0, 0], [1, 1]], atol=1e-5)


@pytest.mark.parametrize(
    ("kind", "arguments", "named"),
    [
        (nn.Dense, [0], "units"),
        (nn.Dense, [2.5], "units"),
        (nn.Dense, [2, "relu"], "bias"),
        (nn.Dropout, [1], "rate"),
        (nn.Dropout, [-0.1], "rate"),
        (nn.GaussianNoise, [-1], "std"),
        (nn.LeakyReLU, [math.nan], "slope"),
    ],
)
def test_a_bad_option_is_refused_by_name(kind, arguments, named):
    with pytest.raises(ValueError, match=named):
        kind(*arguments)
