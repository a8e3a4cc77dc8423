"""Imputation, scaling and one-hot encoding, for learners other than trees."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from tabfit.common.arrays import compute_medians
from tabfit.common.sampling import sample_indices
from tabfit.learners.task import Predictor, Task

MAX_FIT_ROWS = 50_000
CHUNK_ROWS = 20_000  # One-hot encoding makes a row many times as large.
MAX_ONE_HOT_LABELS = 40  # Per column. Rarer labels share the all-zero row.
MIN_INDICATED_MISSING_FRACTION = 0.02
SOFT_CLIP_LIMIT = 4  # In standard deviations. A compressed value approaches it asymptotically.


@dataclass(frozen=True)
class NumericPreprocessor:
    numeric_columns: np.ndarray
    fill_values: np.ndarray
    log_floors: np.ndarray  # Finite for each column that is log-transformed.
    mean: np.ndarray
    std: np.ndarray
    compress_tails: bool
    indicator_columns: np.ndarray  # Columns that get a missing-value indicator.
    one_hot_columns: np.ndarray
    one_hot_codes: np.ndarray

    @classmethod
    def fit(cls, task: Task, compress_tails: bool) -> Self:
        """`compress_tails` suits learners that use distances or gradients."""
        X = task.train.X[sample_indices(len(task.train.X), MAX_FIT_ROWS)].astype(float)
        is_varying = np.fmax.reduce(X) > np.fmin.reduce(X)
        numeric_columns = np.setdiff1d(np.flatnonzero(is_varying), list(task.category_labels))
        values = X[:, numeric_columns]
        medians, is_missing = compute_medians(values), np.isnan(values)
        values = np.where(is_missing, medians, values)
        log_floors = np.full(len(numeric_columns), -np.inf)
        if compress_tails:
            low, high = np.quantile(values, [0.02, 0.98], axis=0)
            is_positive = (values.min(axis=0) >= 0) & (low > 0)
            is_skewed = is_positive & (high - medians > 2 * (medians - low))
            log_floors[is_skewed] = low[is_skewed] / 4
            values = _apply_logs(values, log_floors)
            winsorized = np.clip(values, *np.quantile(values, [0.002, 0.998], axis=0))
            values = np.where(np.ptp(winsorized, axis=0) > 0, winsorized, values)
        one_hot_pairs = [
            (column, code)
            for column in task.category_labels
            for code in _find_frequent_codes(X[:, column])
        ]
        one_hot_columns, one_hot_codes = np.array(one_hot_pairs, int).reshape(-1, 2).T
        is_indicated = is_missing.mean(axis=0) > MIN_INDICATED_MISSING_FRACTION
        return cls(
            numeric_columns=numeric_columns,
            fill_values=medians,
            log_floors=log_floors,
            mean=values.mean(axis=0),
            std=np.maximum(values.std(axis=0), 1e-12),
            compress_tails=compress_tails,
            indicator_columns=numeric_columns[is_indicated],
            one_hot_columns=one_hot_columns,
            one_hot_codes=one_hot_codes,
        )

    @property
    def source_columns(self) -> np.ndarray:
        """For each output, the index of the feature that it comes from."""
        return np.concatenate([self.numeric_columns, self.indicator_columns, self.one_hot_columns])

    def name_outputs(
        self, feature_names: Sequence[str], category_labels: Mapping[int, Sequence[str]]
    ) -> list[str]:
        one_hot_pairs = zip(self.one_hot_columns, self.one_hot_codes, strict=True)
        return [
            *(feature_names[column] for column in self.numeric_columns),
            *(f"{feature_names[column]} is missing" for column in self.indicator_columns),
            *(f"{feature_names[c]} = {category_labels[c][code]}" for c, code in one_hot_pairs),
        ] or ["constant"]

    def transform_signs(self, monotone_signs: Sequence[int]) -> np.ndarray:
        """Return each output's monotonic constraint. Only the numeric columns keep theirs."""
        signs = np.zeros(max(len(self.source_columns), 1), int)
        if any(monotone_signs):
            signs[: len(self.numeric_columns)] = np.take(monotone_signs, self.numeric_columns)
        return signs

    def transform(self, X: np.ndarray) -> np.ndarray:
        if not len(self.source_columns):
            return np.zeros((len(X), 1))
        values = X[:, self.numeric_columns].astype(float)
        values = np.where(np.isnan(values), self.fill_values, values)
        values = (_apply_logs(values, self.log_floors) - self.mean) / self.std
        if self.compress_tails:
            values /= np.sqrt(1 + (values / SOFT_CLIP_LIMIT) ** 2)
        indicators = np.isnan(X[:, self.indicator_columns])
        one_hot = X[:, self.one_hot_columns] == self.one_hot_codes
        return np.hstack([values, indicators, one_hot])


@dataclass(frozen=True)
class PreprocessedPredictor:
    preprocessor: NumericPreprocessor
    predictor: Predictor

    def predict(self, X: np.ndarray) -> np.ndarray:
        chunks = np.array_split(X, len(X) // CHUNK_ROWS + 1)
        return np.concatenate(
            [self.predictor.predict(self.preprocessor.transform(c)) for c in chunks]
        )


def _apply_logs(values: np.ndarray, log_floors: np.ndarray) -> np.ndarray:
    """Take the log of the columns with a finite floor, in place."""
    is_logged = np.isfinite(log_floors)
    floored: np.ndarray = np.maximum(values[:, is_logged], log_floors[is_logged])
    values[:, is_logged] = np.log(floored)
    return values


def _find_frequent_codes(codes: np.ndarray) -> list[int]:
    counts = np.bincount(codes[~np.isnan(codes)].astype(int))
    by_frequency = np.argsort(-counts, kind="stable")[:MAX_ONE_HOT_LABELS]
    return [int(code) for code in by_frequency if counts[code]]
