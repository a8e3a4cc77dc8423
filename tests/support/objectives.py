"""A user's metric, for `compare.metric`."""

import numpy as np


def compute_normalized_error(actual, prediction):
    """Return the median absolute error over the targets' range, which one row leaves undefined."""
    return np.median(np.abs(prediction - actual)) / np.ptp(actual)
