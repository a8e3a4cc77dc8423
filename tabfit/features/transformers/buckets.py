"""Numbers discretized into bins."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from tabfit.features.transformers.base import FitContext, Transformer


@dataclass(eq=False, repr=False)
class Discretizer(Transformer):
    """Each value's bin, between the given `edges` or among `count` quantile bins.

    The bin is a number from 0, or a label with `as_categories`. A missing value stays missing.
    """

    count: int = 5
    edges: Sequence[float] | None = None
    as_categories: bool = False
    edges_: list[np.ndarray] = field(init=False)

    @property
    def is_monotonic(self) -> bool:  # type: ignore[override]
        return not self.as_categories

    def fit_array(self, X: np.ndarray, context: FitContext) -> None:
        self.edges_ = [self._find_edges(values[~np.isnan(values)]) for values in X.T]

    def transform_array(self, X: np.ndarray) -> np.ndarray:
        bins = np.column_stack([*map(np.digitize, X.T, self.edges_, strict=True)])
        if self.as_categories:
            return np.where(np.isnan(X), "", bins.astype(str)).astype(object)
        return np.where(np.isnan(X), np.nan, bins)

    def _find_edges(self, values: np.ndarray) -> np.ndarray:
        if self.edges or not len(values):
            return np.unique(self.edges or [])
        return np.unique(np.quantile(values, np.arange(1, self.count) / self.count))
