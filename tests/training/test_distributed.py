"""Real jobs of two and three ranks, against one process."""

import functools
import pickle
import sys

import pytest
from numpy.testing import assert_allclose, assert_array_equal

import nanonet as nn
from nanonet.backend import mpi
from tests.mpiexec import mpiexec
from tests.training import ranks_program as program

SCENARIOS = [
    "plain",
    "empty_shares",
    "stopping",
    "twice",
    "callbacks",
    "on_cards",
    "diverging",
    "folds",
]

needs_mpi = pytest.mark.needs("mpi4py")


def launch(size, folder, *scenarios):
    return mpiexec(size, program.__file__, folder, *scenarios)


def results(size, folder, *scenarios):
    """What the job printed, and each rank's results."""
    job = launch(size, folder, *scenarios)
    assert job.returncode == 0, job.stderr
    return job, [pickle.loads((folder / f"{i}.pickle").read_bytes()) for i in range(size)]


@pytest.fixture(scope="module")
def job(tmp_path_factory):
    """One job for each size: starting it takes longer than all its scenarios."""
    return functools.cache(
        lambda size: results(size, tmp_path_factory.mktemp("job"), *SCENARIOS, "unseeded")
    )


def assert_match(ranks, scenario, expected):
    """The ranks agree to the bit, and with one process to rounding."""
    for rank in ranks:
        assert rank[scenario].keys() == expected.keys()
        for name, value in rank[scenario].items():
            assert_array_equal(value, ranks[0][scenario][name], name)
            assert_allclose(value, expected[name], 1e-9, 1e-11, err_msg=name)


@needs_mpi
@pytest.mark.parametrize("scenario", SCENARIOS)
@pytest.mark.parametrize("size", [2, 3])
def test_ranks_train_as_one_process_does(size, scenario, job):
    assert_match(job(size)[1], scenario, getattr(program, scenario)(None))


@needs_mpi
@pytest.mark.parametrize("size", [2, 3])
def test_without_a_seed_all_take_that_of_rank_0(size, job):
    _, ranks = job(size)
    seed = int(ranks[0]["unseeded"]["counts"][0])
    assert_match(ranks, "unseeded", program.fit(program.make(seed), None))


@needs_mpi
def test_only_rank_0_prints(job):
    assert (job(3)[0].stdout, job(3)[0].stderr) == ("epoch 1\nepoch 2\nepoch 3\n", "")


@needs_mpi
def test_a_killed_job_resumes_on_another_number_of_ranks(tmp_path):
    assert launch(2, tmp_path, "killed").returncode != 0
    assert [path.relative_to(tmp_path).as_posix() for path in tmp_path.glob("*/*")] == ["0/run.npz"]
    stopped = nn.load(tmp_path / "0/run.npz", custom=[program.Tripwire])
    assert stopped.history.epochs == 2
    resumed, ranks = results(3, tmp_path, "checkpointed")
    assert resumed.stderr == "Resuming run.npz after epoch 2.\n"
    assert_match(ranks, "checkpointed", program.fit(program.make(stopped.seed), None))


@needs_mpi
@pytest.mark.parametrize(
    ("scenario", "messages"),
    [
        ("raising", ["Rank 1 failed", "ZeroDivisionError"]),
        ("leaving", ["Rank 1 has ended", "no data on this machine"]),
        ("failing_callback", ["Rank 0 failed", "nonsense"]),
        ("other_data", ["differs from rank 0 in: training data"]),
        ("other_rate", ["differs from rank 0 in: layers, loss, optimizer"]),
        ("whole_batches", ["Layer 4, Tripwire()", 'batching = "rows"']),
    ],
)
def test_a_failing_rank_ends_the_job_with_its_error(scenario, messages, tmp_path):
    job = launch(2, tmp_path, scenario)
    assert job.returncode != 0
    assert all(message in job.stderr for message in messages), job.stderr


def test_without_mpi4py_the_error_says_what_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "mpi4py", None)
    with pytest.raises(RuntimeError, match=r"install mpi4py"):
        mpi.__wrapped__()


def test_group_must_be_one():
    with pytest.raises(TypeError, match=r"nn.mpi\(\)"):
        program.make().fit(program.X, program.Y, group=2)
