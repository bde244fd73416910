import subprocess
import sys

import numpy as np
import pytest
from sklearn.datasets import load_iris
from sklearn.decomposition import PCA
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import parametrize_with_checks

import nanonet as nn
from nanonet.sklearn import MLPClassifier, MLPRegressor

X, Y = load_iris(return_X_y=True)
EXCEPTIONS = {
    "check_sample_weight_equivalence_on_dense_data": (
        "A weight multiplies a row's cost. Repeating the row also moves the scaling."
    )
}


@parametrize_with_checks(
    [kind(20, learning_rate_init=0.02, max_iter=30) for kind in (MLPClassifier, MLPRegressor)],
    expected_failed_checks=lambda estimator: EXCEPTIONS,
)
def test_scikit_learns_own_checks(estimator, check):
    check(estimator)


def test_a_grid_search_over_a_pipeline_finds_the_rate_that_learns():
    pipeline = make_pipeline(PCA(3), MLPClassifier(max_iter=60, random_state=0))
    search = GridSearchCV(pipeline, {"mlpclassifier__learning_rate_init": [1e-7, 0.01]}, cv=3)
    search.fit(X, np.array(["a", "b", "c"])[Y])
    assert search.best_params_ == {"mlpclassifier__learning_rate_init": 0.01}
    assert search.best_score_ > 0.9


@pytest.mark.parametrize("dtype", [np.float64, np.float32, np.int64])
def test_house_prices_need_no_scaling(dtype):
    rng = np.random.default_rng(0)
    x = rng.uniform((50, 1950), (250, 2020), (400, 2))
    y = 2000 * x[:, 0] + 1000 * (x[:, 1] - 1985) + rng.normal(0, 5000, 400)
    x, y = x.astype(dtype), y.astype(dtype)
    regressor = MLPRegressor(random_state=0).fit(x[:300], y[:300])
    assert np.abs(regressor.predict(x[300:]) - y[300:]).mean() < 6000  # the noise alone gives 4000


def test_weights_count_by_their_ratios_and_zero_removes_a_row():
    def fit(x, y, weights):
        return MLPRegressor(4, learning_rate_init=0.01, random_state=0).fit(x, y, weights)

    weighted = fit([[1.0], [1.0], [1e9]], [0, 100, 1e9], [3e-12, 1e-12, 0])
    assert weighted.predict([[1.0]]) == pytest.approx([25], abs=0.5)


def test_early_stopping_keeps_the_best_epoch():
    noise = np.random.default_rng(0).integers(2, size=len(X))
    classifier = MLPClassifier(
        learning_rate_init=0.05, early_stopping=True, n_iter_no_change=3, random_state=0
    ).fit(X, noise)
    assert classifier.n_iter_ == len(classifier.loss_curve_) < 200
    assert classifier.n_iter_ == classifier.model_.history.best_epoch + 3


def test_the_parameters_reach_the_model(tmp_path):
    def fit(alpha):
        options = {"dropout": 0.1, "learning_rate_init": 0.05, "max_iter": 40, "random_state": 0}
        return MLPClassifier((5, 4), "tanh", alpha=alpha, **options).fit(X, Y + 7)

    model = fit(0).model_
    hidden = "Dense(5), Tanh(), Dropout(0.1), Dense(4), Tanh(), Dropout(0.1)"
    assert repr(model) == f"Model([Standardize(), {hidden}, Dense(3), Softmax()], CrossEntropy())"
    assert np.linalg.norm(fit(100).model_.theta) < np.linalg.norm(model.theta) / 4
    model.save(tmp_path / "model.npz")
    assert nn.load(tmp_path / "model.npz").classes == [7, 8, 9]


@pytest.mark.parametrize(
    "options",
    [
        {"activation": "swish"},
        {"alpha": -1},
        {"dropout": 1},
        {"learning_rate_init": 0},
        {"batch_size": "auto"},
        {"max_iter": 0},
        {"early_stopping": "yes"},
        {"validation_fraction": 0, "early_stopping": True},
        {"random_state": 0.5},
    ],
)
def test_a_bad_parameter_is_named(options):
    with pytest.raises(ValueError, match=next(iter(options))):
        MLPClassifier(**options).fit(X, Y)


def test_without_scikit_learn_the_error_says_what_to_install():
    script = "import sys; sys.modules['sklearn'] = None; import nanonet.sklearn"
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert "pip install -U scikit-learn" in result.stderr
