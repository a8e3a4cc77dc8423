"""Formatting values for templates and plots."""

import math
import re
from datetime import datetime

from tabfit.common.formatting import format_number

MAX_VALUE_LENGTH = 60
MARKDOWN_SYNTAX = re.compile(r"[\\`*_\[\]<>|$&~#{}]|:(?=//)|(?<=www)\.")


def is_number(value: float | None) -> bool:
    return value is not None and not math.isnan(value)


def format_count(count: int) -> str:
    return f"{count:,}"


def format_percent(fraction: float | None, digits: int = 0, sign: str = "") -> str:
    return f"{fraction:{sign}z,.{digits}%}" if is_number(fraction) else "-"


def format_fixed(value: float | None, digits: int = 2) -> str:
    return f"{value:z,.{digits}f}" if is_number(value) else "-"


def format_signed(value: float | None) -> str:
    return ("+" if value and value > 0 else "") + format_number(value)


def format_metric(value: float | None, metric: str) -> str:
    """Format a metric's value. R² gets fixed decimals, or the baseline's would read -4.288e-05."""
    if metric == "r2":
        return format_fixed(value, 3)
    return format_signed(value) if metric == "bias" else format_number(value)


def format_value(value: object, max_length: int = MAX_VALUE_LENGTH) -> str:
    """Format a name or value of the user's table on one line of at most `max_length` characters."""
    if value is None or value != value:
        return "(missing)"
    if isinstance(value, datetime):
        return f"{value:%Y-%m-%d %H:%M}".removesuffix(" 00:00")
    if isinstance(value, float):  # A year takes no thousands separator.
        return f"{value:,.0f}" if 1e4 <= abs(value) < 1e15 else f"{value:.5g}"
    text = "".join(character if character.isprintable() else " " for character in str(value))
    if len(text) <= max_length:
        return text
    # The middle is elided, since long names often differ only in their suffix.
    suffix_length = max_length // 3
    return f"{text[: max_length - suffix_length - 1]}…{text[-suffix_length:]}"


def escape_markdown(text: object) -> str:
    """Escape `text`, so that it makes no markup, link, formula or mention in a pull request."""
    one_line = " ".join(str(text).split())
    return MARKDOWN_SYNTAX.sub(r"\\\g<0>", one_line).replace("@", "@&#8203;")
