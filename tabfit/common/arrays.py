"""Small operations on NumPy arrays."""

import itertools
from collections.abc import Mapping

import numpy as np

MAX_FEATURE_VALUE = 1e18  # Its square still fits a float32.


def map_labels(labels: np.ndarray, values: Mapping[str, float], default: float) -> np.ndarray:
    """Return the value of each label, or `default` for a label that `values` lacks."""
    mapped = map(values.get, labels.tolist(), itertools.repeat(default))
    return np.fromiter(mapped, float, len(labels))


def compute_medians(X: np.ndarray) -> np.ndarray:
    """Return each column's median, or 0 for a column whose values are all missing."""
    is_empty = np.isnan(X).all(axis=0)
    return np.asarray(np.nanmedian(np.where(is_empty, 0, X), axis=0))


def convert_to_float32(X: np.ndarray) -> np.ndarray:
    """Convert to the learners' type. NaN stays, and infinity becomes a large finite value."""
    return np.clip(X, -MAX_FEATURE_VALUE, MAX_FEATURE_VALUE).astype(np.float32, copy=False)


def transpose_blocks(X: np.ndarray, block_rows: int) -> np.ndarray:
    """Return float32 of shape (blocks, columns, `block_rows`), padded with zeros."""
    full_count, remainder = divmod(len(X), block_rows)
    blocks = np.zeros((full_count + bool(remainder), X.shape[1], block_rows), np.float32)
    blocks.mT[:full_count] = X[: len(X) - remainder].reshape(full_count, block_rows, X.shape[1])
    blocks.mT[full_count:, :remainder] = X[len(X) - remainder :]
    return blocks
