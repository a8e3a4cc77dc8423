"""Finding targets that are off by an order of magnitude, as typing and unit errors are."""

import numpy as np

from tabfit.common.sampling import sample_indices
from tabfit.learners.proxy import fit_proxy_model

MIN_ROWS = 30
MAX_PROXY_ROWS = 10_000
MIN_LOG_RATIO = np.log(5)
MIN_LOG_EXCESS = np.log(3)
MAX_FALSE_DISCOVERY_RATE = 0.1
MAX_OUTLIER_FRACTION = 0.03  # More such rows are a population of their own, and no errors.


def find_outliers(
    X_train: np.ndarray, y_train: np.ndarray, X_valid: np.ndarray, y_valid: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return a mask of the training rows and one of the validation rows. Only the first inform."""
    nonzero = np.flatnonzero(y_train)
    train_ratios, valid_ratios = np.zeros(len(y_train)), np.zeros(len(y_valid))
    if len(nonzero) < MIN_ROWS:
        return train_ratios > 0, valid_ratios > 0
    # This is a log for positive targets. Others pass through zero, where ratios mean nothing.
    magnitudes = np.abs(y_train[nonzero])
    scale = magnitudes.min() / 10 if y_train.min() >= 0 else np.median(magnitudes)
    train_logs, valid_logs = np.arcsinh(y_train / scale), np.arcsinh(y_valid / scale)
    labels = train_logs.clip(*np.quantile(train_logs[nonzero], [0.01, 0.99], method="nearest"))
    halves = np.array_split(np.random.default_rng(0).permutation(nonzero), 2)
    for train, held_out in (halves, halves[::-1]):
        train = train[sample_indices(len(train), MAX_PROXY_ROWS)]
        model = fit_proxy_model(X_train[train], labels[train], 25, 4, learning_rate=0.25)
        train_ratios[held_out] = np.abs(train_logs[held_out] - model.predict(X_train[held_out]))
    if len(y_valid):
        valid_ratios = np.abs(valid_logs - model.predict(X_valid)) * (y_valid != 0)
    threshold = max(_find_threshold(train_ratios[nonzero]), MIN_LOG_RATIO)
    # In a noisy table the ratios hide an error that lies far beyond every other target.
    sizes = np.abs(train_logs[nonzero])
    size_limit = max(_find_threshold(sizes), np.quantile(sizes, 0.97) + MIN_LOG_EXCESS)
    is_train_outlier = (train_ratios >= threshold) | (np.abs(train_logs) >= size_limit)
    is_valid_outlier = (valid_ratios >= threshold) | (np.abs(valid_logs) >= size_limit)
    train_scores, valid_scores = _predict_outliers(X_train, is_train_outlier, X_valid)
    return (
        _limit_outliers(is_train_outlier & (train_scores < 0.5)),
        _limit_outliers(is_valid_outlier & (valid_scores < 0.5)),
    )


def _predict_outliers(
    X_train: np.ndarray, is_outlier: np.ndarray, X_valid: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Score how well the other outliers predict each. Errors are random, and a rare kind is not."""
    train_scores, valid_scores = np.zeros(len(X_train)), np.zeros(len(X_valid))
    outliers, others = np.flatnonzero(is_outlier), np.flatnonzero(~is_outlier)
    if len(outliers) < 2:
        return train_scores, valid_scores
    others = others[sample_indices(len(others), MAX_PROXY_ROWS)]
    for known, held_out in ((outliers[::2], outliers[1::2]), (outliers[1::2], outliers[::2])):
        indices = np.concatenate([known, others])
        labels = is_outlier[indices].astype(float)
        model = fit_proxy_model(
            X_train[indices], labels, 5, 2, 1 + 9 * labels, column_fraction=1, learning_rate=0.5
        )
        train_scores[held_out] = model.predict(X_train[held_out])
        if len(X_valid):
            valid_scores += model.predict(X_valid) / 2
    return train_scores, valid_scores


def _find_threshold(logs: np.ndarray) -> float:
    """Return the lowest value beyond which far more rows lie than the table's own tail explains.

    The tail is extrapolated as an exponential, so that a real heavy tail is kept.
    """
    start, middle = np.quantile(logs, [0.9, 0.97])
    decay_length = (middle - start) / np.log(0.1 / 0.03) + 1e-12
    descending = np.sort(logs[logs > start])[::-1]
    expected_counts = 0.1 * len(logs) * np.exp((start - descending) / decay_length)
    is_excessive = expected_counts <= MAX_FALSE_DISCOVERY_RATE * np.arange(1, len(descending) + 1)
    single_limit = start + decay_length * np.log(0.1 * len(logs) / MAX_FALSE_DISCOVERY_RATE)
    return float(descending[is_excessive].min(initial=single_limit))


def _limit_outliers(is_outlier: np.ndarray) -> np.ndarray:
    return is_outlier & (is_outlier.sum() <= max(MAX_OUTLIER_FRACTION * len(is_outlier), 3))
