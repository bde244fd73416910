import functools
import gzip
import hashlib
import http.server
import io
import tarfile
import threading
from types import SimpleNamespace

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import nanonet as nn
from nanonet.datasets import cifar, idx

RNG = np.random.default_rng(0)
DIGITS = [
    RNG.integers(10, size=shape, dtype=np.uint8) for shape in [(9, 28, 28), 9, (8, 28, 28), 8]
]
PHOTOS = RNG.integers(256, size=(6, 2, 32, 32, 3), dtype=np.uint8)


def idx_bytes(array):
    return bytes([0, 0, 8, array.ndim]) + np.array(array.shape, ">u4").tobytes() + array.tobytes()


def write_idx(folder, arrays=DIGITS, rename=lambda name: name):
    folder.mkdir(parents=True, exist_ok=True)
    for name, array in zip(map(rename, idx.FILES), arrays, strict=True):
        data = idx_bytes(np.asarray(array, np.uint8))
        (folder / name).write_bytes(gzip.compress(data) if name.endswith(".gz") else data)


def cifar_files():
    return {
        name: b"".join(
            bytes([i]) + b"".join(image[..., c].tobytes() for c in range(3)) for image in images
        )
        for i, (name, images) in enumerate(zip(cifar.FILES, PHOTOS, strict=True))
    }


@pytest.fixture(autouse=True)
def server(tmp_path_factory, monkeypatch):
    """Every data set's address points here, on loopback, in every test."""
    folder, requests = tmp_path_factory.mktemp("served"), []
    write_idx(folder)
    with tarfile.open(folder / cifar.ARCHIVE, "w:gz") as archive:
        for name, data in cifar_files().items():
            member = tarfile.TarInfo(f"cifar-10-batches-bin/{name}")
            member.size = len(data)
            archive.addfile(member, io.BytesIO(data))

    class Handler(http.server.SimpleHTTPRequestHandler):
        def log_request(self, *_):
            requests.append(self.path)

        def log_error(self, *_):
            pass

    httpd = http.server.HTTPServer(("127.0.0.1", 0), functools.partial(Handler, directory=folder))
    threading.Thread(target=httpd.serve_forever, args=[0.005]).start()
    address = f"http://127.0.0.1:{httpd.server_port}/"
    for module, name in [(idx, "MNIST"), (idx, "FASHION_MNIST"), (cifar, "CIFAR10")]:
        source = getattr(module, name)
        hashes = {n: hashlib.sha256((folder / n).read_bytes()).hexdigest() for n in source.hashes}
        local = source._replace(mirrors=[address + "gone/", address], hashes=hashes)
        monkeypatch.setattr(module, name, local)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.delenv("NANONET_DATA", raising=False)

    def stop():
        httpd.shutdown()
        httpd.server_close()

    yield SimpleNamespace(folder=folder, requests=requests, stop=stop)
    stop()


def assert_digits(parts):
    for found, expected in zip([*parts[0], *parts[1]], DIGITS, strict=True):
        assert_array_equal(found, expected)
    assert parts[0].x.dtype == np.uint8


@pytest.mark.parametrize("load", [nn.datasets.mnist, nn.datasets.fashion_mnist])
def test_files_are_downloaded_once_from_the_first_mirror_that_has_them(
    load, server, tmp_path, capsys
):
    assert_digits(load(tmp_path))
    assert len(server.requests) == 8
    assert_digits(load(tmp_path))
    assert len(server.requests) == 8
    assert "\x1b" not in "".join(capsys.readouterr())  # no progress bar in a pipe


def test_cifar_is_downloaded_once_and_has_its_channels_last(server, tmp_path):
    nn.datasets.cifar10(tmp_path)
    server.stop()
    (x, y), (x_test, y_test) = nn.datasets.cifar10(tmp_path)
    assert_array_equal(x, PHOTOS[:5].reshape(10, 32, 32, 3))
    assert_array_equal(x_test, PHOTOS[5])
    assert [*y, *y_test] == [0, 0, 1, 1, 2, 2, 3, 3, 4, 4, 5, 5]


def test_a_download_with_the_wrong_hash_is_not_kept(server, tmp_path):
    (server.folder / idx.FILES[0]).write_bytes(b"something else")
    with pytest.raises(OSError, match="wrong hash"):
        nn.datasets.mnist(tmp_path)
    assert not list((tmp_path / "mnist").iterdir())


def test_offline_the_error_says_which_files_go_where(server, tmp_path):
    server.stop()
    with pytest.raises(OSError) as caught:
        nn.datasets.mnist(tmp_path)
    assert all(part in str(caught.value) for part in [*idx.FILES, str(tmp_path / "mnist")])
    with pytest.raises(OSError, match=r"cifar-10-binary\.tar\.gz.*put it in"):
        nn.datasets.cifar10(tmp_path)


@pytest.mark.parametrize("place", [".", "mnist", "MNIST/raw"])
@pytest.mark.parametrize(
    "rename", [str, lambda name: name[:-3], lambda name: name[:-3].replace("-idx", ".idx")]
)
def test_a_copy_of_ones_own_is_read_however_it_is_packed(
    place, rename, server, tmp_path, monkeypatch
):
    write_idx(tmp_path / place, rename=rename)
    monkeypatch.setenv("NANONET_DATA", str(tmp_path))
    assert_digits(nn.datasets.mnist())
    assert not server.requests


def test_mnist_is_never_passed_off_as_fashion_mnist(tmp_path):
    real_labels = [*DIGITS[:3], [7, 2, 1, 0, 4, 1, 4, 9]]
    write_idx(tmp_path, real_labels)
    assert nn.datasets.mnist(tmp_path)[1].y[0] == 7
    assert_digits(nn.datasets.fashion_mnist(tmp_path))  # downloaded beside it
    write_idx(tmp_path / "fashion-mnist", real_labels)
    with pytest.raises(ValueError, match="another data set"):
        nn.datasets.fashion_mnist(tmp_path)


@pytest.mark.parametrize("rename", [str, lambda name: name[:-3]])
@pytest.mark.parametrize("kept", [0, 3, 10, -5])
def test_a_file_that_is_cut_short_is_named(rename, kept, tmp_path):
    write_idx(tmp_path, rename=rename)
    path = tmp_path / rename(idx.FILES[0])
    path.write_bytes(path.read_bytes()[:kept])
    with pytest.raises(ValueError, match=r"train-images.* is damaged"):
        nn.datasets.mnist(tmp_path)


def test_unpacked_cifar_is_read_and_a_short_batch_is_named(server, tmp_path):
    for name, data in cifar_files().items():
        (tmp_path / name).write_bytes(data)
    assert_array_equal(nn.datasets.cifar10(tmp_path)[1].x, PHOTOS[5])
    (tmp_path / "data_batch_2.bin").write_bytes(data[: cifar.RECORD])
    with pytest.raises(ValueError, match="data_batch_2"):
        nn.datasets.cifar10(tmp_path)
    assert not server.requests


def test_a_cifar_archive_that_is_cut_short_is_named(server, tmp_path):
    (tmp_path / cifar.ARCHIVE).write_bytes((server.folder / cifar.ARCHIVE).read_bytes()[:9000])
    with pytest.raises(ValueError, match=r"tar\.gz is damaged"):
        nn.datasets.cifar10(tmp_path)
