"""Read handwritten digits, with a small convolutional network or with Nielsen's 784-30-10."""

import argparse
import sys
import time
from pathlib import Path

import nanonet as nn


def convnet() -> tuple[list[nn.Layer], nn.Loss, dict]:
    training = {"optimizer": nn.Adam(), "batch_size": 128, "epochs": 15}
    return nn.architectures.mnist_convnet(), nn.CrossEntropy(), training


def nielsen() -> tuple[list[nn.Layer], nn.Loss, dict]:
    """The first network of Neural Networks and Deep Learning, chapter 1."""
    layers = [nn.Flatten(), nn.Dense(30), nn.Sigmoid(), nn.Dense(10), nn.Sigmoid()]
    return layers, nn.Quadratic(), {"optimizer": nn.SGD(3.0), "batch_size": 10, "epochs": 30}


NETWORKS = {"convnet": convnet, "nielsen": nielsen}
DATA = {"mnist": nn.datasets.mnist, "fashion": nn.datasets.fashion_mnist}


def main(argv: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--network", choices=NETWORKS, default="convnet")
    parser.add_argument("--dataset", choices=DATA, default="mnist")
    parser.add_argument("--root", help="a folder that has the data (default: download it)")
    parser.add_argument("--epochs", type=int, help="default: 15, or 30 for nielsen")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--device", choices=("cpu", "gpu"), default="cpu")
    parser.add_argument("--output", type=Path, default=Path("output"), help="default: output")
    options = parser.parse_args(argv)

    (x, y), (x_test, y_test) = DATA[options.dataset](options.root)
    x, x_test = x.astype("float32") / 255, x_test.astype("float32") / 255
    layers, loss, training = NETWORKS[options.network]()
    if options.epochs is not None:
        training["epochs"] = options.epochs
    model = nn.Model(
        layers, loss, input_shape=x.shape[1:], seed=options.seed, device=options.device
    )
    print(model.summary(), end="\n\n")

    options.output.mkdir(parents=True, exist_ok=True)
    started = time.perf_counter()
    history = model.fit(x, y, validation=0.1, **training)
    seconds = time.perf_counter() - started
    print(f"Trained in {seconds:.0f} s; epoch {history.best_epoch} was best on validation.\n")
    print(model.evaluate(x_test, y_test))

    name = options.output / f"{options.dataset}-{options.network}"
    history.plot(f"{name}.png")
    model.save(f"{name}.npz")
    print(f"\nSaved {name}.png and {name}.npz, which takes pixels from 0 to 1.")


if __name__ == "__main__":
    try:
        main()
    except (OSError, ValueError, RuntimeError, MemoryError) as error:
        sys.exit(f"error: {error}")
