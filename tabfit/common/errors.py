"""Errors that a user can fix. Each says what is wrong, where, and what to do."""

import atexit
import gc
import sys
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
lazy import difflib

from tabfit.common.formatting import format_names

ERROR_EXIT_STATUS = 2
REFUSAL_EXIT_STATUS = 3  # Valid input that led to a refused model or an alarm.
INTERRUPT_EXIT_STATUS = 130


class TabfitError(ValueError):
    """Invalid input: a file, a setting or a value."""


def suggest_choice(name: object, choices: Iterable[str]) -> str:
    """Return a sentence that names the closest of `choices`, or else lists them."""
    by_lowercase = {choice.casefold(): choice for choice in choices}
    if matches := difflib.get_close_matches(str(name).casefold(), by_lowercase, n=1):
        return f'Did you mean "{by_lowercase[matches[0]]}"?'
    return f"Choose from: {format_names(by_lowercase.values(), 12)}."


def require_column(name: str, columns: Collection[str], key: str, table: str = "the table") -> str:
    """Return `name`, the value of the setting `key`, if it is among `columns`."""
    if name not in columns:
        raise TabfitError(
            f'params.yaml: {key} is "{name}", but {table} has no such column. '
            + suggest_choice(name, columns)
        )
    return name


@contextmanager
def exit_on_error() -> Iterator[None]:
    """End the process with a message and an exit status instead of a traceback."""
    # The garbage collection at exit would take a quarter of a second.
    atexit.register(gc.freeze)
    try:
        yield
    except (TabfitError, OSError) as error:
        print(f"error: {error}", file=sys.stderr)
        raise SystemExit(ERROR_EXIT_STATUS) from None
    except MemoryError:
        print(
            "error: Out of memory. Allow more, lower compute.threads, or pass the table as a "
            "directory of Parquet files.",
            file=sys.stderr,
        )
        raise SystemExit(ERROR_EXIT_STATUS) from None
    except KeyboardInterrupt:
        raise SystemExit(INTERRUPT_EXIT_STATUS) from None
