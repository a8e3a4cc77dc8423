import numpy as np
import pandas as pd
import pytest

from tabfit import AutoRegressor, TabfitError
from tabfit.modeling.candidates import CompareSettings
from tabfit.modeling.plan import ModelSettings
from tabfit.modeling.training import fit_model
from tabfit.splitting.settings import SplitSettings
from tabfit.splitting.validation import make_splitter
from tests.support.tables import make_sales, parse_frame

CANDIDATES = {name: {"learner": name} for name in ("xgboost", "network")}


def make_store_sales(day_count=500, store_count=4, seed=0):
    """Sales grow by 0.1% a day, at a level of each store's own, with a weekly cycle."""
    random = np.random.default_rng(seed)
    days, stores = np.divmod(np.arange(day_count * store_count), store_count)
    dates = pd.Series(np.datetime64("2022-01-01") + days.astype("m8[D]"))
    levels = random.uniform(50, 200, store_count)[stores] * np.where(days % 7 == 0, 1.3, 1)
    columns = {"date": dates, "year": dates.dt.year, "store": stores, "index": 100 + days / 9}
    sales = levels * np.exp(0.001 * days + random.normal(0, 0.04, len(days)))
    return pd.DataFrame(columns), pd.Series(sales, name="sales")


@pytest.fixture(scope="module", params=[None, "random"])
def fitted(request):
    X, y = make_store_sales()
    estimator = AutoRegressor("fast", candidates=CANDIDATES, split=request.param)
    return estimator.fit(X[:1600], y[:1600]), X[1600:], y[1600:]


def test_later_dates_are_unbiased_and_covered_under_any_split(fitted):
    estimator, X, y = fitted
    details = estimator.predict_details(X)
    assert details["prediction"].mean() == pytest.approx(y.mean(), rel=0.02)
    assert np.std(details["prediction"] / y) < 0.055
    assert 0.82 < y.between(details["lower"], details["upper"]).mean() < 0.99
    assert not details["warnings"][:100].any()


def test_intervals_widen_with_the_horizon_and_a_distant_date_warns(fitted):
    estimator, X, _ = fitted
    undated = X[:1].drop(columns=["date", "year", "index"])
    near, far = (
        estimator.predict_details(undated, as_of=date).iloc[0]
        for date in ("2023-02-06", "2028-02-07")
    )
    assert far["upper"] / far["lower"] > 1.05 * near["upper"] / near["lower"]
    assert (near["warnings"], far["warnings"]) == ("", "date is far above the training range")


def test_as_of_replaces_a_rows_own_date(fitted):
    estimator, X, _ = fitted
    expected = estimator.predict(X[-4:])
    assert estimator.model_.predict(X[:4], as_of=X["date"].iloc[-1]) == pytest.approx(expected)
    with pytest.raises(TabfitError, match='--as-of is "soon"'):
        estimator.model_.predict(X, as_of="soon")


def test_later_targets_change_no_earlier_validation_prediction():
    table = make_sales(400)
    is_later = table["sold"] > table["sold"][330]

    def predict_out_of_fold(prices):
        frame, schema = parse_frame(table.assign(price=prices))
        splitter = make_splitter(frame, schema, SplitSettings(method="time", time="sold", folds=3))
        settings = ModelSettings(compare=CompareSettings(preset="fast", candidates=CANDIDATES))
        return fit_model(frame, schema, splitter, settings).training.out_of_fold["prediction"]

    original = predict_out_of_fold(table["price"])
    changed = predict_out_of_fold(table["price"].mask(is_later, 3 * table["price"][::-1].values))
    assert original[~is_later].count() > 80
    pd.testing.assert_series_equal(original[~is_later], changed[~is_later])
    assert not original[is_later].equals(changed[is_later])


def test_a_table_of_three_dates_works():
    X, y = make_store_sales(day_count=3, store_count=60)
    estimator = AutoRegressor("fast", candidates=CANDIDATES).fit(X[["date", "store"]], y)
    assert estimator.predict(X).mean() == pytest.approx(y.mean(), rel=0.2)


def test_too_few_rows_for_the_level_are_reported():
    X = make_sales(15).drop(columns="sold")
    estimator = AutoRegressor("fast", level=0.99).fit(X, X.pop("price"))
    assert "needs 99 validation rows" in estimator.predict_details(X)["warnings"][0]
