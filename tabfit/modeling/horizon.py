"""Widening intervals with the time since the last training row."""

from dataclasses import dataclass
from statistics import NormalDist
from typing import Self

import numpy as np

from tabfit.features.prepared import HorizonErrors
from tabfit.features.trend.index import Trend

MAX_SQUARED_SCORE = 4  # In squared half-widths. A few extreme rows must not set the growth.


@dataclass(frozen=True)
class HorizonWidening:
    """The squared width grows by `jump` at once, and then by `slope` per unit of time."""

    jump: float = 0.0
    slope: float = 0.0
    validated_horizon: float = 0.0
    fold_horizon: float = 0.0  # The calibration's own errors hold the growth up to here.

    @classmethod
    def fit(cls, errors: HorizonErrors | None, half_widths: np.ndarray, level: float) -> Self:
        """`half_widths` holds the out-of-fold interval of every training row, in target units."""
        if errors is None:
            return cls()
        widths = half_widths[errors.indices]
        is_usable = widths > 0
        if not is_usable.any():
            return cls(validated_horizon=float(errors.horizons.max()))
        forward, reference = (
            np.minimum((residuals[is_usable] / widths[is_usable]) ** 2, MAX_SQUARED_SCORE)
            for residuals in (errors.forward_residuals, errors.cv_residuals)
        )
        excess = _compute_z_score(level) ** 2 * (forward - reference)
        horizons = errors.horizons[is_usable]
        slope = max(np.cov(horizons, excess, ddof=0)[0, 1] / (horizons.var() + 1e-300), 0)
        jump = excess.mean() - slope * horizons.mean()
        if jump < 0:  # Fit a line through the origin instead.
            jump, slope = 0, max(horizons @ excess / (horizons @ horizons), 0)
        return cls(float(jump), float(slope), float(errors.horizons.max()), errors.fold_horizon)

    def widen_bounds(
        self,
        bounds: np.ndarray,
        predictions: np.ndarray,
        times: np.ndarray,
        trend: Trend,
        level: float,
    ) -> np.ndarray:
        """Widen by the measured growth, or by the trend's own uncertainty where that is larger."""
        horizons = np.nan_to_num(times - trend.last_time).clip(0)
        offsets = bounds - predictions[:, None]
        excess = (horizons - self.fold_horizon).clip(0)
        measured = offsets**2 * (self.jump * (excess > 0) + self.slope * excess)[:, None]
        included = trend.compute_added_variances(np.array([self.fold_horizon]))
        variances = (trend.compute_added_variances(horizons) - included).clip(0)
        variances *= _compute_z_score(level) ** 2
        modeled = variances * predictions**2 if trend.is_multiplicative else variances
        widths = np.sqrt(offsets**2 + np.maximum(measured, modeled[:, None]))
        return np.asarray(predictions[:, None] + widths * [-1, 1])


def _compute_z_score(level: float) -> float:
    return NormalDist().inv_cdf((1 + level) / 2)
