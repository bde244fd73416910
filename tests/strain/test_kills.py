"""A checkpointed run is killed at a random moment, and run again.

A moment is one of the calls and returns that a profiler sees, at which the process sends itself
the signal. So the kills are spread evenly over the code, however busy the machine is.
"""

import itertools
import signal
import sys

import numpy as np
import pytest

import nanonet as nn
from nanonet import archive
from nanonet.state import digest
from tests.strain.common import FULL_SIZE, convolutional, in_new_process

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="needs fork and SIGKILL")

KILLS = 50 if FULL_SIZE else 6


def train(path, signal_number=None, moment=None, in_a_write=False):
    """The run's outcome, and how many moments it had: in all, or only those within its writes."""
    model, x, y = convolutional(40)
    moments, writing = itertools.count(), False

    def watch(frame, event, _):
        nonlocal writing
        if frame.f_code is archive.write.__code__ and event in ("call", "return"):
            writing = event == "call"
        if (writing or not in_a_write) and next(moments) == moment:
            signal.raise_signal(signal_number)

    signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job ignores it
    try:
        sys.setprofile(watch)
        history = model.fit(
            x,
            y,
            optimizer=nn.Adam(nn.schedules.Cosine(0.01, epochs=5)),
            epochs=5,
            batch_size=8,
            validation=0.2,
            augment=[nn.augment.RandomCrop(1), nn.augment.MixUp()],
            checkpoint=path,
        )
    except KeyboardInterrupt:
        return None
    finally:
        sys.setprofile(None)
    with np.load(path) as file:
        stored = digest(*(file[name].ravel() for name in sorted(file) if name != "header"))
    return (digest(model.theta, model(x)), stored, history), next(moments)


@pytest.fixture(scope="module")
def unbroken(tmp_path_factory):
    """The outcome, and the number of moments by `in_a_write`."""
    runs = [
        in_new_process(train, tmp_path_factory.mktemp("whole") / "run.npz", None, None, in_a_write)[
            1
        ]
        for in_a_write in (False, True)
    ]
    return runs[0][0], [moments for _, moments in runs]


@pytest.mark.parametrize("name", ["SIGKILL", "SIGINT"])
def test_each_killed_run_resumes_to_the_same_bits(unbroken, tmp_path, name):
    (expected, moments), number = unbroken, getattr(signal, name)
    rng, stopped, drafts, epochs = np.random.default_rng(number), 0, 0, []
    for kill in range(KILLS):
        (folder := tmp_path / str(kill)).mkdir()
        path, in_a_write = folder / "run.npz", kill % 2
        moment = rng.integers(moments[in_a_write])
        code, result = in_new_process(train, path, number, moment, in_a_write)
        assert code == (-number if name == "SIGKILL" else 0)
        stopped += result is None  # Python drops a Ctrl-C that lands in a finaliser
        drafts += any(each != path for each in folder.iterdir())
        epochs.append(nn.load(path).history.epochs if path.exists() else 0)
        assert in_new_process(train, path)[1][0] == expected
        assert list(folder.iterdir()) == [path]
    print(
        f"\n{name}: {stopped} of {KILLS} runs stopped, {drafts} left a half-written draft; "
        f"all resumed to the same bits. By epochs saved: {np.bincount(epochs)}"
    )
    assert stopped > KILLS / 2 and len(set(epochs)) > 1
    assert drafts or name == "SIGINT"


def test_drafts_do_not_pile_up(unbroken, tmp_path):
    (expected, moments), path = unbroken, tmp_path / "run.npz"
    for _ in range(3):
        in_new_process(train, path, signal.SIGKILL, moments[True] // 6, True)  # in the first write
        assert len(list(tmp_path.iterdir())) == 1 and not path.exists()
    assert in_new_process(train, path)[1][0] == expected
    assert list(tmp_path.iterdir()) == [path]
