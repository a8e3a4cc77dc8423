import numpy as np
import pytest
from sklearn.metrics import r2_score

from tabfit import AutoRegressor
from tests.support.tables import make_sales

CANDIDATES = {name: {"learner": name} for name in ("xgboost", "ridge")}
X, NEW = (make_sales(500, seed).drop(columns="sold") for seed in (0, 1))
Y = X.pop("price")


def score_on_clean_rows(y):
    return r2_score(
        NEW["price"], AutoRegressor("fast", candidates=CANDIDATES, steps=[]).fit(X, y).predict(NEW)
    )


@pytest.fixture(scope="module")
def clean_score():
    return score_on_clean_rows(Y)


@pytest.mark.parametrize("factors", [[1000], [10] * 5, [10, 100, 1000, 0.1, 0.001]])
def test_mistyped_targets_do_not_ruin_the_model(factors, clean_score):
    y = Y.copy()
    y[np.random.default_rng(0).choice(500, len(factors), replace=False)] *= factors
    assert score_on_clean_rows(y) > clean_score - 0.01


def test_a_real_tail_is_kept():
    is_castle = np.arange(500) % 50 == 0
    inputs = X.assign(kind=X["kind"].mask(is_castle, "castle"))
    y = Y * np.where(is_castle, 20, 1)
    predictions = (
        AutoRegressor("fast", candidates=CANDIDATES, steps=[])
        .fit(inputs, y)
        .predict(inputs[is_castle])
    )
    assert predictions.mean() > 0.7 * y[is_castle].mean()
