"""Numbers and names as text."""

import math
from collections.abc import Iterable


def format_number(value: float | None) -> str:
    """Format to about four significant digits: 36,912 or 0.6605."""
    if value is None or math.isnan(value):
        return "-"
    return f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.4g}"


def format_exact(value: float) -> str:
    """Format with enough digits that the text can be pasted into params.yaml."""
    return f"{value:.12g}"


def format_names(names: Iterable[object], max_count: int = 6) -> str:
    """Quote and join the first `max_count` names, and count the rest."""
    quoted = [f'"{name}"' for name in names]
    suffix = f" and {len(quoted) - max_count} more" if len(quoted) > max_count else ""
    return ", ".join(quoted[:max_count]) + suffix
