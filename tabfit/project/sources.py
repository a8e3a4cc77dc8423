"""The source that a command reads: a file, or a query on a database, by default the project's."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from tabfit.common import paths
from tabfit.common.errors import TabfitError
from tabfit.io.sql.urls import URL_FORMS, check_query, get_sqlite_path, is_database_url
lazy from tabfit.common.settings import load_params, read_settings
lazy from tabfit.io.sql.results import export_query, has_snapshot, update_snapshot
lazy from tabfit.schema.settings import DataSettings


def resolve_source(source: str | Path | None, query: str | None) -> str:
    """Return `source`, or the project's database if there is only a query."""
    if source is None:
        params = load_params() if paths.PARAMS.exists() else {}
        source = str((params.get("data") or {}).get("source"))
        if query is None:
            raise TabfitError("Name the file of rows, or select them with --query.")
        if not is_database_url(source):
            raise TabfitError(
                "--query needs a database, and no params.yaml here has one as data.source. "
                f"Name it before the options, as {URL_FORMS}."
            )
    check_query(str(source), query)
    return str(source)


def protect_database_file(url: str, output: Path) -> None:
    if get_sqlite_path(url) == output.resolve():
        raise TabfitError(f"{output} is the database. Give the output a name of its own.")


@contextmanager
def open_source(source: str, query: str | None, *, allow_empty: bool = False) -> Iterator[Path]:
    """Yield the path of a resolved source. A query's result is a temporary file."""
    if query is None:
        yield Path(source)
    else:
        with export_query(source, query, allow_empty=allow_empty) as path:
            yield path


def take_missing_snapshot() -> None:
    """Run the query of a valid params.yaml, unless the snapshot already holds its result."""
    if load_params()["data"].get("query"):  # Otherwise the settings' imports are not needed.
        settings = read_settings("data", DataSettings)
        if settings.query and not has_snapshot(settings.source, settings.query):
            update_snapshot(settings.source, settings.query)
