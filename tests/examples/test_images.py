import re

import pytest
from numpy.testing import assert_array_equal

import nanonet as nn
from examples import cifar10, imbalanced, mnist


def accuracy(text):
    return float(re.search(r"^accuracy +([\d.]+)%", text, re.M)[1])


@pytest.mark.parametrize("network", mnist.NETWORKS)
def test_the_mnist_example_learns(network, small_images, tmp_path, capsys, monkeypatch):
    monkeypatch.setitem(mnist.DATA, "mnist", nn.datasets.mnist)
    mnist.main(["--network", network, "--epochs", "8", "--output", str(tmp_path)])
    assert accuracy(capsys.readouterr().out) > 50
    assert {path.suffix for path in tmp_path.iterdir()} == {".png", ".npz"}


def test_the_cifar_example_resumes_to_the_same_weights(small_images, tmp_path, capsys, monkeypatch):
    def run(folder):
        cifar10.main(
            ["--depth", "8", "--alpha", "3", "--epochs", "2", "--output", str(tmp_path / folder)]
        )
        return nn.load(tmp_path / folder / "cifar10.npz")

    def interrupt(model, history):
        raise KeyboardInterrupt

    whole = run("whole")
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(cifar10, "report_epoch", interrupt)
        run("parts")
    assert_array_equal(run("parts").theta, whole.theta)
    assert "Resuming" in capsys.readouterr().err
    assert whole.history["loss"][1] < whole.history["loss"][0]


def test_the_imbalanced_example_shows_what_accuracy_hides(small_images, tmp_path, capsys):
    imbalanced.main(["--images", "150", "--epochs", "1", "--output", str(tmp_path)])
    rows = [line.split() for line in capsys.readouterr().out.splitlines() if "%" in line]
    assert rows[0][:11] == [
        "always",
        "negative",
        "90.0%",
        "50.0%",
        "0.500",
        "0.500",
        "|",
        "90",
        "0",
        "10",
        "0",
    ]
    assert len(rows) == 13
    assert all(sum(map(int, row[-4:])) == 100 for row in rows)
    assert max(float(row[5]) for row in rows[1:]) > 0.9
    assert (tmp_path / "imbalanced.png").stat().st_size > 10_000
