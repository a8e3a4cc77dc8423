"""Tests that the error, the bias or the coverage is worse than the reference's."""

from dataclasses import replace

import numpy as np
import pandas as pd

from tabfit.common.formatting import format_number
from tabfit.evaluation.scored_rows import ScoredRows
from tabfit.metrics.confidence import absorb_weights
from tabfit.metrics.hypothesis_tests import Difference, compare_means, compare_rates
from tabfit.metrics.objectives import Objective, get_objective
from tabfit.monitoring.messages import describe_rates
from tabfit.monitoring.results import ERROR_ALPHA, MIN_TESTED_ROWS, DriftTestResult, decide_alarms
from tabfit.reporting.filters import format_signed

RMSE, MAE = get_objective("rmse"), get_objective("mae")


def run_error_tests(
    reference: ScoredRows,
    current: ScoredRows,
    level: float,
    reference_name: str,
    objective: Objective | None = None,
) -> list[DriftTestResult]:
    """Test RMSE, MAE, `objective`, bias and coverage. The messages cite `reference_name`."""
    if min(len(reference), len(current)) < MIN_TESTED_ROWS:
        return []
    if reference.weights is None or current.weights is None:
        reference, current = replace(reference, weights=None), replace(current, weights=None)
    tests = {}
    for metric in filter(None, (RMSE, MAE, objective)):
        defined = current.take_rows(metric.is_defined(current.actual))  # MAPE is undefined at 0.
        if metric.name not in tests and len(defined) >= MIN_TESTED_ROWS:
            tests[metric.name] = _compare_errors(reference, defined, metric)
    tests["bias"] = _compare_biases(reference, current)
    tests["coverage"] = _compare_coverages(reference, current, level)
    results = [
        DriftTestResult.from_difference(code, None, f"{message} on {reference_name}", difference)
        for code, (message, difference) in tests.items()
    ]
    return decide_alarms(results, ERROR_ALPHA)


def _compare_errors(
    reference: ScoredRows, current: ScoredRows, objective: Objective
) -> tuple[str, Difference]:
    losses = (_make_sample(rows, rows.compute_losses(objective)) for rows in (reference, current))
    p_value = compare_means(*losses).p_value
    reference_error, error = reference.compute_error(objective), current.compute_error(objective)
    change = (error - reference_error) / _compute_error_scale(reference, objective)
    message = (
        f"{objective.label} is {format_number(error)} ({change:+z.0%}), "
        f"against {format_number(reference_error)}"
    )
    return message, Difference(reference_error, error, change, p_value)


def _compare_biases(reference: ScoredRows, current: ScoredRows) -> tuple[str, Difference]:
    """Only an increase of the absolute bias counts. The effect size is a fraction of the RMSE."""
    reference_errors, errors = (_make_sample(rows, rows.errors) for rows in (reference, current))
    reference_bias, bias = reference_errors.mean(), errors.mean()
    sign = 1 if bias > 0 else -1
    one_sided_p_value = compare_means(sign * reference_errors, sign * errors).p_value
    increase = (abs(bias) - abs(reference_bias)) / _compute_error_scale(reference, RMSE)
    message = (
        f"Predictions are {format_number(abs(bias))} too {'high' if sign > 0 else 'low'} "
        f"on average, against a bias of {format_signed(reference_bias)}"
    )
    return message, Difference(reference_bias, bias, increase, min(2 * one_sided_p_value, 1))


def _compare_coverages(
    reference: ScoredRows, current: ScoredRows, level: float
) -> tuple[str, Difference]:
    """A decrease counts only as far as it goes below the nominal `level`."""
    is_outside = (pd.Series(~rows.is_covered, rows.groups) for rows in (reference, current))
    outside = compare_rates(*is_outside)
    reference_coverage, coverage = 1 - outside.reference, 1 - outside.current
    decrease = min(reference_coverage, level) - coverage
    difference = Difference(reference_coverage, coverage, decrease, outside.p_value)
    return f"The interval contains the target {describe_rates(difference)}", difference


def _make_sample(scored: ScoredRows, values: np.ndarray) -> pd.Series:
    return pd.Series(absorb_weights(values, scored.weights), scored.groups)


def _compute_error_scale(scored: ScoredRows, objective: Objective) -> float:
    """Return the error, or that of rounding if it is smaller, so that ratios stay meaningful."""
    rounded = replace(scored, prediction=scored.actual * (1 + 1e-6))
    errors = scored.compute_error(objective), rounded.compute_error(objective)
    return max(abs(max(errors)), np.finfo(float).tiny)
