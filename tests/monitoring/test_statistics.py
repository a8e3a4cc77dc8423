"""The hypothesis tests, and the messages that quote them."""

import re

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from tabfit.metrics import hypothesis_tests
from tabfit.monitoring.messages import describe_shift, format_distinct

RANDOM = np.random.default_rng(0)
REFERENCE, CURRENT = pd.Series(RANDOM.normal(size=3000)), pd.Series(RANDOM.normal(0.1, size=2000))
SAMPLES = st.lists(st.floats(-1e6, 1e6, width=32) | st.sampled_from([0.0, 1.0]), min_size=1)


def describe_samples(reference_values, current_values):
    samples = pd.Series(reference_values, dtype=float), pd.Series(current_values, dtype=float)
    return describe_shift(*samples, *hypothesis_tests.compare_distributions(*samples))


def test_the_distribution_test_agrees_with_scipy():
    difference, threshold = hypothesis_tests.compare_distributions(REFERENCE, CURRENT)
    expected = stats.ks_2samp(REFERENCE, CURRENT)
    assert difference.effect_size == pytest.approx(expected.statistic)
    assert difference.p_value == pytest.approx(expected.pvalue, rel=0.1)
    assert threshold == expected.statistic_location


def test_the_mean_test_agrees_with_scipy():
    expected = stats.ttest_ind(CURRENT, REFERENCE, equal_var=False, alternative="greater")
    difference = hypothesis_tests.compare_means(REFERENCE, CURRENT)
    assert difference.p_value == pytest.approx(expected.pvalue, rel=0.2)


def test_the_rate_test_agrees_with_scipy():
    counts = [[(sample > 1).sum(), (sample <= 1).sum()] for sample in (CURRENT, REFERENCE)]
    expected = stats.fisher_exact(counts, alternative="greater")
    difference = hypothesis_tests.compare_rates(REFERENCE > 1, CURRENT > 1)
    assert difference.p_value == pytest.approx(expected.pvalue)


def test_the_label_test_agrees_with_scipy():
    samples = [sample.round().clip(-1, 1).astype(str) for sample in (REFERENCE, CURRENT)]
    counts = pd.concat([sample.value_counts() for sample in samples], axis=1)
    difference, _ = hypothesis_tests.compare_labels(*samples)
    assert difference.p_value == pytest.approx(stats.chi2_contingency(counts).pvalue)


@given(st.lists(st.floats(0, 1), min_size=1, max_size=30))
def test_adjusted_p_values_lie_between_the_raw_ones_and_bonferronis(p_values):
    adjusted, raw = hypothesis_tests.adjust_p_values(p_values), np.array(p_values)
    assert (raw <= adjusted).all()
    assert (adjusted <= raw * len(raw)).all()
    assert adjusted.min() == min(1, raw.min() * len(raw))


def test_a_shift_with_equal_medians_quotes_the_fraction_that_moved():
    message = describe_samples([0] * 9 + [1], [0] * 6 + [1] * 4)
    assert message == "more high values: 40.0% are above 0, against 10.0% (distance 0.30)"


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        ((-122.231, -122.214), ("-122.231", "-122.214")),
        ((1974, 1985), ("1974", "1985")),
        ((0.5, 29.52), ("0.5", "29.52")),
        ((450_000.4, 512_000), ("450,000", "512,000")),
    ],
)
def test_medians_get_enough_digits_and_years_no_separator(values, expected):
    assert format_distinct(*values) == expected


@given(SAMPLES, SAMPLES)
def test_the_quoted_fractions_hold_at_the_quoted_threshold(reference, current):
    message = describe_samples(reference, current)
    match = re.search(r"(\S+) are (above|at most) (\S+), against ([\d.]+%)", message)
    if match is None:
        assert stats.ks_2samp(reference, current).statistic == 0
        return
    current_text, relation, threshold, reference_text = match.groups()
    threshold = float(threshold.replace(",", ""))
    for sample, text in ((current, current_text), (reference, reference_text)):
        fraction = np.mean((np.array(sample) > threshold) == (relation == "above"))
        assert float(text[:-1]) == pytest.approx(100 * fraction, abs=0.051)
    assert float(current_text[:-1]) >= float(reference_text[:-1])
