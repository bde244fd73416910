import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import nanonet as nn

quick = settings(max_examples=60, deadline=None, derandomize=True)
seeds = st.integers(0, 2**32)
fractions = st.sampled_from([(0.8, 0.2), (0.5, 0.5), (0.7, 0.2, 0.1), (0.1, 0.3, 0.2, 0.4)])
labels = st.lists(st.integers(10, 60), min_size=1, max_size=5).map(
    lambda counts: np.repeat(np.arange(len(counts)), counts)
)


@quick
@given(labels, fractions, seeds)
def test_parts_hold_every_row_once_and_keep_the_proportions(y, fractions, seed):
    parts = nn.split(np.arange(len(y)), y, fractions, seed=seed)
    assert sorted(np.concatenate([part.x for part in parts])) == list(range(len(y)))
    for (rows, their_y), share in zip(parts, fractions, strict=True):
        assert (y[rows] == their_y).all()
        assert abs(len(rows) - share * len(y)) <= 1
        counts = np.bincount(their_y, minlength=y.max() + 1)
        assert np.abs(counts - share * np.bincount(y)).max() < 2


@quick
@given(labels, st.integers(2, 10), seeds)
def test_folds_test_every_row_once_and_keep_the_proportions(y, count, seed):
    folds = nn.folds(y, count, seed=seed)
    assert sorted(np.concatenate([test for _, test in folds])) == list(range(len(y)))
    for train, test in folds:
        assert sorted([*train, *test]) == list(range(len(y)))
        assert (
            np.abs(np.bincount(y[test], minlength=y.max() + 1) - np.bincount(y) / count).max() < 2
        )


@quick
@given(labels, fractions, st.integers(4, 10), seeds)
def test_a_group_lies_in_one_part_and_no_part_is_empty(y, fractions, count, seed):
    groups = np.random.default_rng(seed).permutation(len(y)) % count
    parts = nn.split(groups, y, fractions, seed=seed, groups=[f"g{each}" for each in groups])
    assert all(len(part.x) for part in parts)
    assert sum(len(set(part.x)) for part in parts) == count
    assert sum(len(part.x) for part in parts) == len(y)


def test_small_groups_still_keep_the_proportions():
    y = np.repeat([0, 1], [80, 20])
    _, test = nn.split(y, y, groups=np.arange(100) // 2)
    assert np.bincount(test.y).tolist() == [16, 4]


@pytest.mark.parametrize("seed", range(5))
def test_groups_whose_rows_are_scattered_keep_the_proportions(seed):
    rows = np.random.default_rng(seed).permutation(100)
    y = (rows >= 80).astype(int)
    _, test = nn.split(y, y, groups=rows // 2, seed=seed)
    assert np.bincount(test.y).tolist() == [16, 4]


@pytest.mark.parametrize("groups", [None, np.arange(100) // 2])
def test_the_seed_decides(groups):
    x, y = np.arange(100), np.arange(100) // 50
    first, again, other = (nn.split(x, y, seed=s, groups=groups)[1].x.tolist() for s in (1, 1, 2))
    assert first == again != other


@pytest.mark.parametrize("form", [np.array, lambda y: np.eye(2)[y], lambda y: np.array(y)[:, None]])
def test_sorted_labels_are_stratified_in_any_form(form):
    y = [0] * 80 + [1] * 20
    _, test = nn.split(y, form(y))
    assert test.x == [0] * 16 + [1] * 4


def test_a_class_of_one_row_goes_to_the_first_part():
    for place in range(20):
        y = np.array([0] * place + [1] + [2] * (20 - place))
        assert 1 in nn.split(y, y, (0.5, 0.5))[0].y


def test_an_ordered_split_leaves_a_memory_map_on_disk(tmp_path):
    np.save(tmp_path / "x.npy", np.arange(10))
    x = np.load(tmp_path / "x.npy", mmap_mode="r")
    parts = nn.split(x, range(10), (0.7, 0.2, 0.1), shuffle=False)
    assert [part.y for part in parts] == [[0, 1, 2, 3, 4, 5, 6], [7, 8], [9]]
    assert all(np.shares_memory(part.x, x) for part in parts)


def test_tables_stay_tables_whatever_their_index():
    table = pd.DataFrame({"a": range(10), "y": list("ab") * 5}, index=range(20, 0, -2))
    for x, y in nn.split(table[["a"]], table["y"]):
        assert x.join(y).equals(table.loc[x.index])


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"fractions": 0.2}, r"like \(0.8, 0.2\)"),
        ({"fractions": (0.8, 0.3)}, "sums to 1.1"),
        ({"fractions": (1.2, -0.2)}, "above 0"),
        ({"fractions": (0.99, 0.01)}, "too few"),
        ({"groups": [0] * 10}, "1 groups are too few"),
        ({"groups": [0, 1]}, "groups has 2 rows"),
        ({"groups": range(10), "shuffle": False}, "cannot keep groups"),
    ],
)
def test_bad_input_is_named(keywords, message):
    with pytest.raises(ValueError, match=message):
        nn.split(range(10), [0, 1] * 5, **keywords)
