"""Tell mines from rocks by their sonar echoes: 208 rows, each the energy in 60 frequency bands.

With no options: train the classroom network, show its answers, then compare it with a tuned one.
"""

import argparse
import sys
from functools import partial
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

import nanonet as nn

CLASSES = ["R", "M"]  # rock and mine; the last is the positive class
FRACTIONS = (0.7, 0.1, 0.2)  # training, validation, test
UNITS = {"logistic": nn.Sigmoid, "bipolar": nn.BipolarSigmoid}
ROCK_TARGET = {"logistic": 0, "bipolar": -1}  # the bottom of the unit's range; a mine is 1


def small_network(hidden, outputs, units, limit):
    """One hidden layer, or none if `hidden` is 0. Weights and biases start within +-limit."""
    init = nn.initializers.Uniform(limit)
    layers = []
    for size in [hidden, outputs] if hidden else [outputs]:
        layers += [nn.Dense(size, init=init, bias_init=init), UNITS[units]()]
    return layers


# The classroom recipe: raw energies, the quadratic cost, one sample a step.


def classroom_model(hidden, units, seed, device="cpu"):
    layers = small_network(hidden, 1, units, limit=0.5)
    return nn.Model(layers, nn.Quadratic(), classes=CLASSES, seed=seed, device=device)


def train_classroom(train, validation, seed, options):
    model = classroom_model(options.hidden[0], options.units, seed, options.device)
    model.fit(
        *train,
        validation=validation,  # the weights with the lowest cost on these rows are kept
        optimizer=nn.SGD(options.lr),
        epochs=options.epochs,
        batch_size=1,
        target_loss=1e-4,
        progress=False,
    )
    return model


def targets(y, units):
    return np.where(y == "M", 1, ROCK_TARGET[units])


def classroom(x, y, options):
    train, validation, test = nn.split(x, y, FRACTIONS, seed=options.seed)
    model = train_classroom(train, validation, options.seed, options)
    print(f"Trained on {len(train.y)} rows, keeping epoch {model.history.best_epoch}.\n")
    print("expected    result")
    rows = test.y, targets(test.y, options.units), model.predict(test.x), model(test.x)[:, 0]
    for label, target, answer, output in zip(*rows, strict=True):
        print(f"{label} {target:2}        {answer} {output:6.3f}" + "  wrong" * (answer != label))
    print(f"\n{model.evaluate(*test)}\n")
    save(model.history.plot, options.output / "sonar-curves.png")

    print(f"\nTest accuracy over {options.repeats} splits, mean +- standard deviation:")
    scores = {"classroom": [], "tuned": []}
    for seed in options.seeds:
        train, validation, test = nn.split(x, y, FRACTIONS, seed=seed)
        tuned = train_tuned(*train, seed, options.device)
        models = train_classroom(train, validation, seed, options), tuned
        for name, model in zip(scores, models, strict=True):
            scores[name].append(100 * model.evaluate(*test)["accuracy"])
    for name, values in scores.items():
        print(f"{name:10} {np.mean(values):5.1f}% +- {np.std(values):.1f}")


def sweep(x, y, options):
    """Test each size of network at several points of its training."""
    marks = np.unique(np.geomspace(1, options.epochs, 12).round().astype(int))
    figure = Figure(figsize=(9.2, 3.6), layout="constrained")
    left, right = figure.subplots(1, 2)
    print("hidden  epochs  accuracy  output error")
    for hidden in options.hidden:
        runs = [list(trace(x, y, hidden, marks, seed, options)) for seed in options.seeds]
        accuracy, error = np.mean(runs, axis=0).T
        for row in zip(marks, accuracy, error, strict=True):
            print("{:6}  {:6}  {:7.1f}%  {:12.3f}".format(hidden, *row))
        left.semilogx(marks, accuracy, ".-", label=hidden)
        right.semilogx(marks, error, ".-")
    left.set(xlabel="epochs", ylabel="test accuracy, %")
    right.set(xlabel="epochs", ylabel="mean |output - target| on the test rows")
    left.legend(title="hidden units")
    save(figure.savefig, options.output / "sonar-sweep.png")


def trace(x, y, hidden, marks, seed, options):
    """The test accuracy and output error after each of `marks` epochs."""
    train, _, test = nn.split(x, y, FRACTIONS, seed=seed)
    model = classroom_model(hidden, options.units, seed, options.device)
    optimizer = nn.SGD(options.lr)
    for more in np.diff(marks, prepend=0):  # each fit carries on from the last
        model.fit(*train, optimizer=optimizer, epochs=more, batch_size=1, progress=False)
        error = nn.metrics.mae(targets(test.y, options.units), model(test.x))
        yield 100 * model.evaluate(*test)["accuracy"], error


# A better recipe. Its own two layers are part of the model, which therefore takes raw energies.
# To read one back from a file: nn.load(path, custom=[SquareRoot, RandomShift]).


class SquareRoot(nn.Layer):
    """From energies to amplitudes, so that a few loud echoes do not set a band's scale."""

    def forward(self, a, run):
        root = run.xp.sqrt(a + 1e-6)  # the slope would be infinite at 0
        return root, nn.Saved(root=root)

    def backward(self, saved, delta, run):
        return delta / (2 * saved.root), {}


class RandomShift(nn.Layer):
    """In training, slide each spectrum by about a band: a(f + s) is nearly a(f) + s a'(f)."""

    def forward(self, a, run):
        if not run.training:
            return a, nn.Saved(shift=0)
        shift = run.normal(a[:, :1])
        return a + shift * run.xp.gradient(a, axis=1), nn.Saved(shift=shift)

    def backward(self, saved, delta, run):
        identity = run.xp.eye(delta.shape[1], dtype=delta.dtype)
        slope = run.xp.gradient(identity, axis=0)  # a' = slope a
        return delta + saved.shift * delta @ slope, {}


def train_tuned(x, y, seed, device="cpu"):
    """With so few rows, what helps most is to show the network a varied copy each time."""
    inputs = [SquareRoot(), RandomShift(), nn.Standardize(), nn.GaussianNoise(0.35)]
    network = [nn.Dense(128), nn.ReLU(), nn.Dense(64), nn.ReLU(), nn.Dense(1), nn.Sigmoid()]
    loss = nn.BinaryCrossEntropy(label_smoothing=0.1)
    model = nn.Model(inputs + network, loss, classes=CLASSES, seed=seed, device=device)
    optimizer = nn.Adam(nn.schedules.Cosine(0.01, epochs=200))
    model.fit(x, y, optimizer=optimizer, epochs=200, batch_size=64, progress=False)
    return model


# Gorman and Sejnowski's experiment of 1988: one output for each class, and 13 folds.

PUBLISHED = {0: 77.1, 2: 81.9, 3: 82.0, 6: 83.5, 12: 84.7, 24: 84.5}  # by hidden units


class Margin(nn.Loss):
    """The quadratic cost, except that an output within 0.2 of its target counts as right."""

    def cost(self, a, y):
        return (self.gradient(a, y) ** 2).sum(axis=1) / 2

    def gradient(self, a, y):
        return (a - y) * (abs(a - y) >= 0.2)


def train_1988(x, y, seed, hidden, options):
    layers = small_network(hidden, 2, options.units, limit=0.3)
    model = nn.Model(layers, Margin(), classes=CLASSES, seed=seed, device=options.device)
    optimizer = nn.SGD(options.lr)
    model.fit(x, y, optimizer=optimizer, epochs=options.epochs, batch_size=1, progress=False)
    return model


def table(x, y, options):
    print("Test accuracy, %\nhidden  published  measured  by fold seed")
    for hidden in options.hidden:
        recipe = partial(train_1988, hidden=hidden, options=options)
        runs = [nn.cross_validate(recipe, x, y, folds=13, seed=seed) for seed in options.seeds]
        means = [100 * scores["accuracy"].mean() for scores in runs]
        each = " ".join(f"{mean:.1f}" for mean in means)
        print(f"{hidden:6}  {PUBLISHED.get(hidden, '-'):>9}  {np.mean(means):8.1f}  {each}")


# The command line.

DEFAULTS = {
    classroom: {"hidden": [5], "epochs": 100, "lr": 0.1, "repeats": 15},
    sweep: {"hidden": [0, 2, 5, 20], "epochs": 1000, "lr": 0.1, "repeats": 5},
    table: {"hidden": list(PUBLISHED), "epochs": 300, "lr": 2.0, "repeats": 3},
}


def save(write, path):
    write(path)
    print(f"Saved {path}")


def fail(message):
    sys.exit(f"sonar.py: {message}")


def parse(argv):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.error = fail
    mode = partial(parser.add_mutually_exclusive_group().add_argument, action="store_const")
    mode("--sweep", dest="run", const=sweep, help="draw hidden units against epochs")
    mode("--table", dest="run", const=table, help="repeat Gorman and Sejnowski's table")
    add = parser.add_argument
    add("--hidden", type=int, nargs="+", help="hidden units; several for --sweep or --table")
    add("--epochs", type=int, help="passes over the training rows")
    add("--lr", type=float, help="learning rate")
    add("--units", choices=UNITS, default="logistic", help="range 0 to 1, or -1 to 1")
    add("--seed", type=int, default=0, help="of the first split, its weights and its shuffling")
    add("--repeats", type=int, help="how many seeds to average over")
    add("--data", type=Path, help="a file with 60 energies and M or R on each line")
    add("--device", choices=("cpu", "gpu"), default="cpu")
    add("--output", type=Path, default="output", help="folder for pictures (default: output)")
    parser.set_defaults(run=classroom)
    parser.set_defaults(**DEFAULTS[parser.parse_args(argv).run])
    options = parser.parse_args(argv)
    for name, least in {"hidden": 0, "epochs": 1, "lr": 0, "seed": 0, "repeats": 1}.items():
        if not least <= np.min(getattr(options, name)) < np.inf:
            fail(f"--{name} must be a number from {least} up")
    if options.run is classroom and len(options.hidden) > 1:
        fail("--hidden takes several sizes only with --sweep or --table")
    options.seeds = range(options.seed, options.seed + options.repeats)
    return options


def main(argv=None):
    sys.stdout.reconfigure(errors="backslashreplace", line_buffering=True)
    options = parse(argv)
    try:
        x, y = nn.datasets.sonar(options.data)
        if x.min() < 0 or set(y) != set(CLASSES):
            fail(f"{options.data} must hold both mines and rocks, and no negative energy")
        if options.run is not table:
            options.output.mkdir(parents=True, exist_ok=True)
        options.run(x, y, options)
    except (OSError, ValueError, RuntimeError, MemoryError, nn.Diverged) as error:
        fail(error)


if __name__ == "__main__":
    main()
