"""Losses and constraints as the options of `xgboost.train`."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from tabfit.metrics.losses import Loss, SquaredLoss

MAX_LEAF_VALUE = 3  # In standard deviations or logs. A Newton step on a few rows can be far larger.


@dataclass(frozen=True)
class GradientCallback:
    """A custom objective in the form that both XGBoost and LightGBM call."""

    loss: Loss

    def __call__(self, outputs: np.ndarray, data: Any) -> tuple[np.ndarray, np.ndarray]:
        gradients, hessians = self.loss.compute_gradients(data.get_label(), outputs)
        weights = data.get_weight()
        if weights is None or not len(weights):
            return gradients, hessians
        return gradients * weights, hessians * weights


def make_train_options(
    parameters: dict[str, Any], loss: Loss, monotone_signs: Sequence[int]
) -> dict[str, Any]:
    parameters, callback = dict(parameters), None
    if any(monotone_signs):
        parameters["monotone_constraints"] = tuple(monotone_signs)
    if loss != SquaredLoss():  # The built-in objective is faster than a callback.
        parameters |= {"base_score": 0, "max_delta_step": MAX_LEAF_VALUE}
        callback = GradientCallback(loss)
    return {"params": parameters | {"disable_default_eval_metric": True}, "obj": callback}
