"""Train a PyramidNet on CIFAR-10. Stop it at any time; the same command carries on."""

import argparse
import sys
import time
from pathlib import Path

import numpy as np

import nanonet as nn


def report_epoch(model: nn.Model, history: nn.History) -> None:
    loss, accuracy = history["loss"][-1], history["val_accuracy"][-1]
    print(
        f"epoch {history.epochs}: loss {loss:.3f}, validation accuracy {accuracy:.1%}", flush=True
    )


def main(argv: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--root", help="a folder that has the data (default: download it)")
    parser.add_argument("--depth", type=int, default=20, help="6n + 2 (default: 20)")
    parser.add_argument("--alpha", type=float, default=48, help="added channels (default: 48)")
    parser.add_argument("--epochs", type=int, default=7, help="default: 7")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--device", choices=("cpu", "gpu"), default="cpu")
    parser.add_argument("--mpi", action="store_true", help="share each batch among mpiexec's ranks")
    parser.add_argument("--output", type=Path, default=Path("output"), help="default: output")
    options = parser.parse_args(argv)

    group = nn.mpi() if options.mpi else None
    (x, y), (x_test, y_test) = nn.datasets.cifar10(options.root)
    names = np.array(nn.datasets.CIFAR10_CLASSES)
    layers = [nn.Standardize(), *nn.architectures.pyramidnet(options.depth, options.alpha)]
    model = nn.Model(
        layers, nn.CrossEntropy(), classes=names, seed=options.seed, device=options.device
    )
    rate = nn.schedules.OneCycle(0.2, epochs=options.epochs)

    options.output.mkdir(parents=True, exist_ok=True)
    checkpoint, curves = options.output / "cifar10.npz", options.output / "cifar10.png"
    started = time.perf_counter()
    history = model.fit(
        x,
        names[y],
        optimizer=nn.SGD(rate, momentum=0.9, nesterov=True, weight_decay=5e-4),
        epochs=options.epochs,
        batch_size=128,
        validation=0.04,
        augment=[nn.augment.RandomCrop(padding=4), nn.augment.RandomFlip()],
        checkpoint=checkpoint,
        callbacks=[report_epoch],
        group=group,
    )
    if group and group.rank > 0:
        return
    print(f"Trained for {(time.perf_counter() - started) / 60:.1f} minutes.\n")
    print(model.evaluate(x_test, names[y_test]))
    history.plot(curves)
    print(f"\nSaved {curves}, and {checkpoint} for nn.load.")


if __name__ == "__main__":
    try:
        main()
    except (OSError, ValueError, RuntimeError, MemoryError) as error:
        sys.exit(f"error: {error}")
    except KeyboardInterrupt:
        sys.exit("Stopped. The same command carries on after the last finished epoch.")
