"""Estimating the trend apart from the mix of rows, by backfitting with a proxy model."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from tabfit.common.sampling import sample_indices
from tabfit.features.target import TargetTransformer
from tabfit.features.trend.index import DAYS_PER_YEAR, Adjustment, Trend
from tabfit.features.trend.smoothing import DAMPING_TIMES, compute_season_basis, forecast_series
from tabfit.learners.proxy import fit_proxy_model

MAX_ROWS = 100_000
MAX_PROXY_ROWS = 10_000
MIN_BINS, MAX_BINS, ROWS_PER_BIN = 30, 100, 20
BACKFIT_COUNT = 3
MIN_SEASON_YEARS = 1.5
# Knots beyond the training period, in multiples of its span. After the last, the index is flat.
FUTURE_KNOTS = np.geomspace(0.01, 4, 40)
WINSOR_FRACTION = 0.005


@dataclass(frozen=True)
class TimeColumn:
    name: str
    is_date: bool
    values: np.ndarray


def fit_trend(
    time: TimeColumn,
    X: np.ndarray,
    y: np.ndarray,
    weights: np.ndarray | None,
    is_multiplicative: bool,
) -> Trend | None:
    """Return None for fewer than two distinct times. No column of `X` may restate the time."""
    dated = np.flatnonzero(~np.isnan(time.values))
    if len(np.unique(time.values[dated])) < 2:
        return None
    first_time, last_time = time.values[dated].min(), time.values[dated].max()
    indices = dated[sample_indices(len(dated), MAX_ROWS)]
    times, X, y = time.values[indices], X[indices], y[indices]
    weights = np.ones(len(y)) if weights is None else weights[indices]
    span = last_time - first_time
    positions = (times - first_time) / span
    bin_count = min(max(len(y) // ROWS_PER_BIN, MIN_BINS), MAX_BINS)
    bins = np.unique_inverse(np.round(positions * (bin_count - 1)))[1]
    knots = np.concatenate([np.linspace(0, 1, MAX_BINS), 1 + FUTURE_KNOTS])
    has_season = time.is_date and span >= MIN_SEASON_YEARS * DAYS_PER_YEAR
    season_basis = compute_season_basis(times / DAYS_PER_YEAR) * has_season

    trend, adjustment, levels = None, Adjustment(), np.zeros(len(y))
    for damping_times in [(1,)] * (BACKFIT_COUNT - 1) + [DAMPING_TIMES]:  # Only the last forecasts.
        residuals, precisions = _compute_residuals(
            X, adjustment.remove(y), weights, is_multiplicative
        )
        totals = np.bincount(bins, precisions)
        average = partial(_average_bins, bins, precisions)
        deviations = residuals - average(residuals)[bins]
        variance = np.sum(precisions * deviations**2) / max(len(y) - len(totals), 1)
        series = forecast_series(
            average(positions),
            average(levels + residuals),
            (variance + 1e-6 * np.mean(precisions * residuals**2) + 1e-30) / totals,
            np.column_stack([average(column) for column in season_basis.T]),
            knots,
            damping_times,
        )
        trend = Trend(
            time.name,
            is_multiplicative,
            float(last_time),
            first_time + span * knots,
            series.levels,
            series.variances,
            series.season_coef,
        )
        trend = replace(trend, levels=trend.levels - trend.compute_levels(np.array([last_time])))
        adjustment, levels = trend.make_adjustment(times), trend.compute_levels(times)
    return trend


def _average_bins(bins: np.ndarray, weights: np.ndarray, values: np.ndarray) -> np.ndarray:
    return np.bincount(bins, weights * values) / np.bincount(bins, weights)


def _compute_residuals(
    X: np.ndarray, y: np.ndarray, weights: np.ndarray, is_multiplicative: bool
) -> tuple[np.ndarray, np.ndarray]:
    """Return a proxy model's residuals, relative ones if multiplicative, and their precisions."""
    target = TargetTransformer.fit(y, "root" if is_multiplicative else "none")
    halves = np.random.default_rng(0).permutation(len(y)) % 2 == 0
    predictions = np.empty(len(y))
    for is_valid in (halves, ~halves):
        train = np.flatnonzero(~is_valid)[sample_indices(int(np.sum(~is_valid)), MAX_PROXY_ROWS)]
        proxy_model = fit_proxy_model(
            X[train], target.transform(y[train]), 35, weights=weights[train], learning_rate=0.25
        )
        predictions[is_valid] = target.inverse_transform(proxy_model.predict(X[is_valid]))
    residuals = y - predictions
    if is_multiplicative:
        # The variance is taken to grow with the prediction, as that of a count does.
        predictions = np.maximum(predictions, 0.05 * y.mean() + 1e-300)
        residuals, weights = residuals / predictions, weights * predictions / predictions.mean()
    limits = np.quantile(residuals, [WINSOR_FRACTION, 1 - WINSOR_FRACTION], method="nearest")
    return residuals.clip(*limits), weights
