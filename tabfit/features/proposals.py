"""The steps that `use: auto` tries, given the roles of the columns."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from tabfit.features.fold_state import TrainingData
from tabfit.features.settings import StepSettings
from tabfit.features.step_fitting import select_columns
from tabfit.features.transformers.integer_codes import could_be_code
from tabfit.features.transformers.temporal_neighbors import find_hour_column
from tabfit.features.trend.index import DAYS_PER_YEAR
from tabfit.features.trend.proxies import find_drifting_columns
from tabfit.schema.columns import Columns
from tabfit.schema.coordinates import find_coordinate_pairs

MIN_FREQUENCY_LABELS = 11
PERIOD_COUNT = 6
MIN_SEASON_YEARS = 2  # In less time, the day of the year only restates the date.


def propose_steps(columns: Columns, data: TrainingData) -> Iterator[StepSettings]:
    """Yield steps in the order to try them: later steps build on the ones that were kept."""
    for use, inputs, options in _list_proposals(columns, data):
        if inputs:
            yield StepSettings.model_validate({"use": use, "columns": inputs, **options})


def _list_proposals(
    columns: Columns, data: TrainingData
) -> Iterator[tuple[str, list[str], dict[str, Any]]]:
    def select_names(kind: Any) -> list[str]:
        names = select_columns(kind, columns, data.schema)
        return [name for name in names if name not in data.time_proxies]

    coordinates, dates = select_names("coordinates"), select_names("date")
    numbers = [name for name in select_names("number") if name not in coordinates]
    label_counts = {name: len(set(columns[name].tolist())) for name in select_names("category")}
    all_dates = select_columns("date", columns, data.schema)
    event_time = [name for name in data.time_proxies[:1] if name in all_dates]
    drifting = []
    if data.time_proxies and data.splitter.is_forward:
        inputs = {
            name: data.columns[name]
            for name in (data.time_proxies[0], *numbers)
            if name in data.columns
        }
        labels = {name: data.columns[name] for name in label_counts if name in data.columns}
        drifting = find_drifting_columns(labels | inputs, data.time_proxies[0])

    yield "text", select_names("text"), {}
    yield "date_parts", dates, {}
    if event_time:
        yield from _list_calendar_proposals(event_time, data.times)
        other_dates = [name for name in all_dates if name not in event_time]
        yield "elapsed", [*event_time, *other_dates] if other_dates else [], {}
    categories = [name for name, count in label_counts.items() if count > 2]
    yield "target_encoding", categories, {"smoothing": "auto"}
    yield "frequency", [n for n, count in label_counts.items() if count >= MIN_FREQUENCY_LABELS], {}
    yield "integer_codes", [name for name in numbers if could_be_code(columns[name])], {}
    other_pairs = find_coordinate_pairs({n: columns[n] for n in numbers if n in data.columns})
    if len(coordinates) == 2 and other_pairs:
        yield "distance", [*coordinates, *other_pairs[0]], {}
    steady = [name for name in numbers if name not in drifting]
    yield "found_ratios", steady if len(steady) > 1 else [], {}
    yield "place", coordinates if len(coordinates) == 2 else [], {}
    if not data.splitter.is_forward and (times := event_time or dates):
        date = max(times, key=lambda name: len(np.unique(columns[name])))
        hour = find_hour_column(columns[date], {name: columns[name] for name in numbers})
        yield "moment", [date, hour] if hour else [date], {"clock": bool(hour)}
    # Coarse periods let an effect change over time. Every later date falls into the last one.
    yield "buckets", event_time, {"count": PERIOD_COUNT, "keep": True, "name": "periods"}
    yield "drop", drifting if len(drifting) < len(columns) - 1 else [], {"name": "drop drifting"}


def _list_calendar_proposals(
    event_time: list[str], days: np.ndarray
) -> Iterator[tuple[str, list[str], dict[str, Any]]]:
    """Propose only the cycles that the training period has repeated."""
    distinct_days = np.unique(days[~np.isnan(days)])
    span, step = np.ptp(distinct_days), np.median(np.diff(distinct_days, prepend=distinct_days[0]))
    parts = {"weekday": step < 7 and span >= 14, "hour": np.any(distinct_days % 1) and span >= 2}
    if repeated := [part for part, is_repeated in parts.items() if is_repeated]:
        yield "date_parts", event_time, {"parts": repeated}
    if span >= MIN_SEASON_YEARS * DAYS_PER_YEAR:
        yield "date_parts", event_time, {"parts": ["day_of_year"], "name": "day_of_year"}
