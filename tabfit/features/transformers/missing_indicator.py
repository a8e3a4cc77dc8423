"""Indicators of missing values."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from tabfit.features.transformers.base import FitContext, OutputSources, Transformer


@dataclass(eq=False, repr=False)
class MissingIndicator(Transformer):
    """1 where a value is missing, for each column that had a missing value in training."""

    keeps_input_types = True

    columns_: np.ndarray = field(init=False)

    def fit_array(self, X: np.ndarray, context: FitContext) -> None:
        self.columns_ = np.flatnonzero(pd.isna(X).any(axis=0))

    def transform_array(self, X: np.ndarray) -> np.ndarray:
        return np.asarray(pd.isna(X[:, self.columns_]), float)

    def get_output_sources(self, inputs: Sequence[str]) -> OutputSources:
        return {f"missingindicator_{inputs[column]}": [inputs[column]] for column in self.columns_}

    def get_output_signs(self, inputs: Sequence[str], signs: Sequence[int]) -> list[int | None]:
        return [0] * len(self.columns_)
