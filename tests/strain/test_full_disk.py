"""The disk fills up during a save and during a run. Each case is this file, run as a script."""

import contextlib
import errno
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import nanonet as nn
from tests.strain.common import FULL_SIZE, dense

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="needs resource limits")

# Runs a command with a disk of 1 MiB over the folder that follows, which no other process sees.
MOUNT = 'mount -t tmpfs -o size=1m tmpfs "$0" && exec "$@"'
ON_A_SMALL_DISK = ["unshare", "--map-root-user", "--mount", "sh", "-c", MOUNT]


@contextlib.contextmanager
def filled(folder, room):
    filler = folder / "filler"
    filler.write_bytes(bytes(shutil.disk_usage(folder).free - room))
    yield errno.ENOSPC
    filler.unlink()


@contextlib.contextmanager
def limited(folder, room):
    import resource

    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (room, before[1]))
    yield errno.EFBIG
    resource.setrlimit(resource.RLIMIT_FSIZE, before)


def train(epochs, path):
    model, x, y = dense(40)
    model.fit(x, y, epochs=epochs, validation=0.2, checkpoint=path)
    return model


def run_out_of_room(shortage, folder):
    saved, checkpoint, whole = folder / "model.npz", folder / "run.npz", train(4, None)
    train(2, checkpoint).save(saved)
    writes = {saved: lambda: whole.save(saved), checkpoint: lambda: train(4, checkpoint)}
    failures = 0
    for path, write in writes.items():
        before = path.read_bytes()
        for room in range(0, len(before), 1000 if FULL_SIZE else 20_000):
            with shortage(folder, room // 4096 * 4096 if shortage is filled else room) as number:
                with pytest.raises(OSError) as caught:
                    write()
                assert caught.value.errno == number
            assert str(caught.value) == (
                f"Cannot write {path}: {os.strerror(number)}. The earlier file is unchanged."
            )
            assert path.read_bytes() == before and set(folder.iterdir()) == set(writes)
            failures += 1
    assert nn.load(saved).history.epochs == 2
    assert (train(4, checkpoint).theta == whole.theta).all()
    print(f"\n{failures} writes failed with '{os.strerror(number)}', and left the last good file")


def check(*command):
    root = Path(__file__).parents[2]
    result = subprocess.run(command, cwd=root, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    assert "Traceback" not in result.stderr  # such as a finaliser's, which would bury the message
    print(result.stdout, end="")


def test_a_limit_on_file_size_leaves_the_last_good_files(tmp_path):
    check(sys.executable, "-m", __name__, "limited", tmp_path)


def test_a_full_disk_leaves_the_last_good_files(tmp_path):
    if not shutil.which("unshare") or subprocess.call([*ON_A_SMALL_DISK, tmp_path, "true"]):
        pytest.skip("needs Linux, and the right to mount a small disk")
    check(*ON_A_SMALL_DISK, tmp_path, sys.executable, "-m", __name__, "filled", tmp_path)


if __name__ == "__main__":
    run_out_of_room({"filled": filled, "limited": limited}[sys.argv[1]], Path(sys.argv[2]))
