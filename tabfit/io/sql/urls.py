"""Recognizing and parsing a database URL."""

import re
from pathlib import Path

lazy import sqlalchemy as sa

from tabfit.common.errors import TabfitError
from tabfit.io.credentials import mask_secrets

DATABASE_URL = re.compile(r"(sqlite|postgres(ql)?)(\+\w+)?://", re.I)
URL_FORMS = "sqlite:///sales.db or postgresql://user:password@host/database"


def is_database_url(source: str) -> bool:
    return bool(DATABASE_URL.match(source))


def check_query(source: str, query: str | None) -> None:
    """Require a query for a database, and refuse one for any other source."""
    if is_database_url(source) and not (query and query.strip()):
        raise TabfitError(
            "A database source needs a query. Give one, such as SELECT * FROM sales, as --query "
            "or as data.query in params.yaml."
        )
    if query is not None and not is_database_url(source):
        raise TabfitError(
            f"A query needs a SQLite or PostgreSQL URL, but the source is {mask_secrets(source)}. "
            f"Write it as {URL_FORMS}."
        )


def parse_database_url(url: str) -> sa.URL:
    """Return the URL with the driver that tabfit uses, whichever one it names."""
    try:
        parsed_url, masked_url = sa.make_url(url), sa.make_url(mask_secrets(url))
    except sa.exc.ArgumentError, ValueError:
        raise _make_invalid_url_error() from None
    if url.lower().startswith("sqlite"):
        if parsed_url.host or not parsed_url.database:
            raise _make_invalid_url_error()
        return parsed_url.set(drivername="sqlite")
    # Otherwise a part of the password would be printed, or be looked up as a host name.
    addresses = {(each.host, each.database) for each in (parsed_url, masked_url)}
    if masked_url.password or len(addresses) > 1:
        raise _make_invalid_url_error()
    return parsed_url.set(drivername="postgresql+psycopg")


def get_sqlite_path(url: str) -> Path | None:
    parsed_url = parse_database_url(url)
    is_sqlite = parsed_url.drivername == "sqlite"
    return Path(str(parsed_url.database)).expanduser().resolve() if is_sqlite else None


def make_url_absolute(url: str) -> str:
    """Return a URL that names the same database from any working directory."""
    if path := get_sqlite_path(url):
        return sa.URL.create("sqlite", database=path.as_posix()).render_as_string()
    return url


def _make_invalid_url_error() -> TabfitError:
    """The message does not quote the URL, since a malformed one cannot be masked."""
    return TabfitError(
        f"The database URL is not valid. Write it as {URL_FORMS}, and percent-encode special "
        "characters in the password, such as %40 for @."
    )
