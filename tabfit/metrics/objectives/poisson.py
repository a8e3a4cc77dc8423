"""Mean Poisson deviance, for counts and rates."""

import numpy as np

from tabfit.metrics.losses import PoissonLoss
from tabfit.metrics.objectives.base import Objective


class PoissonDeviance(Objective):
    name = "poisson"
    label = "Poisson deviance"
    loss = PoissonLoss()
    target_method = "none"
    domain = "targets of 0 or more"
    needs_positive_predictions = True

    def compute_losses(self, actual: np.ndarray, prediction: np.ndarray) -> np.ndarray:
        prediction = np.maximum(prediction, 1e-12)
        log_ratios = np.log(np.where(actual > 0, actual, 1) / prediction)
        return np.asarray(2 * (actual * log_ratios - actual + prediction))

    def is_defined(self, y: np.ndarray) -> np.ndarray:
        return y >= 0


OBJECTIVE = PoissonDeviance()
