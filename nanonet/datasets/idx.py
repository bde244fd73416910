"""MNIST and Fashion-MNIST, which share a file format and their file names."""

import math
from pathlib import Path

import numpy as np

from nanonet.backend import Array
from nanonet.data.splits import Part

from .download import Root, Source, fetch, root_folder

FILES = (
    "train-images-idx3-ubyte.gz",
    "train-labels-idx1-ubyte.gz",
    "t10k-images-idx3-ubyte.gz",
    "t10k-labels-idx1-ubyte.gz",
)


def _source(folder: str, mirrors: list[str], *hashes: str) -> Source:
    return Source(folder, mirrors, dict(zip(FILES, hashes, strict=True)))


MNIST = _source(
    "mnist",
    [
        "https://ossci-datasets.s3.amazonaws.com/mnist/",
        "https://storage.googleapis.com/cvdf-datasets/mnist/",
    ],
    "440fcabf73cc546fa21475e81ea370265605f56be210a4024d2ca8f203523609",
    "3552534a0a558bbed6aed32b30c495cca23d567ec52cac8be1a0730e8010255c",
    "8d422c7b0a1c1c79245a5bcf07fe86e33eeafee792b84584aec276f5a2dbc4e6",
    "f7ae60f92e00ec6debd23a6088c31dbd2371eca3ffa0defaefb259924204aec6",
)
FASHION_MNIST = _source(
    "fashion-mnist",
    ["http://fashion-mnist.s3-website.eu-central-1.amazonaws.com/"],
    "3aede38d61863908ad78613f6a32ed271626dd12800ba2636569512369268a84",
    "a04f17134ac03560a47e3764e11b92fc97de4d1bfaf8ba1a3aa29af54cc90845",
    "346e55b948d973a97e58d2351dde16a484bd415d4595297633bb08f03db6a073",
    "67da17c76eaffca5446c3361aaab5c3cd6d1c2608764d35dfb1850b086bf8dd5",
)

# The first labels of the test rows tell the two sets apart, however their files were packed.
FIRST_LABELS = {"mnist": [7, 2, 1, 0, 4, 1, 4, 9], "fashion-mnist": [9, 2, 1, 1, 6, 1, 4, 6]}


def mnist(root: Root = None) -> tuple[Part, Part]:
    """Handwritten digits (LeCun, Cortes and Burges): 60,000 to train on and 10,000 to test.

    Each part is `(x, y)`: uint8 images of shape (N, 28, 28), and labels from 0 to 9. The files
    are read from `root` or NANONET_DATA, or else a cache, and downloaded if they are not there.
    """
    return _load(MNIST, root_folder(root), "MNIST/raw")


def fashion_mnist(root: Root = None) -> tuple[Part, Part]:
    """Ten kinds of clothing (Xiao, Rasul and Vollgraf, 2017), in the same form as `mnist`."""
    return _load(FASHION_MNIST, root_folder(root), "FashionMNIST/raw")


def _load(source: Source, root: Path, torchvision: str) -> tuple[Part, Part]:
    places = [root / source.folder, root / torchvision, root]
    complete = (
        p for p in places if all(_find(p, name) for name in FILES) and not _is_other(source, p)
    )
    folder = next(complete, places[0])
    if _is_other(source, folder):
        raise ValueError(f"{folder} holds another data set with the file names of {source.folder}.")
    arrays = [_read(_find(folder, name) or fetch(source, name, folder)) for name in FILES]
    for x, y in (arrays[:2], arrays[2:]):
        if x.ndim != 3 or y.shape != x.shape[:1]:
            raise ValueError(f"{folder} has images of shape {x.shape} but labels of {y.shape}.")
    return Part(arrays[0], arrays[1].astype(np.int64)), Part(arrays[2], arrays[3].astype(np.int64))


def _find(folder: Path, name: str) -> Path | None:
    unpacked = name.removesuffix(".gz")
    spellings = (name, unpacked, unpacked.replace("-idx", ".idx"))
    return next((folder / each for each in spellings if (folder / each).is_file()), None)


def _is_other(source: Source, folder: Path) -> bool:
    labels = _find(folder, FILES[-1])
    others = [first for name, first in FIRST_LABELS.items() if name != source.folder]
    return labels is not None and _read(labels)[:8].tolist() in others


def _read(path: Path) -> Array:
    """Two zero bytes, 8 for uint8, the number of axes, their big-endian lengths, the values."""
    import gzip
    import zlib

    data = path.read_bytes()
    try:
        data = gzip.decompress(data) if path.suffix == ".gz" else data
        if data[:3] != b"\0\0\x08":
            raise ValueError("it does not start as an IDX file does")
        shape = np.frombuffer(data, ">u4", data[3], 4).tolist()
        values = np.frombuffer(data, np.uint8, offset=4 + 4 * len(shape))
        if len(values) != math.prod(shape):
            raise ValueError(f"it has {len(values):,} of {math.prod(shape):,} values")
    except (OSError, EOFError, IndexError, ValueError, zlib.error) as error:
        raise ValueError(f"{path} is damaged: {error}. Delete it to download it again.") from None
    return values.reshape(shape).copy()
