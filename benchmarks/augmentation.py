"""Augmentation against per-image NumPy, Pillow and PyTorch, and its cost in a training epoch.

python benchmarks/augmentation.py
"""

import importlib.util
import runpy
import statistics
import time
from functools import partial
from pathlib import Path

import numpy as np
from PIL import Image, ImageEnhance

import nanonet as nn
from nanonet import augment
from nanonet.training.augmenting import Augmenter

BATCH = 128


def numpy_high_pass(images):
    results, middle = np.empty_like(images), images.shape[1] // 2
    for image, result in zip(images, results, strict=True):
        spectrum = np.fft.fftshift(np.fft.fft2(image, axes=(0, 1)), (0, 1))
        spectrum[middle - 1 : middle + 1, middle - 1 : middle + 1] = 1
        inverse = np.fft.ifft2(np.fft.ifftshift(spectrum, (0, 1)), axes=(0, 1))
        result[...] = np.abs(inverse).round().clip(0, 255)
    return results


def torch_high_pass(images):
    import torch

    spectrum = torch.fft.fft2(torch.from_numpy(images).permute(0, 3, 1, 2).contiguous().float())
    for u in (-1, 0):  # the box, where it lies before the shift
        for v in (-1, 0):
            spectrum[:, :, u, v] = 1
    result = torch.fft.ifft2(spectrum).abs().round_().clamp_(0, 255).to(torch.uint8)
    return result.permute(0, 2, 3, 1).contiguous().numpy()


def pillow_sharpness(images):
    return np.stack([ImageEnhance.Sharpness(Image.fromarray(each)).enhance(5) for each in images])


def seconds_in_turn(jobs, rounds, repeats=1):
    """The jobs take turns, so that a change in the machine's speed falls on all alike."""
    times = {name: [] for name in jobs}
    for _ in range(rounds + 1):
        for name, job in jobs.items():
            start = time.perf_counter()
            for _ in range(repeats):
                job()
            times[name].append((time.perf_counter() - start) / repeats)
    return {name: each[1:] for name, each in times.items()}  # the first round warms up


def median_seconds(jobs, rounds, repeats=1):
    times = seconds_in_turn(jobs, rounds, repeats)
    return {name: statistics.median(each) for name, each in times.items()}


def compare(ours, peers, images):
    for name, peer in peers.items():
        if np.abs(peer(images).astype(int) - ours(images)).max() > 1:
            raise SystemExit(f"{name} does not compute what {ours!r} does.")
    jobs = {name: lambda f=f: f(images) for name, f in ({"nanonet": ours} | peers).items()}
    seconds = median_seconds(jobs, rounds=9, repeats=8)
    for name, each in seconds.items():
        speed, ratio = len(images) / each, each / seconds["nanonet"]
        print(f"| `{ours!r}` | {name} | {speed:,.0f} | {ratio:.1f} |")


def epoch_cost(x, y):
    layers = [nn.Standardize(), *nn.architectures.pyramidnet(20)]
    model, optimizer = nn.Model(layers, nn.CrossEntropy(), seed=0), nn.SGD(0.01, momentum=0.9)
    fit = partial(model.fit, x, y, optimizer=optimizer, epochs=1, batch_size=BATCH, progress=False)
    study = runpy.run_path(str(Path(__file__).parents[1] / "examples" / "fft_study.py"))
    pipelines = {arm: study["pipeline"](arm) for arm in study["ARMS"]}

    def load_epoch(augmenter):
        for step, rows in enumerate(np.arange(len(x)).reshape(-1, BATCH)):
            augmenter.load(rows, [slice(None)], step)

    # Whole epochs vary by more than augmentation costs, so that work is also timed alone.
    samples = model.state.samples(x, y)
    augmenters = {arm: Augmenter(model.state, each, samples) for arm, each in pipelines.items()}
    alone = median_seconds({arm: partial(load_epoch, a) for arm, a in augmenters.items()}, rounds=9)
    arm = max(alone, key=alone.get)
    jobs = {"plain": fit, "augmented": partial(fit, augment=pipelines[arm])}
    plain, augmented = median_seconds(jobs, rounds=7).values()
    print(f"\nThe study's heaviest arm is {arm!r}. For {len(x)} images:")
    print(f"a PyramidNet-20 epoch takes {plain:.3f} s without it and {augmented:.3f} s with it;")
    print(f"loading and augmenting take {1000 * alone[arm]:.1f} ms, {alone[arm] / plain:.1%}.")


def main():
    x = np.random.default_rng(0).integers(256, size=(4 * BATCH, 32, 32, 3), dtype=np.uint8)
    peers = {"NumPy FFT, per image": numpy_high_pass}
    if importlib.util.find_spec("torch"):
        peers["PyTorch FFT, batched"] = torch_high_pass
    print("| Transform | By | Images a second | Time ÷ nanonet's |\n|---|---|---|---|")
    compare(augment.HighPass(2, fill=1), peers, x[:BATCH])
    compare(augment.Sharpness(5), {"Pillow, per image": pillow_sharpness}, x[:BATCH])
    epoch_cost(x, np.arange(len(x)) % 10)


if __name__ == "__main__":
    main()
