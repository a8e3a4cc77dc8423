"""Numbers mapped to their quantiles."""

from dataclasses import dataclass, field

import numpy as np
lazy from scipy.special import ndtri
lazy from sklearn import preprocessing

from tabfit.features.transformers.base import FitContext, Transformer

MIN_NORMAL_PROBABILITY = 1e-7


@dataclass(eq=False, repr=False)
class QuantileTransformer(Transformer):
    is_monotonic = True

    output_distribution: str = "uniform"
    n_quantiles: int = 100
    quantiles_: np.ndarray = field(init=False)  # One row for each input column.

    def fit_array(self, X: np.ndarray, context: FitContext) -> None:
        quantile_count = min(self.n_quantiles, len(X))
        parameters = self.get_params() | {"n_quantiles": quantile_count, "random_state": 0}
        self.quantiles_ = preprocessing.QuantileTransformer(**parameters).fit(X).quantiles_.T

    def transform_array(self, X: np.ndarray) -> np.ndarray:
        ranks = np.column_stack([*map(_interpolate_ranks, X.T, self.quantiles_, strict=True)])
        if self.output_distribution == "uniform":
            return ranks
        return ndtri(ranks.clip(MIN_NORMAL_PROBABILITY, 1 - MIN_NORMAL_PROBABILITY))


def _interpolate_ranks(values: np.ndarray, quantiles: np.ndarray) -> np.ndarray:
    probabilities = np.linspace(0, 1, len(quantiles))
    # The mean of both directions puts a repeated value in the middle of its range.
    upward = np.interp(values, quantiles, probabilities)
    downward = np.interp(-values, -quantiles[::-1], probabilities[::-1])
    return np.select(
        [values <= quantiles[0], values >= quantiles[-1]], [0, 1], (upward + downward) / 2
    )
