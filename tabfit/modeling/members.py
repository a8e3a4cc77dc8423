"""A fitted member of the ensemble."""

from dataclasses import dataclass

import numpy as np

from tabfit.features.target import TargetTransformer
from tabfit.learners.checkpoints import Checkpoints
from tabfit.learners.task import Predictor
from tabfit.learners.trees import TreeEnsemble


@dataclass(frozen=True)
class Member:
    name: str
    target_transformer: TargetTransformer
    predictor: Predictor
    weight: float = 1.0

    @property
    def iteration_count(self) -> float:
        """The most iterations that `predict` can be limited to."""
        return getattr(self.predictor, "iteration_count", np.inf)

    def predict(self, X: np.ndarray, iteration_count: int | None = None) -> np.ndarray:
        """Predict in the target's units. `iteration_count` limits the trees or the epochs."""
        if iteration_count and isinstance(self.predictor, TreeEnsemble | Checkpoints):
            outputs = self.predictor.predict(X, iteration_count)
        else:
            outputs = self.predictor.predict(X)
        return self.target_transformer.inverse_transform(outputs)


def predict_ensemble(members: list[Member], X: np.ndarray) -> np.ndarray:
    return np.asarray(sum(member.weight * member.predict(X) for member in members))
