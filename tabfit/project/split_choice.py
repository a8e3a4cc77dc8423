"""Choosing the split that imitates how the model will be used."""

from dataclasses import dataclass, replace

import pandas as pd

from tabfit.common.errors import TabfitError
from tabfit.evaluation.audit.overlap import find_repeating_ids
from tabfit.schema.columns import Schema
from tabfit.schema.table import TypedTable
from tabfit.splitting.event_time import choose_forward_time, find_event_time
from tabfit.splitting.holdout import MIN_TRAIN_ROWS, SPLIT_METHODS
from tabfit.splitting.settings import SplitSettings

CANDIDATE_SEEDS = range(42, 142)
MIN_PANEL_TIMES = 5  # The mean number of times at which each entity of a panel is observed.


@dataclass(frozen=True)
class SplitRequest:
    """What the user asked for, by `--split` and `--time`."""

    method: str | None = None
    time: str | None = None

    def choose_time(
        self, table: TypedTable, external_test: pd.DataFrame | None = None
    ) -> str | None:
        """Return the column along which validation runs forward, if it does."""
        if self.method not in (None, "time"):
            return None
        if self.method is None:
            return self.time or choose_forward_time(table.frame, table.schema, external_test)
        if time := self.time or find_event_time(table.frame, table.schema):
            return time
        raise TabfitError(
            "A time split needs an event time, and no column looks like one. Name it with --time."
        )


NO_REQUEST = SplitRequest()


def choose_split(
    table: TypedTable, request: SplitRequest, time: str | None, partitioned: bool
) -> SplitSettings:
    frame, schema = table.frame, table.schema
    if len(frame) < MIN_TRAIN_ROWS + 2:
        raise TabfitError(
            f"The table has {len(frame)} rows with a target, but training and testing need "
            f"{MIN_TRAIN_ROWS + 2}. Add rows."
        )
    if partitioned and request.method not in (None, "hash"):
        raise TabfitError("A directory of Parquet files is split by hash. Leave out --split.")
    group = None if partitioned else choose_group_column(frame, schema)
    if time:
        settings = SplitSettings(method="time", time=time, group=group)
        train, _ = SPLIT_METHODS["time"](frame, schema, settings)
        if len(train) >= MIN_TRAIN_ROWS or request != NO_REQUEST:
            return settings
    method = request.method or ("group" if group else "hash")
    if method == "group" and not (group := group or next(iter(schema.get_names("id")), None)):
        raise TabfitError("--split group needs a column that names the groups. Name it with --id.")
    candidates = [
        SplitSettings(
            method=method,
            group=group if method == "group" else None,
            stratify=schema.target if method == "stratified" else None,
            time=request.time,
            seed=seed,
        )
        for seed in CANDIDATE_SEEDS
    ]
    for settings in candidates:  # In a small table, the test fraction varies widely with the seed.
        train, test = SPLIT_METHODS[method](frame, schema, settings)
        if 0.15 <= len(test) / len(frame) <= 0.25 and len(train) >= MIN_TRAIN_ROWS:
            return settings
    return candidates[0]


def choose_group_column(frame: pd.DataFrame, schema: Schema) -> str | None:
    """Return a repeating id. One with few values, such as a shop's, is a category instead."""
    names = [name for name in find_repeating_ids(frame, schema) if schema[name].kind == "text"]
    return min(names, key=lambda name: schema[name].role != "id", default=None)


def convert_panel_id(table: TypedTable, time: str | None) -> TypedTable:
    """Make an id a category if it returns time after time, as a store's does: it has a level."""
    frame, schema = table.frame, table.schema
    for name in schema.get_names("id") if time else ():
        if frame.groupby(name)[time].nunique().mean() >= MIN_PANEL_TIMES:
            labels = tuple(sorted(frame[name].fillna("").unique()))
            category = replace(schema[name], role="category", kind="category", labels=labels)
            columns = tuple(
                category if column.name == name else column for column in schema.columns
            )
            return replace(table, schema=replace(schema, columns=columns))
    return table
