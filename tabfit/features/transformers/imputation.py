"""Filling missing values with a statistic or a constant."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
lazy from sklearn.impute import SimpleImputer

from tabfit.features.transformers.base import FitContext, Transformer


@dataclass(eq=False, repr=False)
class Imputer(Transformer):
    """Takes numbers, or labels under the strategies `most_frequent` and `constant`."""

    keeps_input_types = True
    is_monotonic = True

    strategy: str = "median"
    fill_value: Any = None
    fill_values_: list[Any] = field(init=False)

    def fit_array(self, X: np.ndarray, context: FitContext) -> None:
        imputer = SimpleImputer(
            strategy=self.strategy, fill_value=self.fill_value, keep_empty_features=True
        )
        self.fill_values_ = imputer.fit(X).statistics_.tolist()

    def transform_array(self, X: np.ndarray) -> np.ndarray:
        return np.where(pd.isna(X), np.array(self.fill_values_, X.dtype), X)
