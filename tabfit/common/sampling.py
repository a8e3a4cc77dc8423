"""Seeded row samples."""

import numpy as np


def sample_indices(row_count: int, max_count: int, seed: int = 0) -> np.ndarray:
    """Return the sorted indices of at most `max_count` of `row_count` rows."""
    if row_count <= max_count:
        return np.arange(row_count)
    return np.sort(np.random.default_rng(seed).choice(row_count, max_count, replace=False))
