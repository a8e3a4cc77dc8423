"""A user's function `metric(actual, prediction)` as an objective. Lower must be better.

Learners need a differentiable loss, so the function is probed with synthetic errors, and training
follows the built-in objective that responds most like it. Every choice between models is then made
by the function itself.
"""

import inspect
import math
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
lazy from scipy.optimize import minimize_scalar

from tabfit.common.errors import TabfitError
from tabfit.common.imports import import_object
from tabfit.metrics.losses import Loss
from tabfit.metrics.objectives import mae, mape, rmse, rmsle
from tabfit.metrics.objectives.base import Objective
from tabfit.metrics.resampling import Resamples

MAX_RESAMPLES = 400
MAX_REPEATED_ROWS = 20_000
PROBE_TARGETS = np.repeat([100.0, 400.0], 4)


class UserObjective(Objective):
    constant_name = "best constant"

    def __init__(self, import_path: str) -> None:
        self.name = import_path
        self.label = import_path.rpartition(".")[2]

    @property
    def nearest(self) -> Objective:
        return self._probe_result[0]

    @property
    def loss(self) -> Loss:  # type: ignore[override]
        return self._probe_result[1]

    @property
    def power(self) -> int:  # type: ignore[override]
        return self.nearest.power

    @property
    def scale_exponent(self) -> float:  # type: ignore[override]
        return self.nearest.scale_exponent

    def compute_losses(self, actual: np.ndarray, prediction: np.ndarray) -> np.ndarray:
        """Return the nearest built-in objective's losses, which serve only for margins."""
        return self.nearest.compute_losses(actual, prediction)

    def compute_tilt(self, transform_exponent: float) -> float:
        return self.nearest.compute_tilt(transform_exponent)

    def fit_constant(self, y: np.ndarray, weights: np.ndarray | None = None) -> float:
        def compute_constant_error(constant: float) -> float:
            return self.compute_error(y, np.full(len(y), constant), weights)

        return float(minimize_scalar(compute_constant_error, bounds=(y.min(), y.max() + 1e-9)).x)

    def check_targets(self, y: np.ndarray) -> None:
        y = y[~np.isnan(y)]
        if len(y) and np.ptp(y) > 0:
            constant_error = self.compute_error(y, np.full(len(y), y.mean()))
            if self.compute_error(y, y) >= constant_error:
                raise TabfitError(
                    f"The metric {self.name} scores exact predictions no lower than a constant. "
                    "tabfit minimises it, so return an error, or the negative of a score."
                )

    def compute_error(
        self, actual: np.ndarray, prediction: np.ndarray, weights: np.ndarray | None = None
    ) -> float:
        options = {}
        if weights is not None and np.ptp(weights) > 0:
            if self._takes_weights:
                options["sample_weight"] = weights
            else:
                indices = _repeat_by_weight(weights)
                actual, prediction = actual[indices], prediction[indices]
        function = self._function
        try:
            with np.errstate(all="ignore"):
                error = float(function(actual, prediction, **options))
        except Exception as cause:  # The user's code can raise anything.
            raise TabfitError(
                f"The metric {self.name} failed: {type(cause).__name__}: {cause}. It must take the "
                "arrays (actual, prediction), and return one number."
            ) from None
        if not math.isfinite(error):
            raise TabfitError(f"The metric {self.name} is undefined for these targets: {error}.")
        return error

    def compute_resampled_errors(
        self,
        actual: np.ndarray,
        prediction: np.ndarray,
        resamples: Resamples,
        weights: np.ndarray | None = None,
    ) -> np.ndarray:
        errors = []
        for counts in resamples.counts[:MAX_RESAMPLES].astype(int):
            indices = np.arange(len(actual)).repeat(counts[resamples.buckets])
            drawn_weights = None if weights is None else weights[indices]
            errors.append(self.compute_error(actual[indices], prediction[indices], drawn_weights))
        return np.array(errors)

    def __reduce__(self) -> tuple[Any, ...]:
        return UserObjective, (self.name,)

    @cached_property
    def _function(self) -> Any:
        return import_object(self.name, "compare.metric")

    @cached_property
    def _takes_weights(self) -> bool:
        return "sample_weight" in inspect.signature(self._function).parameters

    @cached_property
    def _probe_result(self) -> tuple[Objective, Loss]:
        def score_errors(*errors: float) -> float:
            predictions = PROBE_TARGETS + np.array(errors)
            return self.compute_error(PROBE_TARGETS, predictions) - exact_error

        exact_error = self.compute_error(PROBE_TARGETS, PROBE_TARGETS)
        even = score_errors(5, -5, 5, -5, 5, -5, 5, -5)
        is_squared = score_errors(9, -9, 1, -1, 9, -9, 1, -1) > 1.1 * even
        is_relative = score_errors(8, -8, 8, -8, 2, -2, 2, -2) > 1.1 * even
        absolute_and_squared = (mape, rmsle) if is_relative else (mae, rmse)
        nearest = absolute_and_squared[is_squared].OBJECTIVE
        under, over = (max(score_errors(*[error] * 8), 1e-12) for error in (-1, 1))
        asymmetry = float(np.clip(round(under / (under + over), 2), 0.02, 0.98))
        is_symmetric = abs(asymmetry - 0.5) < 0.02
        return nearest, nearest.loss if is_symmetric else replace(nearest.loss, asymmetry=asymmetry)


def _repeat_by_weight(weights: np.ndarray) -> np.ndarray:
    """Return row indices that repeat in proportion to `weights`, by systematic resampling."""
    count = max(len(weights), min(10 * len(weights), MAX_REPEATED_ROWS))
    return np.searchsorted(np.cumsum(weights) / weights.sum(), (np.arange(count) + 0.5) / count)
