"""A folder of pictures for each class, as `(x, y)`."""

from __future__ import annotations

import contextlib
import hashlib
import os
import sys
import warnings
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from nanonet import checks
from nanonet.backend import Array, Shape
from nanonet.data.preparation import Preparation
from nanonet.data.splits import Part
from nanonet.files import FilePath
from nanonet.text import listing

from . import cells
from .sources import is_path

MOST_PIXELS = 150_000_000
_DTYPES = ("float32", "uint16", "uint8")
_GREY = ("1", "L", "LA", "La", "I", "F")
_SPLITS = {"train", "training", "test", "testing", "val", "valid", "validation"}


class Images(Part):
    """`x`, the pictures, and `y`, their folders' names. `files` has the path of each.

    If some pictures are copies of others, `groups` tells which, for `split` and `cross_validate`.
    """

    files: list[Path]
    groups: Array | None
    notes: list[str]
    preparation: ImagePreparation

    def __repr__(self) -> str:
        how, counts = self.preparation, Counter(() if self.y is None else self.y.tolist())
        classes = ", ".join(f"{name!r} ({count:,})" for name, count in list(counts.items())[:10])
        kind = f"{how.width}x{how.height}, {'colour' if how.color else 'grey'}, {how.dtype}"
        title = f"{len(self.x):,} images, {kind}: {classes}{', ...' * (len(counts) > 10)}"
        return "\n".join([title.removesuffix(": "), *self.notes])


class ImagePreparation(Preparation):
    """Brings image files to one size, one set of channels and one range of values."""

    def __init__(self, height: int, width: int, color: bool, dtype: str, background: Any) -> None:
        from PIL import Image

        self.height, self.width = (checks.whole("size", side) for side in (height, width))
        if self.height * self.width > MOST_PIXELS:
            raise ValueError(f"size must be at most {MOST_PIXELS:,} pixels; got {height, width}.")
        self.color = bool(checks.one_of("color", color, (True, False)))
        self.dtype, self.background = checks.one_of("dtype", dtype, _DTYPES), background
        Image.new("RGBA", (1, 1), background)  # a wrong colour is refused now

    def inputs(self, x: Any) -> Any:
        return self.read(image_files(x, [])) if is_path(x) else x

    def fits(self, shape: Shape, columns: list[str] | None) -> bool:
        return shape == (self.height, self.width, *[3] * self.color)

    def labelled(self, source: Any) -> tuple[Any, Any]:
        files, y = labelled_files(source, [])
        return self.read(files), y

    def read(self, files: Sequence[Path]) -> Array:
        rescaled = []
        x = np.empty((len(files), self.height, self.width, *[3] * self.color), self.dtype)
        for i, path in enumerate(files):
            with opened(path) as image:
                x[i] = self._pixels(image)
                rescaled += [os.fspath(path)] * (_dtype(image) != self.dtype)
        if rescaled:
            message = f"Scaled to the range of {self.dtype}: {listing(rescaled, 3)}."
            warnings.warn(message, stacklevel=3)
        return x

    def _pixels(self, image: Any) -> Array:
        from PIL import Image, ImageOps

        dtype = _dtype(image)
        ImageOps.exif_transpose(image, in_place=True)
        if "float32" in (dtype, self.dtype) and dtype != self.dtype:
            raise ValueError(
                f"its values are {dtype}, which have no common scale with {self.dtype}"
            )
        if dtype != "uint8":  # Pillow's own conversions would clip at 255
            image = Image.fromarray(np.asarray(image).astype(np.float32))
        else:
            mode = "RGB" if self.color else "L"
            if image.has_transparency_data:
                behind = Image.new("RGBA", image.size, self.background)
                image = Image.alpha_composite(behind, image.convert("RGBA"))
            if image.mode != mode:
                image = image.convert("RGB").convert(mode)
        pixels = np.asarray(image.resize((self.width, self.height), Image.Resampling.BILINEAR))
        if self.dtype != "float32" and (dtype, self.dtype) != ("uint8", "uint8"):
            pixels = np.rint(pixels * (np.iinfo(self.dtype).max / np.iinfo(dtype).max))
        return pixels[..., None] if self.color and pixels.ndim == 2 else pixels


def read_images(
    folder: FilePath,
    size: int | Sequence[int] | None = None,
    *,
    like: Any = None,
    color: bool | None = None,
    background: Any = "white",
    verbose: bool = True,
) -> Images:
    """Read a folder that has a folder of images for each class. The result unpacks as `(x, y)`.

    `x` is (N, H, W) for grey and (N, H, W, 3) for colour, in uint8, or uint16 if any has 16 bits.

    Args:
        size: A side, or (height, width), to stretch each image to. By default all must be alike.
        like: A fitted model. The images get its size and channels, and `folder` may also be one
            image, or a folder of unlabelled ones. `y` is None unless all are in classes' folders.
        color: By default true if any image is in colour.
        background: What shows through transparency: a colour's name, or (red, green, blue).
        verbose: Whether to say on standard error what was read.
    """
    notes: list[str] = []
    if like is None:
        files, y = labelled_files(folder, notes)
        preparation = survey(files, size, color, background)
    elif size is not None or color is not None:
        raise ValueError("like decides the size and the colour, so leave those out.")
    else:
        files = image_files(folder, notes)
        preparation = preparation_of(like, files, background)
        places = (path.relative_to(folder).parts[:-1] for path in files)
        found = as_classes([place[0] if place else "" for place in places], like)
        y = np.array(found) if set(found) <= set(like.classes or ()) else None
    images = Images(preparation.read(files), y)
    images.files, images.notes, images.preparation = files, notes, preparation
    images.groups = _copies(images.x, notes)
    if verbose:
        print(images, file=sys.stderr)
    return images


def _copies(x: Array, notes: list[str]) -> Array | None:
    """The same number for equal images, or None if all differ."""
    distinct, groups = np.unique([hashlib.sha256(a).hexdigest() for a in x], return_inverse=True)
    if len(distinct) == len(x):
        return None
    notes.append(f"Exact copies of other images: {len(x) - len(distinct):,}.")
    return groups


def preparation_of(
    model: Any, files: Sequence[Path], background: Any = "white"
) -> ImagePreparation:
    """The model's own. One that was fitted on arrays has only a shape; the files tell the rest."""
    if isinstance(model.preparation, ImagePreparation):
        return model.preparation
    shape = model.state.built_network().chain.input_shape
    if len(shape) == 1:
        raise ValueError(f"This model takes rows of {shape[0]} numbers, not images.")
    return survey(files, shape[:2], shape[2:] == (3,), background)


def as_classes(folders: Iterable[str], model: Any) -> list[Any]:
    """Folders' names are text, but a model may have classes such as 0 and 1."""
    label = {cells.tidy(each): each for each in model.classes or ()}
    return [label.get(name, name) for name in map(cells.tidy, folders)]


def survey(
    files: Sequence[Path], size: Any, color: bool | None = None, background: Any = "white"
) -> ImagePreparation:
    """The form that loses nothing of these files, in whatever is not asked for."""
    sizes: dict[tuple[int, int], Path] = {}
    dtypes, any_color = set(), False
    for path in files:
        with opened(path) as image:
            if size is None:
                sizes.setdefault(upright_size(image), path)
            dtypes.add(_dtype(image))
            any_color |= image.mode.partition(";")[0] not in _GREY
    if len(sizes) > 1:
        a, b = (f"{path} is {w}x{h}" for (h, w), path in list(sizes.items())[:2])
        raise ValueError(f"The images differ in size: {a}, and {b}. Pass size=.")
    size = min(sizes) if size is None else size
    sides = list(size) if isinstance(size, Sequence) else [size, size]
    if len(sides) != 2:
        raise ValueError(f"size must be a side, or (height, width); got {size!r}.")
    dtype = next(name for name in _DTYPES if name in dtypes)
    color = any_color if color is None else color
    return ImagePreparation(sides[0], sides[1], color, dtype, background)


def upright_size(image: Any) -> tuple[int, int]:
    """(height, width) once the image is turned as its EXIF orientation says."""
    from PIL import ExifTags

    if image.format not in ("JPEG", "MPO"):  # whose header tells; a TIFF turns as it is decoded
        image.load()
    on_its_side = image.getexif().get(ExifTags.Base.Orientation) in (5, 6, 7, 8)
    return (image.width, image.height) if on_its_side else (image.height, image.width)


def _dtype(image: Any) -> str:
    if image.mode.startswith("I;16") or (image.mode == "I" and image.format in ("PNG", "PPM")):
        return "uint16"
    return "float32" if image.mode in ("I", "F") else "uint8"


@contextlib.contextmanager
def opened(path: Path) -> Iterator[Any]:
    """The image, with its pixels not yet read. Whatever goes wrong with it names the file."""
    from PIL import Image, UnidentifiedImageError

    too_large = f"it has more than the limit of {MOST_PIXELS:,} pixels"
    try:
        with (
            warnings.catch_warnings(action="ignore", category=Image.DecompressionBombWarning),
            Image.open(path) as image,
        ):
            if image.width * image.height > MOST_PIXELS:
                raise ValueError(too_large)
            yield image
    except Exception as error:  # Pillow's decoders raise errors of many kinds
        reasons = {
            Image.DecompressionBombError: too_large,
            UnidentifiedImageError: "it is damaged, or not an image",
        }
        raise ValueError(f"Cannot read {path}: {reasons.get(type(error), error)}.") from error


def image_files(source: FilePath, notes: list[str]) -> list[Path]:
    """That file, or every image in and below that folder, sorted."""
    from PIL import Image

    if Path(source).is_file():
        return [Path(source)]
    suffixes = {
        suffix for suffix, kind in Image.registered_extensions().items() if kind in Image.OPEN
    }
    suffixes |= {".heic", ".heif", ".avif"}  # pictures, so never passed over in silence
    found = list(_visible(Path(source), ()))
    if others := [path for path in found if path.suffix.lower() not in suffixes]:
        notes.append(f"Skipped what is not an image: {listing(map(os.fspath, others), 3)}.")
    if len(others) == len(found):
        raise ValueError(f"There are no images in {source}.")
    return [path for path in found if path.suffix.lower() in suffixes]


def _visible(folder: Path, above: tuple[Path, ...]) -> Iterator[Path]:
    above = (*above, folder.resolve())
    for path in sorted(
        folder.iterdir(), key=lambda path: path.name
    ):  # paths sort otherwise on Windows
        if path.name.startswith(".") or path.name in ("__MACOSX", "Thumbs.db", "desktop.ini"):
            continue
        if not path.is_dir():
            yield path
        elif path.resolve() not in above:  # a link may lead back up
            yield from _visible(path, above)


def labelled_files(folder: FilePath, notes: list[str]) -> tuple[list[Path], Array]:
    found = image_files(folder, notes)
    below = {path: each for path in found if len(each := path.relative_to(folder).parts) > 1}
    files, parts = list(below), below.values()
    if not files:
        raise ValueError(f"{folder} must hold a folder of images for each class.")
    if loose := sorted(set(found) - set(files)):
        notes.append(f"Skipped, in no class's folder: {listing(map(os.fspath, loose), 3)}.")
    if all(len(each) > 2 and each[0].lower() in _SPLITS for each in parts):
        names = sorted({each[0] for each in parts})
        raise ValueError(
            f"{folder} holds {listing(names)}, which are not classes. Name one of them."
        )
    return files, np.array([cells.tidy(each[0]) for each in parts])
