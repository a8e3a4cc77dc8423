"""The differentiable losses that learners minimise, on the transformed target."""

from dataclasses import dataclass

import numpy as np

# The absolute loss is quadratic within this fraction of the mean absolute residual.
SMOOTHING_FRACTION = 0.3
MAX_LOG_MEAN = 30


@dataclass(frozen=True)
class SquaredLoss:
    """`asymmetry` is the weight of underprediction: above 0.5 it fits an upper expectile."""

    asymmetry: float = 0.5

    def compute_gradients(
        self, y: np.ndarray, outputs: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return each row's gradient, and its weight in iteratively reweighted least squares."""
        residuals = outputs - y
        weights = self._compute_curvatures(residuals)
        if self.asymmetry != 0.5:
            weights = 2 * weights * np.where(residuals < 0, self.asymmetry, 1 - self.asymmetry)
        return weights * residuals, weights

    def _compute_curvatures(self, residuals: np.ndarray) -> np.ndarray:
        return np.ones_like(residuals)


@dataclass(frozen=True)
class AbsoluteLoss(SquaredLoss):
    """A pseudo-Huber loss that is narrow enough to fit the median, or the `asymmetry` quantile.

    Unlike the exact loss it has Newton steps, so boosters keep their monotonic constraints.
    """

    def _compute_curvatures(self, residuals: np.ndarray) -> np.ndarray:
        width = SMOOTHING_FRACTION * np.mean(np.abs(residuals)) + 1e-12
        curvatures = 1 / np.hypot(residuals, width)
        return np.asarray(curvatures / curvatures.mean())


@dataclass(frozen=True)
class PoissonLoss:
    """The Poisson deviance, with outputs that are the log of the mean."""

    def compute_gradients(
        self, y: np.ndarray, outputs: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        means = np.exp(np.minimum(outputs, MAX_LOG_MEAN))
        return means - y, means


type Loss = SquaredLoss | PoissonLoss
