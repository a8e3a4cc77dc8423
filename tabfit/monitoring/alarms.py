"""Running every drift test on new rows, and deciding which raise an alarm."""

from collections.abc import Iterator
from dataclasses import replace

import pandas as pd

from tabfit.metrics.hypothesis_tests import Difference
from tabfit.metrics.objectives import Objective
from tabfit.modeling.model import Model
from tabfit.monitoring import input_tests
from tabfit.monitoring.backtests import BACKTESTED_CODES, compute_usual_effect_size
from tabfit.monitoring.error_tests import run_error_tests
from tabfit.monitoring.observations import Observations, compute_duration
from tabfit.monitoring.reference import Reference
from tabfit.monitoring.results import INPUT_ALPHA, MIN_TESTED_ROWS, DriftTestResult, decide_alarms
from tabfit.schema.columns import Column


def run_drift_tests(
    model: Model, reference: Reference, current: Observations, objective: Objective | None = None
) -> list[DriftTestResult]:
    """Return the results for errors, then predictions, then columns by descending importance."""
    results = []
    if min(len(reference.predictions), len(current.predictions)) >= MIN_TESTED_ROWS:
        samples = reference.predictions, current.predictions
        results.append(input_tests.compare_predictions(*samples, bool(reference.moving_columns)))
    for column in sorted(model.schema.inputs, key=lambda column: -model.importance[column.name]):
        results += _compare_column(model, column, reference, current)
    input_results = [
        _discount_usual_movement(result, model, reference, current)
        for result in decide_alarms(results, INPUT_ALPHA)
    ]
    error_results = run_error_tests(
        reference.scored, current.scored, model.intervals.level, reference.scored_name, objective
    )
    return error_results + input_results


def _compare_column(
    model: Model, column: Column, reference: Reference, current: Observations
) -> Iterator[DriftTestResult]:
    name = column.name
    if name in current.missing_columns:
        certain = Difference(reference=0, current=1, effect_size=1, p_value=0)
        yield DriftTestResult.from_difference(
            "missing", name, f"{name} is not in the file", certain
        )
        return
    reference_values, values = reference.inputs[name], current.inputs[name]
    is_unreadable = current.is_unreadable[name]
    yield input_tests.compare_missing_rates(name, reference_values, values.isna() & ~is_unreadable)
    if column.kind in ("number", "date"):
        never, predicate = pd.Series(False, reference_values.index), f"is not a {column.kind}"
        yield input_tests.compare_masks("unreadable", name, predicate, never, is_unreadable)
    if name not in reference.moving_columns:
        yield from input_tests.compare_values(column, model.domain, reference_values, values)


def _discount_usual_movement(
    result: DriftTestResult, model: Model, reference: Reference, current: Observations
) -> DriftTestResult:
    """Decide an alarm again, allowing for earlier periods' movement and for overfitting."""
    if not result.is_alarm:
        return result
    usual = reference.overfit_distance if result.code == "predictions" else 0
    if reference.history and result.code in BACKTESTED_CODES:
        duration = compute_duration(current.times)
        usual += compute_usual_effect_size(result, model, reference.history, duration)
    if not usual:
        return result
    is_distance = result.code in ("drift", "predictions")
    amount = f"A distance of {usual:.2f}" if is_distance else f"{100 * usual:.1f} points more"
    message = f"{result.message} {amount} would be usual."
    return replace(result, usual_effect_size=usual, message=message).decide_alarm(INPUT_ALPHA)
