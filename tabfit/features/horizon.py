"""Measuring how a proxy model's errors grow with the time since its last training row."""

import numpy as np

from tabfit.common.parallel import map_in_threads
from tabfit.common.sampling import sample_indices
from tabfit.features.fold_state import FoldState
from tabfit.features.prepared import HorizonErrors

ORIGIN_QUANTILES = (0.55, 0.8)
MAX_ROWS_PER_ORIGIN = 4000
MAX_TRAIN_ROWS = 30_000
MIN_TRAIN_ROWS = 10


def measure_horizon_errors(fold_states: list[FoldState], final: FoldState) -> HorizonErrors | None:
    """Predict all later rows from several origins. Return None without a trend or without folds."""
    if not (fold_states and final.trend):
        return None
    data = final.data
    cv_residuals = np.full(len(data.y), np.nan)
    for state in fold_states:
        valid = state.valid[state.valid_weights > 0]
        cv_residuals[valid] = state.validation_residuals[state.valid_weights > 0]
    forward_folds = fold_states[1:] if data.splitter.is_forward else []
    origins = forward_folds or _fit_forward_states(final)

    def measure_origin(state: FoldState) -> np.ndarray:
        horizons = data.times - np.nanmax(data.times[state.train])
        later = np.flatnonzero((horizons > 0) & ~np.isnan(cv_residuals))
        later = later[sample_indices(len(later), MAX_ROWS_PER_ORIGIN)]
        residuals = state.compute_residuals(later) if len(later) else np.zeros(0)
        return np.array([later, horizons[later], residuals, cv_residuals[later]])

    indices, *values = np.hstack([np.zeros((4, 0)), *map_in_threads(measure_origin, origins)])
    if not len(indices):
        return None
    horizons, forward, reference = values
    fold_horizon = float(np.mean([*map(_compute_mean_horizon, forward_folds)] or 0))
    return HorizonErrors(indices.astype(int), horizons, forward, reference, fold_horizon)


def _compute_mean_horizon(state: FoldState) -> float:
    times = state.data.times
    return float(np.nanmean(times[state.valid]) - np.nanmax(times[state.train]))


def _fit_forward_states(final: FoldState) -> list[FoldState]:
    """Repeat the final state's choices on the earlier rows alone."""
    times = final.data.times[final.train]

    def fit_state(cutoff: float) -> FoldState | None:
        train = final.train[times <= cutoff]
        train = train[sample_indices(len(train), MAX_TRAIN_ROWS)]
        return (
            final.repeat_choices(train, np.zeros(0, int)) if len(train) >= MIN_TRAIN_ROWS else None
        )

    cutoffs = np.unique(np.nanquantile(times, ORIGIN_QUANTILES, method="lower"))
    return [state for state in map_in_threads(fit_state, cutoffs) if state]
