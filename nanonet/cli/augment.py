"""nanonet augment"""

from pathlib import Path

import click
import numpy as np

from nanonet import plots
from nanonet.augment import Mixer, Transform
from nanonet.augment.base import Batch
from nanonet.augment.pipeline import Pipeline
from nanonet.data.readers import images

from . import options, output, transforms
from .output import tell

DEFAULT = ("random-crop", "random-flip", "color-jitter")
ON_A_SHEET = 8


@click.command(epilog=f"The transforms are {', '.join(transforms.KINDS)}.")
@click.argument("source", metavar="IMAGES", type=options.PATH)
@transforms.option("--with", "Apply in turn")
@click.option("--out", type=options.PATH, metavar="FOLDER", help="Write changed copies here.")
@click.option(
    "--contact-sheet", "sheet", type=options.PATH, metavar="FILE", help="Draw examples here."
)
@click.option(
    "--copies",
    type=click.IntRange(min=1),
    metavar="N",
    help="Draws for each image. Default: 1 for --out, 5 for --contact-sheet.",
)
@options.size
@options.seed
@options.as_json
@options.force
def augment(
    *,
    source: Path,
    specs: tuple[str, ...],
    out: Path | None,
    sheet: Path | None,
    copies: int | None,
    size: tuple[int, ...],
    seed: int,
    as_json: bool,
    force: bool,
) -> None:
    """Transform images, into copies or a contact sheet.

    IMAGES is an image or a folder. The default is a random crop, flip and change of colour.
    To train on varied images, use train --augment instead: it keeps them out of the held-out rows.
    """
    if not (out or sheet):
        raise click.UsageError("Pass --out FOLDER for copies, or --contact-sheet FILE.png.")
    chain, notes = transforms.parse(specs or DEFAULT, always=True), list[str]()
    files = images.image_files(source, notes)
    tell(*notes)
    plan = _plan(files, source, out, copies or 1, chain) if out else {}
    written = [path for paths in plan.values() for path in paths] + ([sheet] if sheet else [])
    output.claim(written, files, force)

    if sheet:
        shown = files[:: max(1, len(files) // ON_A_SHEET)][:ON_A_SHEET]
        with images.opened(shown[0]) as first:
            common = size or images.upright_size(first)
        x = images.survey(shown, common).read(shown)
        batch = x.reshape(*x.shape[:3], -1)
        plots.contact_sheet(batch, chain, output.make_room(sheet), copies or 5, seed)
    rng = np.random.default_rng(seed)
    for file, paths in plan.items():
        _write_copies(file, paths, size or None, chain, rng)
    if as_json:
        output.print_json({"files": written})
    tell(*[f"Saved {len(written) - bool(sheet):,} images in {out}."] * bool(out))
    tell(*[f"Saved {sheet}."] * bool(sheet))


def _plan(
    files: list[Path], source: Path, out: Path, copies: int, chain: list[Transform]
) -> dict[Path, list[Path]]:
    """The names of each file's copies, in the same folders below `out`."""
    if mixers := [type(each).__name__ for each in chain if isinstance(each, Mixer)]:
        raise ValueError(
            f"{mixers[0]} mixes images, so it is for --contact-sheet and train --augment."
        )
    if out.resolve().is_relative_to(source.resolve()):
        raise ValueError(f"{out} is inside {source}, where copies would pass for originals.")
    plan = {}
    for file in files:
        folder = out / file.parent.relative_to(source) if source.is_dir() else out
        suffix = ".tif" if file.suffix.lower() in (".tif", ".tiff", ".pfm") else ".png"
        plan[file] = [folder / f"{file.name}.{i + 1}{suffix}" for i in range(copies)]
    return plan


def _write_copies(
    file: Path,
    paths: list[Path],
    size: tuple[int, ...] | None,
    chain: list[Transform],
    rng: np.random.Generator,
) -> None:
    from PIL import Image

    x = images.survey([file], size).read([file])
    batch = Batch.of(x.reshape(*x.shape[:3], -1))
    pipeline = Pipeline(chain, batch.images, batch.mean_color)
    for path in paths:
        changed = pipeline(x.copy(), np.zeros(1, int), rng)
        Image.fromarray(changed[0]).save(output.make_room(path))
