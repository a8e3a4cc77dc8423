"""Target encoding of categories."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal

import numpy as np
import pandas as pd

from tabfit.common.arrays import map_labels
from tabfit.features.transformers.base import (
    FitContext,
    OutputSources,
    Transformer,
)

MIN_AUTO_SMOOTHING, MAX_AUTO_SMOOTHING = 0.01, 100

type Smoothing = float | Literal["auto"]


@dataclass(eq=False, repr=False)
class TargetEncoder(Transformer):
    """A label's mean target less the overall mean, shrunk to 0 as if by `smoothing` more rows.

    Training rows are cross-fitted by the splitter. scikit-learn's encoder cannot do that under a
    time split, where no fold validates the earliest rows.
    """

    uses_target = True
    takes_labels = True
    stored_training_data = "each label's mean target"

    smoothing: Smoothing = 10
    effects_: list[dict[str, float]] = field(init=False)

    def fit_array(self, X: np.ndarray, context: FitContext) -> np.ndarray:
        outputs = np.zeros(X.shape)
        self.effects_ = []
        for column, values in enumerate(X.T):
            codes, labels = pd.factorize(values)
            effects, outputs[:, column] = fit_label_effects(codes, context, self.smoothing)
            self.effects_.append(dict(zip(labels, effects.tolist(), strict=True)))
        return outputs

    def transform_array(self, X: np.ndarray) -> np.ndarray:
        columns = zip(X.T, self.effects_, strict=True)
        return np.column_stack([map_labels(labels, effects, 0) for labels, effects in columns])

    def get_output_sources(self, inputs: Sequence[str]) -> OutputSources:
        return {f"{name}: mean target": [name] for name in inputs}


def fit_label_effects(
    codes: np.ndarray, context: FitContext, smoothing: Smoothing
) -> tuple[np.ndarray, np.ndarray]:
    """Return each code's effect, and each training row's cross-fitted effect."""
    y, weights, label_count = context.y, context.weights, codes.max() + 1
    prior_weight = _estimate_smoothing(codes, y) if smoothing == "auto" else smoothing

    def compute_effects(indices: np.ndarray) -> np.ndarray:
        row_weights = weights[indices] / weights[indices].mean()
        deviations = y[indices] - np.average(y[indices], weights=row_weights)
        sums = np.bincount(codes[indices], row_weights * deviations, label_count)
        totals = np.bincount(codes[indices], row_weights, label_count)
        return sums / np.maximum(totals + prior_weight, 1e-12)

    cross_fitted = np.zeros(len(y))
    for train, valid in context.inner_splits:
        cross_fitted[valid] = compute_effects(train)[codes[valid]]
    return compute_effects(np.arange(len(y))), cross_fitted


def _estimate_smoothing(codes: np.ndarray, y: np.ndarray) -> float:
    """Return the ratio of the variance within labels to that between them (empirical Bayes)."""
    counts = np.bincount(codes)
    residuals = y - (np.bincount(codes, y) / counts)[codes]
    within = residuals @ residuals / max(len(y) - len(counts), 1)
    between = y.var() - within
    if between <= 0 or len(counts) == len(y):
        return MAX_AUTO_SMOOTHING
    return float(np.clip(within / between, MIN_AUTO_SMOOTHING, MAX_AUTO_SMOOTHING))
