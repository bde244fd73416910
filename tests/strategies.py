"""How to draw every built-in layer and loss. A new one needs a row in `LAYERS` or `LOSSES`."""

import copy
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from hypothesis import strategies as st

import nanonet as nn
from nanonet.layers.base import channels_of
from nanonet.network import Network

seeds = st.integers(0, 2**32)


def shapes(rank, least=1, most=4):
    return st.tuples(*[st.integers(least, most)] * rank)


VECTORS = shapes(1, most=6)
ANY_SHAPE = VECTORS | shapes(2) | shapes(3, most=3)


class Entry(NamedTuple):
    layers: Callable  # from the shape of a sample to a strategy for layers that can take it
    shapes: st.SearchStrategy = ANY_SHAPE  # the samples on which it is tested alone
    fits: Callable = lambda shape: True  # whether it may come next in a stack


def plain(kind, *arguments, **options):
    """For a layer whose options do not depend on the shape."""
    return lambda shape: st.builds(kind, *arguments, **options)


@st.composite
def stacks(draw, shape, depth=4, nested=True):
    """A list of layers, each of which can take the output of the one before."""
    layers = []
    for _ in range(draw(st.integers(1, depth))):
        kinds = [kind for kind, entry in LAYERS.items() if entry.fits(shape)]
        kinds = [kind for kind in kinds if nested or kind not in CONTAINERS]
        layers.append(draw(LAYERS[draw(st.sampled_from(kinds))].layers(shape)))
        shape = output_shape(layers[-1:], shape)
    return layers


def output_shape(layers, shape):
    return nn.Sequential(layers).build(shape, np.random.default_rng(0))


IMAGES = shapes(2, most=6) | st.tuples(st.integers(1, 6), st.integers(1, 6), st.integers(1, 3))


def is_image(shape):
    return len(shape) > 1


@st.composite
def windows(draw, shape, dilates):
    """A size, stride, padding and dilation that fit an image of `shape`."""
    name = draw(st.sampled_from([None, "same", "valid"]))
    axes = []
    for length in shape[:2]:
        size, dilation = draw(st.integers(1, 3)), draw(st.integers(1, 2 if dilates else 1))
        padding = 0 if name else draw(st.integers(0, 3 if dilates else size - 1))
        if name != "same":
            size = min(size, (length + 2 * padding - 1) // dilation + 1)
        axes.append((size, draw(st.integers(1, 3)), padding, dilation))
    size, stride, padding, dilation = zip(*axes, strict=True)
    return size, stride, name or padding, dilation


def convolutions(shape):
    def make(filters, window, bias):
        return nn.Conv2D(filters, *window, bias=bias)

    return st.builds(make, st.integers(1, 3), windows(shape, dilates=True), st.booleans())


def pools(kind):
    return lambda shape: windows(shape, dilates=False).map(lambda window: kind(*window[:3]))


@st.composite
def residuals(draw, shape):
    first = draw(st.sampled_from([nn.ReLU(), nn.Tanh(), nn.BatchNorm(), nn.Dropout(0.25)]))
    shortcut = draw(st.sampled_from([None, "pad", "layers"]))
    if shortcut is None and len(shape) == 2:
        return nn.Residual([first])
    width = channels_of(shape) + (0 if shortcut is None else draw(st.integers(0, 2)))
    stride = 1 if shortcut is None else draw(st.integers(1, 2))
    main, other = (
        nn.Conv2D(width, size, stride, "same") if is_image(shape) else nn.Dense(width)
        for size in (3, 1)
    )
    return nn.Residual([first, main], [other] if shortcut == "layers" else shortcut)


CONTAINERS = {nn.Sequential, nn.Residual}
LAYERS = {
    nn.Dense: Entry(
        plain(nn.Dense, st.integers(1, 5), st.booleans()), VECTORS, lambda shape: len(shape) == 1
    ),
    nn.Flatten: Entry(plain(nn.Flatten)),
    nn.Sigmoid: Entry(plain(nn.Sigmoid)),
    nn.BipolarSigmoid: Entry(plain(nn.BipolarSigmoid)),
    nn.Tanh: Entry(plain(nn.Tanh)),
    nn.ReLU: Entry(plain(nn.ReLU)),
    nn.LeakyReLU: Entry(plain(nn.LeakyReLU, st.floats(-1, 2, width=16))),
    nn.GELU: Entry(plain(nn.GELU)),
    nn.Softmax: Entry(
        plain(nn.Softmax), shapes(1, 2, 6) | shapes(3, 2, 3), lambda shape: shape[-1] > 1
    ),
    nn.Dropout: Entry(plain(nn.Dropout, st.floats(0, 0.875, width=16))),
    nn.GaussianNoise: Entry(plain(nn.GaussianNoise, st.floats(0, 2, width=16))),
    nn.Standardize: Entry(plain(nn.Standardize)),
    nn.Unstandardize: Entry(plain(nn.Unstandardize), fits=lambda shape: False),  # only ever last
    nn.Conv2D: Entry(convolutions, IMAGES, is_image),
    nn.MaxPool2D: Entry(pools(nn.MaxPool2D), IMAGES, is_image),
    nn.AvgPool2D: Entry(pools(nn.AvgPool2D), IMAGES, is_image),
    nn.GlobalAvgPool2D: Entry(plain(nn.GlobalAvgPool2D), IMAGES, is_image),
    nn.BatchNorm: Entry(plain(nn.BatchNorm, st.floats(0, 1), st.sampled_from([1e-3, 0.5]))),
    nn.LayerNorm: Entry(
        plain(nn.LayerNorm, st.sampled_from([1e-3, 0.5])),
        shapes(1, 2, 6) | shapes(3, 2, 3),
        lambda shape: shape[-1] > 1,
    ),
    nn.PadChannels: Entry(
        lambda shape: st.integers(0, 2).map(lambda more: nn.PadChannels(channels_of(shape) + more))
    ),
    nn.Residual: Entry(residuals),
    nn.Sequential: Entry(lambda shape: stacks(shape, 3, nested=False).map(nn.Sequential)),
}


@dataclass
class LayerCase:
    """A built float64 layer, its input, an error from above, and what its `Run` is told."""

    layer: nn.Layer
    x: np.ndarray
    delta: np.ndarray
    training: bool
    seed: int

    def run(self, **options):
        return nn.Run(training=self.training, seed=self.seed, step=3, **options)

    def passes(self, **options):
        """Forward and backward: the output, the error below and the gradients, by name."""
        run = self.run(**options)
        output, saved = self.layer.forward(self.x, run)
        below, gradients = self.layer.backward(saved, self.delta, run)
        return {"output": output, "input": below, **gradients}

    def arrays(self, kind="parameter_names"):
        return {
            f"{path}.{name}".lstrip("."): getattr(layer, name)
            for path, layer in self.layer.walk()
            for name in getattr(layer, kind)
        }

    def placed(self, dtype, device="cpu"):
        """The same case as a model of this type, on this device, would hold it."""
        network = Network([self.layer], nn.Quadratic(), dtype, device)
        network.build(self.x.shape[1:], np.random.default_rng(0))
        x, delta = (network.xp.asarray(each, dtype) for each in (self.x, self.delta))
        return LayerCase(network.chain.layers[0], x, delta, self.training, self.seed)


def scramble(layer, rng):
    """Leave the starting values, whose zeros and ones would hide a missing term or factor."""
    for _, each in layer.walk():
        for name in each.parameter_names:
            setattr(each, name, rng.normal(0, 0.7, getattr(each, name).shape))
        for name in each.statistic_names:
            setattr(each, name, rng.uniform(0.5, 2, getattr(each, name).shape))


@st.composite
def layer_cases(draw, kind=None):
    """A case for one kind of layer, or without one, for a random stack."""
    if kind is None:
        shape = draw(st.one_of([entry.shapes for entry in LAYERS.values()]))
        layer = nn.Sequential(draw(stacks(shape)))
    else:
        shape = draw(LAYERS[kind].shapes)
        layer = copy.deepcopy(draw(LAYERS[kind].layers(shape)))
    # The values come from a drawn seed: Hypothesis's own floats favour the zeros and ties at
    # which there is no derivative.
    seed = draw(seeds)
    rng = np.random.default_rng(seed)
    output = layer.build(shape, rng)
    scramble(layer, rng)
    training = not draw(st.booleans())
    compares_rows = any(each.batching == "group" for _, each in layer.walk())
    rows = draw(st.integers(3 if compares_rows else 1, 4))
    x = rng.normal(0, draw(st.sampled_from([1, 0.2, 3])), (rows, *shape))
    return LayerCase(layer, x, rng.normal(size=(rows, *output)), training, seed)


def amounts(rng, shape, soft):
    return rng.normal(size=shape)


def yes_or_no(rng, shape, soft):
    return rng.uniform(size=shape) if soft else rng.integers(2, size=shape).astype(float)


def one_class(rng, shape, soft):
    rows, classes = shape
    if soft:
        return rng.dirichlet(np.ones(classes), rows)
    return np.eye(classes)[rng.integers(classes, size=rows)]


def cross_entropies(kind, classes):
    """`classes` is None where class weights do not apply."""
    weights = st.none() if classes is None else st.tuples(*[st.floats(0.1, 5)] * classes)
    return st.builds(kind, st.none() | weights, st.just(0) | st.floats(0.01, 0.9))


class LossEntry(NamedTuple):
    losses: Callable  # from the shape of one sample's outputs to a strategy
    shapes: st.SearchStrategy = ANY_SHAPE
    targets: Callable = amounts


LOSSES = {
    nn.Quadratic: LossEntry(plain(nn.Quadratic)),
    nn.MeanSquaredError: LossEntry(plain(nn.MeanSquaredError)),
    nn.Huber: LossEntry(plain(nn.Huber, st.floats(0.1, 3))),
    nn.BinaryCrossEntropy: LossEntry(
        lambda shape: cross_entropies(nn.BinaryCrossEntropy, 2 if shape == (1,) else None),
        st.just((1,)) | VECTORS,
        yes_or_no,
    ),
    nn.CrossEntropy: LossEntry(
        lambda shape: cross_entropies(nn.CrossEntropy, shape[0]), shapes(1, 2, 6), one_class
    ),
}


class LossCase(NamedTuple):
    loss: nn.Loss
    outputs: np.ndarray
    targets: np.ndarray


@st.composite
def loss_cases(draw, kind, rows=None):
    entry, rng = LOSSES[kind], np.random.default_rng(draw(seeds))
    shape = (rows or draw(st.integers(1, 4)), *draw(entry.shapes))
    outputs = rng.normal(0, draw(st.sampled_from([1, 0.2, 10])), shape)
    targets = entry.targets(rng, shape, soft=draw(st.booleans()))
    return LossCase(draw(entry.losses(shape[1:])), outputs, targets)


@st.composite
def model_cases(draw, kind):
    """A float64 model of a random stack under this kind of loss: (model, x, y, sample weights)."""
    rows = draw(st.integers(3, 5))
    loss, _, y = draw(loss_cases(kind, rows))
    y = y.reshape(rows, -1)
    shape = draw(st.one_of([entry.shapes for entry in LAYERS.values()]))
    layers = [*draw(stacks(shape)), nn.Flatten(), nn.Dense(y.shape[1])]
    seed = draw(seeds)
    rng = np.random.default_rng(seed)
    chain = nn.Sequential(layers)
    chain.build(shape, rng)
    scramble(chain, rng)
    model = nn.Model(chain, loss, input_shape=shape, seed=seed, dtype="float64")
    weights = rng.uniform(0.1, 3, rows) if draw(st.booleans()) else None
    return model, rng.normal(size=(rows, *shape)), y, weights


def concrete(base, method):
    """The public built-in descendants of `base` that replace its `method`, or inherit that."""
    found, waiting = set(), [base]
    while waiting:
        kind = waiting.pop()
        waiting += kind.__subclasses__()
        replaced = getattr(kind, method) is not getattr(base, method)
        if replaced and kind.__module__.startswith("nanonet.") and kind.__name__[0] != "_":
            found.add(kind)
    return found


def central_differences(cost, array, h=1e-6):
    """∂cost/∂array, an entry at a time. `cost()` must read `array`, which is moved and put back."""
    slopes = np.zeros(array.shape)
    for index in np.ndindex(array.shape):
        value = array[index]
        array[index] = value + h
        above = cost()
        array[index] = value - h
        below = cost()
        array[index] = value
        slopes[index] = (above - below) / (2 * h)
    return slopes


def assert_slopes(claimed, cost, array, name=""):
    measured = central_differences(cost, array)
    assert claimed.shape == array.shape, name
    rounding = 1e-7 * max(1, abs(cost()), np.abs(measured).max())
    np.testing.assert_allclose(claimed, measured, 1e-6, rounding, equal_nan=False, err_msg=name)
