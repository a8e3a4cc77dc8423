"""Mean absolute percentage error, as a fraction: 0.1 is 10%."""

import numpy as np

from tabfit.metrics.objectives.mae import MeanAbsoluteError


class MeanAbsolutePercentageError(MeanAbsoluteError):
    name = "mape"
    label = "MAPE"
    constant_name = "best constant"
    scale_exponent = 1
    domain = "targets above 0"

    def compute_losses(self, actual: np.ndarray, prediction: np.ndarray) -> np.ndarray:
        return np.asarray(np.abs(prediction - actual) / actual)

    def is_defined(self, y: np.ndarray) -> np.ndarray:
        return y > 0

    def fit_constant(self, y: np.ndarray, weights: np.ndarray | None = None) -> float:
        return super().fit_constant(y, (1 if weights is None else weights) / y)

    def compute_tilt(self, transform_exponent: float) -> float:
        return -1


OBJECTIVE = MeanAbsolutePercentageError()
