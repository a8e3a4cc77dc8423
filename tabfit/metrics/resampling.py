"""Bootstrap resamples of rows, or of whole groups of rows."""

from dataclasses import dataclass
from functools import lru_cache
from typing import Self

import numpy as np

RESAMPLE_COUNT = 4000
# More units are pooled at random into this many buckets, which gives the same variance.
MAX_BUCKETS = 1000


@dataclass(frozen=True)
class Resamples:
    unit_count: int  # Rows, or groups.
    buckets: np.ndarray  # Each row's bucket.
    counts: np.ndarray  # How often each resample (row) draws each bucket (column).

    @classmethod
    def from_groups(cls, row_count: int, groups: np.ndarray | None = None) -> Self:
        units = np.arange(row_count) if groups is None else np.unique_inverse(groups)[1]
        unit_count = int(units.max()) + 1
        buckets = np.random.default_rng(0).permutation(unit_count)[units] % MAX_BUCKETS
        return cls(unit_count, buckets, _draw_counts(min(unit_count, MAX_BUCKETS)))

    def compute_means(self, values: np.ndarray, weights: np.ndarray | None = None) -> np.ndarray:
        """Return the weighted mean of `values` in each resample."""
        totals = np.bincount(self.buckets, values if weights is None else values * weights)
        total_weights = np.bincount(self.buckets, weights).astype(float)
        return np.asarray(self.counts @ totals / np.maximum(self.counts @ total_weights, 1e-300))

    def compute_maxima(self, values: np.ndarray) -> np.ndarray:
        """Return the largest of the non-negative `values` in each resample."""
        maxima = np.zeros(self.counts.shape[1])
        np.maximum.at(maxima, self.buckets, values)
        return np.asarray(np.where(self.counts > 0, maxima, 0).max(axis=1))


@lru_cache(maxsize=1)
def _draw_counts(bucket_count: int) -> np.ndarray:
    draws = np.random.default_rng(0).integers(bucket_count, size=(RESAMPLE_COUNT, bucket_count))
    return np.array([np.bincount(draw, minlength=bucket_count) for draw in draws], float)
