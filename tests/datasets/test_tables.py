import numpy as np
import pytest

import nanonet as nn

ROWS = "0.25," * 59 + "1,R\n" + "0.5," * 60 + "M\n"


def read(tmp_path, text):
    (tmp_path / "sonar.csv").write_bytes(text.encode())
    return nn.datasets.sonar(tmp_path / "sonar.csv")


def test_the_shipped_table_is_the_published_one():
    x, y = nn.datasets.sonar()
    assert (x.shape, x.dtype) == ((208, 60), np.float32)
    assert ((y == "M").sum(), (y == "R").sum()) == (111, 97)
    np.testing.assert_allclose(x[0, :3], [0.02, 0.0371, 0.0428], rtol=1e-6)


@pytest.mark.parametrize(
    "text",
    [
        ROWS,
        "\ufeff" + ROWS,
        ROWS.replace("\n", ",,\r\n\r\n"),
        ROWS.replace(",", "\t"),
        ROWS.replace(",", ";").replace(".", ","),
        ROWS.replace("R", ' "Rock"').replace("M", "mine"),
        "Echoes\n" + "".join(f"V{i}," for i in range(60)) + "Class\n" + ROWS,
        ",".join(map(str, range(61))) + "\n" + ROWS,
    ],
    ids=["plain", "mark", "padded", "tabs", "decimal commas", "words", "header", "numbered"],
)
def test_other_spellings_give_the_same_rows(tmp_path, text):
    x, y = read(tmp_path, text)
    assert x.tolist() == [[0.25] * 59 + [1], [0.5] * 60]
    assert y.tolist() == ["R", "M"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (ROWS.replace("R", "X"), "line 1.*the label is neither"),
        (ROWS.replace("1,", "nan,"), "line 1.*field 60 is no number"),
        (ROWS.replace("1,", ","), "line 1.*field 60 is no number"),
        (ROWS[:-20], "line 2 .* 61 cells.* but 56"),
        ("", "no rows"),
    ],
    ids=["label", "nan", "gap", "cut short", "empty"],
)
def test_a_bad_line_is_named_and_never_skipped(tmp_path, text, message):
    with pytest.raises(ValueError, match=message):
        read(tmp_path, text)
