"""Finding the inputs that are functions of the date, and so are expected to move."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from tabfit.common.sampling import sample_indices
from tabfit.evaluation.exploration import compute_correlation_ratio
from tabfit.schema.columns import Schema

MAX_ROWS = 20_000
MAX_TIME_BINS = 50
MIN_ROWS_PER_BIN = 5
MIN_EXPLAINED_VARIANCE = 0.95


def find_calendar_columns(frame: pd.DataFrame, schema: Schema, split_time: str | None) -> set[str]:
    """Return the dates, `split_time`, and the inputs that one of them determines.

    Examples are a year, a season, a weekday and a price index.
    """
    frame = frame.iloc[sample_indices(len(frame), MAX_ROWS)]
    time_names = set(schema.get_names("date"))
    if split_time and split_time in frame and frame[split_time].dtype.kind in "fM":
        time_names.add(split_time)
    binnings = [bins for name in time_names for bins in _bin_times(frame[name])]
    names = schema.get_names("number", "category") if binnings else []
    return time_names | {name for name in names if _is_determined(frame[name], binnings)}


def _bin_times(times: pd.Series) -> Iterator[np.ndarray]:
    """Yield the rows' bin in each way to divide `times`. A missing time has the bin -1."""
    bin_count = min(MAX_TIME_BINS, len(times) // MIN_ROWS_PER_BIN)
    keys = [np.ceil(times.rank(pct=True) * bin_count)]
    if times.dtype.kind == "M":
        dates = times.dt
        keys += [dates.year, dates.month, dates.day, dates.day_of_week, dates.hour]
        keys += [12 * dates.year + dates.month, dates.day_of_year // 7]
    for key in keys:
        yield pd.factorize(key)[0]


def _is_determined(values: pd.Series, binnings: list[np.ndarray]) -> bool:
    ranks = values.rank().to_numpy(float, na_value=np.nan)
    for bins in binnings:
        is_present = (bins >= 0) & ~np.isnan(ranks)
        if is_present.sum() >= MIN_ROWS_PER_BIN * max(bins.max() + 1, 2):
            eta = compute_correlation_ratio(bins[is_present], ranks[is_present])
            if eta**2 >= MIN_EXPLAINED_VARIANCE:
                return True
    return False
