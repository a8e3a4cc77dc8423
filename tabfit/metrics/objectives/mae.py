"""Mean absolute error."""

import numpy as np

from tabfit.metrics.losses import AbsoluteLoss
from tabfit.metrics.objectives.base import Objective


class MeanAbsoluteError(Objective):
    name = "mae"
    label = "MAE"
    loss = AbsoluteLoss()
    constant_name = "median"

    def compute_losses(self, actual: np.ndarray, prediction: np.ndarray) -> np.ndarray:
        return np.asarray(np.abs(prediction - actual))

    def fit_constant(self, y: np.ndarray, weights: np.ndarray | None = None) -> float:
        return float(np.quantile(y, 0.5, weights=weights, method="inverted_cdf"))

    def compute_tilt(self, transform_exponent: float) -> float:
        return 0  # A monotonic transform keeps the median.


OBJECTIVE = MeanAbsoluteError()
