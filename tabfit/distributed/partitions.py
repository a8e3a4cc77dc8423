"""A directory of typed partitions, with an index that lists them."""

import hashlib
from collections.abc import Iterable
from pathlib import Path

import pandas as pd
import pyarrow.parquet

from tabfit.common.cluster import map_on_cluster, require_shared_path
from tabfit.common.files import compute_sha256, read_json, write_json, write_parquet

INDEX_NAME = "index.json"


def write_partition(frame: pd.DataFrame, path: Path) -> list[Path]:
    """Write `frame` unless it is empty, and return the paths that were written."""
    if frame.empty:
        return []
    write_parquet(frame, path)
    return [path]


def write_index(partition_paths: Iterable[Path], directory: Path) -> None:
    write_json([path.name for path in partition_paths], directory / INDEX_NAME)
    for temporary_path in directory.glob(".*.partial"):  # Left by a lost worker.
        temporary_path.unlink(missing_ok=True)


def list_partitions(directory: Path) -> list[Path]:
    """Return absolute paths, for the workers. A table of one file has no partitions."""
    if names := (directory / INDEX_NAME).exists() and read_json(directory / INDEX_NAME):
        require_shared_path(directory)
    return [directory.absolute() / name for name in names or ()]


def count_rows(partition_paths: list[Path]) -> int:
    return sum(pyarrow.parquet.read_metadata(path).num_rows for path in partition_paths)


def compute_combined_sha256(files: list[Path]) -> str:
    """Return the checksum of one file, or that of several files' checksums."""
    first, *others = map_on_cluster(compute_sha256, [file.absolute() for file in files])
    return hashlib.sha256("".join([first, *others]).encode()).hexdigest() if others else first
