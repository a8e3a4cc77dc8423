"""Ordering the training rows by their content.

Folds, samples and learners draw rows by position. A database returns its rows in any order, so
without this the same table would give other metrics from one export to the next.
"""

import numpy as np
import pandas as pd

from tabfit.schema.columns import Schema
from tabfit.schema.keys import hash_columns
from tabfit.splitting.settings import SplitSettings

# The other methods draw the test rows by position too, and their folds rely on that order.
CONTENT_BASED_METHODS = ("hash", "group", "time", "file")


def sort_training_rows(
    train: pd.DataFrame, schema: Schema, settings: SplitSettings
) -> pd.DataFrame:
    """Sort by a hash of the row key, and equal keys by a hash of all that the model reads."""
    if settings.method not in CONTENT_BASED_METHODS:
        return train
    key_hashes = hash_columns(train, schema.key)
    is_tied = pd.Series(key_hashes).duplicated(keep=False).to_numpy()
    tie_breakers = np.zeros_like(key_hashes)
    names = [column.name for column in schema.columns if column.role != "ignored"]
    tie_breakers[is_tied] = hash_columns(train[is_tied], names)
    return train.iloc[np.lexsort((tie_breakers, key_hashes))]
