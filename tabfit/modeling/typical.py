"""Typical rows: each is consistent in itself, and is no copy of a training row."""

from typing import Any

import numpy as np
import pandas as pd

from tabfit.common.sampling import sample_indices
from tabfit.modeling.spatial_domain import MIN_AREA_ROWS, SpatialDomain
from tabfit.schema.columns import Column, Schema

NEIGHBORHOOD_ROWS = 50
MAX_REFERENCE_ROWS = 8
MAX_CALENDAR_ROWS = 20_000


def find_typical_row(
    frame: pd.DataFrame, schema: Schema, spatial: SpatialDomain | None, time_proxies: list[str]
) -> dict[str, Any]:
    """Return each input's median or mode, at the latest time, in a neighborhood near the middle."""
    typical = _find_typical_values(frame, schema)
    if time_proxies:
        latest = frame[frame[time_proxies[0]] == frame[time_proxies[0]].max()]
        names = [*time_proxies, *_list_calendar_inputs(frame, schema, time_proxies[0])]
        typical |= {name: _find_typical_value(latest, schema[name]) for name in names}
    located = frame.dropna(subset=list(schema.coordinates))
    if spatial:
        locations = located[list(schema.coordinates)]
        distances = ((locations - locations.median()) ** 2).sum(axis=1).to_numpy()
        center = locations.iloc[np.argmin(distances)]
        order = np.argsort(((locations - center) ** 2).sum(axis=1).to_numpy(), kind="stable")
        nearby = located.iloc[order]
        for areas in spatial.areas:
            label = _find_typical_value(nearby[:NEIGHBORHOOD_ROWS], schema[areas.name])
            typical[areas.name] = label
            if (is_inside := nearby[areas.name] == label).sum() >= MIN_AREA_ROWS:
                nearby = nearby[is_inside]
        typical |= nearby[list(schema.coordinates)][:MIN_AREA_ROWS].mean().round(3).to_dict()
    return typical


def find_reference_rows(frame: pd.DataFrame, schema: Schema) -> list[dict[str, Any]]:
    """Return the inputs' medians or modes in each quantile bin of the target."""
    bin_count = np.clip(len(frame) // MIN_AREA_ROWS, 1, MAX_REFERENCE_ROWS)
    bins = np.array_split(np.argsort(frame[schema.target].to_numpy(), kind="stable"), bin_count)
    return [_find_typical_values(frame.iloc[indices], schema) for indices in bins]


def _list_calendar_inputs(frame: pd.DataFrame, schema: Schema, time_name: str) -> list[str]:
    """Return the inputs that all rows of one time share, such as the month or the weekday."""
    sample = frame.iloc[sample_indices(len(frame), MAX_CALENDAR_ROWS)]
    if len(sample) < 2 * sample[time_name].nunique():  # A single row determines every input.
        return []
    names = [name for name in schema.input_names if name != time_name]
    value_counts = sample.groupby(time_name)[names].nunique().max()
    return list(value_counts.index[value_counts <= 1])


def _find_typical_values(frame: pd.DataFrame, schema: Schema) -> dict[str, Any]:
    return {column.name: _find_typical_value(frame, column) for column in schema.inputs}


def _find_typical_value(frame: pd.DataFrame, column: Column) -> Any:
    values = frame[column.name].dropna()
    # A text, or a value of a mostly missing column, would disclose one of a few rows.
    if 2 * len(values) <= len(frame) or column.role == "text":
        return None
    if column.kind == "category":
        return values.mode().iloc[0]
    median = values.quantile(0.5, interpolation="lower")
    if column.kind == "date":
        return str(median).removesuffix(" 00:00:00")
    return int(median) if median % 1 == 0 else float(median)
