"""nanonet predict, evaluate, explain and export: the commands that take a saved model."""

from pathlib import Path
from typing import Any

import click
import numpy as np

import nanonet as nn
from nanonet import labels
from nanonet.data.readers import images, tables
from nanonet.data.readers.images import ImagePreparation
from nanonet.data.readers.prepared import Layout, Numbers, TablePreparation, position
from nanonet.data.tasks import Classification

from . import options, output
from .options import Flags
from .output import tell


@click.command()
@click.argument("model", type=options.PATH)
@click.argument("data", type=options.PATH)
@click.option(
    "--keep", multiple=True, metavar="COL", help="Copy this column, such as an id. Repeatable."
)
@options.as_json
@options.table()
def predict(*, model: Path, data: Path, keep: tuple[str, ...], as_json: bool, flags: Flags) -> None:
    """Print a prediction for each row or image, as CSV.

    DATA is a table, with or without the target column; or an image, or a folder of them.
    """
    loaded, preparation = _load(model, data)
    notes: list[str] = []
    if isinstance(preparation, ImagePreparation):
        options.refuse_for_images(data, flags, keep)
        files = images.image_files(data, notes)
        x, columns = preparation.read(files), list[tuple[str, Any]]([("file", files)])
    else:
        grid = preparation.grid(data, flags, also_as_text=keep)
        values = preparation.values(grid)
        x = preparation.encode(values).to_numpy()
        notes += grid.notes + preparation.remarks(values)
        places = [position(grid.names, name) for name in keep]
        columns = [(grid.names[i], grid.columns[i].str.strip()) for i in places]
    tell(*notes)
    answers = _answers(loaded, x)
    names = [f"{name} (input)" if name in answers else name for name, _ in columns] + list(answers)
    cells_by_column = [column for _, column in columns] + list(answers.values())
    if as_json:
        rows = zip(*cells_by_column, strict=True)
        output.print_json([dict(zip(names, row, strict=True)) for row in rows])
    else:
        output.print_csv(names, cells_by_column)


def _answers(model: nn.Model, x: Any) -> dict[str, Any]:
    outputs, task = model(x), model.state.current_task
    answers = task.answers(outputs, model.state.threshold).reshape(len(x), -1).T
    columns = {f"prediction {i}": column for i, column in enumerate(answers)}
    columns = {"prediction": answers[0]} if len(answers) == 1 else columns
    if isinstance(task, Classification):
        chances = task.probabilities(outputs).astype(float).round(6).T
        columns |= {f"p({name})": p for name, p in zip(task.classes, chances, strict=True)}
    return columns


@click.command()
@click.argument("model", type=options.PATH)
@click.argument("data", type=options.PATH)
@options.as_json
@options.table()
def evaluate(*, model: Path, data: Path, as_json: bool, flags: Flags) -> None:
    """Score a model on labelled data, beside a baseline.

    DATA is a table with the target column, or a folder that has a folder of images for each class.
    Rows that the model was trained on will flatter it.
    """
    loaded, x, y = _labelled(model, data, flags)
    report = loaded.evaluate(x, y)
    if as_json:
        output.print_json(output.report_fields(report))
    else:
        click.echo(report)


@click.command()
@click.argument("model", type=options.PATH, required=False)
@click.argument("data", type=options.PATH, required=False)
@click.option(
    "--row",
    type=click.IntRange(min=0),
    default=0,
    metavar="N",
    help="Which labelled row or image, from 0. Default: 0.",
)
@click.option("--lr", default=0.01, metavar="RATE", help="The learning rate. Default: 0.01.")
@click.option("--out", type=options.PATH, help="Write a page (.html), .md or .tex instead.")
@click.option("--walk", is_flag=True, help="Show a step at a time; the arrow keys move.")
@options.seed
@options.as_json
@options.force
@options.table()
def explain(
    *,
    model: Path | None,
    data: Path | None,
    row: int,
    lr: float,
    out: Path | None,
    walk: bool,
    seed: int,
    as_json: bool,
    force: bool,
    flags: Flags,
) -> None:
    """Work through one step of backpropagation.

    The step is one of gradient descent, for MODEL on a row of DATA; the model's file is not
    changed. Without them, it is for a small example with the numbers that --seed draws.
    """
    output.claim([out] if out else [], filter(None, [model, data]), force)
    if model is None:
        explanation = nn.worksheet(seed=seed).answers
    elif data is None:
        raise click.UsageError("Missing argument 'DATA'.")
    else:
        loaded, x, y = _labelled(model, data, flags, slice(row, row + 1))
        if not len(y):
            raise ValueError(f"--row counts from 0, and {data} has no labelled row {row:,}.")
        explanation = nn.explain(loaded, x, y, nn.SGD(lr))
    if out:
        explanation.save(output.make_room(out))
        tell(f"Saved {out}.")
    if as_json:
        steps = {step.name: explanation[step.name] for step in explanation.steps}
        costs = {"cost": explanation.cost, "new_cost": explanation.new_cost}
        output.print_json(costs | {"steps": steps})
    elif walk:
        explanation.walk()
    elif not out:
        click.echo(explanation)


@click.command()
@click.argument("model", type=options.PATH)
@click.option("--out", type=options.PATH, help="Default: MODEL's name, with .onnx.")
@options.force
def export(*, model: Path, out: Path | None, force: bool) -> None:
    """Write a model as ONNX, for programs in other languages.

    The file's input is numbers. Its metadata says how to make them from a raw row or image.
    """
    loaded, out = nn.load(model), out or model.with_suffix(".onnx")
    options.require_suffix(out, ".onnx")
    output.claim([out], [model], force)
    nn.export_onnx(loaded, output.make_room(out))
    tell(f"Saved {out}.")


def _labelled(
    path: Path, data: Path, flags: Flags, rows: slice = slice(None)
) -> tuple[nn.Model, Any, Any]:
    """The model, and the `x` and `y` of these labelled rows."""
    model, preparation = _load(path, data)
    if isinstance(preparation, TablePreparation):
        table = tables.read_like(preparation, data, flags, needs_target=True)
        tell(*table.notes)
        return model, table.x.iloc[rows], table.y.iloc[rows]
    options.refuse_for_images(data, flags)
    files, folders = images.labelled_files(data, notes := list[str]())
    tell(*notes)
    return model, preparation.read(files[rows]), images.as_classes(folders[rows], model)


def _load(path: Path, data: Path) -> tuple[nn.Model, TablePreparation | ImagePreparation]:
    model = nn.load(path)
    preparation = model.preparation
    if not isinstance(preparation, TablePreparation | ImagePreparation):
        model.state.preparation = preparation = _plain_preparation(model, data)
    if isinstance(preparation, TablePreparation) and data.is_dir():
        raise ValueError(f"{path} takes a table, but {data} is a folder.")
    return model, preparation


def _plain_preparation(model: nn.Model, data: Path) -> TablePreparation | ImagePreparation:
    """For a model that was fitted on arrays: the values go in as they are, and none is filled."""
    shape, columns = model.state.network.chain.input_shape, model.state.columns
    if len(shape) > 1:
        tell("This model was fitted on arrays, so it gets the pixels as the files hold them.")
        return images.preparation_of(model, images.image_files(data, []))
    names = columns or [f"column {i}" for i in range(shape[0])]
    is_text = model.classes and not labels.is_numeric(np.array(model.classes))
    layout = Layout([*names, "target"], bool(columns), "target", model.classes if is_text else None)
    return TablePreparation([Numbers(name, np.nan) for name in names], layout)
