"""The examples with --device gpu and with --mpi."""

import json

import pytest
from numpy.testing import assert_allclose

import nanonet as nn
from examples import cifar10, fft_study, mnist, sonar
from tests.mpiexec import mpiexec

COMMANDS = [
    (sonar, "--epochs 1 --repeats 1"),
    (sonar, "--epochs 1 --repeats 1 --sweep --hidden 2"),
    (sonar, "--epochs 1 --repeats 1 --table --hidden 2"),
    (mnist, "--epochs 1"),
    (cifar10, "--epochs 1 --depth 8 --alpha 3"),
    (fft_study, "smoke --seeds 1 --arms cutout"),
]


@pytest.mark.parametrize(("example", "command"), COMMANDS, ids=[each for _, each in COMMANDS])
def test_device_puts_every_model_on_the_gpu(
    example, command, cupy, small_images, tmp_path, monkeypatch
):
    devices, fit = [], nn.Model.fit
    monkeypatch.setitem(mnist.DATA, "mnist", nn.datasets.mnist)
    monkeypatch.setattr(
        nn.Model, "fit", lambda m, *a, **k: devices.append(m.device) or fit(m, *a, **k)
    )
    example.main([*command.split(), "--device", "gpu", "--output", str(tmp_path)])
    assert set(devices) == {"gpu"}


@pytest.mark.needs("mpi4py")
def test_the_study_spreads_over_ranks(tmp_path):
    command = ["smoke", "--seeds", "1", "--arms", "cutout", "--mpi", "--output", tmp_path]
    job = mpiexec(3, fft_study.__file__, *command)
    assert job.returncode == 0, job.stderr
    assert job.stdout.count("Saved") == 1
    saved = json.loads((tmp_path / "fft-smoke" / "results.json").read_text())
    assert saved == fft_study.study(
        "smoke", tmp_path, seeds=1, arms=["baseline", "cutout"], workers=1
    )


@pytest.mark.needs("mpi4py")
def test_the_cifar_example_trains_one_model_on_two_ranks(tmp_path):
    script = """
import sys, nanonet as nn
from examples import cifar10
from tests.examples.conftest import striped
nn.datasets.cifar10 = lambda root: [striped(100, (16, 16, 3), 0)] * 2
cifar10.main(["--epochs", "1", "--depth", "8", "--alpha", "3", "--output", *sys.argv[1:]])
"""
    one = mpiexec(1, "-c", script, tmp_path / "one", "--mpi")
    two = mpiexec(2, "-c", script, tmp_path / "two", "--mpi")
    assert one.returncode == two.returncode == 0, one.stderr + two.stderr
    assert len(two.stdout.splitlines()) == len(one.stdout.splitlines())
    assert_allclose(
        *(nn.load(tmp_path / each / "cifar10.npz").theta for each in ("one", "two")), atol=1e-4
    )
