"""Detecting stray quotes, which merge several records into one value without a parse error."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tabfit.common.errors import TabfitError
from tabfit.io.readers.dialect import Dialect
from tabfit.io.readers.header import is_numeric_value
from tabfit.io.values import MISSING_MARKERS

MIN_RECORD_FRACTION = 0.8  # Of a multi-line value's lines, for its quotes to count as stray.


def require_no_stray_quotes(block: pa.RecordBatch, path: Path, dialect: Dialect) -> None:
    """Refuse a multi-line value whose lines are complete records of the table."""
    for column_index, column in enumerate(block.columns):
        for row_index in _find_multiline_values(column, dialect.delimiter):
            record = [str(values[row_index].as_py()) for values in block.columns]
            if _holds_records(record, column_index, dialect.delimiter):
                raise _make_stray_quote_error(record[column_index], path, dialect)


def require_closed_quote(last_value: str, path: Path) -> None:
    """Refuse an unclosed quote in the last column, which takes in all the remaining lines."""
    with path.open("rb") as file:
        file.seek(max(0, path.stat().st_size - 100))
        is_closed = file.read().rstrip(b"\0\r\n\t ,;|").endswith(b'"')
    if len(lines := last_value.strip().splitlines()) > 1 and not is_closed:
        raise TabfitError(
            f"{path.name} has a quote that is never closed, before {lines[0][:80]!r}. "
            "Close or delete it."
        )


def find_line_number(path: Path, dialect: Dialect, is_match: Callable[[str], bool]) -> str:
    with path.open(encoding=dialect.encoding, errors="replace") as file:
        lines = enumerate((line.rstrip("\n") for line in file), 1)
        return next((str(number) for number, line in lines if is_match(line)), "?")


def _find_multiline_values(column: pa.Array, delimiter: str) -> list[int]:
    """Return the indices of the values that contain a line break and `delimiter`."""
    if not pa.types.is_large_string(column.type):
        return []
    # Scanning the bytes is many times faster than a string kernel.
    content = np.frombuffer(column.buffers()[2] or b"", np.uint8)
    if content.min(initial=255) > ord("\r"):
        return []
    is_multiline = pc.match_substring_regex(column, r"[\r\n]")
    is_match = pc.and_(is_multiline, pc.match_substring(column, delimiter))
    return np.flatnonzero(is_match.fill_null(False)).tolist()


def _holds_records(record: list[str], index: int, delimiter: str) -> bool:
    """Return whether the lines of `record[index]` have the record's width and numeric fields."""
    text = delimiter * index + record[index] + delimiter * (len(record) - 1 - index)
    numeric_indices = [other for other, value in enumerate(record) if is_numeric_value(value)]

    def is_record(fields: list[str]) -> bool:
        return len(fields) == len(record) and all(
            is_numeric_value(fields[other]) or fields[other].strip().casefold() in MISSING_MARKERS
            for other in numeric_indices
        )

    matches = [is_record(line.split(delimiter)) for line in text.splitlines() if line]
    return sum(matches) >= max(2, MIN_RECORD_FRACTION * len(matches))


def _make_stray_quote_error(value: str, path: Path, dialect: Dialect) -> TabfitError:
    first_line, *other_lines = value.splitlines()
    start = f'"{first_line}'
    line_number = find_line_number(path, dialect, lambda line: line.endswith(start))
    return TabfitError(
        f"{path.name}, line {line_number}: the quote in {start[:80]!r} is never closed on its "
        f"line, so {len(other_lines) + 1} rows would be merged into one. Delete the quote, "
        'or enclose the value in quotes and double the quotes within it, as in "15"" screen".'
    )
