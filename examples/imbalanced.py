"""What 90% accuracy can hide: find the one image in ten that shows a given class.

Two networks for 60x60 grey images are each trained under SGD and Adam, with the classes left as
they are, levelled by replication, and levelled by weights. The images are CIFAR-10's, or your own.
"""

import argparse
import itertools
import sys
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from PIL import Image

import nanonet as nn

NETWORKS = {"MLP": nn.architectures.depth_mlp, "CNN": nn.architectures.depth_cnn}
OPTIMIZERS = {"SGD": nn.SGD(0.01), "Adam": nn.Adam(0.001)}
BALANCES = {"none": None, "replicate": "replicate", "weights": "weights"}
THRESHOLDS = (0.5, 0.9)
MAX_FPR = 0.1  # a detector that raises more false alarms than this is of little use
SIDE = 60
FEWEST = 10  # of each kind, so that validation and test both get some


def one_class_against_the_rest(images: np.ndarray, labels: np.ndarray, name: str):
    grey = [Image.fromarray(image).convert("L").resize((SIDE, SIDE)) for image in images]
    return np.stack(grey), labels == nn.datasets.CIFAR10_CLASSES.index(name)


def from_cifar10(options):
    name = options.positive or "cat"
    if name not in nn.datasets.CIFAR10_CLASSES:
        raise ValueError(f"--positive must be one of {', '.join(nn.datasets.CIFAR10_CLASSES)}.")
    (x, y), test = nn.datasets.cifar10(options.root)
    train = one_class_against_the_rest(x[: options.images], y[: options.images], name)
    return train, one_class_against_the_rest(*test, name)


def from_folder(options):
    x, y = images = nn.read_images(options.folder, size=SIDE, color=False)
    names, counts = np.unique(y, return_counts=True)
    name = options.positive or str(names[counts.argmin()])
    if name not in names:
        raise ValueError(f"--positive must be one of {', '.join(names)}.")
    if min((y == name).sum(), (y != name).sum()) < FEWEST:
        raise ValueError(f"{FEWEST} or more images are needed in {name}, and as many elsewhere.")
    print(f"Looking for {name}.")
    return nn.split(x, y == name, (0.8, 0.2), seed=options.seed, groups=images.groups)


def scores_on(test_x, train, network: str, optimizer: str, balance: str, options) -> np.ndarray:
    """Train one combination, and give its probability of a positive for each test image."""
    layers = [nn.Standardize(), *NETWORKS[network]()]
    model = nn.Model(layers, nn.BinaryCrossEntropy(), seed=options.seed, device=options.device)
    model.fit(
        *train,
        optimizer=OPTIMIZERS[optimizer],
        balance=BALANCES[balance],
        epochs=options.epochs,
        validation=0.2,
        monitor="val_roc_auc",  # which needs no threshold, so it favours no way of balancing
    )
    return model.predict_proba(test_x)[:, 1]


def print_row(name: str, y: np.ndarray, scores: np.ndarray) -> None:
    answers = scores >= 0.5
    row = f"{name:20}{nn.metrics.accuracy(y, answers):9.1%}"
    row += f"{nn.metrics.balanced_accuracy(y, answers):9.1%}{nn.metrics.roc_auc(y, scores):7.3f}"
    row += f"{nn.metrics.roc_auc(y, scores, max_fpr=MAX_FPR):8.3f}"
    for threshold in THRESHOLDS:
        counts = nn.metrics.confusion_matrix(y, scores, threshold=threshold)
        row += " |" + "".join(f"{count:5}" for count in counts.ravel())
    print(row, flush=True)


def draw_curves(results: dict[tuple[str, str, str], np.ndarray], y: np.ndarray, path: Path) -> None:
    figure = Figure(figsize=(8, 7.6), layout="constrained")
    axes = figure.subplots(2, 2, sharex=True, sharey=True).ravel()
    for panel, pair in zip(axes, itertools.product(NETWORKS, OPTIMIZERS), strict=True):
        panel.axvspan(0, MAX_FPR, color="0.92")
        panel.plot([0, 1], [0, 1], ":", color="grey")
        for balance in BALANCES:
            scores = results[*pair, balance]
            fpr, tpr, _ = nn.metrics.roc_curve(y, scores)
            (line,) = panel.plot(fpr, tpr, label=balance)
            answers = scores >= 0.5
            panel.plot(answers[~y].mean(), answers[y].mean(), "o", color=line.get_color())
        panel.set(title=", ".join(pair), xlabel="false positive rate", ylabel="true positive rate")
        panel.label_outer()
    axes[0].legend(title="balancing", loc="lower right")
    figure.suptitle("Dots mark the threshold 0.5; the partial area is taken in the grey band")
    figure.savefig(path, dpi=100)


def main(argv: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--folder", help="your images, a folder a class; a fifth is held out")
    parser.add_argument("--positive", help="the class to find (default: cat, or your rarest)")
    parser.add_argument("--root", help="a folder that has CIFAR-10 (default: download it)")
    parser.add_argument("--images", type=int, default=10_000, help="of CIFAR-10 (default: 10000)")
    parser.add_argument("--epochs", type=int, default=5, help="default: 5")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--device", choices=("cpu", "gpu"), default="cpu")
    parser.add_argument("--output", type=Path, default=Path("output"), help="default: output")
    options = parser.parse_args(argv)

    train, (test_x, test_y) = from_folder(options) if options.folder else from_cifar10(options)
    options.output.mkdir(parents=True, exist_ok=True)

    print(f"{test_y.sum():,} of the {len(test_y):,} test images are positive.\n")
    print(
        f"{'':38}{'ROC':>7}{'partial':>8}"
        + "".join(f" |{f'threshold {t}':>20}" for t in THRESHOLDS)
    )
    print(f"{'':20} accuracy balanced   area    area" + " |   TN   FP   FN   TP" * len(THRESHOLDS))
    print_row("always negative", test_y, np.zeros(len(test_y)))
    results = {}
    for choice in itertools.product(NETWORKS, OPTIMIZERS, BALANCES):
        results[choice] = scores_on(test_x, train, *choice, options)
        print_row("{:4}{:5}{}".format(*choice), test_y, results[choice])
    draw_curves(results, test_y, path := options.output / "imbalanced.png")
    print(f"\nSaved {path}.")


if __name__ == "__main__":
    sys.stdout.reconfigure(errors="backslashreplace")  # a class's name may not suit the console
    try:
        main()
    except (OSError, RuntimeError, ValueError) as error:
        sys.exit(f"error: {error}")
