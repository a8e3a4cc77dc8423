"""Keeping the rows of one transaction, which share a date and a target, on one side of a split."""

import numpy as np
import pandas as pd
lazy from scipy.sparse import coo_array
lazy from scipy.sparse.csgraph import connected_components

from tabfit.schema.columns import Schema
from tabfit.schema.keys import compute_row_keys, hash_columns
from tabfit.splitting.columns import hash_groups
from tabfit.splitting.settings import SplitSettings

MAX_MERGED_FRACTION = 0.1  # Of the rows. Chance matches can chain a few large groups into one.


def merge_transactions(
    frame: pd.DataFrame, schema: Schema, groups: np.ndarray | None
) -> np.ndarray | None:
    """Return `groups`, merged so that each transaction lies within one group."""
    if not schema.transaction_date or frame.empty:
        return groups
    names = [schema.transaction_date, schema.target]
    is_incomplete = frame[names].isna().any(axis=1).to_numpy()
    transactions = hash_columns(frame, names)
    transactions[is_incomplete] = compute_row_keys(frame[is_incomplete], schema)
    if groups is None:
        return transactions
    group_codes = pd.factorize(groups)[0]
    transaction_codes = pd.factorize(transactions)[0] + len(frame)
    edges = (np.ones(len(frame)), (group_codes, transaction_codes))
    _, components = connected_components(coo_array(edges, (2 * len(frame),) * 2), directed=False)
    components = components[group_codes]
    max_size = max(MAX_MERGED_FRACTION * len(frame), 2 * int(np.bincount(group_codes).max()), 100)
    if np.bincount(components).max() > max_size:
        return groups
    return pd.Series(groups).groupby(components).transform("min").to_numpy()


def align_transactions(
    frame: pd.DataFrame,
    schema: Schema,
    settings: SplitSettings,
    train: np.ndarray,
    test: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """Move each transaction, with its groups, to the side of its row with the lowest key."""
    if not schema.transaction_date:
        return train, test
    keys = compute_row_keys(frame, schema)
    groups = keys if settings.method == "hash" else None
    if settings.method == "group":
        groups = hash_groups(frame, schema, settings)
    by_group = pd.Series(keys).groupby(merge_transactions(frame, schema, groups))
    leaders = by_group.transform("idxmin").to_numpy()
    return np.flatnonzero(np.isin(leaders, train)), np.flatnonzero(np.isin(leaders, test))
