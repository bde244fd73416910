import numpy as np
import pytest
from numpy.testing import assert_allclose

import nanonet as nn
from nanonet.explain.worksheets import KINDS

every_kind = pytest.mark.parametrize("kind", KINDS)


@every_kind
def test_the_answers_need_no_calculator(kind):
    for seed in range(8):
        sheet = nn.worksheet(kind, seed)
        for step in sheet.answers.steps[:-1]:
            if (kind, step.name) == ("cross-entropy", "C"):
                assert step.value == pytest.approx(0.693, abs=5e-4)
            else:
                assert_allclose(step.value, step.value.round(5), atol=1e-12, rtol=0)
                assert np.abs(step.value).max() < 20
        for name, gradient in sheet.model.gradients(sheet.x, sheet.y)[1].items():
            assert gradient.any()
            assert_allclose(sheet.answers.gradients[name], gradient)
        assert sheet.answers.new_cost < sheet.answers.cost


@every_kind
def test_a_seed_fixes_the_sheet(kind):
    first, again, other = (str(nn.worksheet(kind, seed)) for seed in (1, 1, 2))
    assert first == again != other


def test_the_questions_give_what_is_needed_and_no_answer(tmp_path):
    sheet = nn.worksheet("convolution", 3)
    given = {each.quantity.name for each in sheet.document.given}
    assert given == {"a0", "w1", "b1", "y", "eta"}
    answer = f"{np.abs(sheet.answers['new w1']).max():g}"
    for suffix in "html", "md", "tex":
        sheet.save(tmp_path / f"sheet.{suffix}")
        sheet.answers.save(tmp_path / f"key.{suffix}")
        body = (tmp_path / f"sheet.{suffix}").read_text("utf-8").rpartition("</style>")[2]
        assert answer not in body
        assert answer in (tmp_path / f"key.{suffix}").read_text("utf-8")
    assert answer not in str(sheet)


def test_an_unknown_kind_is_refused():
    with pytest.raises(ValueError, match="convolution"):
        nn.worksheet("cnn")
