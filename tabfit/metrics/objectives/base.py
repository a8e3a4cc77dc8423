"""What every objective provides."""

import numpy as np

from tabfit.common.errors import TabfitError
from tabfit.common.formatting import format_number
from tabfit.metrics.losses import Loss, SquaredLoss
from tabfit.metrics.resampling import Resamples


class Objective:
    """A metric to minimise, and how each part of training aims at it.

    The metric is the `power`-th root of the rows' mean loss. A subclass needs only `name`, `label`
    and `compute_losses`; the other defaults suit a metric whose best prediction is the mean.
    """

    name: str
    label: str
    power = 1
    loss: Loss = SquaredLoss()  # What learners minimise for it.
    constant_name = "mean"  # What `fit_constant` returns.
    # 0 if the metric counts errors in the target's units, and 1 if relative to its size.
    scale_exponent = 0.0
    target_method: str | None = None  # The target transform, if the metric dictates one.
    domain: str | None = None  # The targets for which `is_defined` holds, in words.
    needs_positive_predictions = False

    @property
    def nearest(self) -> Objective:
        """The built-in objective that is most like this one."""
        return self

    def compute_losses(self, actual: np.ndarray, prediction: np.ndarray) -> np.ndarray:
        raise NotImplementedError

    def is_defined(self, y: np.ndarray) -> np.ndarray:
        return np.ones(len(y), bool)

    def fit_constant(self, y: np.ndarray, weights: np.ndarray | None = None) -> float:
        """Return the constant prediction with the lowest error."""
        return float(np.average(y, weights=weights))

    def compute_tilt(self, transform_exponent: float) -> float:
        """Return the power of target / expected target by which to weigh a row.

        It moves the optimum of `loss` on the transformed target to the optimum of the metric.
        `transform_exponent` is 0 for no transform, 0.5 for a root and 1 for a log.
        """
        return transform_exponent / 2

    def check_targets(self, y: np.ndarray) -> None:
        present = y[~np.isnan(y)]
        if len(invalid := present[~self.is_defined(present)]):
            raise TabfitError(
                f"The metric {self.name} is undefined for these targets: it needs {self.domain}, "
                f"but {len(invalid):,} are not, such as {format_number(invalid[0])}. "
                "Choose another metric, such as rmse or mae."
            )

    def compute_error(
        self, actual: np.ndarray, prediction: np.ndarray, weights: np.ndarray | None = None
    ) -> float:
        mean_loss = np.average(self.compute_losses(actual, prediction), weights=weights)
        return float(mean_loss ** (1 / self.power))

    def compute_resampled_errors(
        self,
        actual: np.ndarray,
        prediction: np.ndarray,
        resamples: Resamples,
        weights: np.ndarray | None = None,
    ) -> np.ndarray:
        mean_losses = resamples.compute_means(self.compute_losses(actual, prediction), weights)
        return np.asarray(mean_losses ** (1 / self.power))
