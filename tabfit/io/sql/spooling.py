"""From batches of a driver's Python values to one Parquet file, in bounded memory.

A column's type is known only after its last value: SQLite types each value, not each column, and
PostgreSQL's numeric need not have one scale. So the batches wait on disk until all are read.
"""

import datetime as dt
from collections.abc import Sequence
from contextlib import suppress
from decimal import Decimal
from pathlib import Path
from types import NoneType
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from tabfit.io.writers.values import format_value

SCALAR_TYPES = {bool, int, float, Decimal, str, bytes, dt.date, dt.datetime, dt.time, dt.timedelta}
CONVERSION_ERRORS = (pa.ArrowException, OverflowError, TypeError)
MAX_EXACT_INTEGER = 2**53  # Of a float.


class BatchSpool:
    """Holds batches in `directory`, and writes them under one type for each column."""

    def __init__(self, names: list[str], directory: Path) -> None:
        self.names, self.directory = names, directory
        self.batch_paths: list[Path] = []
        self.column_types: list[set[pa.DataType]] = [set() for _ in names]
        self.long_integer_indices: set[int] = set()
        self.row_count = 0

    def append_rows(self, rows: Sequence[Sequence[Any]]) -> None:
        arrays = [_convert_values(values) for values in zip(*rows, strict=True)]
        for index, array in enumerate(arrays):
            self.column_types[index].add(array.type)
            if _has_long_integers(array):
                self.long_integer_indices.add(index)
        batch = pa.record_batch(arrays, names=self.names)
        path = self.directory / f"{len(self.batch_paths)}.arrow"
        with pa.ipc.new_file(str(path), batch.schema) as writer:
            writer.write_batch(batch)
        self.batch_paths.append(path)
        self.row_count += len(rows)

    def write_parquet(self, path: Path, metadata: dict[str, str] | None = None) -> None:
        types = [
            _unify_types(column_types, index in self.long_integer_indices)
            for index, column_types in enumerate(self.column_types)
        ]
        schema = pa.schema(zip(self.names, types, strict=True), metadata)
        with pq.ParquetWriter(path, schema) as writer:
            for batch_path in self.batch_paths:
                with pa.OSFile(str(batch_path)) as file:
                    arrays = pa.ipc.open_file(file).get_batch(0).columns
                arrays = list(map(_cast_array, arrays, types, strict=True))
                writer.write_batch(pa.record_batch(arrays, schema))


def _convert_values(values: Sequence[Any]) -> pa.Array:
    """Return an array of the values' own type, or of text if Arrow has none that holds them."""
    value_types = set(map(type, values)) - {NoneType}
    if value_types == {int, float} or (len(value_types) <= 1 and value_types <= SCALAR_TYPES):
        with suppress(*CONVERSION_ERRORS):
            array = pa.array(values)
            has_time_zone = pa.types.is_timestamp(array.type) and array.type.tz
            return array.cast(pa.timestamp("us", "UTC")) if has_time_zone else array
    return pa.array(map(format_value, values), pa.string())


def _has_long_integers(array: pa.Array) -> bool:
    if not pa.types.is_integer(array.type):
        return False
    integers = array.drop_null().to_numpy()
    return bool(integers.min() < -MAX_EXACT_INTEGER or integers.max() > MAX_EXACT_INTEGER)


def _unify_types(types: set[pa.DataType], has_long_integers: bool) -> pa.DataType:
    """Return the type that holds every value of `types` exactly, which at worst is text."""
    if has_long_integers and pa.float64() in types:
        return pa.string()
    schemas = [pa.schema({"column": data_type}) for data_type in types or [pa.null()]]
    try:
        return pa.unify_schemas(schemas, promote_options="permissive").types[0]
    except CONVERSION_ERRORS:
        return pa.string()


def _cast_array(array: pa.Array, data_type: pa.DataType) -> pa.Array:
    if data_type == pa.string() and array.type != data_type:
        return pa.array(map(format_value, array.to_pylist()), data_type)
    return array.cast(data_type)
