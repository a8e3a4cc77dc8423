"""Predicting a whole file, one batch of rows at a time."""

import copy
import itertools
import os
import shutil
import sys
import tempfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import BinaryIO

import pandas as pd

from tabfit.common.errors import TabfitError
from tabfit.common.files import replace_atomically
from tabfit.common.formatting import format_names
from tabfit.io.readers.table import read_batches
from tabfit.io.writers.delimited import write_delimited
from tabfit.io.writers.json_lines import write_json_lines
from tabfit.io.writers.parquet import write_parquet
from tabfit.io.writers.workbook import convert_numeric_text, write_workbook
from tabfit.modeling.model import Model
from tabfit.prediction.summary import BatchSummary
from tabfit.schema.columns import Schema
from tabfit.schema.new_files import infer_file_schema, name_columns
from tabfit.schema.settings import FormatSettings
lazy from tabfit.modeling.comparables import Comparables

PIPE = Path("-")
COLUMN_PREFIX = "tabfit_"
EXPLAINED_CHUNK_ROWS = 1024  # Explaining is slow, so progress is reported in small steps.
WRITERS: dict[str, Callable[[Iterable[pd.DataFrame], BinaryIO], None]] = {
    "csv": write_delimited,
    "tsv": partial(write_delimited, delimiter="\t"),
    "parquet": write_parquet,
    "xlsx": write_workbook,
    "jsonl": write_json_lines,
    "ndjson": write_json_lines,
}


@dataclass(frozen=True)
class BatchOptions:
    explain: bool = False
    format: str | None = None  # A key of WRITERS. None selects it by the output's suffix.
    reading: FormatSettings = field(default_factory=FormatSettings)
    as_of: str | None = None
    comparables: Comparables | None = None
    comparable_count: int = 0
    partition_values: dict[str, str] = field(default_factory=dict)  # From names like year=2024/.


def predict_file(
    model: Model,
    source: Path,
    output: Path,
    options: BatchOptions,
    report_progress: Callable[[int], object] = lambda row_count: None,
) -> BatchSummary:
    """Write every row of `source` with its prediction. Either path may be `-`, for a pipe."""
    output_format = _get_output_format(output, options.format)
    summary, notes = BatchSummary(), ()
    if source.is_file() and output.is_file() and source.samefile(output):
        raise TabfitError(f"{output} is the input too. Give the output a name of its own.")

    def predict_batch(batch: pd.DataFrame) -> pd.DataFrame:
        nonlocal summary, notes
        details = _predict_chunks(model, batch, options, report_progress)
        summary += BatchSummary.from_details(details)
        notes = batch.attrs.get("notes", ())
        return _append_details(_restore_header(batch, output_format, model.schema), details)

    with _buffer_pipe(source) as path, _open_output(output) as file:
        file_schema, batches = _read_source(path, model.schema, options.reading)
        summary += BatchSummary.from_schemas(model.schema, file_schema)
        model = replace(model, schema=file_schema)
        WRITERS[output_format](map(predict_batch, batches), file)
    return replace(summary, notes=tuple(notes))


def _read_source(
    path: Path, schema: Schema, settings: FormatSettings
) -> tuple[Schema, Iterator[pd.DataFrame]]:
    """Return the formats that the whole file proves, and its batches."""

    def read_named_batches() -> Iterator[pd.DataFrame]:
        for batch in read_batches(path, settings, schema.input_names, keep_empty_rows=True):
            yield name_columns(batch, schema)

    batches = read_named_batches()
    head = list(itertools.islice(batches, 2))
    parsed_names = [column.name for column in schema.inputs if column.kind in ("number", "date")]
    is_typed = all(name in head[0] and head[0][name].dtype.kind in "fiubM" for name in parsed_names)
    # A long file of text is read twice, since its proofs may be anywhere in it.
    evidence = head if len(head) == 1 or is_typed else read_named_batches()
    return infer_file_schema(schema, evidence, settings), _chain_batches(head, batches)


def _chain_batches(
    head: list[pd.DataFrame], rest: Iterator[pd.DataFrame]
) -> Iterator[pd.DataFrame]:
    while head:
        yield head.pop(0)  # Unlike itertools.chain, this frees each batch after use.
    yield from rest


def _predict_chunks(
    model: Model,
    batch: pd.DataFrame,
    options: BatchOptions,
    report_progress: Callable[[int], object],
) -> pd.DataFrame:
    inputs, row_count, chunks = batch.assign(**options.partition_values), max(len(batch), 1), []
    chunk_size = EXPLAINED_CHUNK_ROWS if options.explain else row_count
    for start in range(0, row_count, chunk_size):
        chunk = inputs.iloc[start : start + chunk_size]
        details = model.predict_details(chunk, options.explain, options.as_of)
        chunks.append(_append_comparables(details, model, chunk, options))
        report_progress(len(chunk))
    return pd.concat(chunks).astype({"warnings": "str"})


def _append_comparables(
    details: pd.DataFrame, model: Model, chunk: pd.DataFrame, options: BatchOptions
) -> pd.DataFrame:
    if options.comparables is None:
        return details
    comparables = copy.copy(options.comparables)
    comparables.model = model  # Its schema has the formats of this file.
    rows = model.convert_rows(chunk, options.as_of)
    return pd.concat([details, comparables.build_columns(rows, options.comparable_count)], axis=1)


def _get_output_format(output: Path, requested_format: str | None) -> str:
    output_format = requested_format or output.suffix.lower().removeprefix(".") or "csv"
    if output.is_dir():
        raise TabfitError(
            f"{output} is a directory. Name a file, such as {output / 'predicted.csv'}."
        )
    if output_format not in WRITERS:
        raise TabfitError(
            f'tabfit does not write "{output_format}" files. End the output\'s name in one of '
            f"{format_names(WRITERS)}, or give that as --format."
        )
    return output_format


def _restore_header(batch: pd.DataFrame, output_format: str, schema: Schema) -> pd.DataFrame:
    """Return the input under its file's names, as far as `output_format` can hold them."""
    header = batch.attrs["header"] if batch.attrs["has_header"] else list(batch)
    if output_format == "xlsx" and "delimiter" in batch.attrs:
        batch = convert_numeric_text(batch, schema.get_names("number", "coordinates", "target"))
    # A workbook stores every number as a float, a code such as 98101 too.
    float_names = [name for name, dtype in batch.dtypes.items() if dtype == "float64"]
    batch = batch.astype(batch[float_names].convert_dtypes().dtypes.to_dict())
    if output_format in ("csv", "tsv", "xlsx") or len(set(header)) == len(header):
        return batch.set_axis(header, axis=1)
    return batch


def _append_details(batch: pd.DataFrame, details: pd.DataFrame) -> pd.DataFrame:
    while details.columns.isin(batch.columns).any():
        details = details.add_prefix(COLUMN_PREFIX)
    return pd.concat([batch, details], axis=1)


@contextmanager
def _buffer_pipe(source: Path) -> Iterator[Path]:
    """Yield `source`, or a temporary copy of a pipe, since the reader makes several passes."""
    if source != PIPE and not source.is_fifo():
        yield source
        return
    with tempfile.TemporaryDirectory() as directory:
        temporary_path = Path(directory, "input")
        pipe = sys.stdin.buffer if source == PIPE else source.open("rb")
        with pipe, temporary_path.open("wb") as file:
            shutil.copyfileobj(pipe, file)
        yield temporary_path


@contextmanager
def _open_output(output: Path) -> Iterator[BinaryIO]:
    """A file is replaced atomically. A pipe or a device is written directly."""
    if output == PIPE:
        yield sys.stdout.buffer
        sys.stdout.buffer.flush()
    elif output.exists() and not output.is_file():
        with output.open("wb") as file:
            yield file
    else:
        with (
            replace_atomically(output.resolve()) as temporary_path,
            temporary_path.open("wb") as file,
        ):
            if output.exists():
                shutil.copymode(output, temporary_path)  # A private file stays private.
            yield file
            file.flush()
            os.fsync(file.fileno())  # Some file systems report a full disk only here.
