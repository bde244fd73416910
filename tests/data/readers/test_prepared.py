import copy
import json

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import nanonet as nn
from nanonet import archive


def new_model():
    return nn.Model([nn.Standardize(), nn.Dense(1)], nn.BinaryCrossEntropy(), seed=0)


def table(frame, target="y"):
    return nn.read_table(frame, target, verbose=False)


@pytest.fixture
def frame():
    return pd.DataFrame(
        {
            "name": [f"guest {i}" for i in range(12)],
            "y": ["no", "yes"] * 6,
            "age": [1.5, 2.5, 9.5, None] * 3,
            "port": ["S", "S", "C", None] * 3,
        }
    )


@pytest.fixture
def model(frame, tmp_path):
    model = new_model()
    model.fit(*table(frame), epochs=2)
    model.save(tmp_path / "model.npz")
    return nn.load(tmp_path / "model.npz")


def test_gaps_are_filled_and_categories_are_one_hot(model, frame):
    assert model.state.columns == ["age", "port=(missing)", "port=C", "port=S"]
    expected = [[1.5, 0, 0, 1], [2.5, 0, 0, 1], [9.5, 0, 1, 0], [2.5, 1, 0, 0]]
    assert model.prepare(frame[:4]).tolist() == expected


def test_an_unseen_category_is_the_average_one_and_gets_a_warning(model):
    with pytest.warns(UserWarning, match="'port' has 'Q'"):
        row = model.prepare(pd.DataFrame({"age": [4], "port": ["Q"]}))
    assert row.tolist() == [[4, 0.25, 0.25, 0.5]]


@pytest.mark.parametrize(
    "text",
    [
        "name,y,age,port\nAl,no,9.5,C\nBo,,?,NA\n",
        "PORT ; Age;extra\nc;9,5;1\n\n?;;2\n",
        "Al,no,9.5,C\nBo,yes,,\n",
        "Al,9.5,C\nBo,,\n",
        "9.5,C\nNA,NA\n",
    ],
    ids=["whole", "by name", "bare", "bare without target", "bare inputs"],
)
@pytest.mark.filterwarnings("ignore:Skipped 1 empty row", "ignore:A column is lacking")
def test_a_raw_file_gives_a_row_for_each_row(model, tmp_path, text):
    (tmp_path / "new.csv").write_text(text)
    assert model.prepare(tmp_path / "new.csv").tolist() == [[9.5, 0, 1, 0], [2.5, 1, 0, 0]]


def test_no_row_of_a_dataframe_is_ever_dropped(model):
    assert len(model.predict(pd.DataFrame({"port": [None] * 3, "age": [None] * 3}))) == 3


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("name,port\nAl,C\nBo,C\n", "lacks the columns 'age'"),
        ("1,2,3,4,5.5\n", "has 5 columns, but the model's table had 4, or 3 without"),
        (
            "age,port\nold,C\n",
            r"line 2 has 'old' in 'age'.*read_table\(\.\.\., like=model, numbers",
        ),
    ],
)
def test_a_file_that_does_not_fit_is_refused(model, tmp_path, text, message):
    (tmp_path / "new.csv").write_text(text)
    with pytest.raises(ValueError, match=message):
        model.predict(tmp_path / "new.csv")


def test_evaluate_finds_the_target(model, frame):
    shouted = frame.assign(y=frame["y"].str.upper())
    assert dict(model.evaluate(shouted)) == dict(model.evaluate(*table(frame)))
    with pytest.raises(ValueError, match="lacks the target, 'y'"):
        model.evaluate(frame.drop(columns="y"))


def test_labels_keep_their_type(frame):
    frame["y"] = frame["y"] == "yes"
    model = new_model().build(*table(frame))
    assert model.predict(frame).dtype == bool
    assert model.evaluate(frame).count == 12


def test_like_reads_with_a_models_columns_and_your_options(model, tmp_path):
    (tmp_path / "new.csv").write_text("age,port\n3,S\n", "utf-16")
    x, y = nn.read_table(tmp_path / "new.csv", like=model, encoding="utf-16", verbose=False)
    assert (model.prepare(x).tolist(), y) == ([[3, 0, 0, 1]], None)


@pytest.mark.parametrize(
    ("training", "text", "expected"),
    [
        ("size;y\n1,5;p\n2,5;q\n", "size\n3,5\n4,25\n", [[3.5], [4.25]]),
        ("shop_id,y\n" + "07,p\n08,q\n" * 3, "shop_id,y\n08,p\n7,p\n", [[0, 1], [1, 0]]),
        ("1.5,u,p\n2.5,u,q\n", "?,u\n1,u\n3,u\n", [[2, 1], [1, 1], [3, 1]]),
        ("1.5\t\t2\tp\n2.5\t3\tq\n1\t1\tp\n", "7\t\t8\n", [[7, 8]]),
        ("p,1.5,2\nq,2.5,3\np,1,1\n", "7,8\n", [[7, 8]]),
    ],
    ids=["one column", "codes", "a gap first", "runs of tabs", "target first"],
)
def test_small_files_for_prediction(tmp_path, training, text, expected):
    (path := tmp_path / "t.csv").write_text(training)
    model = new_model().build(*table(path, 0 if training.startswith("p") else -1))
    path.write_text(text)
    assert model.prepare(path).tolist() == expected


def test_a_point_is_in_doubt_after_training_on_decimal_commas(tmp_path):
    (path := tmp_path / "t.csv").write_text("a;b;y\n1.200;0,5;p\n3.400;1,5;q\n")
    model = new_model().build(*table(path))
    path.write_text("a;b\n1.200;2\n")
    with pytest.raises(ValueError, match="may be thousands"):
        model.predict(path)


def revealing():
    """Each row has a category of its own, so the categories tell which rows were measured."""
    frame = pd.DataFrame({"a": 2.0 ** np.arange(20), "b": [f"row {i}" for i in range(20)]})
    return nn.read_table(frame.assign(y=[0, 1] * 10), categories="b", numbers="a", verbose=False)


def test_validation_rows_are_not_measured():
    x, y = revealing()
    model = new_model()
    model.fit(x, y, validation=0.25, epochs=1)
    numbers, categories = model.preparation.columns
    seen = x["a"][x["b"].isin(categories.values)]
    assert (len(seen), numbers.fill) == (15, seen.median())
    assert_allclose(model.layers[0].mean[0], seen.mean(), rtol=1e-6)  # the rows that it trained on

    again = copy.deepcopy(model)
    again.fit(x, y, validation=0.25, epochs=1, optimizer=nn.SGD(1e-30))
    assert again.history["val_loss"] == pytest.approx(model.history["val_loss"])


def test_each_fold_measures_its_own_rows():
    (x, y), seen = revealing(), []

    def look(model, history):
        seen.append(set(model.preparation.columns[1].values))

    scores = nn.cross_validate(new_model(), x, y, 4, epochs=1, callbacks=[look])
    assert seen == [set(x["b"][train]) for train, _ in scores.folds]


def test_the_parts_of_a_split_train_and_validate(frame):
    train, test = nn.split(*table(frame), (0.5, 0.5))
    model = new_model()
    model.fit(*train, validation=test, epochs=1)
    assert model.history["val_loss"] == [model.evaluate(*test)["loss"]]


def test_a_checkpoint_resumes_to_the_same_weights(frame, tmp_path):
    def run(epochs, name):
        model = new_model()
        model.fit(*table(frame), validation=0.25, epochs=epochs, checkpoint=tmp_path / name)
        return model.theta

    run(1, "parts.npz")
    assert_array_equal(run(3, "parts.npz"), run(3, "whole.npz"))
    assert len(nn.load(tmp_path / "parts.npz").predict(frame)) == 12


def test_a_failed_fit_leaves_no_preparation(frame):
    model = new_model()
    with pytest.raises(ValueError, match="3 classes"):
        model.fit(table(frame).x, ["a", "b", "c"] * 4)
    assert model.preparation is None


@pytest.mark.parametrize(
    "row", [{"age": 4, "port": "C"}, [{"port": "C", "age": 4}], {"age": [4], "port": ["C"]}]
)
def test_a_row_may_be_a_dict(model, row):
    assert model.prepare(row).tolist() == [[4, 0, 1, 0]]


@pytest.mark.parametrize(
    ("whole", "edited"),
    [
        ('"fill": 2.5', '"fill": "2.5"'),
        ('"fill": 2.5', '"fill": NaN'),
        ('"name": "age"', '"name": 7'),
        ('"name": "age"', '"name": "weight"'),
        ('{"class": "Numbers", "settings": {"name": "age", "fill": 2.5}}, ', ""),
        ('"values": ["", "C", "S"]', '"values": ["", "C", "C"]'),
        ('"values": ["", "C", "S"]', '"values": ["", "C", 1]'),
        ('"shares": [0.25, 0.25, 0.5]', '"shares": [0.5, 0.5]'),
        ('"shares": [0.25, 0.25, 0.5]', '"shares": [0.25, 0.25, null]'),
        ('"target": "y"', '"target": "z"'),
        ('"labels": ["no", "yes"]', '"labels": 2'),
    ],
)
def test_an_edited_preparation_is_refused_on_loading(model, tmp_path, whole, edited):
    header, arrays = archive.read(path := tmp_path / "model.npz")
    text = json.dumps(header)
    assert whole in text
    archive.write(path, json.loads(text.replace(whole, edited)), arrays)
    with pytest.raises(ValueError, match="Cannot load"):
        nn.load(path)
