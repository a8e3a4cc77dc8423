"""Converting a column of any type to Python values, to text or to Arrow."""

import json

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from tabfit.io.values import convert_to_text

TEXT = pa.large_string()
MIN_EXPONENT_VALUE = 1e10  # From here Arrow writes an exponent, which would alter a numeric code.


def convert_to_python(column: pd.Series) -> list[object]:
    """Return built-in values, with None for every kind of missing value."""
    if column.dtype == object:
        return column.where(column.notna(), None).tolist()
    return convert_to_arrow(column).to_pylist()


def convert_to_text_array(column: pd.Series) -> pa.Array:
    if column.dtype != object:
        values = convert_to_arrow(column)
        if pa.types.is_timestamp(values.type):
            return pc.replace_substring_regex(values.cast(TEXT), r"\.0+(\D|$)", r"\1")
        has_long_numbers = (
            pa.types.is_floating(values.type) and (column.abs() >= MIN_EXPONENT_VALUE).any()
        )
        if not has_long_numbers:
            try:
                return values.cast(TEXT)
            except pa.ArrowNotImplementedError, pa.ArrowInvalid:
                pass  # Lists, mappings and bytes have no cast to text in Arrow.
    return pa.array([format_value(value) for value in convert_to_python(column)], TEXT)


def format_value(value: object) -> str | None:
    if value is None or isinstance(value, str):
        return value
    if isinstance(value, bool | list | dict):
        return json.dumps(value, ensure_ascii=False, default=str)
    return value.hex() if isinstance(value, bytes) else convert_to_text(value)


def convert_to_arrow(column: pd.Series) -> pa.Array:
    """Convert a column of one type to a contiguous Arrow array."""
    values = pa.array(column)
    return values.combine_chunks() if isinstance(values, pa.ChunkedArray) else values
