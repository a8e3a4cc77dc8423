"""The paired bootstrap: one model's error against a baseline's on the same rows."""

from dataclasses import dataclass

import numpy as np
lazy from scipy.special import ndtr, stdtrit

from tabfit.metrics.objectives import Objective
from tabfit.metrics.resampling import Resamples


@dataclass(frozen=True)
class PairedComparison:
    """A change is a fraction of the baseline's error: -0.1 means a tenth less."""

    error: float
    baseline_error: float
    unit_count: int  # Rows, or groups of rows.
    resampled_changes: np.ndarray

    @property
    def change(self) -> float:
        return float(_compute_change(np.array(self.error), np.array(self.baseline_error)))

    def compute_upper_bound(self, confidence: float) -> float:
        """Return the value that the true change is below with the probability `confidence`."""
        # Plain percentiles are too narrow for few units, so Student's t widens them.
        correction = np.sqrt(self.unit_count / (self.unit_count - 1))
        z_score = stdtrit(self.unit_count - 1, confidence) * correction
        return float(np.quantile(self.resampled_changes, ndtr(z_score)))


def compare_errors(
    actual: np.ndarray,
    prediction: np.ndarray,
    baseline_prediction: np.ndarray,
    objective: Objective,
    groups: np.ndarray | None = None,
    weights: np.ndarray | None = None,
) -> PairedComparison:
    """Score both predictions on the same resamples. Rows of one group are drawn together."""
    resamples = Resamples.from_groups(len(actual), groups)
    errors, baseline_errors = (
        objective.compute_resampled_errors(actual, values, resamples, weights)
        for values in (prediction, baseline_prediction)
    )
    return PairedComparison(
        objective.compute_error(actual, prediction, weights),
        objective.compute_error(actual, baseline_prediction, weights),
        resamples.unit_count,
        _compute_change(errors, baseline_errors),
    )


def _compute_change(error: np.ndarray, baseline_error: np.ndarray) -> np.ndarray:
    # The floor keeps the change finite where the baseline's error is zero.
    floor = 1e-6 * np.abs(error) + np.finfo(float).tiny
    return (error - baseline_error) / np.maximum(np.abs(baseline_error), floor)
