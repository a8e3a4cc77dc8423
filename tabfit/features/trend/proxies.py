"""Inputs that restate the event time or drift with it, whose later values training never saw."""

import numpy as np
import pandas as pd

from tabfit.common.sampling import sample_indices
from tabfit.features.trend.index import convert_times
from tabfit.schema.columns import Columns

MAX_ROWS = 20_000
MIN_PROXY_CORRELATION = 0.95
MIN_DRIFT_CORRELATION = 0.8
MAX_ENTITY_FRACTION = 0.2  # Distinct values per row, for a column that names entities.
MAX_ENTITY_COLUMNS = 10


def find_time_proxies(columns: Columns, time_name: str) -> list[str]:
    """Return the time, and the inputs that only rise or only fall with it, such as the year."""
    frame = _sample_by_time(columns, time_name)
    proxies = [time_name]
    for name, values in frame.items():
        if name == time_name or values.nunique() < 2:
            continue
        if values.dtype == object:  # Labels such as "2024-Q1" each belong to one period.
            if values.nunique() > MAX_ENTITY_FRACTION * len(values):
                continue
            values = frame[time_name].groupby(values).transform("mean")
        ranks = values.dropna().rank().to_numpy()
        if np.ptp(ranks) == 0:  # Every label has the same mean time.
            continue
        # Against its own sorted values, even a two-valued step reaches a correlation of 1.
        correlations = [np.corrcoef(ranks, np.sort(ranks)[::order])[0, 1] for order in (1, -1)]
        if max(correlations) >= MIN_PROXY_CORRELATION:
            proxies.append(str(name))
    return proxies


def find_drifting_columns(columns: Columns, time_name: str) -> list[str]:
    """Return the numbers that drift with the time, overall or within each store or region."""
    frame = _sample_by_time(columns, time_name)
    numbers = frame.select_dtypes("number")
    label_counts = frame.drop(columns=time_name).nunique()
    entities = label_counts[label_counts.between(2, MAX_ENTITY_FRACTION * len(frame))]
    groupings = [
        np.zeros(len(frame)),
        *(frame[name].to_numpy() for name in entities.index[:MAX_ENTITY_COLUMNS]),
    ]
    drifting: set[str] = set()
    for groups in groupings:
        deviations = numbers - numbers.groupby(groups).transform("mean")
        varying = deviations.loc[:, deviations.std() > 1e-9 * numbers.std()]
        if time_name in varying:
            correlations = varying.corrwith(varying[time_name]).abs()
            drifting.update(correlations.index[correlations >= MIN_DRIFT_CORRELATION])
    return [name for name in columns if name in drifting and name != time_name]


def _sample_by_time(columns: Columns, time_name: str) -> pd.DataFrame:
    """Return dated rows in order of time, and in random order within one time."""
    times = convert_times(columns[time_name])
    indices = np.flatnonzero(~np.isnan(times))
    indices = np.random.default_rng(0).permutation(indices[sample_indices(len(indices), MAX_ROWS)])
    indices = indices[np.argsort(times[indices], kind="stable")]
    series = {
        name: pd.Series(
            convert_times(values[indices]), dtype=object if values.dtype == object else float
        )
        for name, values in columns.items()
    }
    return pd.DataFrame(series)
