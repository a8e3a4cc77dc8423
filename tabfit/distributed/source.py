"""Parsing a directory of Parquet files, and drawing the sample that the other stages use."""

from collections import Counter, defaultdict
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from tabfit.common import paths
from tabfit.common.cluster import map_on_cluster
from tabfit.common.errors import TabfitError
from tabfit.common.formatting import format_names
from tabfit.distributed.dataset import DatasetFile, list_dataset_files
from tabfit.distributed.partitions import write_index, write_partition
from tabfit.schema.columns import Schema, convert_to_frame, find_columns
from tabfit.schema.keys import compute_row_keys, hash_to_unit_interval
from tabfit.schema.reading_report import merge_examples, select_examples, select_raw_examples
from tabfit.schema.settings import DataSettings
from tabfit.schema.table import TypedTable, drop_unweighted_rows, parse_table

MAX_SAMPLE_ROWS = 100_000
MAX_SAMPLE_VALUES = 10_000_000
MAX_SAMPLE_FRACTION = 0.2  # The sample validates the booster, so it cannot train it.
SAMPLE_SEED = 2**32  # No split has this seed, so the two draws are independent.


@dataclass(frozen=True)
class _ParsedBatch:
    """What stays in memory of a batch once its partition is written."""

    sample: pd.DataFrame
    partition_paths: list[Path]
    missing_target_count: int
    zero_weight_count: int
    missing_target_examples: list[dict[str, Any]]
    invalid_counts: Counter[str]
    invalid_examples: dict[str, list[dict[str, Any]]]


def sample_dataset(directory: Path) -> pd.DataFrame:
    """Return raw rows from all parts of the table, from which to infer its schema."""
    files = _list_table_files(directory)
    fraction = _compute_sample_fraction(files)

    def sample_file(file: DatasetFile) -> pd.DataFrame:
        return pd.concat(
            batch[hash_to_unit_interval(batch.index.to_numpy(np.uint64), SAMPLE_SEED) < fraction]
            for batch in file.read_batches()
        )

    sample = pd.concat(map_on_cluster(sample_file, files))
    for name in sample:  # A row counter must still be recognizable in the sample.
        if sample[name].dtype.kind in "iu":
            offsets = sample[name].to_numpy(float, na_value=np.nan) - sample.index
            if offsets.min() in (0, 1) and (offsets == offsets.min()).all():
                sample[name] = np.arange(len(sample))
    return sample


def parse_dataset(directory: Path, settings: DataSettings, output_directory: Path) -> TypedTable:
    """Return the typed sample, and write the other rows as partitions. The counts cover both."""
    if not directory.absolute().is_relative_to(paths.RAW.absolute()):
        raise TabfitError(
            f'params.yaml names "{directory}", where DVC would not see it change. '
            f"Move it to {paths.RAW / directory.name} and name that."
        )
    files, output_directory = _list_table_files(directory), output_directory.absolute()
    inferred = parse_table(sample_dataset(directory), settings, directory.name)
    schema, fraction = inferred.schema, min(_compute_sample_fraction(files), MAX_SAMPLE_FRACTION)
    _require_distinct_keys(inferred, fraction)

    def parse_file(file: DatasetFile) -> list[_ParsedBatch]:
        return [_parse_batch(b, schema, fraction, output_directory) for b in file.read_batches()]

    batches = [batch for batches in map_on_cluster(parse_file, files) for batch in batches]
    write_index([path for batch in batches for path in batch.partition_paths], output_directory)
    sample = pd.concat(batch.sample for batch in batches)
    counts = {"rows_read": files[-1].row_range.stop, "sample_rows": len(sample)}
    return replace(inferred, frame=sample, counts=inferred.counts | counts | _merge_counts(batches))


def _parse_batch(
    batch: pd.DataFrame, schema: Schema, fraction: float, output_directory: Path
) -> _ParsedBatch:
    # Without `missing_words`, every invalid value is counted, as in a table of one file.
    values, failures = schema.read(batch, [replace(c, missing_words=()) for c in schema.columns])
    frame = convert_to_frame(values, batch.index).dropna(subset=schema.target)
    missing_target_count = len(batch) - len(frame)
    if schema.weight:
        frame = drop_unweighted_rows(frame, schema.weight, "the table")
    # Drawn by key, so that a row and its duplicates are all in the sample or all outside it.
    is_sampled = hash_to_unit_interval(compute_row_keys(frame, schema), SAMPLE_SEED) < fraction
    raw_targets = batch[find_columns(batch, [schema.target])[schema.target]]
    texts_by_column = defaultdict(list)
    for failure in failures:
        texts_by_column[failure.column].append((batch.index[failure.row], failure.text))
    path = output_directory / f"{batch.index.min():012}.parquet"
    return _ParsedBatch(
        sample=frame[is_sampled],
        partition_paths=write_partition(frame[~is_sampled], path),
        missing_target_count=missing_target_count,
        zero_weight_count=len(batch) - missing_target_count - len(frame),
        missing_target_examples=select_raw_examples(raw_targets[np.isnan(values[schema.target])]),
        invalid_counts=Counter(failure.column for failure in failures),
        invalid_examples={name: select_examples(texts) for name, texts in texts_by_column.items()},
    )


def _merge_counts(batches: list[_ParsedBatch]) -> dict[str, Any]:
    invalid_counts = sum((batch.invalid_counts for batch in batches), Counter[str]())
    return {
        "rows_of_totals": 0,
        "rows_of_notes": 0,
        "rows_without_target": sum(batch.missing_target_count for batch in batches),
        "rows_of_zero_weight": sum(batch.zero_weight_count for batch in batches),
        "unreadable_cells": dict(invalid_counts),
        "examples": {
            "rows_without_target": merge_examples(*(b.missing_target_examples for b in batches)),
            "unreadable_cells": {
                name: merge_examples(*(batch.invalid_examples.get(name, []) for batch in batches))
                for name in invalid_counts
            },
        },
    }


def _list_table_files(directory: Path) -> list[DatasetFile]:
    """Return the files that have rows, which must all have the same columns."""
    files = [file for file in list_dataset_files(directory) if file.row_range]
    first_names, *other_names = ({*file.columns, *file.partition_values} for file in files)
    for file, names in zip(files[1:], other_names, strict=True):
        if names != first_names:
            raise TabfitError(
                f"In {directory}, only one of {files[0].relative_path} and {file.relative_path} "
                f"has the column {format_names(sorted(names ^ first_names))}. Give every file the "
                "same columns."
            )
    return files


def _compute_sample_fraction(files: list[DatasetFile]) -> float:
    return (
        min(MAX_SAMPLE_ROWS, MAX_SAMPLE_VALUES / len(files[0].columns)) / files[-1].row_range.stop
    )


def _require_distinct_keys(table: TypedTable, fraction: float) -> None:
    """Refuse a key that many rows share, which would dominate the sample or be absent from it."""
    max_count = np.unique_counts(compute_row_keys(table.frame, table.schema)).counts.max()
    if max_count > max(fraction * len(table.frame) / 10, 10):
        raise TabfitError(
            f"Too many rows have the same {format_names(table.schema.key)} to be split by hash. "
            "Add a column that identifies rows, and name it as data.columns.id in params.yaml."
        )
