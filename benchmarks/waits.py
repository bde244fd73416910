"""The other things that users wait for, each on a small and a large input."""

import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from augmentation import numpy_high_pass, pillow_sharpness, seconds_in_turn
from PIL import Image
from tables import made_up
from workloads import MAIN

import nanonet as nn
from nanonet import augment

# The input in words, and what to time on it: nanonet first, then anything to compare it with.
Cases = Iterator[tuple[str, dict[str, Callable]]]


def waits(rounds: int) -> Iterator[dict]:
    with tempfile.TemporaryDirectory() as scratch:
        for cases in (tables, image_folders, augmenting, lessons, files, starts):
            for words, jobs in cases(Path(scratch)):
                seconds = seconds_in_turn(jobs, rounds)
                ms = {name: [1000 * each for each in own] for name, own in seconds.items()}
                yield {"job": "wait", "input": words, "ms": ms}


def tables(scratch: Path) -> Cases:
    path, model = scratch / "table.csv", scratch / "table.npz"
    read = partial(nn.read_table, path, "label", verbose=False)
    for rows in (1000, 100_000):
        made_up(rows, "mixed").to_csv(path, index=False)
        if not model.exists():
            python("-m", "nanonet", "train", path, "--target=label", "--epochs=1", "--out", model)
        words = f"{rows:,} rows of 20 mixed columns"
        yield words, {"`read_table`": read, "`pandas.read_csv`": partial(pd.read_csv, path)}
        yield words, {"`nanonet predict`": partial(python, "-m", "nanonet", "predict", model, path)}


def image_folders(scratch: Path) -> Cases:
    for count, side, suffix in ((100, 32, "png"), (1000, 128, "jpg")):
        folder = scratch / suffix
        paths = [folder / f"class {i % 10}" / f"{i}.{suffix}" for i in range(count)]
        for path, pixels in zip(paths, noise(count, side // 8), strict=True):
            path.parent.mkdir(parents=True, exist_ok=True)
            Image.fromarray(pixels).resize((side, side)).save(path)  # smooth, like a photograph
        jobs = {
            "`read_images`": partial(nn.read_images, folder, verbose=False),
            "a Pillow loop": partial(pillow_read, paths),
        }
        yield f"{count:,} {suffix.upper()} files of {side}×{side}", jobs


def augmenting(scratch: Path) -> Cases:
    usual = augment.Compose([augment.RandomCrop(padding=4), augment.RandomFlip()])
    kinds = [
        {"`RandomCrop` and `RandomFlip`": usual},
        {"`HighPass`": augment.HighPass(2, fill=1), "a NumPy loop": numpy_high_pass},
        {"`Sharpness`": augment.Sharpness(5), "a Pillow loop": pillow_sharpness},
    ]
    for functions in kinds:
        for count, side in ((128, 32), (128, 128)):
            jobs = {name: partial(f, noise(count, side)) for name, f in functions.items()}
            yield f"{count} images of {side}×{side}×3", jobs


def lessons(scratch: Path) -> Cases:
    def explain(*arguments) -> None:
        nn.explain(*arguments).save(scratch / "step.html")

    for what, function in (
        ("`explain` and its page", explain),
        ("`check_gradients`", nn.check_gradients),
    ):
        for name, rows in (("sonar", 1), ("pyramidnet-20", 2)):
            model = MAIN[name].model()
            x, y = MAIN[name].data(model)
            yield (
                f"`{name}`, a batch of {rows}",
                {what: partial(function, model, x[:rows], y[:rows])},
            )


def files(scratch: Path) -> Cases:
    for name in ("sonar", "depth-mlp"):
        model, path = MAIN[name].model(), scratch / f"{name}.npz"
        model.fit(*MAIN[name].data(model), optimizer=nn.Adam(), epochs=1, progress=False)
        words = f"`{name}`: {model.theta.size:,} parameters, trained by Adam"
        yield words, {"`save`": partial(model.save, path)}
        yield words, {"`load`": partial(nn.load, path)}


def starts(scratch: Path) -> Cases:
    def statements(*lines: str) -> dict[str, Callable]:
        return {f"`{line}`": partial(python, "-c", line) for line in lines}

    yield "A new process", statements("import nanonet", "import numpy")
    yield "A new process", statements("from nanonet import Model")
    yield "A new process", {"`nanonet --help`": partial(python, "-m", "nanonet", "--help")}


def python(*arguments: str | Path) -> None:
    done = subprocess.run([sys.executable, *arguments], capture_output=True)
    if done.returncode:
        sys.exit(done.stderr.decode(errors="replace"))


def noise(count: int, side: int) -> np.ndarray:
    return np.random.default_rng(0).integers(256, size=(count, side, side, 3), dtype=np.uint8)


def pillow_read(paths: list[Path]) -> np.ndarray:
    return np.stack([Image.open(path) for path in paths])
