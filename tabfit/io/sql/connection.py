"""Running a query on a connection that the database itself keeps read-only."""

import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import sqlalchemy as sa

from tabfit.common.errors import TabfitError
from tabfit.io import limits
from tabfit.io.credentials import MASK, format_remedy, mask_secrets
from tabfit.io.sql.urls import get_sqlite_path, parse_database_url

type RowBatch = Sequence[Sequence[Any]]

BATCH_VALUES = 500_000
TIMEOUT_SECONDS = 30  # For a server to accept a connection, or for SQLite's writer to finish.
QUERY_RULE = "It must be one SELECT statement, since the connection is read-only."


@contextmanager
def open_query(url: str, query: str) -> Iterator[tuple[list[str], Iterator[RowBatch]]]:
    """Yield the column names and the batches of rows. `url` may hold secrets."""
    masked_url = mask_secrets(url)
    with _connect_read_only(url) as connection:
        try:
            # Without parameters, the driver gives no meaning to % or :name in the query.
            options = {"stream_results": True, "no_parameters": True}
            with connection.exec_driver_sql(query, execution_options=options) as result:
                if not result.returns_rows:
                    raise TabfitError(f"The query on {masked_url} returns no table. {QUERY_RULE}")
                names = list(result.keys())
                limits.check_column_count(len(names), "the query's result")
                yield names, result.partitions(BATCH_VALUES // max(len(names), 1))
        except sa.exc.DBAPIError as error:
            if error.connection_invalidated:
                raise TabfitError(
                    f"The connection to {masked_url} was lost before all rows were read: "
                    f"{_describe_error(error)}. Nothing was written. Try again."
                ) from None
            raise TabfitError(
                f"The query failed on {masked_url}: {_describe_error(error)}. {QUERY_RULE}"
            ) from None


def _connect_read_only(url: str) -> sa.Connection:
    """Nothing is ever committed: closing the connection rolls its transaction back."""
    path = get_sqlite_path(url)
    try:
        return (_create_sqlite_engine(path) if path else _create_postgresql_engine(url)).connect()
    except sa.exc.DBAPIError as error:
        masked_url, user = mask_secrets(url), parse_database_url(url).username
        cause = _describe_error(error).replace(f'user "{user}"', f'user "{MASK}"')
        remedy = "Check the URL, and that the database is available."
        if masked_url != url:
            remedy += f" Have its secrets changed? {format_remedy(masked_url)}"
        raise TabfitError(f"Could not connect to {masked_url}: {cause}. {remedy}") from None


def _create_sqlite_engine(path: Path) -> sa.Engine:
    if not path.is_file():
        raise TabfitError(
            f"There is no SQLite database {path}. A relative path follows three slashes, as in "
            "sqlite:///sales.db, and an absolute path has a fourth."
        )

    def open_database() -> sqlite3.Connection:
        connection = sqlite3.connect(f"{path.as_uri()}?mode=ro", timeout=TIMEOUT_SECONDS, uri=True)
        # Even in that mode, VACUUM INTO could write another file, which it attaches.
        connection.setlimit(sqlite3.SQLITE_LIMIT_ATTACHED, 0)
        return connection

    return sa.create_engine("sqlite://", creator=open_database, poolclass=sa.NullPool)


def _create_postgresql_engine(url: str) -> sa.Engine:
    try:
        import psycopg
    except ImportError:
        raise TabfitError(
            "PostgreSQL needs a driver. Install tabfit's extra `postgresql`: in a clone of tabfit, "
            'run `uv sync --extra postgresql` or `pip install ".[postgresql]"`.'
        ) from None
    parsed_url = parse_database_url(url)
    parameters = {"connect_timeout": str(TIMEOUT_SECONDS), **parsed_url.query}
    return sa.create_engine(
        parsed_url.set(query=parameters),
        module=psycopg,
        poolclass=sa.NullPool,
        execution_options={"postgresql_readonly": True},
    )


def _describe_error(error: sa.exc.DBAPIError) -> str:
    """Return the driver's first line. The others quote the statement that wraps the query."""
    return str(error.orig).strip().partition("\n")[0].rstrip(".")
