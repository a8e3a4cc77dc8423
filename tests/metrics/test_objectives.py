import numpy as np
import pandas as pd
import pytest
from sklearn import metrics

from tabfit import AutoRegressor, TabfitError
from tabfit.metrics.objectives import OBJECTIVE_NAMES, get_objective
from tests.support.objectives import compute_normalized_error

REFERENCES = {
    "mae": metrics.mean_absolute_error,
    "mape": metrics.mean_absolute_percentage_error,
    "poisson": metrics.mean_poisson_deviance,
    "rmse": metrics.root_mean_squared_error,
    "rmsle": metrics.root_mean_squared_log_error,
}
RANDOM = np.random.default_rng(0)
X = pd.DataFrame({"size": RANDOM.uniform(1, 5, 3000)})
Y = 100 * X["size"] * RANDOM.lognormal(0, 0.6, 3000)  # The optima differ by up to 70%.


@pytest.mark.parametrize("name", REFERENCES)
def test_weighted_errors_agree_with_scikit_learn(name):
    predictions, weights = 100 * X["size"].to_numpy(), np.arange(3000) % 4
    expected = REFERENCES[name](Y, predictions, sample_weight=weights)
    error = get_objective(name).compute_error(Y.to_numpy(), predictions, weights)
    assert error == pytest.approx(expected)


@pytest.mark.parametrize("name", OBJECTIVE_NAMES)
def test_the_fitted_constant_minimises_the_error(name):
    objective, y = get_objective(name), Y.to_numpy()
    constants = objective.fit_constant(y) * np.array([0.98, 1, 1.02])
    assert np.argmin([objective.compute_error(y, np.full(3000, c)) for c in constants]) == 1


@pytest.mark.parametrize("learner", ["xgboost", "network", "kernel", "ridge"])
@pytest.mark.parametrize("name", OBJECTIVE_NAMES)
def test_each_learner_aims_at_the_objectives_optimum(name, learner):
    candidates = {learner: {"learner": learner}}
    estimator = AutoRegressor("fast", metric=name, candidates=candidates, steps=[])
    predictions = estimator.fit(X[:800], Y[:800]).predict(X[800:])
    objective, y = get_objective(name), Y[800:].to_numpy()
    optimum = objective.fit_constant(y / X["size"][800:].to_numpy()) * X["size"][800:]
    assert np.median(predictions / optimum) == pytest.approx(1, abs=0.15)


def test_a_users_function_scores_the_candidates():
    estimator = AutoRegressor("fast", metric=compute_normalized_error).fit(X[:500], Y[:500])
    expected = compute_normalized_error(Y[:500], 100 * X["size"][:500])
    assert estimator.leaderboard_["validation"].min() == pytest.approx(expected, rel=0.15)


@pytest.mark.parametrize(("name", "target"), [("mape", 0), ("rmsle", -5), ("poisson", -1)])
def test_a_metric_that_is_undefined_for_the_targets_is_refused(name, target):
    with pytest.raises(TabfitError, match=f"The metric {name} is undefined"):
        AutoRegressor("fast", metric=name).fit(X[:50], Y[:50].mask(X.index[:50] == 3, target))
