import numpy as np
import pytest
from numpy.testing import assert_allclose

import nanonet as nn
from nanonet import architectures


@pytest.mark.parametrize(
    ("layers", "shape", "parameters"),
    [
        (architectures.pyramidnet(20, 48, 10), (32, 32, 3), 310_845),
        (architectures.pyramidnet(110, 48, 10), (32, 32, 3), 1_772_706),
        (architectures.depth_mlp(), (60, 60), 1_975_297),
        (architectures.depth_cnn(), (60, 60), 739_745),
        (architectures.mnist_convnet(), (28, 28), 34_826),
    ],
)
def test_published_parameter_counts(layers, shape, parameters):
    assert nn.Model(layers, nn.Quadratic(), input_shape=shape).theta.size == parameters


def test_the_summary_counts_parameters_and_multiply_adds():
    model = nn.Model(architectures.mnist_convnet(), nn.CrossEntropy(), input_shape=(28, 28))
    lines = [" ".join(line.split()) for line in model.summary().splitlines()]
    assert f"3 Conv2D(64, 3) (11, 11, 64) 18,496 {11 * 11 * 64 * 9 * 32:,}" in lines
    assert lines[-1] == f"total 34,826 {26 * 26 * 32 * 9 + 11 * 11 * 64 * 9 * 32 + 16_000:,}"


def test_a_pyramidnet_takes_odd_sizes_and_survives_a_file(tmp_path):
    x = np.random.default_rng(0).normal(size=(6, 13, 9, 3))
    model = nn.Model(architectures.pyramidnet(8, 6, 3), nn.CrossEntropy(), seed=0)
    model.fit(x, [0, 1, 2] * 2, epochs=2)
    model.save(tmp_path / "model.npz")
    assert model.layers[4].output_shape == (4, 3, 22)
    assert (nn.load(tmp_path / "model.npz")(x) == model(x)).all()


def test_a_depth_that_makes_no_whole_stages_is_refused():
    with pytest.raises(ValueError, match="6n"):
        architectures.pyramidnet(50 + 1)


def test_pyramidnet_20_follows_pytorch_for_ten_steps():
    torch = pytest.importorskip("torch")
    f = torch.nn.functional
    layers = architectures.pyramidnet(20)
    model = nn.Model(layers, nn.CrossEntropy(), input_shape=(16, 16, 3), seed=0, dtype="float64")
    p = {name: torch.tensor(value, requires_grad=True) for name, value in model.parameters.items()}

    def conv(a, name, stride=1):
        return f.conv2d(a, p[f"{name}.w"].permute(0, 3, 1, 2), stride=stride, padding=1)

    def norm(a, name):
        return f.batch_norm(a, None, None, p[f"{name}.gamma"], p[f"{name}.beta"], training=True)

    def logits(a):
        a = norm(conv(a, "0"), "1")
        for k in range(9):
            block, stride = f"{k + 2}.layers", 2 if k in (3, 6) else 1
            b = norm(conv(norm(a, f"{block}.0"), f"{block}.1", stride), f"{block}.2")
            b = norm(conv(b.relu(), f"{block}.4"), f"{block}.5")
            a = f.avg_pool2d(a, stride, ceil_mode=True)
            a = b + f.pad(a, (0, 0, 0, 0, 0, b.shape[1] - a.shape[1]))
        return f.linear(norm(a, "11").relu().mean(dim=(2, 3)), p["14.w"], p["14.b"])

    settings = {"momentum": 0.9, "nesterov": True, "weight_decay": 1e-4}
    ours, theirs = nn.SGD(0.05, **settings), torch.optim.SGD(p.values(), 0.05, **settings)
    rng = np.random.default_rng(0)
    for _ in range(10):
        x, y = rng.normal(size=(8, 16, 16, 3)), rng.integers(10, size=8)
        theirs.zero_grad()
        expected = f.cross_entropy(logits(torch.tensor(x).permute(0, 3, 1, 2)), torch.tensor(y))
        expected.backward()
        cost, gradients = model.gradients(x, y)
        assert cost == pytest.approx(expected.item(), rel=1e-9)
        for name, gradient in gradients.items():
            assert_allclose(gradient, p[name].grad.numpy(), rtol=1e-7, atol=1e-9, err_msg=name)
        model.step(x, y, ours)
        theirs.step()
