"""Under a time split: how much a column or the predictions usually move between periods.

Seasons and trends make every period differ from its past. So a difference counts only as far as it
exceeds those of earlier periods of the same duration, each compared with the rows before it.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from tabfit.modeling.model import Model
from tabfit.monitoring.input_tests import compare_missing_rates, compare_predictions, compare_values
from tabfit.monitoring.reference import History
from tabfit.monitoring.results import INPUT_ALPHA, DriftTestResult

BACKTESTED_CODES = ("blanks", "unseen", "out_of_range", "drift", "predictions")
PERIOD_COUNT = 24
MIN_PAST_FRACTION = 1 / 3  # Of all rows, which must precede a period.


def compute_usual_effect_size(
    result: DriftTestResult, model: Model, history: History, duration: float
) -> float:
    """Return the largest effect size of the same test on earlier periods of `duration`."""
    observations = history.observations
    values = observations.inputs[result.column] if result.column else observations.predictions
    # A short period has few rows, whose sampling error must not count as usual movement.
    max_p_value = max(INPUT_ALPHA / PERIOD_COUNT, result.p_value)
    effect_sizes = [0.0]
    for is_past, is_period in _select_periods(
        observations.times, min(duration, history.test_duration)
    ):
        for backtest in _run_tests(result, model, values[is_past], values[is_period]):
            if backtest.code == result.code and backtest.p_value <= max_p_value:
                effect_sizes.append(backtest.effect_size)
    return max(effect_sizes)


def _select_periods(times: np.ndarray, duration: float) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Yield the masks of the rows before and in each period. One period is the latest."""
    ends = times[times - duration > np.nanquantile(times, MIN_PAST_FRACTION)]
    # Random ends, since evenly spaced ones could all fall in one season.
    ends = np.random.default_rng(0).permutation(ends)[: PERIOD_COUNT - 1]
    for end in np.unique([*ends, np.nanmax(times)]):
        if (is_past := end - times > duration).any():
            yield is_past, ~is_past & (times <= end)


def _run_tests(
    result: DriftTestResult, model: Model, past: pd.Series, period: pd.Series
) -> list[DriftTestResult]:
    if result.column is None:
        return [compare_predictions(past, period)]
    if result.code == "blanks":
        return [compare_missing_rates(result.column, past, period.isna())]
    column = model.schema[result.column]
    if column.kind == "category":
        column = replace(column, labels=tuple(past.dropna().unique()))
    return list(compare_values(column, model.domain, past, period))
