"""A fast path for large, regular CSV files: multithreaded, with floats parsed by Arrow."""

import csv
import itertools
import mmap
import re
from collections.abc import Collection
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from tabfit.io.readers.dialect import Dialect
from tabfit.io.readers.header import clean_names, normalize_name
from tabfit.io.readers.quotes import require_no_stray_quotes
from tabfit.io.values import MISSING_MARKERS

# A smaller file is fast anyway, and a larger one must be checked against the row limit in batches.
FILE_SIZES = range(1 << 23, 1 << 30)
SAMPLE_ROWS = 200
PLAIN_NUMBER = re.compile(r"-?\d+(\.\d+)?(e[-+]?\d+)?", re.I)
UNAMBIGUOUS_FLOAT = re.compile(r"-?(?:0\.\d+|\d+\.(?:\d\d?|\d{4,}))")  # Unlike 1.234.
NULL_VALUES = sorted(
    {form for word in MISSING_MARKERS for form in (word, word.upper(), word.title())}
)


def read_csv_fast(path: Path, dialect: Dialect, text_names: Collection[str]) -> pd.DataFrame | None:
    """Return None for an irregular file, which `read_delimited` then reads or refuses."""
    is_standard = dialect.delimiter == "," and dialect.is_utf8 and not dialect.has_padded_quotes
    if not is_standard or path.stat().st_size not in FILE_SIZES:
        return None
    names, text_names = clean_names(dialect.header), set(map(normalize_name, text_names))
    types = dict.fromkeys(names, pa.large_string())
    for name, values in zip(names, _sample_columns(path, dialect), strict=False):
        if _is_float_column(values) and normalize_name(name) not in text_names:
            types[name] = pa.float64()
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
        has_quotes = content.find(b'"', content.find(b"\n", 0, 1 << 20) + 1) >= 0
    try:
        with pa.memory_map(str(path)) as file:
            table = pyarrow.csv.read_csv(
                file,
                pyarrow.csv.ReadOptions(column_names=names, skip_rows=dialect.skipped_line_count),
                pyarrow.csv.ParseOptions(newlines_in_values=has_quotes),
                pyarrow.csv.ConvertOptions(column_types=types, null_values=NULL_VALUES),
            )
    except pa.ArrowInvalid:
        return None
    if not len(table) or "\n" in str(table.column(-1)[-1].as_py()):  # A quote may be unclosed.
        return None
    for block in table.to_batches() if has_quotes else ():
        require_no_stray_quotes(block, path, dialect)
    columns = [
        column
        if pa.types.is_floating(column.type)
        else pc.if_else(pc.equal(column, ""), None, column)
        for column in table.columns
    ]
    return pa.table(columns, names).to_pandas(split_blocks=True)


def _sample_columns(path: Path, dialect: Dialect) -> list[tuple[str, ...]]:
    """Return the first values of each column."""
    start = dialect.skipped_line_count
    with path.open(encoding=dialect.encoding, errors="replace", newline="") as file:
        lines = itertools.islice(file, start, start + SAMPLE_ROWS)
        try:
            return list(zip(*filter(None, csv.reader(lines)), strict=False))
        except csv.Error:
            return []


def _is_float_column(sample: tuple[str, ...]) -> bool:
    """Integers stay text, since they may be codes with leading zeros, or long ids."""
    values = set(sample).difference(NULL_VALUES)
    unambiguous_count = sum(bool(UNAMBIGUOUS_FLOAT.fullmatch(value)) for value in values)
    return all(map(PLAIN_NUMBER.fullmatch, values)) and 2 * unambiguous_count > len(values)
