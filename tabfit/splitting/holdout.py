"""Holding out the test rows. Each method returns the indices of the training and test rows."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
lazy from sklearn.model_selection import train_test_split

from tabfit.common.errors import TabfitError
from tabfit.schema.columns import Schema
from tabfit.schema.keys import compute_row_keys, hash_to_unit_interval
from tabfit.splitting.columns import assign_strata, hash_groups, read_times
from tabfit.splitting.folds import purge_seen_groups
from tabfit.splitting.settings import SplitSettings
from tabfit.splitting.transactions import align_transactions

type TrainTestIndices = tuple[np.ndarray, np.ndarray]

MIN_TRAIN_ROWS = 10
# From this many groups on, a fixed hash threshold gives nearly the requested test fraction.
MIN_GROUPS_FOR_FIXED_THRESHOLD = 200


@dataclass(frozen=True)
class Split:
    train: pd.DataFrame
    test: pd.DataFrame
    keys: pd.DataFrame  # The row number, key and side of every row.
    summary: dict[str, Any]


def split_table(
    frame: pd.DataFrame,
    schema: Schema,
    settings: SplitSettings,
    external_test: pd.DataFrame | None = None,
) -> Split:
    if (settings.method == "file") != (external_test is not None):
        raise TabfitError(
            "params.yaml: split.method: file and data.test_source go together. Set both or neither."
        )
    if external_test is None:
        train, test = SPLIT_METHODS[settings.method](frame, schema, settings)
        train, test = align_transactions(frame, schema, settings, train, test)
    else:
        train, test = np.arange(len(frame)), len(frame) + np.arange(len(external_test))
        frame = pd.concat([frame, external_test])
    if len(train) < MIN_TRAIN_ROWS or not len(test):
        raise TabfitError(
            f"The split leaves {len(train)} training rows and {len(test)} test rows; it needs "
            f"{MIN_TRAIN_ROWS} and 1. Add rows, or change split.method, "
            "split.test_size or split.seed in params.yaml."
        )
    sides = np.full(len(frame), "unused", object)
    sides[train], sides[test] = "train", "test"
    keys = pd.DataFrame({"row": frame.index, "key": compute_row_keys(frame, schema), "side": sides})
    summary = {
        "method": settings.method,
        "train_rows": len(train),
        "test_rows": len(test),
        "unused_rows": len(frame) - len(train) - len(test),
        "strata": _compute_stratum_fractions(frame, test, settings) if settings.stratify else [],
    }
    return Split(frame.iloc[train], frame.iloc[test], keys, summary)


def _split_by_strata(
    frame: pd.DataFrame, schema: Schema, settings: SplitSettings
) -> TrainTestIndices:
    codes = assign_strata(frame, settings).codes
    is_singleton = np.bincount(codes)[codes] == 1  # It cannot be on both sides, so it trains.
    others = np.flatnonzero(~is_singleton)
    smaller_side_rows = len(others) * min(settings.test_size, 1 - settings.test_size)
    if smaller_side_rows <= len(set(codes[others])):
        raise TabfitError(
            f'params.yaml: split.stratify is "{settings.stratify}", which makes more strata than '
            "the test rows can hold. Choose a column with fewer values, or fewer edges."
        )
    train, test = train_test_split(
        others, test_size=settings.test_size, random_state=settings.seed, stratify=codes[others]
    )
    return np.concatenate([train, np.flatnonzero(is_singleton)]), test


def _split_at_random(
    frame: pd.DataFrame, schema: Schema | None, settings: SplitSettings
) -> TrainTestIndices:
    order = np.random.RandomState(settings.seed).permutation(len(frame))
    test_count = int(np.ceil(len(frame) * settings.test_size))
    return order[test_count:], order[:test_count]


def _split_by_hash(
    frame: pd.DataFrame, schema: Schema, settings: SplitSettings
) -> TrainTestIndices:
    hash_values = hash_to_unit_interval(compute_row_keys(frame, schema), settings.seed)
    return _split_by_mask(hash_values < settings.test_size)


def _split_by_group(
    frame: pd.DataFrame, schema: Schema, settings: SplitSettings
) -> TrainTestIndices:
    """Draw groups, then rows within them. The other rows of a drawn group are on neither side."""
    hash_values = hash_to_unit_interval(hash_groups(frame, schema, settings), settings.seed)
    threshold = settings.test_size / settings.within_groups
    group_hashes, sizes = np.unique(hash_values, return_counts=True)
    if 1 < len(group_hashes) < MIN_GROUPS_FOR_FIXED_THRESHOLD:
        cumulative_fractions = np.cumsum(sizes)[:-1] / len(frame)
        threshold = group_hashes[1 + np.argmin(np.abs(cumulative_fractions - threshold))]
    train, drawn = _split_by_mask(hash_values < threshold)
    random_values = pd.Series(np.random.default_rng(settings.seed).random(len(drawn)))
    by_group = random_values.groupby(hash_values[drawn])
    quotas = np.ceil(by_group.transform("size") * settings.within_groups)
    return train, drawn[by_group.rank() <= quotas]


def _split_systematically(
    frame: pd.DataFrame, schema: Schema, settings: SplitSettings
) -> TrainTestIndices:
    offset = np.random.default_rng(settings.seed).random()
    cumulative_test_counts = np.floor(offset + np.arange(len(frame) + 1) * settings.test_size)
    return _split_by_mask(np.diff(cumulative_test_counts) > 0)


def _split_by_time(
    frame: pd.DataFrame, schema: Schema, settings: SplitSettings
) -> TrainTestIndices:
    times = read_times(frame, settings)
    distinct_times, counts = np.unique(times, return_counts=True)
    test_fractions = 1 - (np.cumsum(counts) - counts) / len(times)
    test_fractions[0] = np.inf  # The earliest time always trains.
    cutoff = distinct_times[np.argmin(np.abs(test_fractions - settings.test_size))]
    train, test = _split_by_mask(times >= cutoff)
    groups = hash_groups(frame, schema, settings) if settings.group else None
    return train, purge_seen_groups(train, test, groups)


SPLIT_METHODS: dict[str, Callable[[pd.DataFrame, Schema, SplitSettings], TrainTestIndices]] = {
    "stratified": _split_by_strata,
    "random": _split_at_random,
    "hash": _split_by_hash,
    "group": _split_by_group,
    "systematic": _split_systematically,
    "time": _split_by_time,
}


def _split_by_mask(is_test: np.ndarray) -> TrainTestIndices:
    return np.flatnonzero(~is_test), np.flatnonzero(is_test)


def _compute_stratum_fractions(
    frame: pd.DataFrame, test: np.ndarray, settings: SplitSettings
) -> list[dict[str, Any]]:
    """Return each stratum's fraction of the table, of the test rows, and of a random draw."""
    strata = pd.Series(assign_strata(frame, settings))
    _, random_test = _split_at_random(frame, None, settings)
    subsets = {"table": strata, "test": strata.iloc[test], "random": strata.iloc[random_test]}
    fractions = pd.DataFrame(
        {name: subset.value_counts(normalize=True) for name, subset in subsets.items()}
    )
    return list(fractions.sort_index().rename_axis("stratum").reset_index().to_dict("records"))
