"""Linear scaling of numbers."""

from dataclasses import dataclass, field

import numpy as np
lazy from sklearn import preprocessing

from tabfit.features.transformers.base import FitContext, Transformer


@dataclass(eq=False, repr=False)
class StandardScaler(Transformer):
    is_monotonic = True

    mean_: np.ndarray = field(init=False)
    std_: np.ndarray = field(init=False)

    def fit_array(self, X: np.ndarray, context: FitContext) -> None:
        scaler = preprocessing.StandardScaler().fit(X)
        self.mean_, self.std_ = scaler.mean_, scaler.scale_

    def transform_array(self, X: np.ndarray) -> np.ndarray:
        return np.asarray((X - self.mean_) / self.std_)


@dataclass(eq=False, repr=False)
class MinMaxScaler(Transformer):
    is_monotonic = True

    low: float = 0
    high: float = 1
    clip: bool = True
    scale_: np.ndarray = field(init=False)
    offset_: np.ndarray = field(init=False)

    def fit_array(self, X: np.ndarray, context: FitContext) -> None:
        scaler = preprocessing.MinMaxScaler((self.low, self.high)).fit(X)
        self.scale_, self.offset_ = scaler.scale_, scaler.min_

    def transform_array(self, X: np.ndarray) -> np.ndarray:
        scaled = np.asarray(X * self.scale_ + self.offset_)
        return scaled.clip(self.low, self.high) if self.clip else scaled
