"""Early stopping for a learner that yields a predictor after each epoch."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from tabfit.learners.task import FitResult, Predictor, Validation

EARLY_STOPPING_EPOCHS = 4
EARLY_STOPPING_FRACTION = 0.25  # Of the best epoch count, if that is more.


@dataclass(frozen=True)
class Checkpoints:
    """A fold's predictor after each epoch, so that it can be scored where other folds stopped."""

    predictors: list[Predictor]

    @property
    def iteration_count(self) -> int:
        return len(self.predictors)

    def predict(self, X: np.ndarray, iteration_count: int = 0) -> np.ndarray:
        return self.predictors[min(iteration_count, self.iteration_count) - 1].predict(X)


def stop_early(epochs: Iterable[Predictor], valid: Validation) -> FitResult:
    predictors, errors, best_count = [], [], 0
    for predictor in epochs:
        predictors.append(predictor)
        errors.append(valid.compute_error(predictor.predict(valid.X)))
        best_count = int(np.argmin(errors)) + 1
        tolerated = max(EARLY_STOPPING_EPOCHS, EARLY_STOPPING_FRACTION * best_count)
        if len(errors) - best_count >= tolerated:
            break
    return FitResult(Checkpoints(predictors), best_count)
