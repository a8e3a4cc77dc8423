"""Making the splitter whose validation rows differ from training rows as the test rows do."""

import numpy as np
import pandas as pd

from tabfit.schema.columns import Schema
from tabfit.schema.keys import compute_row_keys
from tabfit.splitting.columns import assign_strata, hash_groups, read_times
from tabfit.splitting.event_time import find_event_time
from tabfit.splitting.folds import FoldSplitter
from tabfit.splitting.settings import SplitSettings
from tabfit.splitting.transactions import merge_transactions


def make_splitter(frame: pd.DataFrame, schema: Schema, settings: SplitSettings) -> FoldSplitter:
    times = read_times(frame, settings) if settings.is_forward else None
    is_stratified = settings.method == "stratified"
    return FoldSplitter(
        row_count=len(frame),
        fold_count=settings.folds or get_default_fold_count(len(frame)),
        seed=settings.seed,
        groups=get_resampling_groups(frame, schema, settings),
        times=times if times is not None and np.ptp(times) > 0 else None,
        strata=assign_strata(frame, settings).codes if is_stratified else None,
        systematic=settings.method == "systematic" and not schema.transaction_date,
        time_column=settings.time or find_event_time(frame, schema),
    )


def get_resampling_groups(
    frame: pd.DataFrame, schema: Schema, settings: SplitSettings
) -> np.ndarray | None:
    """Return the groups that folds and bootstraps must keep whole, or None if rows are single."""
    return merge_transactions(frame, schema, _get_split_groups(frame, schema, settings))


def _get_split_groups(
    frame: pd.DataFrame, schema: Schema, settings: SplitSettings
) -> np.ndarray | None:
    if settings.method in ("group", "file", "time") and settings.group:
        return hash_groups(frame, schema, settings)
    if settings.method in ("hash", "file", "time") and not schema.number_repeats:
        keys = compute_row_keys(frame, schema)
        if len(np.unique(keys)) < len(keys):
            return keys
    return None


def get_default_fold_count(row_count: int) -> int:
    if row_count <= 2000:
        return 6
    return 4 if row_count <= 100_000 else 2
