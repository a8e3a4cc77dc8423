"""The similarity of a row to each of some k-means centers."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
lazy from scipy.spatial.distance import cdist
lazy from sklearn.cluster import KMeans

from tabfit.common.arrays import compute_medians
from tabfit.features.transformers.base import FitContext, OutputSources, Transformer


@dataclass(eq=False, repr=False)
class ClusterSimilarity(Transformer):
    """RBF similarity to each center. `weighted` moves the centers towards high targets."""

    n_clusters: int = 10
    gamma: float = 1
    weighted: bool = False
    random_state: int = 42
    medians_: np.ndarray = field(init=False)
    centers_: np.ndarray = field(init=False)

    @property
    def uses_target(self) -> bool:  # type: ignore[override]
        return bool(self.weighted)

    def fit_array(self, X: np.ndarray, context: FitContext) -> None:
        self.medians_ = compute_medians(X)
        weights = context.weights
        if self.weighted:
            weights = weights * (context.y - min(context.y.min(), 0) + 1e-12)
        kmeans = KMeans(min(self.n_clusters, len(X)), n_init=10, random_state=self.random_state)
        self.centers_ = kmeans.fit(self._fill_missing(X), sample_weight=weights).cluster_centers_

    def transform_array(self, X: np.ndarray) -> np.ndarray:
        return np.exp(-self.gamma * cdist(self._fill_missing(X), self.centers_, "sqeuclidean"))

    def get_output_sources(self, inputs: Sequence[str]) -> OutputSources:
        prefix = ", ".join(inputs[:3])
        numbers = range(1, len(self.centers_) + 1)
        return {f"{prefix} near centre {number}": list(inputs) for number in numbers}

    def _fill_missing(self, X: np.ndarray) -> np.ndarray:
        return np.where(np.isnan(X), self.medians_, X)
