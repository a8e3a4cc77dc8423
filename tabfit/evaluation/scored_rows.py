"""Predictions beside their targets."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from tabfit.metrics.objectives import Objective
from tabfit.metrics.scores import compute_headline_metrics
from tabfit.schema.columns import Schema


def join_targets(details: pd.DataFrame, frame: pd.DataFrame, schema: Schema) -> pd.DataFrame:
    """Return the predictions and intervals in `details`, with `frame`'s targets and weights."""
    joined = details[["prediction", "lower", "upper"]].assign(
        actual=frame[schema.target].to_numpy()
    )
    return joined.assign(weight=schema.read_weights(frame)) if schema.weight else joined


@dataclass(frozen=True)
class ScoredRows:
    actual: np.ndarray
    prediction: np.ndarray
    is_covered: np.ndarray  # Whether the prediction interval contains the target.
    weights: np.ndarray | None = None
    groups: np.ndarray | None = None

    @classmethod
    def from_frame(cls, frame: pd.DataFrame, groups: np.ndarray | None = None) -> Self:
        """`frame` has the columns actual, prediction, lower and upper, and optionally weight."""
        is_covered = frame["actual"].between(frame["lower"], frame["upper"]).to_numpy()
        weights = frame["weight"].to_numpy(float) if "weight" in frame else None
        actual, prediction = frame[["actual", "prediction"]].to_numpy(float).T
        return cls(actual, prediction, is_covered, weights, groups)

    def __len__(self) -> int:
        return len(self.actual)

    @property
    def errors(self) -> np.ndarray:
        """An error above 0 is a prediction that is too high."""
        return np.asarray(self.prediction - self.actual)

    def take_rows(self, indices: np.ndarray) -> Self:
        arrays = {name: values for name, values in vars(self).items() if values is not None}
        return type(self)(**{name: values[indices] for name, values in arrays.items()})

    def compute_error(self, objective: Objective) -> float:
        return objective.compute_error(self.actual, self.prediction, self.weights)

    def compute_headline_metrics(self, objective: Objective) -> dict[str, float]:
        return compute_headline_metrics(self.actual, self.prediction, self.weights, objective)

    def compute_losses(self, objective: Objective) -> np.ndarray:
        return objective.compute_losses(self.actual, self.prediction)
