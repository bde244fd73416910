"""Does a CNN generalise better when it also sees edge-emphasised copies of its training images?

Ten arms train on CIFAR-10 with the same seeds and the same number of steps. Each run keeps a
checkpoint, so the same command carries on where it was stopped.
"""

import argparse
import json
import multiprocessing
import sys
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import cache, partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
from matplotlib.figure import Figure
from threadpoolctl import threadpool_limits

import nanonet as nn
from nanonet import augment

# The arms of the original study, by the copies that each makes of an image.
COPIES = {
    "baseline": [],
    "high-pass 2, fill 1": [augment.HighPass(2, fill=1)],
    "high-pass 2, fill 255": [augment.HighPass(2, fill=255)],
    "high-pass 4, fill 255": [augment.HighPass(4, fill=255)],
    "low-pass 30, fill 1": [augment.LowPass(30, fill=1)],
    "sharpen": [augment.Sharpen()],
    "sharpness 5": [augment.Sharpness(5)],
    "high-pass 2 and sharpness 5": [augment.HighPass(2, fill=1), augment.Sharpness(5)],
}
# Two well-known augmentations to compare with. They come after the crop and the flip.
RIVALS = {"cutout": [augment.Cutout(16)], "cutmix": [augment.CutMix()]}
ARMS = [*COPIES, *RIVALS]


def pipeline(arm, append=False):
    """The crop and the flip keep their places in the list, and so their draws, in every arm."""
    copies = COPIES.get(arm)
    if not copies:
        first = augment.Compose([])
    elif append:
        first = augment.Append(copies)
    else:  # the same mixture of originals and copies, in the steps of the baseline
        first = augment.OneOf(copies, p=len(copies) / (len(copies) + 1))
    return [first, augment.RandomCrop(padding=4), augment.RandomFlip(), *RIVALS.get(arm, [])]


def small_cnn(*stages):
    """3×3 convolutions of these widths, each with batch norm, and pooling between the stages."""
    layers = []
    for widths in stages:
        for width in widths:
            layers += [nn.Conv2D(width, 3, padding=1, bias=False), nn.BatchNorm(), nn.ReLU()]
        layers.append(nn.MaxPool2D(2))
    return [*layers[:-1], nn.GlobalAvgPool2D(), nn.Dense(10), nn.Softmax()]


def stripes():
    """Made-up images whose class is the direction of their stripes."""
    rng = np.random.default_rng(0)
    labels, (y, x) = np.arange(200) % 10, np.mgrid[:32, :32]
    angle = np.pi / 10 * labels[:, None, None]
    waves = np.sin(x * np.cos(angle) + y * np.sin(angle) + rng.uniform(0, 7, angle.shape))
    images = rng.normal(128 + 60 * waves[..., None], 30, (200, 32, 32, 3)).clip(0, 255)
    images = images.astype(np.uint8)
    return (images[:100], labels[:100]), (images[100:], labels[100:])


class Preset(NamedTuple):
    data: Callable
    network: Callable
    images: int  # the first so many training images
    curve_images: int  # the first so many test images are scored after every epoch
    epochs: int
    batch_size: int
    lr: float
    seeds: int


PRESETS = {
    "smoke": Preset(stripes, partial(small_cnn, [8], [16]), 100, 50, 4, 20, 0.1, seeds=2),
    "quick": Preset(
        nn.datasets.cifar10,
        partial(small_cnn, [32], [64, 64], [128, 128]),
        5_000,
        1_000,
        30,
        128,
        0.1,
        seeds=3,
    ),
    "full": Preset(
        nn.datasets.cifar10,
        partial(nn.architectures.pyramidnet, 110, 48),
        50_000,
        10_000,
        60,
        128,
        0.1,
        seeds=3,
    ),
}


@cache
def load(preset):
    (x, y), test = PRESETS[preset].data()
    count = PRESETS[preset].images
    return (x[:count].copy(), y[:count].copy()), test


def run(job, preset, folder, append=False, device="cpu", workers=None):
    """Train one (arm, seed), or carry on from its checkpoint. Returns its test errors in %."""
    (arm, seed), plan, (train, (x, y)) = job, PRESETS[preset], load(preset)
    Path(folder).mkdir(parents=True, exist_ok=True)
    model = nn.Model(
        [nn.Standardize(), *plan.network()], nn.CrossEntropy(), seed=seed, device=device
    )
    schedule = nn.schedules.Milestones(plan.lr, epochs=[plan.epochs / 2, plan.epochs * 3 / 4])
    history = model.fit(
        *train,
        optimizer=nn.SGD(schedule, momentum=0.9, nesterov=True, weight_decay=1e-4),
        epochs=plan.epochs,
        batch_size=plan.batch_size,
        augment=pipeline(arm, append),
        validation=(x[: plan.curve_images], y[: plan.curve_images]),
        monitor=None,  # the test images are only watched: the last weights count, not the best
        checkpoint=Path(folder, f"{arm.replace(',', '').replace(' ', '-')}-seed-{seed}.npz"),
        workers=workers,
        progress=False,
    )
    return {
        "arm": arm,
        "seed": seed,
        "steps": model.state.steps,
        "error": 100 * (1 - model.evaluate(x, y)["accuracy"]),
        "curve": [100 * (1 - accuracy) for accuracy in history["val_accuracy"]],
    }


def study(preset, folder, executor=None, seeds=None, arms=ARMS, **options):
    """Every run's result, seed by seed, here or on any `concurrent.futures` executor."""
    jobs = [(arm, seed) for seed in range(seeds or PRESETS[preset].seeds) for arm in arms]
    work, results = partial(run, preset=preset, folder=folder, **options), []
    for result in (executor.map if executor else map)(work, jobs):
        results.append(result)
        line = "{arm}, seed {seed}: {error:.2f}% test error".format(**result)
        print(f"[{len(results)}/{len(jobs)}] {line}", flush=True)
    return results


def student_t(freedom):
    """The t within ± which 95% of Student's distribution lies.

    With t = √ν tan θ its density is proportional to cos^(ν − 1) θ, which is easily summed.
    """
    edges = np.linspace(0, np.pi / 2, 10_001)
    area = np.cumsum(np.cos((edges[:-1] + edges[1:]) / 2) ** (freedom - 1))
    return np.sqrt(freedom) * np.tan(np.interp(0.95 * area[-1], area, edges[1:]))


def paired_difference(errors, baseline):
    """The mean of the seed-by-seed differences, and half the width of its 95% interval."""
    differences = np.subtract(errors, baseline)
    count = len(differences)
    if count < 2:
        return differences.mean(), np.nan
    return differences.mean(), student_t(count - 1) * differences.std(ddof=1) / np.sqrt(count)


def by_arm(results, key):
    columns = {result["arm"]: [] for result in results}
    for result in sorted(results, key=lambda result: result["seed"]):
        columns[result["arm"]].append(result[key])
    return columns


def table(results):
    errors, steps = by_arm(results, "error"), by_arm(results, "steps")
    lines = [
        "| Arm | Steps | Test error, % | By seed | Minus baseline | 95% interval |",
        "|---|---|---|---|---|---|",
    ]
    for arm, values in errors.items():
        mean, half = paired_difference(values, errors["baseline"])
        interval = (
            "needs two seeds" if np.isnan(half) else f"{mean - half:+.2f} to {mean + half:+.2f}"
        )
        cells = [arm, f"{steps[arm][0]:,}", f"{np.mean(values):.2f}"]
        cells.append(", ".join(f"{value:.2f}" for value in values))
        cells += ["", ""] if arm == "baseline" else [f"{mean:+.2f}", interval]
        lines.append(f"| {' | '.join(cells)} |")
    return "\n".join(lines) + "\n"


def plot(results, preset, path):
    figure = Figure(figsize=(11, 4.4), layout="constrained")
    left, right = figure.subplots(1, 2, width_ratios=(3, 2))
    errors = by_arm(results, "error")
    for place, (arm, curves) in enumerate(by_arm(results, "curve").items()):
        colour = "black" if arm == "baseline" else f"C{ARMS.index(arm) - 1}"
        curve = np.mean(curves, axis=0)
        width = 2.2 if arm == "baseline" else 1.1
        left.plot(range(1, len(curve) + 1), curve, color=colour, lw=width, label=arm)
        mean, half = paired_difference(errors[arm], errors["baseline"])
        right.errorbar(mean, place, xerr=half, fmt="o", color=colour, capsize=3)
    count, seeds = PRESETS[preset].curve_images, len(errors["baseline"])
    left.set(xlabel="epoch", ylabel=f"error on {count:,} test images, %")
    left.set_title(f"Mean over seeds (n = {seeds})")
    left.locator_params(axis="x", integer=True)
    left.legend(fontsize=8)
    left.grid(alpha=0.3)
    right.axvline(0, color="grey", linestyle=":")
    right.set_yticks(range(len(errors)), errors, fontsize=8)
    right.set(xlabel="points of error; left is better", title="Minus baseline, with 95% interval")
    right.invert_yaxis()
    figure.savefig(path, dpi=120)


def report(results, preset, folder):
    Path(folder, "results.json").write_text(json.dumps(results), "utf-8")
    Path(folder, "table.md").write_text(table(results), "utf-8")
    plot(results, preset, Path(folder, "errors.png"))
    print(f"\n{table(results)}\nSaved table.md, errors.png and results.json in {folder}")


def parse(arguments):
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("preset", choices=PRESETS, help="smoke takes seconds, quick an hour, full needs a GPU")
    add(
        "--append", action="store_true", help="add the copies as rows: two or three times the steps"
    )
    add("--seeds", type=int, help="how many; by default 3, or 2 for smoke")
    add("--arms", nargs="+", choices=ARMS, default=ARMS, metavar="ARM", help="; ".join(ARMS))
    spread = parser.add_mutually_exclusive_group().add_argument
    spread("--mpi", action="store_true", help="under mpiexec: rank 0 hands runs to the others")
    spread("--jobs", type=int, default=1, help="runs at once, each a process with one thread")
    add("--device", choices=("cpu", "gpu"), default="cpu")
    add("--output", type=Path, default="output", help="folder for results (default: output)")
    options = parser.parse_args(arguments)
    if options.jobs < 1 or (options.seeds is not None and options.seeds < 1):
        parser.error("--jobs and --seeds must be 1 or more")
    return options


def main(arguments=None):
    options = parse(arguments)
    folder = options.output / f"fft-{options.preset}{'-append' * options.append}"
    arms = [arm for arm in ARMS if arm in ("baseline", *options.arms)]
    start = partial(
        study,
        options.preset,
        folder,
        seeds=options.seeds,
        arms=arms,
        append=options.append,
        device=options.device,
    )
    try:
        if options.mpi:
            with nn.mpi().executor() as pool:
                if pool is None:  # a worker, whose runs are done
                    return
                load(options.preset)
                results = start(pool, workers=1)
        elif options.jobs == 1:
            results = start()
        else:
            load(options.preset)  # any download happens once, before the processes start
            context = multiprocessing.get_context("spawn")
            with ProcessPoolExecutor(options.jobs, context, one_thread) as pool:
                try:
                    results = start(pool, workers=1)
                except BaseException:
                    for child in multiprocessing.active_children():
                        child.terminate()  # or the pool would first finish the runs in its queue
                    raise
        report(results, options.preset, folder)
    except KeyboardInterrupt:
        sys.exit("Stopped. The same command carries on.")
    except (OSError, ValueError, RuntimeError, MemoryError, nn.Diverged) as error:
        sys.exit(f"fft_study.py: {error}")


def one_thread():
    threadpool_limits(1)


if __name__ == "__main__":
    main()
