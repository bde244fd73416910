"""One step of backpropagation on Matt Mazur's 2-2-2 network, worked out in full.

python examples/backprop_steps.py                     print every step
python examples/backprop_steps.py --walk              go forward and back by key
python examples/backprop_steps.py --save steps.html   write a page, or .md or .tex
"""

import argparse

import nanonet as nn

X, Y = [[0.05, 0.10]], [[0.01, 0.99]]


def network() -> nn.Model:
    layers = [nn.Dense(2), nn.Sigmoid(), nn.Dense(2), nn.Sigmoid()]
    model = nn.Model(layers, nn.Quadratic(), input_shape=2, dtype="float64")
    model.parameters["0.w"] = [[0.15, 0.20], [0.25, 0.30]]
    model.parameters["0.b"] = 0.35
    model.parameters["2.w"] = [[0.40, 0.45], [0.50, 0.55]]
    model.parameters["2.b"] = 0.60
    return model


def main(argv: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    view = parser.add_mutually_exclusive_group()
    view.add_argument("--walk", action="store_true", help="show a step at a time")
    view.add_argument("--save", metavar="FILE", help="write FILE: .html, .md or .tex")
    parser.add_argument("--digits", type=int, default=4, help="significant digits to show")
    parser.add_argument(
        "--hold-biases", action="store_true", help="update only the weights, as Mazur does"
    )
    parser.add_argument("--device", choices=("cpu", "gpu"), default="cpu")
    options = parser.parse_args(argv)

    model = network()
    if options.hold_biases:
        model.freeze(["0.b", "2.b"])
    try:
        steps = nn.explain(model.to(options.device), X, Y, nn.SGD(0.5), digits=options.digits)
        if options.save:
            steps.save(options.save)
            print(f"Wrote {options.save}")
        elif options.walk:
            steps.walk()
        else:
            print(steps)
    except (OSError, RuntimeError, ValueError) as error:
        parser.error(str(error))


if __name__ == "__main__":
    main()
