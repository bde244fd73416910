import pytest

from examples import backprop_steps


@pytest.mark.parametrize(
    ("options", "new_cost"), [([], "0.2804714468"), (["--hold-biases"], "0.2910277737")]
)
def test_it_prints_the_published_costs(options, new_cost, capsys):
    backprop_steps.main(["--digits", "10", *options])
    printed = capsys.readouterr().out
    assert "= 0.2983711088\n" in printed
    assert f"= {new_cost}\n" in printed


def test_it_saves_a_page(tmp_path):
    backprop_steps.main(["--save", str(tmp_path / "steps.html")])
    assert "<mn>0.2984</mn>" in (tmp_path / "steps.html").read_text("utf-8")


def test_an_unknown_format_is_refused(tmp_path, capsys):
    with pytest.raises(SystemExit):
        backprop_steps.main(["--save", str(tmp_path / "steps.pdf")])
    assert ".html" in capsys.readouterr().err
    assert not list(tmp_path.iterdir())
