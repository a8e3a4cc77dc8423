import numpy as np
import pandas as pd
import pytest

from tabfit import AutoRegressor, TabfitError
from tabfit.learners.catalog import LEARNERS
from tests.support.tables import make_sales

XGBOOST = {"xgboost": {"learner": "xgboost"}}


@pytest.mark.filterwarnings("ignore:.*set aside")
def test_a_row_of_weight_zero_changes_no_prediction():
    X = make_sales(200)
    y, weights = X.pop("price"), np.random.default_rng(0).integers(0, 3, 200)
    is_kept = weights > 0
    scrambled = AutoRegressor("fast").fit(X, y.where(is_kept, -1e9), sample_weight=weights)
    without = AutoRegressor("fast").fit(X[is_kept], y[is_kept], sample_weight=weights[is_kept])
    pd.testing.assert_frame_equal(scrambled.predict_details(X), without.predict_details(X))


@pytest.mark.parametrize("learner", LEARNERS)
def test_weights_decide_which_of_two_regimes_is_learnt(learner):
    random = np.random.default_rng(0)
    X = pd.DataFrame({"size": random.integers(1, 11, 400)})
    signs = random.choice([-1, 1], 400)
    y = 50 + signs * X["size"] + random.normal(0, 0.1, 400)
    for sign in (-1, 1):
        estimator = AutoRegressor("fast", candidates={learner: {"learner": learner}}, steps=[])
        estimator.fit(X, y, sample_weight=np.where(signs == sign, 1, 0.01))
        assert np.mean(estimator.predict(X) - 50) == pytest.approx(sign * 5.5, abs=0.7)


def test_intervals_follow_the_heavy_rows():
    random = np.random.default_rng(0)
    X, is_heavy = pd.DataFrame({"size": random.normal(size=600)}), np.arange(600) % 2 == 0
    y = random.normal(0, np.where(is_heavy, 1, 4))
    estimator = AutoRegressor("fast", candidates=XGBOOST, steps=[])
    details = estimator.fit(X, y, sample_weight=np.where(is_heavy, 100, 1)).predict_details(X)
    assert (details["upper"] - details["lower"]).mean() == pytest.approx(2 * 1.645, rel=0.25)
    assert estimator.model_.card["cv"]["rmse"] == pytest.approx(1.07, rel=0.15)


def test_a_negative_weight_is_refused():
    X = make_sales(50)
    with pytest.raises(TabfitError, match="sample_weight"):
        AutoRegressor("fast").fit(X, X.pop("price"), sample_weight=np.arange(50) - 1)
