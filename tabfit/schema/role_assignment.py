"""The roles that depend on parsed values or on other columns, and the derived columns."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import pandas as pd

from tabfit.common.errors import TabfitError, require_column
from tabfit.schema import roles
from tabfit.schema.column_inference import parse_column
from tabfit.schema.columns import (
    INPUT_ROLES,
    TEXT_SUFFIX,
    UNIT_SUFFIX,
    Column,
    Role,
    Schema,
    get_source_name,
)
from tabfit.schema.coordinates import find_coordinate_pairs
from tabfit.schema.numbers import read_numbers
from tabfit.schema.settings import DataSettings
from tabfit.schema.unit_inference import count_converted_texts


def build_schema(
    columns: list[Column],
    frame: pd.DataFrame,
    listed_roles: Mapping[str, Role],
    settings: DataSettings,
    table_name: str,
) -> Schema:
    """Return the schema, without its derived columns."""
    assigned = {column.name: column.role for column in columns}
    inferred_names = [name for name in assigned if name not in listed_roles]
    has_id = bool(settings.columns.id)
    for name in inferred_names:
        if not frame[name].count():
            assigned[name] = "ignored"
        elif assigned[name] == "id":
            is_usable = not (has_id or frame[name].hasnans or _is_row_counter(frame[name]))
            assigned[name], has_id = "id" if is_usable else "ignored", has_id or is_usable
    counters = [n for n in inferred_names if assigned[n] == "number" and _is_row_counter(frame[n])]
    if sum(role in INPUT_ROLES for role in assigned.values()) > len(counters):
        assigned |= dict.fromkeys(counters, "ignored")
    coordinates = tuple(n for n in settings.columns.coordinates if assigned[n] == "coordinates")
    if len(coordinates) < 2:
        assigned |= dict.fromkeys(coordinates, "number")
        numeric_names = [name for name in inferred_names if assigned[name] == "number"]
        pairs = find_coordinate_pairs({name: frame[name].to_numpy() for name in numeric_names})
        coordinates = pairs[0] if pairs else ()
        assigned |= dict.fromkeys(coordinates, "coordinates")

    if not (inputs := [name for name, role in assigned.items() if role in INPUT_ROLES]):
        raise TabfitError(
            f"{table_name} has no column to predict from, besides ids and ignored ones."
        )
    ids = [name for name, role in assigned.items() if role == "id"]
    for name in settings.key:
        require_column(get_source_name(name), frame, "data.key", table_name)
    if settings.transaction_date:
        require_column(settings.transaction_date, frame, "data.transaction_date", table_name)
    return Schema(
        columns=tuple(replace(column, role=assigned[column.name]) for column in columns),
        coordinates=coordinates,
        key=tuple([name for name in settings.key if name != settings.target] or ids or inputs),
        number_repeats=settings.number_repeats,
        transaction_date=settings.transaction_date,
    )


def _is_row_counter(values: pd.Series) -> bool:
    if values.dtype.kind != "f" and not str(values.iloc[0]).isdecimal():
        return False
    return roles.is_row_counter(str(values.name), read_numbers(values))


def add_derived_columns(
    frame: pd.DataFrame, schema: Schema, raw_frame: pd.DataFrame, listed_roles: Mapping[str, Role]
) -> tuple[pd.DataFrame, Schema]:
    """Add the unit of each column of mixed units, and the text of each converted key column."""
    derived = []
    for column in schema.columns:
        raw_values, name = raw_frame[column.name], column.name
        if column.other_units:
            is_input = (
                column.role in INPUT_ROLES and listed_roles.get(name + UNIT_SUFFIX) != "ignored"
            )
            unit_column = Column(
                name + UNIT_SUFFIX, "category" if is_input else "ignored", "category"
            )
            units = column.read_units(raw_values, np.full(len(frame), ""))
            derived.append(parse_column(unit_column, pd.Series(units, frame.index)))
        may_need_text = column.kind == "number" and name in schema.key and name not in listed_roles
        if name + TEXT_SUFFIX in schema.key or (
            may_need_text and _is_converted(column, raw_values)
        ):
            derived.append(parse_column(Column(name + TEXT_SUFFIX, "key", "text"), raw_values))
    if not derived:
        return frame, schema
    schema = replace(schema, columns=(*schema.columns, *(parsed.column for parsed in derived)))
    frame = frame.assign(**{parsed.column.name: parsed.values for parsed in derived})
    return frame, replace(schema, key=tuple(schema.get_key_names(schema.key)))


def _is_converted(column: Column, raw_values: pd.Series) -> bool:
    if raw_values.dtype.kind not in "OU":
        return False
    labels = roles.sample_labels(raw_values)
    return count_converted_texts(column, labels) > roles.MAX_INVALID_FRACTION * labels.total()
