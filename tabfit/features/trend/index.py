"""A fitted trend, and applying it to targets and predictions."""

from dataclasses import dataclass

import numpy as np

from tabfit.features.trend.smoothing import compute_season_basis
from tabfit.schema.columns import Columns
from tabfit.schema.dates import convert_to_days

DAYS_PER_YEAR = 365.2425


@dataclass(frozen=True)
class Adjustment:
    """The map from the level of the last training time to each row's own level."""

    scales: np.ndarray | float = 1.0
    offsets: np.ndarray | float = 0.0

    def take_rows(self, indices: np.ndarray) -> Adjustment:
        parts = (self.scales, self.offsets)
        return Adjustment(*(p[indices] if isinstance(p, np.ndarray) else p for p in parts))

    def apply(self, adjusted: np.ndarray) -> np.ndarray:
        return np.asarray(adjusted * self.scales + self.offsets)

    def remove(self, y: np.ndarray) -> np.ndarray:
        return np.asarray((y - self.offsets) / self.scales)


@dataclass(frozen=True)
class Trend:
    """An index that is 1 at `last_time` if it is multiplicative, and 0 there if it is additive.

    Times are days since 1970, or the numbers of a numeric `column`.
    """

    column: str
    is_multiplicative: bool
    last_time: float
    times: np.ndarray  # Knots, from the first training time to far beyond the last.
    levels: np.ndarray  # At the knots, without the season. A log if the index is multiplicative.
    variances: np.ndarray  # Of the levels.
    season_coef: np.ndarray

    def read_times(self, columns: Columns) -> np.ndarray:
        return convert_times(columns[self.column])

    def compute_levels(self, times: np.ndarray) -> np.ndarray:
        # A row without a time is valued at the last one.
        times = np.nan_to_num(times, nan=self.last_time)
        levels = np.interp(times, self.times, self.levels)
        if self.season_coef.any():
            levels += np.sum(compute_season_basis(times / DAYS_PER_YEAR) * self.season_coef, axis=1)
        return np.asarray(levels)

    def compute_index(self, times: np.ndarray) -> np.ndarray:
        levels = self.compute_levels(times)
        return np.exp(levels) if self.is_multiplicative else levels

    def compute_added_variances(self, horizons: np.ndarray) -> np.ndarray:
        """Return how much more uncertain the level is after each horizon than at `last_time`."""
        variances = np.interp(self.last_time + horizons, self.times, self.variances)
        return np.maximum(variances - np.interp(self.last_time, self.times, self.variances), 0)

    def make_adjustment(self, times: np.ndarray) -> Adjustment:
        index = self.compute_index(times)
        return Adjustment(scales=index) if self.is_multiplicative else Adjustment(offsets=index)


def make_adjustment(trend: Trend | None, columns: Columns) -> Adjustment:
    """Return the adjustment of typed rows. Without a trend it changes nothing."""
    return trend.make_adjustment(trend.read_times(columns)) if trend else Adjustment()


def convert_times(values: np.ndarray) -> np.ndarray:
    return convert_to_days(values) if values.dtype.kind == "M" else values
