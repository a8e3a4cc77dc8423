import numpy as np
import pandas as pd
import pytest

from tabfit import AutoRegressor, TabfitError
from tests.support.tables import make_sales

STEPS = [
    {"use": "ratio", "columns": ["size", "rooms"]},
    {"use": "found_ratios"},
    {"use": "integer_codes", "columns": ["rooms"]},
    {"use": "place"},
    {"use": "moment"},
]
CANDIDATES = {name: {"learner": name} for name in ("xgboost", "lightgbm", "network", "kernel")}


@pytest.mark.parametrize(
    ("metric", "steps", "split"),
    [("rmse", STEPS, "random"), ("mape", STEPS, "random"), ("poisson", None, "time")],
)
def test_no_prediction_moves_against_a_constraint(metric, steps, split):
    random, X = np.random.default_rng(0), make_sales(250)
    y = X.pop("price") * (1 + 0.2 * np.sin(X["size"] / 8))  # The data break the constraint.
    X.loc[::7, "size"] = X.loc[::5, "rooms"] = X.loc[::11, "latitude"] = np.nan
    estimator = AutoRegressor(
        "fast",
        metric=metric,
        steps=steps,
        split=split,
        candidates=CANDIDATES,
        increasing=["size"],
        decreasing=["noise"],
    ).fit(X, y)
    assert "monotonic constraints" in estimator.features_["tried"].tolist()
    rows = X.sample(40, random_state=0)
    for name, sign in (("size", 1), ("noise", -1)):
        typical = random.normal(X[name].mean(), X[name].std(), 50)
        grid = np.sort([-1e9, -1e3, 0, 1e4, 1e12, *typical])
        varied = rows.loc[rows.index.repeat(len(grid))].assign(**{name: np.tile(grid, len(rows))})
        changes = np.diff(estimator.predict(varied).reshape(len(rows), -1))
        assert np.min(sign * changes) > -1e-6 * y.mean()
        assert name == "noise" or changes.sum(axis=1).min() > 0


def test_a_category_cannot_be_constrained():
    X = pd.DataFrame({"kind": list("ab") * 20, "size": np.arange(40) ** 2})
    with pytest.raises(TabfitError, match=r'^increasing lists "kind"'):
        AutoRegressor("fast", increasing=["kind"]).fit(X, X["size"] % 7)
