import csv
import io
from decimal import Decimal

import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import nanonet as nn

ROWS = "5.1,3,a\n4.9,7,b\n-0.5,2,a\n6.25,3,b\n"
HEADED = "length,legs,kind\n" + ROWS
X, Y = [[5.1, 3], [4.9, 7], [-0.5, 2], [6.25, 3]], ["a", "b", "a", "b"]


@pytest.fixture
def read(tmp_path):
    def read(text, *target, **options):
        (tmp_path / "t.csv").write_bytes(text if isinstance(text, bytes) else text.encode())
        return nn.read_table(tmp_path / "t.csv", *target, verbose=False, **options)

    return read


def many(*columns, header="a,b,y", count=40):
    """A table whose cells are the given functions of the row's number."""
    rows = (",".join(str(column(i)) for column in columns) for i in range(count))
    return "\n".join(filter(None, [header, *rows])) + "\n"


def fraction(i):
    return i % 13 + 0.5


def label(i):
    return "pq"[i % 2]


FORMS = {
    "plain": lambda t: t,
    "mark": lambda t: "\ufeff" + t,
    "crlf": lambda t: t.replace("\n", "\r\n"),
    "cr": lambda t: t.replace("\n", "\r"),
    "no last newline": lambda t: t.rstrip(),
    "blank rows": lambda t: "\n" + t.replace("\n", "\n\n  \n,,\n"),
    "decimal commas": lambda t: t.replace(",", ";").replace(".", ","),
    "decimal commas and spaces": lambda t: t.replace(",", " ").replace(".", ","),
    "quoted decimal commas": lambda t: t.replace("5.1", '"5,1"').replace("6.25", '"6,25"'),
    "runs of tabs": lambda t: t.replace(",", "\t").replace("\t7", "\t\t7"),
    "aligned": lambda t: " " + t.replace(",", "   ").replace("\n", " \n "),
    "stray spaces": lambda t: t.replace(",", " ,\xa0 "),
    "title": lambda t: "Beetles of 2024\n\n" + t,
    "padded title": lambda t: "Beetles,,\n,,\n" + t,
    "footnote": lambda t: t + "\nSource: my garden\n",
    "margins": lambda t: "".join(f",{line},,\n" for line in t.splitlines()),
    "some trailing commas": lambda t: t.replace("b\n", "b,\n"),
    "minus sign": lambda t: t.replace("-", "−"),
    "accounts": lambda t: t.replace("-0.5", "($0.50)"),
    "label's case": lambda t: t.replace("3,b\n", "3,b \n").replace("2,a", '2," a"'),
}


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("text", [ROWS, HEADED], ids=["bare", "headed"])
def test_a_file_as_people_save_it_reads_like_a_clean_one(read, text, form):
    x, y = read(FORMS[form](text))
    assert (x.to_numpy().tolist(), y.tolist()) == (X, Y)
    assert list(x) == (["length", "legs"] if text is HEADED else ["column 0", "column 1"])


@st.composite
def tables(draw):
    count = draw(st.integers(6, 14))
    words = st.sampled_from(["red", "dark blue", 'a "b"', "x,y", "p;q", "é", "-x", "it's"])
    numbers = st.integers(-(10**7), 10**7).map(lambda n: n / 100)

    def column(values, gaps):
        some = draw(st.lists(values, min_size=1, max_size=2))
        choice = values if values is numbers else st.sampled_from(some)
        cells = draw(st.lists(choice, min_size=count, max_size=count))
        holes = draw(st.sets(st.integers(1, count - 1), max_size=2)) if gaps else ()
        return [None if i in holes else cell for i, cell in enumerate(cells)]

    kinds = [*draw(st.lists(st.sampled_from([numbers, words]), max_size=4)), numbers]
    columns = [column(kind, gaps=True) for kind in kinds]
    columns[-1][0] = 0.25  # a fraction, so that the first row is no header and this no id
    for cells in columns[:-1]:
        cells[0] = cells[0] + 0.125 + 1 / 64 if isinstance(cells[0], float) else cells[0]
    return [*columns, ["yes", "no"] * (count // 2) + ["yes"] * (count % 2)]


@given(columns=tables(), data=st.data())
def test_a_table_in_any_form_reads_back_the_same(tmp_path_factory, columns, data):
    def choose(*options):
        return data.draw(st.sampled_from(options))

    separator = choose(",", ";", "\t", " ", "|", "xlsx")
    mark, gap = choose(".", ","), choose("?", "NA", *[""] * (separator != " "))
    rows = [list(row) for row in zip(*columns, strict=True)]
    rows.insert(data.draw(st.integers(0, len(rows))), [])
    names = [f"Name {chr(97 + i)}" for i in range(len(columns))]
    rows = [["Survey"]] * choose(0, 1) + [names] * choose(0, 1) + rows
    path = tmp_path_factory.getbasetemp() / ("any.xlsx" if separator == "xlsx" else "any.txt")
    encoding = choose("utf-8", "utf-8-sig", "utf-16", "cp1252")
    if separator == "xlsx":
        book = openpyxl.Workbook()
        for row in rows:
            book.active.append(row)
        book.save(path)
    else:
        quoting, ending = choose(csv.QUOTE_MINIMAL, csv.QUOTE_ALL), choose("\n", "\r\n")
        text = io.StringIO()
        writer = csv.writer(text, delimiter=separator, quoting=quoting, lineterminator=ending)
        for row in rows:
            row = [str(c).replace(".", mark) if isinstance(c, float) else c or gap for c in row]
            writer.writerow(row)
        path.write_bytes(text.getvalue().encode(encoding))

    x, y = nn.read_table(path, encoding=encoding.removesuffix("-sig"), verbose=False)
    assert y.tolist() == columns[-1]
    for (_, found), written in zip(x.items(), columns[:-1], strict=True):
        assert [None if pd.isna(cell) else cell for cell in found] == pytest.approx(written)


@pytest.mark.parametrize("target", ["legs", " LEGS", 1, -2, "1"])
def test_the_target_is_a_name_or_a_position(read, target):
    x, y = read(HEADED, target)
    assert (list(x), y.tolist(), y.dtype) == (["length", "kind"], [3, 7, 2, 3], np.int64)


@pytest.mark.parametrize(
    ("text", "message", "option"),
    [
        ('a,y\n"1,234",p\n"5,678",q\n', "line 2 has '1,234'.*decimal=", {"decimal": "."}),
        (
            "400,410,420,y\n" + "1,5,3,p\n2,1,9,p\n" * 2,
            "line 1 could be.*header=",
            {"header": True},
        ),
        (HEADED + "1.5,b\n" + ROWS, "line 6 does not.*3 cells.*pad=True", {"skip": 6}),
        (HEADED + "1.5,2\n" + ROWS, "line 6 does not", {"pad": True}),
        (HEADED + "1,5,2,b\n", r"line 6 does not.*but 4.*skip=\[6\]", {"skip": [6]}),
        (HEADED + ROWS * 400 + "1,5,2,b\n", "line 1606 does not", {"skip": [1606]}),
        (HEADED + '1,"2,b\n' + ROWS, "line 6", {"skip": [6]}),
        (HEADED + "Total,15,\n", "line 6 is a row of totals", {"skip": [6]}),
        ("a,b,y\n" + "1,5,2,5,p\n" * 3, "line 1 has 3 cells.*have 5", {"skip": [1]}),
        (HEADED.replace("4.9", "4.9x"), "line 3 has '4.9x' in 'length'", {"numbers": "length"}),
        (ROWS.replace("5.1", "5.l"), "line 1 has '5.l'", {"numbers": [0]}),
        (HEADED.replace("4.9", "inf"), "line 3 has 'inf'", {"missing": ["inf"]}),
        ("a,y\n5%,p\n7,q\n6%,p\n", "line 3 has '7'.*percentages", {"skip": [3]}),
        (HEADED.replace("b", "é").encode("cp1252"), "line 3 .*encoding=", {"encoding": "cp1252"}),
        (HEADED.encode("utf-16"), "line 1 is not utf-8", {"encoding": "utf-16"}),
        (HEADED.replace(",", ":"), "one column only.*separator=", {"separator": ":"}),
    ],
    ids=lambda value: value[:24] if isinstance(value, str) else "",
)
def test_doubt_gets_a_message_and_an_option_settles_it(read, text, message, option):
    with pytest.raises(ValueError, match=message):
        read(text)
    assert len(read(text, **option).y) >= 2


@pytest.mark.parametrize(
    ("cells", "options", "numbers"),
    [
        (["1,234", "5,678"], {"decimal": "."}, [1234, 5678]),
        (["1,234", "5,678"], {"decimal": ","}, [1.234, 5.678]),
        (["1,234", "5.5"], {}, [1234, 5.5]),
        (["1.234", "5,5"], {}, [1234, 5.5]),
        (["1.234", "5.678"], {}, [1.234, 5.678]),
        (["1 234,5 €", "0,125"], {}, [1234.5, 0.125]),
        (["12.5%", "50 %"], {}, [0.125, 0.5]),
        (["-999", "2", "-"], {"missing": -999}, [np.nan, 2, np.nan]),
    ],
)
def test_spellings_of_numbers(read, cells, options, numbers):
    x, _ = read("a;y\n" + "".join(f"{cell};p\n" for cell in cells), **options)
    np.testing.assert_array_equal(x["a"], numbers)


def test_commas_in_a_column_of_text_say_nothing_about_the_numbers(read):
    x, _ = read("a;tags;y\n1.234;1,2;p\n5.678;none of it;q\n2.345;all;p\n")
    assert x["a"].tolist() == [1.234, 5.678, 2.345]


def test_a_bad_cell_far_down_is_found_by_its_line(read):
    text = 'a,b,y\n1.5,"two\nlines",p\n\n' + "2.5,u,q\n" * 3000 + "2..5,u,q\n"
    with pytest.raises(ValueError, match=r"line 3005 has '2..5' in 'a'"):
        read(text)


@pytest.mark.parametrize("before", [2**15 - 1, 2**15, 2**15 + 1])
def test_a_long_row_is_found_where_pandas_starts_a_new_block(read, before):
    row = "1.5," * 19 + "p\n"
    with pytest.raises(ValueError, match=f"line {before + 1} does not"):
        read(row * before + row.replace("p", "p,q") + row)


def test_a_frequent_word_among_measurements_is_no_category(read):
    with pytest.raises(ValueError, match="line 2 has 'unknown'"):
        read(many(lambda i: fraction(i) if i % 3 else "unknown", fraction, label))


def test_grades_that_mix_numbers_and_text_are_categories_and_the_user_is_told(read):
    table = read(many(lambda i: ["1", "2", "3+"][i % 3], fraction, label))
    assert list(table.x["a"].cat.categories) == ["1", "2", "3+"]
    assert "'3+' on line 4" in table.columns["a"]


@pytest.mark.parametrize(
    ("header", "first", "kept"),
    [
        ("PassengerId,b,y", lambda i: 7 * i, False),
        (",b,y", lambda i: i, False),
        ("", lambda i: 1_000_000 + 977 * min(i, 38), False),
        ("remark,b,y", lambda i: f"seen near gate {i}", False),
        ("day,b,y", lambda i: f"2024-01-0{1 + i % 3}", False),
        ("nothing,b,y", lambda i: "NA", False),
        ("price,b,y", lambda i: 1_000_000 + 977 * i, True),
        ("humid,b,y", lambda i: 3 * i, True),
        ("store_id,b,y", lambda i: i % 3, True),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_ids_and_free_text_are_left_out(read, header, first, kept):
    table = read(many(first, fraction, label, header=header))
    assert table.x.shape == (40, 1 + kept)
    assert next(iter(table.columns.values())).startswith("left out") != kept


def test_columns_can_be_chosen(read):
    text = many(lambda i: i, lambda i: f"0{i % 2}", fraction, label, header="id,zip,c,y")
    x, _ = read(text, numbers="id", categories="zip", drop="c")
    assert x.iloc[3].tolist() == [3, "01"]


def test_labels_stay_as_they_are_written(read):
    y = read(many(fraction, fraction, lambda i: ["TRUE", "FALSE"][i % 2])).y
    assert y.tolist()[:2] == ["TRUE", "FALSE"]


def test_case_and_na_are_kept_only_on_request(read):
    text = "a,y\n1.5,EU\n2.5,NA\n3.5,eu\n4.5,EU\n"
    table = read(text)
    assert table.y.tolist() == ["EU"] * 3
    assert table.notes == ["Left out 1 row, on line 3, for want of 'y'."]
    assert "letter case ignored" in table.columns["y"]
    assert read(text, categories="y").y.tolist() == ["EU", "NA", "eu", "EU"]


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("0,1,2\n" + ROWS, ["0", "1"]),
        ("a,a,y\n" + ROWS, ["a", "a (2)"]),
        ("size,2020,y\n" + ROWS, ["size", "2020"]),
        ("sky,wind,y\nsun,low,p\nsun,low,q\nrain,low,p\nrain,low,p\n", ["sky", "wind"]),
        ("sun,low,p\nsun,low,q\nrain,low,p\nrain,low,p\n", ["column 0", "column 1"]),
    ],
    ids=["numbered", "repeated", "a year", "all text", "all text, bare"],
)
def test_unusual_headers(read, text, names):
    x, _ = read(text)
    assert (list(x), len(x)) == (names, 4)


def test_the_header_of_r_lacks_a_name_for_the_row_numbers(read):
    x, _ = read(many(lambda i: i + 1, fraction, label, header="b,y").replace(",", " "))
    assert x["b"].tolist()[:2] == [0.5, 1.5]


def test_a_column_with_too_many_categories_is_refused(read):
    assert (
        read(many(lambda i: f"c{i % 1000}", fraction, label, count=3000)).x["a"].nunique() == 1000
    )
    with pytest.raises(ValueError, match=r"'a' has 1,001 categories.*1,000.*drop=\['a'\]"):
        read(many(lambda i: f"c{i % 1001}", fraction, label, count=3000))


def test_a_workbook_is_read_from_its_first_table(tmp_path):
    with pd.ExcelWriter(path := tmp_path / "t.xlsx") as book:
        pd.DataFrame(["Notes"]).to_excel(book, sheet_name="cover", header=False, index=False)
        for name, value in [("one", 1.125), ("two", 2.5)]:
            frame = pd.DataFrame({"a": [value, 3], "b": ["1,5", "2,5"], "y": ["p", "q"]})
            frame.to_excel(book, sheet_name=name, index=False, startrow=2, startcol=1)
    table = nn.read_table(path, verbose=False)
    assert table.x.to_numpy().tolist() == [[1.125, 1.5], [3, 2.5]]
    assert "sheet='two'" in table.notes[0]
    assert nn.read_table(path, sheet="two", verbose=False).x["a"][0] == 2.5


def test_the_user_is_told_about_each_column(capsys):
    frame = pd.DataFrame({"id": range(6), "a": [1, None] * 3, "b": ["u", "v"] * 3, "y": [0, 1] * 3})
    nn.read_table(frame)
    out, err = capsys.readouterr()
    assert not out
    for part in ("left out: an id", "3 missing", "2 categories (u, v)", "the target"):
        assert part in err


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("", {}, "no rows"),
        ("a,b,y\n", {"target": "y"}, "no rows below the header"),
        (HEADED, {"target": "colour"}, "no column 'colour'.*'length'"),
        (HEADED, {"target": 3}, "from 0 to 2"),
        (HEADED, {"drop": [0, 1]}, "no column to learn from"),
        (HEADED, {"encoding": "runes"}, "no encoding named"),
        (HEADED, {"headers": True}, "no option 'headers'"),
    ],
)
def test_refusals(read, text, options, message):
    with pytest.raises((ValueError, TypeError), match=message):
        read(text, **options)


@pytest.mark.parametrize("first", [fraction, lambda i: "uvw"[i % 3]], ids=["numbers", "words"])
def test_joined_files_read_as_one(read, first):
    text = many(first, label, header="a,y")
    once, joined = read(text), read(text + "\ufeff" + text)
    assert joined.x["a"].tolist() == once.x["a"].tolist() * 2
    assert (joined.y.tolist(), joined.columns) == (once.y.tolist() * 2, once.columns)
    assert joined.notes == ["Skipped the header again, on line 42."]


@pytest.mark.parametrize("form", ["2023-01-0{}", '"Jan {}, 2023"', "{} March 2023 10:30"])
def test_dates_are_left_out_and_told(read, form):
    table = read(many(lambda i: form.format(i % 5 + 1) if i else "unknown", fraction, label))
    assert list(table.x) == ["b"] and "left out: dates" in table.columns["a"]


def test_amounts_with_a_unit_are_refused_but_a_few_sizes_are_categories(read):
    with pytest.raises(ValueError, match=r"line 2 has '0\.5 kg' in 'a'.*Remove the unit"):
        read(many(lambda i: f"{fraction(i)} kg", fraction, label))
    assert "3 categories" in read(many(lambda i: f"{i % 3} kg", fraction, label)).columns["a"]


def test_a_databases_decimals_are_numbers():
    frame = pd.DataFrame({"a": [Decimal("1.234"), None, Decimal(2)], "y": ["p", "q", "p"]})
    np.testing.assert_array_equal(nn.read_table(frame, verbose=False).x["a"], [1.234, np.nan, 2])


@pytest.mark.parametrize(
    ("header", "cells"),
    [("sold on,y", [lambda i: i % 2]), ("a,b,y", [label, label]), ("", [fraction, label])],
)
def test_numbers_inside_text_do_not_make_the_space_a_separator(read, header, cells):
    table = read(many(lambda i: f"{i % 3} of 7 in 2023", *cells, header=header), categories=0)
    assert (table.x.iloc[1, 0], len(table.columns)) == ("1 of 7 in 2023", 1 + len(cells))
