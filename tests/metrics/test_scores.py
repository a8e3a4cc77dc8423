import numpy as np
import pytest
from scipy.stats import bootstrap
from sklearn import metrics

from tabfit.evaluation.holdout import EvaluateSettings, evaluate_model
from tabfit.metrics.scores import compute_metric_intervals, compute_metrics
from tests.support.fitting import fit_test_model
from tests.support.tables import make_sales, parse_frame

RANDOM = np.random.default_rng(0)
ACTUAL = RANDOM.normal(100, 10, 600)
PREDICTED = ACTUAL + RANDOM.standard_t(5, 600)


def test_measures_agree_with_scikit_learns():
    pair = ACTUAL, PREDICTED
    assert compute_metrics(*pair) == pytest.approx(
        {
            "rmse": metrics.root_mean_squared_error(*pair),
            "mse": metrics.mean_squared_error(*pair),
            "mae": metrics.mean_absolute_error(*pair),
            "root_mae": metrics.mean_absolute_error(*pair) ** 0.5,
            "max_error": metrics.max_error(*pair),
            "r2": metrics.r2_score(*pair),
        }
    )


def test_the_interval_agrees_with_scipys():
    converted = compute_metric_intervals(ACTUAL, PREDICTED)["mse"]
    original = bootstrap([(ACTUAL - PREDICTED) ** 2], np.mean, method="percentile", rng=0)
    assert (converted["low"], converted["high"]) == pytest.approx(
        original.confidence_interval, rel=0.02
    )


def test_copies_within_a_group_do_not_narrow_the_interval():
    once = compute_metric_intervals(ACTUAL, PREDICTED)["mae"]
    copied = compute_metric_intervals(
        ACTUAL.repeat(4), PREDICTED.repeat(4), np.arange(600).repeat(4)
    )["mae"]
    assert copied == pytest.approx(once)


def test_existing_estimates_are_compared_on_the_rows_that_have_one():
    test, _ = parse_frame(make_sales(100, seed=1))
    test["assessed"] = (test["price"] + 7).mask(test.index < 40)
    test.loc[99, "price"] = np.nan
    model, settings = (
        fit_test_model(make_sales(200), "ridge"),
        EvaluateSettings(estimates="assessed"),
    )
    result = evaluate_model(model, test := test[::-1], 400, None, settings)
    assert result.predictions["row"].tolist() == list(test.index)
    np.testing.assert_array_equal(result.predictions["prediction"], model.predict(test))
    assert (result.summary["scored_rows"], result.summary["estimates"]["rows"]) == (99, 59)
    assert result.summary["estimates"]["theirs"]["mae"]["value"] == pytest.approx(7)
    baseline = (test["price"] - 400).abs().mean()
    assert result.summary["baseline"]["mae"]["value"] == pytest.approx(baseline)
