"""A user's directory of Parquet files, as Spark, Hive, Dask or pandas write one."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import unquote

import pandas as pd
import pyarrow as pa
import pyarrow.parquet

from tabfit.common.cluster import require_shared_path
from tabfit.common.errors import TabfitError
from tabfit.io.arrow import INDEX_NAME
from tabfit.io.readers.table import read_batches

HIVE_NULL = "__HIVE_DEFAULT_PARTITION__"
# Table formats whose directories keep deleted rows, each with the pattern of its metadata.
TABLE_FORMATS = {
    "Delta Lake": "_delta_log",
    "Apache Hudi": ".hoodie",
    "Apache Iceberg": "metadata/*.metadata.json",
}


@dataclass(frozen=True)
class DatasetFile:
    path: Path  # Absolute, for the workers.
    relative_path: Path
    row_range: range  # In the whole table.
    columns: frozenset[str]

    @property
    def partition_values(self) -> dict[str, str]:
        """The values that its directories' names give every row, as in year=2024/."""
        pairs = (unquote(part).partition("=") for part in self.relative_path.parent.parts)
        return {
            name: "" if value == HIVE_NULL else value
            for name, separator, value in pairs
            if separator and name not in self.columns
        }

    def read_batches(self) -> Iterator[pd.DataFrame]:
        for batch in read_batches(self.path):
            batch = batch.set_axis(batch.index + self.row_range.start)
            yield batch.assign(**self.partition_values)


def list_relative_paths(directory: Path) -> list[Path]:
    """List the files at any depth, except metadata, whose names start with "." or "_"."""
    files = (path for path in directory.rglob("*", recurse_symlinks=True) if not path.is_dir())
    relative_paths = sorted(path.relative_to(directory) for path in files)
    return [path for path in relative_paths if not any(part[0] in "._" for part in path.parts)]


def list_dataset_files(directory: Path) -> list[DatasetFile]:
    require_shared_path(directory)
    _refuse_table_formats(directory)
    files, row_count = [], 0
    for relative_path in list_relative_paths(directory):
        path = directory / relative_path
        try:
            metadata = pyarrow.parquet.read_metadata(path)
        except pa.ArrowException:
            raise TabfitError(
                f"{path} is no Parquet file, or is truncated. Save it again, or move it out of "
                f"{directory}."
            ) from None
        names = metadata.schema.to_arrow_schema().names
        columns = frozenset(name for name in names if not INDEX_NAME.fullmatch(name))
        row_range = range(row_count, row_count + metadata.num_rows)
        files.append(DatasetFile(path.absolute(), relative_path, row_range, columns))
        row_count = row_range.stop
    if not row_count:
        raise TabfitError(
            f"The directory {directory} has no Parquet file with rows. Check its name."
        )
    return files


def _refuse_table_formats(directory: Path) -> None:
    """Refuse a directory that is, contains or is a partition of a table with a transaction log."""
    resolved = directory.resolve()
    root = next(path for path in (resolved, *resolved.parents) if "=" not in path.name)
    for format_name, pattern in TABLE_FORMATS.items():
        if any(root.glob(pattern)) or any(directory.rglob(pattern)):
            raise TabfitError(
                f"{directory} is a table in the {format_name} format ({pattern}), so its Parquet "
                "files can include deleted rows. Export the current version as plain Parquet files."
            )
