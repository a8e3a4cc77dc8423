"""What a learner is given, and what it returns."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Protocol

import numpy as np

from tabfit.metrics.losses import Loss, SquaredLoss


@dataclass(frozen=True)
class Dataset:
    X: np.ndarray
    y: np.ndarray
    weights: np.ndarray | None = None  # With a mean of 1.


@dataclass(frozen=True)
class Validation:
    """Rows for early stopping. `compute_error` scores a learner's outputs by the objective."""

    X: np.ndarray
    compute_error: Callable[[np.ndarray], float]


@dataclass(frozen=True)
class Task:
    train: Dataset
    category_labels: Mapping[int, Sequence[str]] = field(default_factory=dict)  # In code order.
    monotone_signs: Sequence[int] = ()
    feature_names: Sequence[str] = ()
    loss: Loss = SquaredLoss()
    effort: float = 1.0  # Scales the default number of trees or steps.
    seed: int = 0
    valid: Validation | None = None
    iteration_count: int | None = None  # How long to train. It overrides early stopping.
    is_final: bool = False  # Whether the result will be stored, and not just scored.


class Predictor(Protocol):
    def predict(self, X: np.ndarray) -> np.ndarray: ...


@dataclass(frozen=True)
class FitResult:
    predictor: Predictor
    best_iteration_count: int | None = None
    prediction_cost: float = 0  # Of the final fit with these settings, as in `costs.py`.


class Learner(Protocol):
    def fit(self, task: Task) -> FitResult: ...
