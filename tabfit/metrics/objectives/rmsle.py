"""Root mean squared logarithmic error: the RMSE of log(1 + y)."""

import numpy as np

from tabfit.metrics.objectives.base import Objective


class RootMeanSquaredLogError(Objective):
    name = "rmsle"
    label = "RMSLE"
    power = 2
    constant_name = "geometric mean"
    scale_exponent = 1
    target_method = "log1p"
    domain = "targets of 0 or more"

    def compute_losses(self, actual: np.ndarray, prediction: np.ndarray) -> np.ndarray:
        return np.asarray((np.log1p(np.maximum(prediction, 0)) - np.log1p(actual)) ** 2)

    def is_defined(self, y: np.ndarray) -> np.ndarray:
        return y >= 0

    def fit_constant(self, y: np.ndarray, weights: np.ndarray | None = None) -> float:
        return float(np.expm1(np.average(np.log1p(y), weights=weights)))

    def compute_tilt(self, transform_exponent: float) -> float:
        return (transform_exponent - 1) / 2


OBJECTIVE = RootMeanSquaredLogError()
