"""nanonet train"""

from pathlib import Path
from typing import Any

import click
import numpy as np

import nanonet as nn
from nanonet import labels
from nanonet.augment import Transform
from nanonet.data.readers import cells, images, is_table, tables
from nanonet.data.readers.columns import MOST_CATEGORIES
from nanonet.data.splits import Part
from nanonet.reports import Report, show
from nanonet.text import listing

from . import figure, options, output, transforms
from .options import Flags
from .output import tell
from .recipe import Recipe, holds_classes

FEWEST_ROWS = 10
LONGEST_SIDE = 64


@click.command()
@click.argument("data", type=options.PATH)
@click.option(
    "--target",
    metavar="COL",
    help="The column to predict: a name, a position from 0, 'first' or 'last'. Default: last.",
)
@click.option("--out", type=options.PATH, default="model.npz", help="Default: model.npz.")
@click.option(
    "--task",
    type=click.Choice(["classification", "regression"]),
    metavar="TASK",
    help="classification or regression. By default, text or a few whole numbers are classes.",
)
@click.option(
    "--hidden",
    metavar="64,32",
    callback=options.whole_numbers,
    help="Units in each hidden layer. Default: 256, or 128 after an image's convolutions.",
)
@click.option(
    "--epochs", type=click.IntRange(min=1), metavar="N", help="By default, found by a trial."
)
@click.option(
    "--test",
    type=click.FloatRange(0, 0.9),
    default=0.2,
    metavar="SHARE",
    help="Of the rows, held out for the report; 0 for none. Default: 0.2.",
)
@click.option("--balance", is_flag=True, help="Weigh the classes equally, to find a rare one.")
@click.option("--positive", metavar="LABEL", help="Of two classes, the one to be found.")
@options.size
@transforms.option("--augment", "Vary the training images")
@click.option("--plots/--no-plots", default=True, help="Draw beside the model, as a .png.")
@options.seed
@options.as_json
@options.force
@options.table(chooses_columns=True)
def train(
    *,
    data: Path,
    target: str | None,
    out: Path,
    task: str | None,
    hidden: tuple[int, ...],
    epochs: int | None,
    test: float,
    balance: bool,
    positive: str | None,
    size: tuple[int, ...],
    specs: tuple[str, ...],
    plots: bool,
    seed: int,
    as_json: bool,
    force: bool,
    flags: Flags,
) -> None:
    """Train a model, and report on rows that it never saw.

    DATA is a table (text or .xlsx), or a folder that has a folder of images for each class.
    """
    options.require_suffix(out, ".npz")
    picture = out.with_suffix(".png") if plots else None
    output.claim([out, picture] if picture else [out], [data], force)
    augment = transforms.parse(specs)
    read = _read(data, target, size, augment, flags)
    tell(read, "")
    classes = _classes(read.y, task, positive)
    if classes is None and (balance or positive):
        raise click.UsageError("--balance and --positive are for classification.")

    training, held_out = _hold_out(read, test, seed)
    kind = "Regression" if classes is None else f"Classification into {len(classes)} classes"
    if not task and classes and len(classes) > 2 and isinstance(classes[0], int):
        kind += " (for amounts, pass --task regression)"
    tell(f"{kind}. Training on {len(training.x):,} rows.")
    model, curves = Recipe(classes, hidden, epochs, balance, augment, seed).fit(*training)
    if isinstance(read, images.Images):
        model.state.preparation = read.preparation
    model.save(output.make_room(out))

    report = model.evaluate(*held_out) if held_out else None
    notes = _cautions(model, training, held_out, report, balance) if held_out and report else []
    if picture:
        figure.draw(curves, model, held_out, report, picture)
    if as_json:
        output.print_json(
            {
                "model": out,
                "plots": picture,
                "task": "regression" if classes is None else "classification",
                "seed": seed,
                "epochs": model.history.epochs,
                "training_rows": len(training.x),
                "columns": getattr(read, "columns", None),
                "held_out": report and output.report_fields(report),
                "notes": read.notes + notes,
            }
        )
    elif report:
        click.echo(f"\nAfter {model.history.epochs} epochs, on the held-out rows:\n\n{report}\n")
    tell(*notes, f"Saved {out}" + (f" and {picture}." if picture else "."))


def _read(
    data: Path, target: str | None, size: tuple[int, ...], augment: list[Transform], flags: Flags
) -> tables.Table | images.Images:
    read: tables.Table | images.Images
    if data.is_dir():
        options.refuse_for_images(data, flags, target)
        read = images.read_images(data, size or _modest_size(data), verbose=False)
    elif size or augment:
        raise click.UsageError("--size and --augment are for a folder of images.")
    else:
        read = tables.read(data, -1 if target is None else target, flags)
    groups = getattr(read, "groups", None)
    if (count := len(read.x) if groups is None else len(set(groups))) < FEWEST_ROWS:
        rows = "rows" if groups is None else "different images"
        raise ValueError(f"{count} {rows} are too few: training needs {FEWEST_ROWS} or more.")
    return read


def _modest_size(folder: Path) -> tuple[int, ...]:
    """A typical image's size, scaled down if it is large."""
    files, _ = images.labelled_files(folder, [])
    sizes = []
    for path in files[:: 1 + len(files) // 10]:
        with images.opened(path) as image:
            sizes.append(images.upright_size(image))
    typical = np.median(sizes, axis=0)
    return tuple(max(1, round(side)) for side in typical * min(1, LONGEST_SIDE / typical.max()))


def _classes(y: Any, task: str | None, positive: str | None) -> list[Any] | None:
    """The labels, with the positive one last; or None for a regression."""
    y = labels.as_labels(y)
    found: list[Any] = labels.distinct(y).tolist()
    if len(found) < 2:
        raise ValueError(f"The target is {found[0]!r} in every row, so there is nothing to learn.")
    if task == "regression" and not labels.is_numeric(y):
        raise ValueError(f"A regression needs numbers, but the target has {listing(found, 3)}.")
    if task == "regression" or not (task or holds_classes(y)):
        return None
    if len(found) > min(len(y) // 2, MOST_CATEGORIES):
        raise ValueError(
            f"The target has {len(found):,} different values in {len(y):,} rows, too many to be "
            "classes. Is --target the right column?"
        )
    if positive is not None:
        (place,) = cells.find([cells.tidy(label) for label in found], [positive])
        if place is None or len(found) > 2:
            raise ValueError(f"--positive must name one of two classes; they are {listing(found)}.")
        return [found[1 - place], found[place]]
    first_is_rare = len(found) == 2 and (y == found[0]).mean() < 1 / 3
    return found[::-1] if first_is_rare and not labels.is_numeric(y) else found


def _hold_out(read: Part, share: float, seed: int) -> tuple[Part, Part | None]:
    """Copies of an image stay on one side. Equal rows of a table may well be separate cases."""
    if not share:
        return read, None
    groups = getattr(read, "groups", None)
    training, held_out = nn.split(*read, (1 - share, share), seed=seed, groups=groups)
    return training, held_out


def _cautions(
    model: nn.Model, training: Part, held_out: Part, report: Report, balanced: bool
) -> list[str]:
    notes = _repeats(model, training, held_out) if is_table(training.x) else []
    if report.classes is not None:
        absent = report.confusion.sum(axis=1) == 0
        if absent.any():
            notes.append(
                "Too rare to be held out, so the report says nothing of them: "
                f"{listing(report.classes[absent].tolist())}."
            )
        if (never := (report.confusion.sum(axis=0) == 0) & ~absent).any():
            advice = "" if balanced else " For rare classes, try --balance."
            notes.append(f"Never predicted: {listing(report.classes[never].tolist())}.{advice}")
    return notes


def _repeats(model: nn.Model, training: Part, held_out: Part) -> list[str]:
    from pandas.util import hash_pandas_object

    new = ~np.isin(*(hash_pandas_object(part.x, index=False) for part in (held_out, training)))
    if new.all():
        return []
    note = (
        f"{(~new).sum():,} of the {len(new):,} held-out rows have the same inputs as a training "
        "row. If they are copies, the report is too good."
    )
    if new.any():
        name = "accuracy" if model.classes else "rmse"
        value = model.evaluate(held_out.x[new], held_out.y[new])[name]
        note += f" On the others, the {name} is {show(name, value)}."
    return [note]
