"""Tables on the terminal."""

import re
from collections.abc import Iterable, Sequence

lazy from rich import box
lazy from rich.console import Console
lazy from rich.table import Table

from tabfit.common.formatting import format_number

NUMERIC_TEXT = re.compile(r"(?:[-+\d,.%e]| to )*")


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    table = Table(box=box.SIMPLE_HEAD, show_edge=False)
    text_rows = [[_format_value(value) for value in row] for row in rows]
    for index, name in enumerate(header):
        is_numeric = all(NUMERIC_TEXT.fullmatch(row[index]) for row in text_rows)
        table.add_column(name, justify="right" if is_numeric else "left", overflow="fold")
    for row in text_rows:
        table.add_row(*row)
    # With markup off, a column named [b] stays text.
    Console(markup=False, emoji=False, highlight=False).print(table)


def _format_value(value: object) -> str:
    return format_number(value) if isinstance(value, float) else str(value)
