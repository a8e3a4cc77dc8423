"""The one reader: any supported file to raw values under clean column names.

Values keep the form that they have in the file. `tabfit.schema` parses them. A frame's `attrs`
describe the file:

    header: The column names as the file spells them.
    has_header: False if the names are positional.
    is_whole_file: True for the result of `read_table`.
    delimiter, has_row_names: For a delimited file.
    notes: The skipped lines of prose. The list is complete after the last batch.
"""

import codecs
from collections.abc import Collection, Iterator
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pydantic import field_validator

from tabfit.common.errors import TabfitError
from tabfit.common.settings import Settings
from tabfit.io import limits
from tabfit.io.archives import extract_table
from tabfit.io.readers.csv_fast_path import read_csv_fast
from tabfit.io.readers.delimited import read_delimited
from tabfit.io.readers.dialect import infer_dialect
from tabfit.io.readers.encoding import detect_encoding
from tabfit.io.readers.header import clean_names, count_expected_names, get_default_name
from tabfit.io.readers.json_lines import read_json_lines
from tabfit.io.readers.parquet import read_parquet
from tabfit.io.values import convert_to_text, is_string_column
lazy from tabfit.io.readers.workbook import read_workbook

PARQUET_SIGNATURE = b"PAR1"
WORKBOOK_SIGNATURES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
JSON_SUFFIXES = (".jsonl", ".ndjson", ".json")


class FileSettings(Settings):
    member: str | None = None
    sheet: str | None = None
    encoding: str | None = None
    header: bool | None = None  # None expects a header, and refuses a first row of numbers.

    @field_validator("encoding")
    @classmethod
    def _normalize_encoding(cls, encoding: str | None) -> str | None:
        try:
            return encoding and codecs.lookup(encoding).name
        except LookupError:
            raise ValueError(f'is "{encoding}", which Python does not know. Try cp1250.') from None

    @property
    def text_names(self) -> list[str]:
        """The columns that must stay text, even if their values look like numbers."""
        return []


class _SharedList(list[str]):
    """A list that pandas shares. It deep-copies `attrs` on each column access otherwise."""

    def __deepcopy__(self, memo: object) -> _SharedList:
        return self


def read_batches(
    path: Path,
    settings: FileSettings | None = None,
    expected: Collection[str] = (),
    *,
    keep_empty_rows: bool = False,
    in_memory: bool = False,
) -> Iterator[pd.DataFrame]:
    """Yield at least one batch of raw values, indexed by row from 0, without repeated headers.

    Args:
        expected: Names that the table should have, which help to find its header.
        in_memory: Apply the row limit, and allow one large batch with floats already parsed.
    """
    if not path.is_file():
        raise TabfitError(f"There is no file {path}. Check the name and the directory.")
    settings, row_count = settings or FileSettings(), 0
    with extract_table(path, settings.member) as table_path:
        for batch in _read_format(table_path, settings, expected, in_memory):
            limits.check_column_count(batch.shape[1], path.name)
            attrs, batch.attrs = batch.attrs, {}  # pandas would copy them in every operation.
            header = [name if isinstance(name, str) else convert_to_text(name) for name in batch]
            batch.columns = clean_names(header)
            skipped_rows = _find_repeated_headers(batch, header)
            skipped_rows += [] if keep_empty_rows else _find_empty_rows(batch)
            batch = batch.drop(index=skipped_rows) if skipped_rows else batch
            batch.index = pd.RangeIndex(row_count, row_count + len(batch))
            _check_value_lengths(batch, path)
            batch.attrs = {**attrs, "header": _SharedList(header), "has_header": any(header)}
            row_count += len(batch)
            yield batch


def read_table(
    path: Path, settings: FileSettings | None = None, expected: Collection[str] = ()
) -> pd.DataFrame:
    """Read a whole table, without its row names and its unnamed, empty columns."""
    batches = []
    for batch in read_batches(path, settings, expected, in_memory=True):
        limits.check_row_count(batch.index.stop, path.name)
        batches.append(batch)
    raw_frame = pd.concat([batch for batch in batches if len(batch)] or batches)
    if raw_frame.empty:
        raise TabfitError(f"{path.name} has a header but no rows under it. Export it again.")
    raw_frame.attrs = attrs = batches[0].attrs | {"is_whole_file": True}
    unnamed = [name for index, name in enumerate(raw_frame) if name == get_default_name(index)]
    unused = [name for name in unnamed if attrs["has_header"] and _is_empty(raw_frame[name]).all()]
    if attrs.get("has_row_names"):
        unused.append(raw_frame.columns[0])
    return raw_frame.drop(columns=unused) if unused else raw_frame


def _read_format(
    path: Path, settings: FileSettings, expected: Collection[str], in_memory: bool
) -> Iterator[pd.DataFrame]:
    """Yield batches whose column labels are the unchanged header."""
    with path.open("rb") as file:
        signature = file.read(4)
    if signature == PARQUET_SIGNATURE:
        yield from read_parquet(path, check_rows=in_memory)
    elif signature in WORKBOOK_SIGNATURES:
        yield read_workbook(path, settings.sheet, expected, settings.header)
    else:
        if in_memory:
            limits.check_line_count(path)
        encoding = settings.encoding or detect_encoding(path)
        if path.suffix.lower() in JSON_SUFFIXES or signature.startswith(b'{"'):
            yield from read_json_lines(path, encoding)
            return
        dialect, notes = infer_dialect(path, encoding, expected, settings.header), _SharedList()
        table = read_csv_fast(path, dialect, settings.text_names) if in_memory else None
        for batch in read_delimited(path, dialect, notes) if table is None else [table]:
            batch.columns = dialect.header
            batch.attrs = {"delimiter": dialect.delimiter, "has_row_names": dialect.has_row_names}
            batch.attrs["notes"] = notes
            yield batch


def _find_repeated_headers(batch: pd.DataFrame, header: list[str]) -> list[int]:
    """Return the rows that repeat `header`, as in concatenated or paginated exports."""
    named_indices = [index for index, name in enumerate(header) if name.strip()]
    if len(named_indices) < 2:
        return []
    last_column = batch.iloc[:, named_indices[-1]]
    if not (is_string_column(last_column) or last_column.dtype == object):
        return []
    candidates = batch[last_column.astype("str").str.endswith(header[named_indices[-1]])]
    rows = zip(
        candidates.index, candidates.to_numpy(object) if len(candidates) else (), strict=True
    )
    return [i for i, row in rows if count_expected_names(row, header) > len(named_indices) / 2]


def _find_empty_rows(batch: pd.DataFrame) -> list[int]:
    indices = np.arange(len(batch))
    for name in batch:
        values = batch[name] if len(indices) == len(batch) else batch[name].iloc[indices]
        indices = indices[_is_empty(values)]
        if not len(indices):
            break
    return list(batch.index[indices])


def _is_empty(values: pd.Series) -> np.ndarray:
    if is_string_column(values):
        return np.asarray(pc.utf8_is_space(pa.array(values)).fill_null(True))
    if values.dtype == object:
        return np.array([not convert_to_text(value) for value in values], bool)
    return values.isna().to_numpy()


def _check_value_lengths(batch: pd.DataFrame, path: Path) -> None:
    for name, values in batch.items():
        if values.dtype == object:
            lengths = np.array([len(value) if isinstance(value, str) else 0 for value in values])
        elif is_string_column(values) and _get_max_bytes(values) > limits.MAX_VALUE_CHARACTERS:
            lengths = np.asarray(pc.utf8_length(pa.array(values)).fill_null(0))
        else:
            continue
        if len(lengths):
            row_number = values.index[lengths.argmax()] + 1
            subject = f'{path.name}, row {row_number}, column "{name}": the length of the value'
            remedy = "Shorten it, or look for a quote that is never closed."
            limits.check_limit(int(lengths.max()), limits.MAX_VALUE_CHARACTERS, subject, remedy)


def _get_max_bytes(values: pd.Series) -> int:
    return pc.max(pc.binary_length(pa.array(values))).as_py() or 0
