"""The reported metrics, with bootstrap intervals."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from tabfit.metrics.objectives import Objective
from tabfit.metrics.resampling import Resamples

METRIC_LABELS = {"rmse": "RMSE", "mae": "MAE", "r2": "R²"}  # The headline metrics.
METRICS = ("rmse", "mse", "mae", "root_mae", "max_error", "r2")
CONFIDENCE = 0.95

type Reduction = Callable[[np.ndarray], Any]


def compute_metrics(
    actual: np.ndarray,
    prediction: np.ndarray,
    weights: np.ndarray | None = None,
    objective: Objective | None = None,
) -> dict[str, float]:
    """Return `METRICS` and the objective, over the rows that have both values, or else NaN."""
    is_scored = ~np.isnan(actual - prediction)
    if not is_scored.any():
        return dict.fromkeys([*METRICS, *([objective.name] if objective else [])], np.nan)
    actual, prediction = actual[is_scored], prediction[is_scored]
    weights = None if weights is None else weights[is_scored]
    metrics = _reduce_errors(actual, prediction, partial(np.average, weights=weights), np.max)
    if objective:
        metrics[objective.name] = objective.compute_error(actual, prediction, weights)
    return {name: float(value) for name, value in metrics.items()}


def compute_headline_metrics(
    actual: np.ndarray,
    prediction: np.ndarray,
    weights: np.ndarray | None = None,
    objective: Objective | None = None,
) -> dict[str, float]:
    """Return the few metrics that go into Git, to six digits."""
    metrics = compute_metrics(actual, prediction, weights, objective)
    names = [*METRIC_LABELS, *([objective.name] if objective else [])]
    return {name: float(f"{metrics[name]:.6g}") for name in names}


def compute_metric_intervals(
    actual: np.ndarray,
    prediction: np.ndarray,
    groups: np.ndarray | None = None,
    weights: np.ndarray | None = None,
    objective: Objective | None = None,
) -> dict[str, dict[str, float]]:
    """Return each metric with its percentile interval. Rows of one group are drawn together."""
    intervals = {
        name: {"value": value, "low": np.nan, "high": np.nan}
        for name, value in compute_metrics(actual, prediction, weights, objective).items()
    }
    scored = np.flatnonzero(~np.isnan(actual - prediction))
    groups, weights = (None if values is None else values[scored] for values in (groups, weights))
    if not len(scored) or (resamples := Resamples.from_groups(len(scored), groups)).unit_count < 2:
        return intervals
    actual, prediction = actual[scored], prediction[scored]
    compute_means = partial(resamples.compute_means, weights=weights)
    resampled = _reduce_errors(actual, prediction, compute_means, resamples.compute_maxima)
    if objective and objective.name not in resampled:
        errors = objective.compute_resampled_errors(actual, prediction, resamples, weights)
        resampled[objective.name] = errors
    tail = (1 - CONFIDENCE) / 2
    for name, values in resampled.items():
        low, high = np.quantile(np.nan_to_num(values), [tail, 1 - tail])
        intervals[name] |= {"low": low, "high": high}
    return intervals


def compute_standard_error(
    actual: np.ndarray,
    prediction: np.ndarray,
    objective: Objective,
    groups: np.ndarray | None = None,
    weights: np.ndarray | None = None,
) -> float:
    """Return the bootstrap standard error of the objective, over the rows that have both values."""
    scored = np.flatnonzero(~np.isnan(actual - prediction))
    groups, weights = (None if values is None else values[scored] for values in (groups, weights))
    resamples = Resamples.from_groups(len(scored), groups)
    errors = objective.compute_resampled_errors(
        actual[scored], prediction[scored], resamples, weights
    )
    return float(errors.std())


def _reduce_errors(
    actual: np.ndarray, prediction: np.ndarray, compute_mean: Reduction, compute_max: Reduction
) -> dict[str, Any]:
    errors, centered = np.abs(prediction - actual), actual - actual.mean()
    mae, mse = compute_mean(errors), compute_mean(errors**2)
    mean_square = compute_mean(centered**2)
    variance = mean_square - compute_mean(centered) ** 2
    return {
        "rmse": np.sqrt(mse),
        "mse": mse,
        "mae": mae,
        "root_mae": np.sqrt(mae),
        "max_error": compute_max(errors),
        "r2": 1 - mse / np.where(variance > 1e-12 * mean_square, variance, np.nan),
    }
