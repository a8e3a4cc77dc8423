"""Reading a query's whole result: into a temporary file, or into a project's snapshot.

The snapshot lies in data/raw/, so DVC versions it and the pipeline never needs the database.
"""

import hashlib
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
from tqdm import tqdm

from tabfit.common import paths
from tabfit.common.errors import TabfitError
from tabfit.common.files import replace_atomically
from tabfit.io import limits
from tabfit.io.credentials import mask_secrets, require_masked, restore_secrets
from tabfit.io.sql.spooling import BatchSpool
from tabfit.io.sql.urls import parse_database_url
lazy from tabfit.io.sql.connection import open_query

SNAPSHOT = paths.RAW / "query.parquet"
# Keys of the snapshot's Parquet metadata.
QUERY_HASH, ROWS_HASH = "tabfit_query_hash", "tabfit_rows_hash"


@contextmanager
def export_query(url: str, query: str, *, allow_empty: bool = False) -> Iterator[Path]:
    """Yield a temporary Parquet file of the result. `url` may be full or masked."""
    with tempfile.TemporaryDirectory() as directory:
        spool, _ = _spool_result(url, query, Path(directory), allow_empty)
        path = Path(directory, SNAPSHOT.name)
        spool.write_parquet(path)
        yield path


def update_snapshot(url: str, query: str, project_directory: Path = Path()) -> Path:
    """Run the query, and replace the snapshot only if it differs in more than its row order."""
    path = project_directory / SNAPSHOT
    with tempfile.TemporaryDirectory() as directory:
        spool, rows_hash = _spool_result(url, query, Path(directory), allow_empty=False)
        metadata = {QUERY_HASH: _hash_query(url, query), ROWS_HASH: rows_hash}
        if _read_metadata(path) == metadata:
            print(f"The {spool.row_count:,} rows are those of {SNAPSHOT}.", file=sys.stderr)
        else:
            with replace_atomically(path) as temporary_path:
                spool.write_parquet(temporary_path, metadata)
    return path


def has_snapshot(url: str, query: str) -> bool:
    return _read_metadata(SNAPSHOT).get(QUERY_HASH) == _hash_query(url, query)


def require_snapshot(url: str, query: str) -> Path:
    """Return the snapshot of the source in params.yaml. A stage may not write its own input."""
    require_masked(url)
    if not has_snapshot(url, query):
        raise TabfitError(
            f"{SNAPSHOT} does not hold the result of data.query on data.source. Run `tabfit run`, "
            "which reads the database, or `dvc pull`."
        )
    return SNAPSHOT


def _spool_result(
    url: str, query: str, directory: Path, allow_empty: bool
) -> tuple[BatchSpool, str]:
    """Also return a hash of the result. It sums the rows' hashes, so their order has no effect."""
    parse_database_url(url)  # A malformed URL cannot be masked, so it must not be printed.
    print(f"Reading {mask_secrets(url)}", file=sys.stderr)
    with (
        open_query(restore_secrets(url), query) as (names, batches),
        tqdm(unit=" rows", unit_scale=True, leave=False, disable=None) as progress,
    ):
        spool, hash_sum = BatchSpool(names, directory), 0
        for rows in batches:
            spool.append_rows(rows)
            limits.check_row_count(spool.row_count, "the query's result")
            hash_sum += sum(int(_hash_value(tuple(row)), 16) for row in rows)
            progress.update(len(rows))
    if not (spool.row_count or allow_empty):
        raise TabfitError(f"The query on {mask_secrets(url)} returned no rows. Check its filters.")
    return spool, _hash_value((names, hash_sum))


def _read_metadata(path: Path) -> dict[str, str]:
    """A missing or damaged file has none."""
    try:
        metadata = pq.read_schema(path).metadata or {}
    except OSError, pa.ArrowException:
        return {}
    return {key.decode(): value.decode() for key, value in metadata.items()}


def _hash_query(url: str, query: str) -> str:
    return _hash_value((mask_secrets(url), query))


def _hash_value(value: object) -> str:
    return hashlib.blake2b(repr(value).encode(), digest_size=16).hexdigest()
