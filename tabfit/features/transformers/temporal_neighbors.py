"""Features from the training rows just before and after a row in time."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from tabfit.features.transformers.base import FitContext, OutputSources
from tabfit.features.transformers.neighbors import NeighborTransformer
from tabfit.learners.proxy import predict_out_of_fold
from tabfit.schema.columns import Columns
from tabfit.schema.dates import convert_to_days
from tabfit.splitting.folds import FoldSplitter

# All in steps. A step is the median gap between consecutive times.
LAGS = (-2, -1, 1, 2)
DECAY_LENGTHS = (0.7, 2, 8)
BLOCK_LENGTH = 72
# These training rows get no neighbors, as later dates will not, so that learners can do without.
DROPOUT_FRACTION = 0.25


@dataclass(eq=False, repr=False)
class TemporalNeighbors(NeighborTransformer):
    """The first column is a date, in days since 1970. With `clock`, the second is its hour.

    The other columns feed a proxy model, whose out-of-fold residuals are averaged over the
    neighbors. Weights decay exponentially with the lag, so distant dates get a zero residual.
    """

    neighbor_count = 24
    stored_training_data = "each row's time and target"

    clock: bool = False
    step_: float = field(init=False)
    residuals_: np.ndarray = field(init=False)
    targets_: np.ndarray = field(init=False)

    def fit_array(self, X: np.ndarray, context: FitContext) -> np.ndarray:
        y, splitter = context.y, context.splitter
        distances, neighbors = self.fit_neighbors(X, splitter)
        gaps = np.diff(np.unique(self.points_[self.located_indices_]))
        self.step_ = float(np.median(gaps)) if len(gaps) else 1.0
        if splitter.times is None:
            # Hold out whole blocks, or a neighbor's residual would depend on the row's target.
            blocks = self.points_[:, 0] // (BLOCK_LENGTH * self.step_)
            splitter = FoldSplitter(len(y), groups=blocks)
        predictions = predict_out_of_fold(X, y, splitter, 3, tree_count=80, max_depth=7)
        self.residuals_, self.targets_ = np.nan_to_num(y - predictions), y
        distances[np.random.default_rng(0).random(len(y)) < DROPOUT_FRACTION] = np.inf
        return self.compute_in_chunks(X, distances, neighbors)

    def compute_points(self, X: np.ndarray) -> np.ndarray:
        return X[:, :1] + X[:, 1:2] / 24 if self.clock else X[:, :1]

    def compute_features(
        self, X: np.ndarray, distances: np.ndarray, neighbors: np.ndarray
    ) -> np.ndarray:
        lags = (self.points_[neighbors, 0] - self.compute_points(X)) / self.step_
        lags = np.where(np.isfinite(distances), lags, np.inf)[:, None]
        weights = np.exp(-np.minimum(np.abs(lags) / np.array(DECAY_LENGTHS)[:, None], 50))
        residual_sums = (weights @ self.residuals_[neighbors, None])[:, :, 0]
        residuals = residual_sums / (weights.sum(axis=2) + 0.1)
        is_at_lag = (np.round(lags) == np.array(LAGS)[:, None]).astype(float)
        counts = is_at_lag.sum(axis=2)
        target_sums = (is_at_lag @ self.targets_[neighbors, None])[:, :, 0]
        return np.hstack([residuals.round(9), target_sums / np.where(counts, counts, np.nan)])

    def get_output_sources(self, inputs: Sequence[str]) -> OutputSources:
        names = [f"residual within {length:g} steps" for length in DECAY_LENGTHS]
        names += [f"target at step {lag:+}" for lag in LAGS]
        return {f"{inputs[0]}: {name}": list(inputs[: 1 + self.clock]) for name in names}


def find_hour_column(dates: np.ndarray, numbers: Columns) -> str | None:
    """If `dates` have no time of day, return a column that spans 24 hours within each day."""
    days = convert_to_days(dates)
    if np.any(days % 1 > 0):
        return None
    for name, hours in numbers.items():
        spans_a_day = np.all((hours >= 0) & (hours <= 24)) and np.ptp(hours) >= 22
        if spans_a_day and pd.Series(hours).groupby(days).std().mean() > 5:
            return name
    return None
