"""What the strain tests share. They are small in `make test`, and full size in `make strain`."""

import multiprocessing
import os

import numpy as np

import nanonet as nn

FULL_SIZE = bool(os.environ.get("NANONET_FULL_STRAIN"))


def dense(rows):
    """An untrained model, and its x and y."""
    layers = [nn.Standardize(), nn.Dense(64), nn.ReLU(), nn.Dropout(0.2), nn.Dense(3)]
    x = np.random.default_rng(0).normal(size=(rows, 60))
    return nn.Model(layers, nn.CrossEntropy(), seed=0), x, np.arange(rows) % 3


def convolutional(rows):
    block = [nn.BatchNorm(), nn.ReLU(), nn.Conv2D(8, 3, padding=1)]
    top = [nn.MaxPool2D(2), nn.Flatten(), nn.Dropout(0.2), nn.Dense(3)]
    layers = [nn.Standardize(), nn.Conv2D(8, 3, padding=1), nn.Residual(block), *top]
    x = np.random.default_rng(0).integers(256, size=(rows, 12, 12, 3), dtype=np.uint8)
    return nn.Model(layers, nn.CrossEntropy(), seed=0), x, np.arange(rows) % 3


def in_new_process(function, *arguments):
    """The exit code and the result, if there is one. Forking spares each process the imports."""
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(["nanonet.model", "pytest", "threadpoolctl"])
    results = context.SimpleQueue()
    process = context.Process(target=_report, args=(results, function, *arguments))
    process.start()
    try:
        process.join(3600 if FULL_SIZE else 300)
        assert process.exitcode is not None, "the process hangs"
    finally:
        process.kill()
    return process.exitcode, None if results.empty() else results.get()


def _report(results, function, *arguments):
    results.put(function(*arguments))
