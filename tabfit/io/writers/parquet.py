"""Parquet, in which a column has one type from its first row to its last."""

import datetime as dt
import itertools
import pickle
import tempfile
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import BinaryIO

import pandas as pd
import pyarrow as pa
import pyarrow.parquet

from tabfit.io.writers.values import convert_to_arrow, convert_to_python, convert_to_text_array

# The narrowest type that holds each mixture of value types. Any other mixture is written as text.
ARROW_TYPES: list[tuple[set[type], pa.DataType]] = [
    ({bool}, pa.bool_()),
    ({int}, pa.int64()),
    ({int, float}, pa.float64()),
    ({dt.date}, pa.date32()),
    ({dt.date, dt.datetime}, pa.timestamp("us")),
]


def write_parquet(batches: Iterable[pd.DataFrame], file: BinaryIO) -> None:
    tables = _convert_batches(iter(batches))
    first = next(tables)
    with pyarrow.parquet.ParquetWriter(file, first.schema) as writer:
        for table in itertools.chain([first], tables):
            writer.write_table(table)


def _convert_batches(batches: Iterator[pd.DataFrame]) -> Iterator[pa.Table]:
    first = next(batches)
    object_names = [name for name, column in first.items() if column.dtype == object]
    batches = itertools.chain([first], batches)
    if not object_names:
        yield from (_convert_frame(frame, {}) for frame in batches)
        return
    # The last row can widen an object column's type, so the batches are spilled to disk first.
    value_types, batch_count = defaultdict[str, set[type]](set), 0
    with tempfile.TemporaryFile() as spill_file:
        for frame in batches:
            pickle.dump(frame, spill_file)
            batch_count += 1
            for name in object_names:
                value_types[name].update(_get_value_type(value) for value in frame[name].dropna())
        spill_file.seek(0)
        for _ in range(batch_count):
            yield _convert_frame(pickle.load(spill_file), value_types)


def _get_value_type(value: object) -> type:
    if isinstance(value, int) and abs(value) > 2**53:  # A float would round it.
        return str
    return float if isinstance(value, float) else type(value)


def _convert_frame(frame: pd.DataFrame, value_types: dict[str, set[type]]) -> pa.Table:
    return pa.table(
        {name: _convert_column(column, value_types.get(name)) for name, column in frame.items()}
    )


def _convert_column(column: pd.Series, value_types: set[type] | None) -> pa.Array:
    if value_types is None:
        return convert_to_arrow(column)
    arrow_type = next(
        (type_ for supported, type_ in ARROW_TYPES if value_types and value_types <= supported),
        None,
    )
    if arrow_type is None:
        return convert_to_text_array(column)
    if pa.types.is_timestamp(arrow_type):
        return convert_to_arrow(pd.to_datetime(column)).cast(arrow_type)
    return pa.array(convert_to_python(column), arrow_type)
