"""Dropping columns that carry no information."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
lazy from sklearn.ensemble import ExtraTreesRegressor
lazy from sklearn.feature_selection import SelectFromModel, VarianceThreshold

from tabfit.features.transformers.base import FitContext, OutputSources, Transformer


@dataclass(eq=False, repr=False)
class ColumnSelector(Transformer):
    is_monotonic = True

    columns_: np.ndarray = field(init=False)

    def transform_array(self, X: np.ndarray) -> np.ndarray:
        return X[:, self.columns_]

    def get_output_sources(self, inputs: Sequence[str]) -> OutputSources:
        return {inputs[column]: [inputs[column]] for column in self.columns_}


@dataclass(eq=False, repr=False)
class VarianceSelector(ColumnSelector):
    """Keeps the columns that are not constant."""

    def fit_array(self, X: np.ndarray, context: FitContext) -> None:
        self.columns_ = VarianceThreshold().fit(X).get_support(indices=True)


@dataclass(eq=False, repr=False)
class ImportanceSelector(ColumnSelector):
    """Keeps the columns whose importance in a forest reaches `threshold`."""

    uses_target = True

    threshold: float | str = "0.1*mean"

    def fit_array(self, X: np.ndarray, context: FitContext) -> None:
        forest = ExtraTreesRegressor(50, min_samples_leaf=5, random_state=0)
        selector = SelectFromModel(forest, threshold=self.threshold).fit(
            X, context.y, sample_weight=context.weights
        )
        self.columns_ = selector.get_support(indices=True)
