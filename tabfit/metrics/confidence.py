"""Closed-form confidence intervals, for where a bootstrap of each statistic would be too slow."""

from dataclasses import dataclass
from statistics import NormalDist

import numpy as np

from tabfit.metrics.scores import CONFIDENCE

Z_SCORE = NormalDist().inv_cdf((1 + CONFIDENCE) / 2)
MIN_UNITS = 3


@dataclass(frozen=True)
class Estimate:
    value: float
    low: float = np.nan
    high: float = np.nan

    def compute_excess(self, expected: float) -> float:
        """Return how far the whole interval lies above (+) or below (-) `expected`, or else 0."""
        return self.low - expected if self.low > expected else min(0, self.high - expected)


def absorb_weights(values: np.ndarray, weights: np.ndarray | None) -> np.ndarray:
    """Return values whose plain mean has the value and the variance of the weighted mean."""
    if weights is None:
        return values
    mean = np.average(values, weights=weights)
    return np.asarray(mean + weights / weights.mean() * (values - mean))


def compute_t_score(degrees_of_freedom: int) -> float:
    """Return Student's counterpart of `Z_SCORE`, within 1% from 2 degrees of freedom.

    This is the Cornish-Fisher expansion. Importing SciPy would add a fifth to the report's time.
    """
    z = Z_SCORE
    terms = (
        z,
        (z**3 + z) / 4,
        (5 * z**5 + 16 * z**3 + 3 * z) / 96,
        (3 * z**7 + 19 * z**5 + 17 * z**3 - 15 * z) / 384,
        (79 * z**9 + 776 * z**7 + 1482 * z**5 - 1920 * z**3 - 945 * z) / 92160,
    )
    return sum(term / degrees_of_freedom**order for order, term in enumerate(terms))


def estimate_mean(
    values: np.ndarray, units: np.ndarray, weights: np.ndarray | None = None
) -> Estimate:
    """Return the mean with Student's interval. `units` numbers the independent groups from 0."""
    values = absorb_weights(values, weights)
    mean = float(values.mean())
    totals = np.bincount(units, values - mean)
    if (unit_count := len(totals)) < MIN_UNITS:
        return Estimate(mean)
    standard_error = np.sqrt(totals @ totals * unit_count / (unit_count - 1)) / len(values)
    margin = float(compute_t_score(unit_count - 1) * standard_error)
    return Estimate(mean, mean - margin, mean + margin)


def estimate_error(error: float, mean_loss: Estimate, power: int) -> Estimate:
    """Return `error` with the relative interval of the `power`-th root of `mean_loss`."""
    # Losses are right-skewed and non-negative, so the interval is symmetric on the log scale.
    relative_margin = mean_loss.high / mean_loss.value - 1 if mean_loss.value else 0
    factor = float(np.exp(relative_margin / power))
    return Estimate(error, *sorted([error / factor, error * factor]))


def estimate_fraction(fraction: float, unit_count: int) -> Estimate:
    """Return `fraction` with Wilson's score interval."""
    shrinkage = Z_SCORE**2 / unit_count
    center = (fraction + shrinkage / 2) / (1 + shrinkage)
    radius = (shrinkage * fraction * (1 - fraction) + shrinkage**2 / 4) ** 0.5 / (1 + shrinkage)
    return Estimate(fraction, center - radius, center + radius)
