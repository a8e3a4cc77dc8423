"""Filling missing values from the most similar training rows."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
lazy from sklearn.impute import KNNImputer

from tabfit.features.transformers.base import FitContext, Transformer


@dataclass(eq=False, repr=False)
class NeighborImputer(Transformer):
    stored_training_data = "each row's imputed columns"

    n_neighbors: int = 5
    rows_: np.ndarray = field(init=False)

    def fit_array(self, X: np.ndarray, context: FitContext) -> None:
        self.rows_ = X

    def transform_array(self, X: np.ndarray) -> np.ndarray:
        # Fitting only stores the rows, so it is repeated here instead of storing the estimator.
        imputer = KNNImputer(n_neighbors=self.n_neighbors, keep_empty_features=True)
        return imputer.fit(self.rows_).transform(X)

    def get_output_signs(self, inputs: Sequence[str], signs: Sequence[int]) -> list[int | None]:
        """A filled value depends on every input, so only a single column keeps its order."""
        return [*signs] if len(signs) == 1 or not any(signs) else [None] * len(signs)
