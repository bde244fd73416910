import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from sklearn import metrics as reference

from nanonet import metrics

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")  # scikit-learn's, on absent classes
quick = settings(max_examples=40, deadline=None, derandomize=True)


def columns(first, second, least=1):
    rows = st.lists(st.tuples(first, second), min_size=least, max_size=30)
    return rows.map(lambda rows: [list(column) for column in zip(*rows, strict=True)])


scored = columns(st.integers(0, 1), st.integers(-4, 4).map(lambda n: n / 4), least=2)  # many ties


@quick
@given(st.sampled_from([[0, 1], [True, False], ["R", "M"], [3, -1, 7], list("abcde")]), st.data())
def test_label_metrics_agree_with_scikit_learn(classes, data):
    y, predicted = data.draw(columns(st.sampled_from(classes), st.sampled_from(classes)))
    how = {"pos_label": classes[-1]} if len(classes) == 2 else {"average": "macro"}
    for name in ("accuracy", "balanced_accuracy"):
        expected = getattr(reference, f"{name}_score")(y, predicted)
        assert getattr(metrics, name)(y, predicted) == pytest.approx(expected)
    for name in ("precision", "recall", "f1"):
        expected = getattr(reference, f"{name}_score")(y, predicted, zero_division=0, **how)
        assert getattr(metrics, name)(y, predicted, classes) == pytest.approx(expected)
    expected = reference.confusion_matrix(y, predicted, labels=classes)
    assert metrics.confusion_matrix(y, predicted, classes).tolist() == expected.tolist()


@quick
@given(scored, st.sampled_from([0.01, 0.25, 1 / 3, 0.5, 0.9, 1.0]))
def test_roc_agrees_with_scikit_learn(pair, max_fpr):
    assume(len(set(pair[0])) == 2)
    expected = reference.roc_curve(*pair, drop_intermediate=False)
    np.testing.assert_allclose(metrics.roc_curve(*pair), expected)
    area = reference.roc_auc_score(*pair, max_fpr=max_fpr)
    assert metrics.roc_auc(*pair, max_fpr=max_fpr) == pytest.approx(area)


@quick
@given(st.integers(2, 12), st.integers(1, 3), st.sampled_from([1, 2, 1000]), st.integers(0, 999))
def test_regression_metrics_agree_with_scikit_learn(rows, outputs, levels, seed):
    y, predicted = np.random.default_rng(seed).integers(levels, size=(2, rows, outputs)) / 4
    assert metrics.mae(y, predicted) == pytest.approx(reference.mean_absolute_error(y, predicted))
    assert metrics.r2(y, predicted) == pytest.approx(reference.r2_score(y, predicted))
    expected = reference.root_mean_squared_error(y, predicted)
    assert metrics.rmse(y, predicted) == pytest.approx(expected)


def test_a_score_that_reaches_the_threshold_is_positive():
    counts = metrics.confusion_matrix(list("RRMM"), [0.1, 0.7, 0.7, 0.9], ["R", "M"], threshold=0.7)
    assert counts.tolist() == [[1, 1], [0, 2]]


def test_the_plain_partial_area_of_a_perfect_ranking_is_its_width():
    assert metrics.roc_auc([0, 1], [0, 1], max_fpr=0.1, rescale=False) == pytest.approx(0.1)


def test_a_column_meets_a_vector_without_broadcasting():
    assert metrics.rmse([1, 2, 3], [[1], [2], [3]]) == 0


def test_unsigned_values_do_not_wrap():
    assert metrics.mae(np.uint8([10]), np.uint8([4])) == 6


@pytest.mark.parametrize(
    ("metric", "y", "predicted", "message"),
    [
        (metrics.accuracy, [0, 1], [0.2, 0.9], "labels, not scores"),
        (metrics.accuracy, ["0", "1"], [0, 1], "one kind"),
        (metrics.accuracy, [0, 1], [0, 1, 1], r"\(2,\).*\(3,\)"),
        (metrics.mae, [0, 1], [0, np.nan], "nan at row 1"),
        (metrics.roc_auc, [1, 1], [0.2, 0.9], "both classes"),
        (metrics.roc_auc, [0, 1], np.eye(2), r"\[:, 1\]"),
        (metrics.roc_auc, [0, 1, 2], [0, 1, 2], "exactly two"),
    ],
)
def test_bad_input_is_named(metric, y, predicted, message):
    with pytest.raises(ValueError, match=message):
        metric(y, predicted)
