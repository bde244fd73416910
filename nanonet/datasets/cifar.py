"""CIFAR-10, from its binary files. Its "Python version" is a pickle, which is never opened."""

from pathlib import Path

import numpy as np

from nanonet.data.splits import Part

from .download import Root, Source, fetch, root_folder

ARCHIVE = "cifar-10-binary.tar.gz"
CIFAR10 = Source(
    "cifar-10-batches-bin",
    ["https://www.cs.toronto.edu/~kriz/"],
    {ARCHIVE: "c4a38c50a1bc5f3a1c5537f2155ab9d68f9f25eb1ed8d9ddda3db29a59bca1dd"},
)
FILES = (*(f"data_batch_{i}.bin" for i in range(1, 6)), "test_batch.bin")
RECORD = 1 + 3 * 32 * 32  # a label, then the red, green and blue planes
CIFAR10_CLASSES = (
    "airplane",
    "automobile",
    "bird",
    "cat",
    "deer",
    "dog",
    "frog",
    "horse",
    "ship",
    "truck",
)


def cifar10(root: Root = None) -> tuple[Part, Part]:
    """Small colour photographs (Krizhevsky, 2009): 50,000 to train on and 10,000 to test.

    Each part is `(x, y)`: uint8 images of shape (N, 32, 32, 3), and positions in
    `CIFAR10_CLASSES`. `root` is as for `mnist`, and may hold the archive or its unpacked files.
    """
    folder = root_folder(root)
    for place in (folder / CIFAR10.folder, folder):
        if all((place / name).is_file() for name in FILES):
            files = {name: (place / name).read_bytes() for name in FILES}
            break
    else:
        place = folder / ARCHIVE
        files = _unpack(place if place.is_file() else fetch(CIFAR10, ARCHIVE, folder))
    longest = max(map(len, files.values()))
    for name in FILES:
        data = files.get(name, b"")
        if not data or len(data) < longest or len(data) % RECORD or max(data[::RECORD]) > 9:
            raise ValueError(f"{name} in {place} is missing, cut short or not of CIFAR-10.")
    return _part([files[name] for name in FILES[:-1]]), _part([files[FILES[-1]]])


def _unpack(path: Path) -> dict[str, bytes]:
    import tarfile

    files = {}
    try:
        with tarfile.open(path, "r|*") as archive:
            for member in archive:
                if Path(member.name).name in FILES and member.isfile():
                    files[Path(member.name).name] = archive.extractfile(member).read()  # type: ignore[union-attr]
    except tarfile.TarError as error:
        raise ValueError(f"{path} is damaged: {error}. Delete it to download it again.") from None
    if not files:
        raise ValueError(f"{path} has none of CIFAR-10's binary files, such as {FILES[0]}.")
    return files


def _part(batches: list[bytes]) -> Part:
    records = np.frombuffer(b"".join(batches), np.uint8).reshape(-1, RECORD)
    images = records[:, 1:].reshape(-1, 3, 32, 32).transpose(0, 2, 3, 1)
    return Part(images.copy(), records[:, 0].astype(np.int64))
