import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tabfit.evaluation.ratio_study import STANDARDS, RatioStatistics, compute_ratio_statistics
from tabfit.reporting.filters import format_fixed


def test_statistics_agree_with_a_worked_example():
    # The ratios are 1.5, 1.25, 1, 0.75 and 0.5. Price and estimate average 100, 200 ... 1600.
    ratios = np.array([1.5, 1.25, 1, 0.75, 0.5])
    actual = np.array([80, 1600 / 9, 400, 6400 / 7, 6400 / 3])
    statistics = compute_ratio_statistics(actual, actual * ratios)
    assert statistics.median == pytest.approx(1)
    assert statistics.cod == pytest.approx(100 * (0.5 + 0.25 + 0 + 0.25 + 0.5) / 5)
    # The mean ratio is 1; the prices sum to 3705.397, and the estimates to 6200 less that.
    assert statistics.prd == pytest.approx(3705.397 / 2494.603)
    assert statistics.bias == pytest.approx(2494.603 / 3705.397 - 1)
    assert statistics.prb == pytest.approx(-0.25)  # The ratio falls by 0.25 when value doubles.
    assert statistics.violations == ["cod", "prd", "prb"]


def test_scaling_the_predictions_changes_only_the_level():
    random = np.random.default_rng(0)
    value = random.lognormal(12, 0.5, 5000)
    actual, prediction = value * random.lognormal(0, 0.07, (2, 5000))
    unscaled = compute_ratio_statistics(actual, prediction)
    scaled = compute_ratio_statistics(actual, 1.2 * prediction)
    assert unscaled.violations == []
    assert scaled.violations == ["median"]
    for name in ("cod", "prd", "prb"):
        assert getattr(scaled, name) == pytest.approx(getattr(unscaled, name))


def test_rows_without_a_positive_ratio_are_excluded():
    actual = np.array([0, -5, 1, 2, 3, 4, 5.0])
    assert compute_ratio_statistics(actual, np.abs(actual) + 1).row_count == 5
    assert compute_ratio_statistics(-actual, actual) is None


@given(st.floats(-2, 2), st.sampled_from(["low", "high"]))
def test_a_statistic_is_a_violation_only_if_its_shown_value_is(offset, limit):
    values = {
        name: getattr(standard, limit) + offset / 10**standard.digits
        for name, standard in STANDARDS.items()
    }
    violations = RatioStatistics(row_count=100, bias=0, **values).violations
    for name, standard in STANDARDS.items():
        shown_value = float(format_fixed(values[name], standard.digits))
        assert (name not in violations) == (standard.low <= shown_value <= standard.high)
