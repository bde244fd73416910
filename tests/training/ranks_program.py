"""What test_distributed.py runs under mpiexec: python ranks_program.py FOLDER SCENARIO ...

Each rank writes what its scenarios return to FOLDER/RANK.pickle. The tests run the same
functions in one process, without a group, for the values to expect.
"""

import os
import pickle
import signal
import sys
from pathlib import Path

import numpy as np

import nanonet as nn
from nanonet import augment
from nanonet.backend import to_host
from tests import stand_in

rng = np.random.default_rng(0)
X = rng.integers(256, size=(29, 6, 6, 3), dtype=np.uint8)
Y = rng.integers(3, size=29)


class Tripwire(nn.Layer):
    """Calls `action` in the middle of a step, so many steps into the training."""

    batching = "rows"
    action = None
    step = 9

    def forward(self, a, run):
        if Tripwire.action and run.training and run.step == self.step:
            Tripwire.action()
        return a, nn.Saved()

    def backward(self, saved, delta, run):
        return delta, {}


def make(seed=0, **options):
    features = [nn.Conv2D(4, 3, bias=False), nn.BatchNorm(), nn.ReLU(), Tripwire(), nn.Dropout(0.2)]
    layers = [nn.Standardize(), *features, nn.Flatten(), nn.Dense(3)]
    return nn.Model(layers, nn.CrossEntropy(), seed=seed, dtype="float64", **options)


def fit(model, group, **changes):
    """Four steps an epoch, of 7, 7, 7 and 2 rows."""
    keywords = {
        "optimizer": nn.SGD(0.05, momentum=0.9),
        "epochs": 4,
        "batch_size": 7,
        "validation": 0.2,
        "sample_weight": 1 + Y,
        "augment": [augment.RandomCrop(1), augment.RandomFlip(), augment.CutMix()],
    }
    history = model.fit(X, Y, group=group, **keywords | changes)
    network = model.state.network
    return {
        "theta": to_host(network.theta),
        "statistics": to_host(network.statistics),
        "ending": np.array([history.best_epoch or 0, len(history.stopped_by or "")]),
        "counts": np.array([model.seed, model.state.steps, model.state.epochs]),
        **{name: np.array(values) for name, values in history.items()},
    }


def plain(group):
    return fit(make(), group)


def empty_shares(group):
    """Fewer rows than ranks, in every batch and in validation."""
    return fit(make(), group, batch_size=1, epochs=1, validation=(X[:1], Y[:1]))


def stopping(group):
    return fit(make(), group, epochs=30, patience=2, monitor="val_accuracy")


def twice(group):
    model = make()
    fit(model, group, epochs=1, optimizer=nn.RMSProp())
    return fit(model, group, epochs=1, optimizer=None)


def callbacks(group):
    optimizer = nn.SGD(0.05)

    def meddle(model, history):
        print("epoch", history.epochs)
        optimizer.lr /= 2
        model.layers[5].rate += 0.1
        model.parameters["7.b"] = 0.5
        model.freeze("2")
        history.setdefault("own", []).append(model.evaluate(X, Y)["loss"])
        return history.epochs == 3

    return fit(make(), group, optimizer=optimizer, callbacks=[meddle])


def on_cards(group):
    with stand_in.installed():
        return fit(make(device="gpu"), group, epochs=2)


def unseeded(group):
    return fit(make(None, input_shape=X.shape[1:]), group)


def diverging(group):
    model = nn.Model([nn.Flatten(), nn.Dense(1)], nn.Quadratic(), seed=0, dtype="float64")
    try:
        model.fit(X, Y * 1.5, optimizer=nn.SGD(100), batch_size=7, group=group)
    except nn.Diverged as error:
        return {"theta": model.theta, "message": np.array([*str(error).encode()])}


def folds(group):
    if group is None:
        return nn.cross_validate(make(), X, Y, folds=3, epochs=1)
    with group.executor() as pool:
        scores = pool and nn.cross_validate(make(), X, Y, folds=3, epochs=1, executor=pool)
    return group.broadcast(scores and dict(scores))


def checkpointed(group):
    """Each rank has a folder of its own, as it would on a machine of its own."""
    return fit(make(None), group, checkpoint="run.npz")


def killed(group):
    if group.rank == 1:
        Tripwire.action = lambda: os.kill(os.getpid(), signal.SIGKILL)
    checkpointed(group)


def raising(group):
    if group.rank == 1:
        Tripwire.action = lambda: 1 / 0
    plain(group)


def leaving(group):
    if group.rank == 1:
        sys.exit("no data on this machine")
    plain(group)


def failing_callback(group):
    fit(make(), group, callbacks=[lambda model, history: history["nonsense"]])


def other_data(group):
    make().fit(X[group.rank :: 2], Y[group.rank :: 2], group=group)


def other_rate(group):
    fit(make(), group, optimizer=nn.SGD(0.1 + group.rank))


def whole_batches(group):
    Tripwire.batching = "whole"
    plain(group)


if __name__ == "__main__":
    world, (folder, *scenarios) = nn.mpi(), sys.argv[1:]
    home = Path(folder, str(world.rank))
    home.mkdir(exist_ok=True)
    os.chdir(home)
    results = {name: globals()[name](world) for name in scenarios}
    home.with_suffix(".pickle").write_bytes(pickle.dumps(results))
