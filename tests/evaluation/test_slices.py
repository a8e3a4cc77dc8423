from dataclasses import astuple

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from tabfit.evaluation.scored_rows import ScoredRows
from tabfit.evaluation.slices import (
    label_by_quantile,
    make_category_slicings,
    measure_slice,
    measure_slices,
)
from tabfit.metrics.confidence import compute_t_score
from tabfit.metrics.objectives import get_objective

RMSE = get_objective("rmse")


def make_scored_rows(errors, **options):
    errors = np.asarray(errors, float)
    return ScoredRows(np.zeros(len(errors)), errors, np.abs(errors) <= 1, **options)


def measure_errors(errors, objective=RMSE, **options):
    return measure_slice(make_scored_rows(errors, **options), "", "All rows", objective)


def test_each_label_gets_its_own_error_bias_and_coverage():
    labels = pd.Categorical(["b", "a", "b", "a"])
    a, b = measure_slices(make_scored_rows([3, 0.5, 4, -0.5]), "kind", labels, RMSE)
    assert (a.label, a.error.value, a.bias.value, a.coverage.value) == ("a", 0.5, 0, 1)
    assert (b.row_count, b.error.value, b.bias.value, b.coverage.value) == (2, 12.5**0.5, 3.5, 0)
    assert measure_errors([3, -4], get_objective("mae")).error.value == 3.5


def test_an_objective_that_is_no_mean_loss_gives_its_own_value():
    class MedianAbsoluteError(type(get_objective("mae"))):
        def compute_error(self, actual, prediction, weights=None):
            return float(np.median(np.abs(prediction - actual)))

    error = measure_errors([1, -2, 3, 4, 50], MedianAbsoluteError()).error
    assert error.low < error.value == 3 < error.high


def test_a_weight_equals_repeating_a_row_within_its_group():
    random = np.random.default_rng(0)
    errors, weights = random.normal(size=30), random.integers(1, 5, 30)
    weighted = measure_errors(errors, weights=weights)
    repeated = measure_errors(errors.repeat(weights), groups=np.arange(30).repeat(weights))
    assert astuple(weighted.error) == pytest.approx(astuple(repeated.error))
    assert astuple(weighted.bias) == pytest.approx(astuple(repeated.bias))


def test_intervals_of_bias_and_coverage_agree_with_scipy():
    errors = np.random.default_rng(0).normal(0.3, 1, 40)
    result = measure_errors(errors)
    bias = stats.ttest_1samp(errors, 0).confidence_interval()
    coverage = stats.binomtest(int((abs(errors) <= 1).sum()), 40).proportion_ci(method="wilson")
    assert (result.bias.low, result.bias.high) == pytest.approx(tuple(bias))
    assert (result.coverage.low, result.coverage.high) == pytest.approx(tuple(coverage))


def test_the_t_score_agrees_with_scipy():
    degrees_of_freedom = np.arange(2, 200)
    expected = stats.t.ppf(0.975, degrees_of_freedom)
    assert list(map(compute_t_score, degrees_of_freedom)) == pytest.approx(expected, rel=0.01)


def test_the_error_interval_has_its_nominal_coverage():
    errors = np.random.default_rng(0).normal(0, 2, 100_000)
    labels = pd.Categorical(np.arange(100_000) % 1000)
    slices = measure_slices(make_scored_rows(errors), "", labels, RMSE)
    assert 0.92 < np.mean([item.error.compute_excess(2) == 0 for item in slices]) < 0.97


def test_repeating_the_rows_of_each_group_narrows_no_interval():
    errors = np.random.default_rng(0).normal(size=30)
    single = measure_errors(errors)
    repeated = measure_errors(errors.repeat(10), groups=np.arange(30).repeat(10))
    for name in ("error", "bias", "coverage"):
        assert astuple(getattr(repeated, name)) == pytest.approx(astuple(getattr(single, name)))


@given(st.lists(st.floats(-1e9, 1e9) | st.sampled_from([1, 1 + 1e-9]), min_size=1, max_size=120))
def test_quantile_bins_ascend_and_keep_ties_together(values):
    labels = label_by_quantile(pd.Series([*values, np.nan], dtype=float))
    codes = labels.codes[np.argsort(values)]
    assert (np.diff(codes) >= 0).all()
    assert (np.diff(codes)[np.diff(np.sort(values)) == 0] == 0).all()
    assert codes.max() < 10
    assert labels[-1] == "(missing)"


def test_every_label_with_enough_rows_gets_a_slice():
    frequent_streets = [f"street {index}" for index in range(150)]
    frame = pd.DataFrame(
        {
            "street": frequent_streets * 5 + [None] * 6 + ["lane"] * 4,
            "floors": [1.0, 2.0, np.nan, 2.0] * 190,
            "size": np.arange(760.0),
        }
    )
    slicings = dict(make_category_slicings(frame, list(frame), max_labels=None))
    assert list(slicings) == ["street", "floors"]
    expected = dict.fromkeys(frequent_streets, 5) | {"(missing)": 6, "(all others)": 4}
    assert slicings["street"].value_counts().to_dict() == expected
    assert slicings["floors"][:4].tolist() == ["1", "2", "(missing)", "2"]
