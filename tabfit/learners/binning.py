"""A piecewise-linear encoding of columns on their quantiles."""

import itertools
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

import numpy as np


@dataclass(frozen=True)
class QuantileBins:
    """Each bin's output rises from 0 to 1 between two quantiles of its column."""

    columns: np.ndarray
    starts: np.ndarray
    widths: np.ndarray

    @classmethod
    def fit(cls, X: np.ndarray, columns: Iterable[int], bin_count: int) -> Self:
        bins = []
        for column in columns:
            edges = np.unique(np.quantile(X[:, column], np.linspace(0, 1, bin_count + 1)))
            bins += [(column, low, high - low) for low, high in itertools.pairwise(edges)]
        bin_columns, starts, widths = np.reshape(bins, (-1, 3)).T
        return cls(bin_columns.astype(int), starts, widths)

    def transform(self, X: np.ndarray) -> np.ndarray:
        outputs = X.take(self.columns, axis=-1)
        outputs -= self.starts.astype(X.dtype)
        outputs /= self.widths.astype(X.dtype)
        return outputs.clip(0, 1, out=outputs)
