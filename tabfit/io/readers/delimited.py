"""Reading a delimited file as text values."""

import csv
import tempfile
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.csv

from tabfit.common.errors import TabfitError
from tabfit.io import limits
from tabfit.io.readers.dialect import WHITESPACE, Dialect, split_lines
from tabfit.io.readers.encoding import make_encoding_error
from tabfit.io.readers.quotes import find_line_number, require_closed_quote, require_no_stray_quotes

BATCH_BYTES = 1 << 23
QUOTE_REMEDY = "Look for a quote that is never closed."


def read_delimited(path: Path, dialect: Dialect, notes: list[str]) -> Iterator[pd.DataFrame]:
    """Yield batches of unchanged text, with null for an empty field.

    Comments and other lines of prose between or below the records are appended to `notes`.
    """
    limits.check_column_count(len(dialect.header), path.name)
    if dialect.has_padded_quotes or dialect.delimiter == WHITESPACE:
        yield from _read_without_padding(path, dialect, notes)
        return
    names = [str(index) for index in range(len(dialect.header))]
    blocks: list[pa.RecordBatch] = []
    for block in _parse_blocks(path, dialect, names, notes):
        require_no_stray_quotes(block, path, dialect)
        if len(blocks) * limits.MAX_ROW_BYTES >= BATCH_BYTES:
            yield pa.Table.from_batches(blocks).to_pandas(use_threads=False)
            blocks = []
        blocks.append(block)
    raw_frame = pa.Table.from_batches(blocks).to_pandas() if blocks else pd.DataFrame(columns=names)
    if len(raw_frame):
        require_closed_quote(str(raw_frame.iloc[-1, -1]), path)
    yield raw_frame


def _parse_blocks(
    path: Path, dialect: Dialect, names: list[str], notes: list[str]
) -> Iterator[pa.RecordBatch]:
    ragged_rows: list[pyarrow.csv.InvalidRow] = []

    def handle_invalid_row(row: pyarrow.csv.InvalidRow) -> str:
        if not row.text.strip(f' \t"\x1a{dialect.delimiter}'):
            return "skip"
        if _is_note(row.text, dialect):
            notes.append(row.text.strip())
            return "skip"
        ragged_rows.append(row)
        return "error"

    options = {
        "read_options": pyarrow.csv.ReadOptions(
            column_names=names,
            skip_rows=dialect.skipped_line_count,
            encoding="utf8" if dialect.is_utf8 else dialect.encoding,
            block_size=limits.MAX_ROW_BYTES,
        ),
        "parse_options": pyarrow.csv.ParseOptions(
            delimiter=dialect.delimiter,
            newlines_in_values=True,
            invalid_row_handler=handle_invalid_row,
        ),
        "convert_options": pyarrow.csv.ConvertOptions(
            column_types=dict.fromkeys(names, pa.large_string()),
            null_values=[""],
            strings_can_be_null=True,
        ),
    }
    try:
        with pa.OSFile(str(path)) as file:
            yield from pyarrow.csv.open_csv(file, **options)
    except (pa.ArrowInvalid, UnicodeError) as error:
        if ragged_rows:
            raise _make_ragged_error(path, dialect, ragged_rows[0]) from None
        if isinstance(error, UnicodeError) or "UTF8" in str(error):
            raise make_encoding_error(path) from None
        if "straddl" in str(error):
            raise TabfitError(
                f"{path.name} has a row above the limit of {limits.MAX_ROW_BYTES:,} bytes. "
                + QUOTE_REMEDY
            ) from None
        if "Empty CSV" not in str(error) and "Could not skip" not in str(error):
            raise TabfitError(f"{path.name} cannot be read as a table: {error}") from None


def _is_note(text: str, dialect: Dialect) -> bool:
    """Return whether a row of the wrong width is prose, in which a space follows a delimiter."""
    if len(text.splitlines()) > 1:
        return False
    first_field, *other_fields = text.rstrip(dialect.delimiter).split(dialect.delimiter)
    is_quoted = text.startswith('"') and text.count('"') == 2 and text.endswith('"')
    is_prose = not dialect.has_padding and all(field[:1] == " " for field in other_fields)
    is_single_field = is_quoted or is_prose or not other_fields
    return is_single_field and (text.startswith("#") or any(map(str.isalpha, first_field)))


def _read_without_padding(path: Path, dialect: Dialect, notes: list[str]) -> Iterator[pd.DataFrame]:
    """Rewrite the file with Python's reader first, since Arrow's cannot skip padding."""
    delimiter = dialect.delimiter.replace(WHITESPACE, "\t")
    with tempfile.TemporaryDirectory() as directory:
        unpadded_path = Path(directory, path.name)
        with (
            path.open(encoding=dialect.encoding, newline="") as source,
            unpadded_path.open("w", newline="") as output,
        ):
            lines = (line.removeprefix("\ufeff") for line in source)
            rows = (row for _, row in split_lines(lines, dialect.delimiter))
            if dialect.delimiter == WHITESPACE:  # A comment stays one field, so it is a note.
                rows = ([" ".join(row)] if row[:1] == ["#"] else row for row in rows)
            try:
                csv.writer(output, delimiter=delimiter).writerows(rows)
            except UnicodeError:
                raise make_encoding_error(path) from None
            except csv.Error as error:
                raise TabfitError(f"{path.name} cannot be read: {error}. {QUOTE_REMEDY}") from None
        unpadded = replace(dialect, encoding="utf-8", delimiter=delimiter, has_padded_quotes=False)
        yield from read_delimited(unpadded_path, unpadded, notes)


def _make_ragged_error(path: Path, dialect: Dialect, row: pyarrow.csv.InvalidRow) -> TabfitError:
    first_line, *other_lines = row.text.splitlines()
    line_number = find_line_number(path, dialect, lambda line: line == first_line)
    remedy = QUOTE_REMEDY if other_lines else f"Quote each value that has a {dialect.delimiter!r}."
    return TabfitError(
        f"{path.name} is ragged: line {line_number} has {row.actual_columns} fields where the "
        f"header has {row.expected_columns}: {first_line[:80]!r}. Correct or delete that line. "
        + remedy
    )
