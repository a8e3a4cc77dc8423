"""Root mean squared error."""

import numpy as np

from tabfit.metrics.objectives.base import Objective


class RootMeanSquaredError(Objective):
    name = "rmse"
    label = "RMSE"
    power = 2

    def compute_losses(self, actual: np.ndarray, prediction: np.ndarray) -> np.ndarray:
        return np.asarray((prediction - actual) ** 2)


OBJECTIVE = RootMeanSquaredError()
