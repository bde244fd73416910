from numpy.testing import assert_array_equal

import nanonet as nn
from examples import custom_layer


def test_the_layer_is_right_learns_and_can_be_saved(capsys, tmp_path):
    model = custom_layer.main([])
    assert capsys.readouterr().out.startswith("The gradients are right.")
    assert abs(model.parameters["2.beta"] - 1).max() > 0.1
    x, y = nn.datasets.sonar()
    assert model.evaluate(x, y)["accuracy"] > 0.85
    model.save(tmp_path / "swish.npz")
    assert_array_equal(nn.load(tmp_path / "swish.npz", custom=[custom_layer.Swish])(x), model(x))
