"""The feature matrices and targets that learners are cross-validated and trained on."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from tabfit.features.target import TargetMethod, TargetTransformer
from tabfit.features.trend.index import Adjustment, Trend
from tabfit.learners.task import Dataset
from tabfit.metrics.losses import Loss, PoissonLoss
from tabfit.metrics.objectives import Objective
from tabfit.splitting.folds import FoldSplitter
lazy from tabfit.features.pipeline import FeaturePipeline
lazy from tabfit.features.settings import PreprocessSettings

# As a fraction of the mean. It keeps the weight of a target near zero finite and positive.
LEVEL_FLOOR = 0.05


@dataclass(frozen=True)
class Targets:
    """The targets of a fold's training or validation rows."""

    actual: np.ndarray
    weights: np.ndarray  # The user's weights, times those of recency, and 0 for an outlier.
    adjustment: Adjustment = Adjustment()  # By the fold's own trend.
    expected: np.ndarray | None = None  # A proxy model's estimates of `adjusted`.

    @property
    def adjusted(self) -> np.ndarray:
        """The targets without the trend."""
        return self.adjustment.remove(self.actual)

    def take_rows(self, indices: np.ndarray) -> Self:
        return replace(
            self,
            actual=self.actual[indices],
            weights=self.weights[indices],
            adjustment=self.adjustment.take_rows(indices),
            expected=None if self.expected is None else self.expected[indices],
        )

    def compute_error(self, adjusted_predictions: np.ndarray, objective: Objective) -> float:
        predictions = self.adjustment.apply(adjusted_predictions)
        weights = self.weights if self.weights.any() else None
        return objective.compute_error(self.actual, predictions, weights)

    def fit_transformer(
        self, method: TargetMethod, loss: Loss, standardize: bool = True
    ) -> TargetTransformer:
        if isinstance(loss, PoissonLoss):
            return TargetTransformer.fit(self.adjusted, "log_link", weights=self.weights)
        return TargetTransformer.fit(self.adjusted, method, standardize, self.weights)

    def make_dataset(
        self, X: np.ndarray, transformer: TargetTransformer, objective: Objective | None
    ) -> Dataset:
        """Return the rows as a learner sees them: transformed, and weighted for `objective`."""
        y, weights = self.adjusted, self.weights
        if objective:
            expected = y if self.expected is None else self.expected
            weights = weights * compute_loss_weights(y, expected, transformer, objective)
        is_uniform = np.ptp(weights) == 0
        return Dataset(
            X, transformer.transform(y), None if is_uniform else weights / weights.mean()
        )


def compute_loss_weights(
    y: np.ndarray, expected: np.ndarray, transformer: TargetTransformer, objective: Objective
) -> np.ndarray:
    """Return the row weights under which a learner's loss on `transformer` tracks `objective`.

    An error in a log or a root costs more of the target's units where the expected target is high.
    """
    size_exponent = transformer.exponent - objective.scale_exponent
    tilt = objective.compute_tilt(transformer.exponent)
    if not (size_exponent or tilt):
        return np.ones(len(y))
    y, expected = (np.maximum(values + transformer.shift, 0) for values in (y, expected))
    floor = LEVEL_FLOOR * np.median(expected) + 1e-300
    sizes = np.minimum(expected, np.quantile(expected, 0.99)) + floor
    ratios = np.clip((y + floor) / (expected + floor), 0.2, 5)
    return np.asarray((sizes / sizes.mean()) ** size_exponent * ratios**tilt)


@dataclass(frozen=True)
class Fold:
    """`train` and `valid` are indices into the training rows."""

    train: np.ndarray
    valid: np.ndarray
    X_train: np.ndarray
    X_valid: np.ndarray
    train_targets: Targets
    valid_targets: Targets
    target_method: TargetMethod
    feature_names: list[str]
    category_labels: dict[int, list[str]]
    monotone_signs: list[int]  # For each feature: 1 if increasing, -1 if decreasing, else 0.


@dataclass(frozen=True)
class HorizonErrors:
    """A proxy model's residuals on rows far after its training rows, beside those of the folds."""

    indices: np.ndarray
    horizons: np.ndarray
    forward_residuals: np.ndarray
    cv_residuals: np.ndarray
    fold_horizon: float  # The mean horizon of forward folds' validation rows, or else 0.


@dataclass(frozen=True)
class PreparedFolds:
    """All that cross-validating a learner needs."""

    y: np.ndarray
    weights: np.ndarray  # The user's row weights.
    splitter: FoldSplitter
    folds: list[Fold]
    full_train: Fold  # Trains on every kept row. Its `valid` holds the rows that were left out.

    @property
    def target_method(self) -> TargetMethod:
        return self.full_train.target_method

    @property
    def reported_folds(self) -> list[Fold]:
        """The folds whose predictions count. The first forward fold only informs the others."""
        return self.folds[1:] if self.splitter.is_forward else self.folds


@dataclass(frozen=True)
class PreparedFeatures(PreparedFolds):
    settings: PreprocessSettings  # With what `auto` chose, so that it can be fitted again.
    pipeline: FeaturePipeline
    trend: Trend | None
    time_proxies: list[str]
    horizon_errors: HorizonErrors | None
    outlier_indices: np.ndarray
    trials: list[dict[str, Any]]  # What `auto` tried, with the out-of-fold error of each.
