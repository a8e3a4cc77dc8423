"""Normalized conformal prediction intervals: narrow for easy rows and wide for hard ones.

A small booster, the scale model, predicts the size of each row's out-of-fold residual. Quantiles of
the residuals divided by that size give the interval around a new prediction.
"""

import math
from dataclasses import dataclass, replace

import numpy as np
lazy import xgboost
lazy from scipy.special import stdtrit

from tabfit.common.arrays import convert_to_float32
from tabfit.common.parallel import get_thread_count, map_in_threads
from tabfit.common.sampling import sample_indices
from tabfit.learners.trees import TreeEnsemble
from tabfit.splitting.folds import FoldSplitter

FOLD_COUNT = 5
MAX_SCALE_MODEL_ROWS = 60_000
MIN_SCALE_MODEL_ROWS = 100
ROWS_PER_BIN = 500
MAX_BINS = 10


@dataclass(frozen=True)
class ConformalIntervals:
    level: float
    scale_model: TreeEnsemble | None
    # Quantiles are taken within bins of the prediction, so low and high values are each covered.
    bin_centers: np.ndarray
    lower_quantiles: np.ndarray
    upper_quantiles: np.ndarray
    calibration_rows: int | None  # None for a model of format 1, which did not record it.

    @property
    def warning(self) -> str:
        """A sentence if too few rows calibrated `level`, so that it rests on a normal tail."""
        count = self.calibration_rows
        if count is None or count / (count + 1) >= self.level:
            return ""
        required = math.ceil(round(self.level / (1 - self.level), 6))
        return (
            f"the {100 * self.level:g}% interval may be too narrow: that level needs {required} "
            f"validation rows, and the model had only {count}"
        )

    @classmethod
    def fit(
        cls,
        X: np.ndarray,
        oof_predictions: np.ndarray,
        y: np.ndarray,
        weights: np.ndarray,
        level: float,
        splitter: FoldSplitter,
    ) -> tuple[ConformalIntervals, np.ndarray]:
        """Also return each row's lower and upper bound, as calibrated on the other folds."""
        validated = np.flatnonzero(~np.isnan(oof_predictions))
        X, predictions = X[validated], oof_predictions[validated]
        residuals, weights = y[validated] - predictions, weights[validated] + 1e-12
        cv_splits = replace(splitter.take_rows(validated), times=None).make_inner_splits(FOLD_COUNT)
        all_indices = np.arange(len(validated))
        *fold_models, scale_model = map_in_threads(
            lambda train: _fit_scale_model(
                X[train], predictions[train], residuals[train], weights[train], len(X)
            ),
            [*(train for train, _ in cv_splits), all_indices],
        )
        scales = np.ones(len(validated))
        for fold_model, (_, valid) in zip(fold_models, cv_splits, strict=True):
            scales[valid] = _predict_scales(fold_model, X[valid], predictions[valid])
        scores = residuals / scales

        def calibrate_on(indices: np.ndarray) -> ConformalIntervals:
            quantiles = _compute_bin_quantiles(
                predictions[indices], scores[indices], weights[indices], level
            )
            return cls(level, scale_model, *quantiles, _count_effective_rows(weights[indices]))

        bounds = np.full((len(y), 2), np.nan)
        for train, valid in cv_splits:
            intervals = calibrate_on(train)
            bounds[validated[valid]] = intervals._apply_quantiles(predictions[valid], scales[valid])
        return calibrate_on(all_indices), bounds

    def compute_bounds(self, predictions: np.ndarray, X: np.ndarray) -> np.ndarray:
        """Return the lower and upper bound of each row."""
        return self._apply_quantiles(predictions, _predict_scales(self.scale_model, X, predictions))

    def _apply_quantiles(self, predictions: np.ndarray, scales: np.ndarray) -> np.ndarray:
        offsets = [
            scales * np.interp(predictions, self.bin_centers, quantiles)
            for quantiles in (self.lower_quantiles, self.upper_quantiles)
        ]
        return np.column_stack([predictions + offset for offset in offsets])


def _fit_scale_model(
    X: np.ndarray,
    predictions: np.ndarray,
    residuals: np.ndarray,
    weights: np.ndarray,
    total_rows: int,
) -> TreeEnsemble | None:
    # Gross errors count in the quantiles, as new rows have them too, but must not set the scale.
    sizes = np.minimum(np.abs(residuals), 4 * np.quantile(np.abs(residuals), 0.97))
    mean_residual = np.average(sizes, weights=weights)
    if total_rows < MIN_SCALE_MODEL_ROWS or mean_residual == 0:
        return None
    indices = sample_indices(len(X), MAX_SCALE_MODEL_ROWS)
    # The floor keeps exact predictions, as at a cap, from shrinking an interval to nothing.
    scales = sizes[indices] / mean_residual + 0.03
    is_small = total_rows < 1000
    parameters = {
        "objective": "reg:gamma",
        "max_depth": 2 if is_small else 3 if total_rows < 8000 else 5,
        "learning_rate": 0.06 if is_small else 0.12,
        "min_child_weight": 20,
        "colsample_bynode": 0.5,
        "subsample": 0.7,
        "max_bin": 64,
        "nthread": get_thread_count(),
    }
    inputs = np.column_stack([X[indices], convert_to_float32(predictions[indices])])
    matrix = xgboost.QuantileDMatrix(
        inputs,
        scales,
        weight=weights[indices] / weights.mean(),
        max_bin=64,
        nthread=get_thread_count(),
    )
    return TreeEnsemble.from_booster(xgboost.train(parameters, matrix, 30 if is_small else 50))


def _predict_scales(
    scale_model: TreeEnsemble | None, X: np.ndarray, predictions: np.ndarray
) -> np.ndarray:
    if scale_model is None:
        return np.ones(len(X))
    return scale_model.predict(np.column_stack([X, convert_to_float32(predictions)]))


def _compute_bin_quantiles(
    predictions: np.ndarray, scores: np.ndarray, weights: np.ndarray, level: float
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return each bin's median prediction, and the lower and upper quantile of its scores."""
    row_count = _count_effective_rows(weights)
    if row_count < ROWS_PER_BIN:  # Too few rows to calibrate the two tails separately.
        radius = compute_conformal_quantile(np.abs(scores), weights, level)
        return np.zeros(1), np.array([-radius]), np.array([radius])
    bin_count = min(row_count // ROWS_PER_BIN, MAX_BINS)
    bins = np.array_split(np.argsort(predictions, kind="stable"), bin_count)
    one_sided_level = (1 + level) / 2
    centers = [np.median(predictions[indices]) for indices in bins]
    lower = [
        -compute_conformal_quantile(-scores[indices], weights[indices], one_sided_level)
        for indices in bins
    ]
    upper = [
        compute_conformal_quantile(scores[indices], weights[indices], one_sided_level)
        for indices in bins
    ]
    return np.array(centers), np.minimum(lower, 0), np.maximum(upper, 0)


def compute_conformal_quantile(scores: np.ndarray, weights: np.ndarray, coverage: float) -> float:
    """With too few scores for `coverage`, return at least Student's t prediction limit."""
    count = _count_effective_rows(weights)
    fraction = math.ceil((count + 1) * coverage) / count
    quantile = np.quantile(scores, min(fraction, 1) - 1e-9, weights=weights, method="inverted_cdf")
    if fraction > 1:
        deviation = np.sqrt(np.average(scores**2, weights=weights))
        quantile = max(quantile, stdtrit(count, (1 + coverage) / 2) * deviation)
    return float(quantile)


def _count_effective_rows(weights: np.ndarray) -> int:
    """Return Kish's effective sample size."""
    return max(round(weights.sum() ** 2 / (weights @ weights)), 1)
