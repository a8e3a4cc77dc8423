"""Row keys: what identifies a row in a later export. A key never holds the target."""

from collections.abc import Iterable

import numpy as np
import pandas as pd
from pandas.util import hash_array

from tabfit.io.readers.header import normalize_name
from tabfit.io.values import convert_to_text
from tabfit.schema.columns import Schema, get_source_name
from tabfit.schema.labels import factorize_values, fold_label

HASH_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)


def compute_row_keys(frame: pd.DataFrame, schema: Schema) -> np.ndarray:
    """Return a 64-bit key for each row of a whole typed table."""
    keys = hash_columns(frame, schema.key)
    if schema.number_repeats:
        occurrence = pd.Series(keys).groupby(keys).cumcount().to_numpy(np.uint64)
        keys = hash_array(keys * HASH_MULTIPLIER + occurrence)
    return keys


def hash_columns(frame: pd.DataFrame, names: Iterable[str]) -> np.ndarray:
    keys = np.zeros(len(frame), np.uint64)
    for name in sorted(names, key=lambda name: normalize_name(get_source_name(name))):
        keys = hash_array(keys * HASH_MULTIPLIER + _hash_values(frame[name]))
    return keys


def hash_to_unit_interval(keys: np.ndarray, seed: int) -> np.ndarray:
    """Return a number in [0, 1) for each key, independent of the other keys."""
    salt = hash_array(np.array([seed + 1], np.uint64))
    return np.asarray(hash_array(keys ^ salt) / 2.0**64)


def _hash_values(values: pd.Series) -> np.ndarray:
    """Return hashes that depend neither on the file format nor on a number or category role."""
    if values.dtype.kind == "M":
        return np.asarray(hash_array(values.to_numpy("datetime64[s]").view(np.int64)))
    if values.dtype.kind in "fiub":
        return _hash_numbers(values.to_numpy(float))
    codes, distinct_values = factorize_values(values)
    labels = np.array([fold_label(convert_to_text(value)) for value in distinct_values], object)
    numbers = np.asarray(pd.to_numeric(labels, errors="coerce"), float)
    is_numeric = (np.abs(numbers) < 2**53) | (labels == "")
    return np.where(is_numeric, _hash_numbers(numbers), hash_array(labels, categorize=False))[codes]


def _hash_numbers(numbers: np.ndarray) -> np.ndarray:
    # A spreadsheet rounds the last digits of a fraction, so only the first seven count.
    with np.errstate(all="ignore"):
        rounded = np.where(numbers % 1 == 0, numbers, numbers.astype(np.float32)) + 0.0
    return np.asarray(hash_array(np.where(np.isnan(rounded), np.inf, rounded)))
