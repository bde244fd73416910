import numpy as np
import pandas as pd
import pytest
from matplotlib.colors import to_rgb
from numpy.testing import assert_allclose, assert_array_equal

import nanonet as nn
from nanonet import plots

X = np.random.default_rng(0).normal(size=(20, 2))
IMAGE = np.random.default_rng(0).normal(size=(6, 6, 2))
AWKWARD = ["_hidden", r"$\oops$ 50%"]


@pytest.fixture
def path(tmp_path):
    return tmp_path / "picture.png"


@pytest.fixture
def cnn():
    layers = [nn.Conv2D(3, 3), nn.ReLU(), nn.Residual([nn.Conv2D(3, 1), nn.Tanh()]), nn.Flatten()]
    return nn.Model([*layers, nn.Dense(1)], nn.Quadratic(), input_shape=IMAGE.shape, seed=0)


def legend_of(panel):
    return [text.get_text() for text in panel.get_legend().get_texts()]


def test_the_log_holds_the_gradients_and_does_not_disturb_training(path):
    watched, alone = (
        nn.Model([nn.Dense(1, init="zeros")], nn.Quadratic(), seed=0) for _ in range(2)
    )
    x, y = [[3.0, 4.0]], [2.0]
    log = plots.GradientLog(x, y)
    log(watched)
    watched.fit(x, y, optimizer=nn.SGD(1 / 52), epochs=2, callbacks=[log])
    alone.fit(x, y, optimizer=nn.SGD(1 / 52), epochs=2)
    assert_array_equal(watched.theta, alone.theta)
    # ∂C/∂w starts at (−6, −8), and this rate halves the error at every step.
    figure = plots.gradient_sizes(dict.fromkeys(AWKWARD, log), path)
    (line,) = figure.axes[0].lines
    assert_allclose(line.get_xydata(), [[n, 50**0.5 / 2**n] for n in range(3)], 1e-5)
    assert [panel.get_title() for panel in figure.axes] == AWKWARD


def test_logs_of_different_sizes_share_a_scale_that_holds_both(path):
    logs = {size: plots.GradientLog([[1.0]], [size]) for size in (1.5, 1e-6)}
    for log in logs.values():
        log(nn.Model([nn.Dense(1, init="zeros")], nn.Quadratic()))
    for panel in plots.gradient_sizes(logs, path).axes:
        assert panel.get_ylim()[0] < 1e-6 < 1.5 < panel.get_ylim()[1]


class Softsign(nn.Layer):
    def forward(self, z, run):
        return z / (1 + abs(z)), nn.Saved(z=z)

    def backward(self, saved, delta, run):
        return delta / (1 + abs(saved.z)) ** 2, {}


@pytest.mark.parametrize(
    ("activation", "counts"),
    [
        (nn.ReLU(), "1 dead, 0 saturated"),
        (nn.Sigmoid(), "0 dead, 2 saturated"),
        (Softsign(), "0 dead, 2 saturated"),
    ],
)
def test_dead_and_saturated_units_are_counted(activation, counts, path):
    layers = [nn.Dense(3), activation, nn.Dropout(0.5), nn.Dense(1), nn.Sigmoid()]
    model = nn.Model(layers, nn.BinaryCrossEntropy(), input_shape=2, seed=0)
    model.parameters["0.b"] = [-9, 0, 9]
    panel, _colour_bar = plots.unit_slopes(model, X, path).axes
    assert panel.get_title() == f"layer 1, {activation!r}\n{counts}, of 3"


def test_a_relu_that_is_seldom_on_is_healthy(path):
    model = nn.Model([nn.ReLU(), nn.Dense(1)], nn.Quadratic(), input_shape=1)
    panel = plots.unit_slopes(model, np.arange(-30, 2), path).axes[0]
    assert "0 dead, 0 saturated" in panel.get_title()


def test_activations_inside_blocks_are_shown_by_channel(cnn, path):
    *panels, _ = plots.unit_slopes(cnn, IMAGE[None], path).axes
    assert [each.get_title().split(",")[0] for each in panels] == ["layer 1", "layer 2.layers.1"]
    assert panels[1].images[0].get_array().shape[1] == 3


def test_a_derivative_is_drawn_as_backward_gives_it(path):
    figure = plots.activation_curves([Softsign(), nn.Sigmoid()], path)
    for panel in figure.axes:
        (z, a), (_, slope) = (line.get_data() for line in panel.lines)
        assert_allclose(slope, np.gradient(a, z), atol=0.02)


def test_only_the_cross_entropy_keeps_its_error_when_badly_wrong(path):
    costs, errors = plots.cross_entropy_curves(path).axes
    assert legend_of(costs)[:2] == ["cross-entropy, y = 1", "quadratic, y = 1"]
    assert_allclose([line.get_ydata()[0] for line in errors.lines[:2]], [-1, 0], atol=0.003)


def test_regions_and_samples_take_their_class_colour_and_names_stay_text(path):
    frame = pd.DataFrame(X, columns=AWKWARD)
    y = np.where(X[:, 1] > 0, AWKWARD[1], AWKWARD[0])
    model = nn.Model([nn.Dense(1)], nn.BinaryCrossEntropy(), classes=AWKWARD).build(frame, y)
    model.parameters["0.w"] = [[0, 1]]
    (panel,) = plots.decision_boundary(model, frame, y, path).axes
    assert legend_of(panel) == [panel.get_xlabel(), panel.get_ylabel()] == AWKWARD
    picture = panel.images[0].get_array()
    assert panel.images[0].origin == "lower"
    for row, dots, sign in zip((0, -1), panel.collections, (-1, 1), strict=True):
        assert (sign * dots.get_offsets()[:, 1] > 0).all()
        assert {tuple(pixel[:3]) for pixel in picture[row]} == {to_rgb(dots.get_facecolor()[0])}


def test_kernels_show_each_channel_the_right_way_up(cnn, path):
    tile = plots.kernels(cnn, path).axes[2].images[0].get_array()
    assert_array_equal(tile[:, :3], cnn.parameters["0.w"][2, :, :, 0])
    assert_array_equal(tile[:, 4:], cnn.parameters["0.w"][2, :, :, 1])
    figure = plots.kernels(cnn, path, layer="2.layers.0", most=2)
    assert figure.get_suptitle() == "Kernels of layer 2.layers.0: the first 2 of 3"


@pytest.mark.parametrize(("layer", "name"), [(None, "0"), (1, "1")])
def test_feature_maps_are_the_layers_output(cnn, layer, name, path):
    tile = plots.feature_maps(cnn, IMAGE, path, layer=layer).axes[1].images[0].get_array()
    assert_array_equal(tile, cnn.activations(IMAGE[None])[name][0, :, :, 1])


def test_what_cannot_be_drawn_is_refused(cnn):
    linear = nn.Model([nn.Dense(1)], nn.Quadratic(), input_shape=2).build(X, X[:, 0])
    classifier = nn.Model([nn.Dense(2)], nn.CrossEntropy()).build(X, [0, 1] * 10)
    log = plots.GradientLog(X, [0, 1] * 10)
    for message, draw in {
        "nothing to plot": lambda: plots.gradient_sizes(log),
        "no element-wise activation": lambda: plots.unit_slopes(linear, X),
        "no single curve": lambda: plots.activation_curves(nn.Softmax()),
        "no convolution": lambda: plots.kernels(linear),
        "Choose from '0'": lambda: plots.feature_maps(cnn, IMAGE, layer=4),
        "one class for each sample": lambda: plots.decision_boundary(linear, X, X[:, 0]),
        r"shape \(N, 2\)": lambda: plots.decision_boundary(classifier, X[:, :1], [0] * 20),
        "20 labels": lambda: plots.decision_boundary(classifier, X, [0]),
        "no class 7": lambda: plots.decision_boundary(classifier, X, [7] * 20),
    }.items():
        with pytest.raises(ValueError, match=message):
            draw()
