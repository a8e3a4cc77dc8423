"""Describing a difference by the statistic that moved."""

import math

import pandas as pd

from tabfit.metrics.hypothesis_tests import Difference

MAX_DECIMALS = 17


def describe_rates(difference: Difference) -> str:
    return f"in {difference.current:.1%} of the rows, against {difference.reference:.1%}"


def describe_shift(
    reference: pd.Series, current: pd.Series, difference: Difference, threshold: float
) -> str:
    """`threshold` is where the distributions differ most. The medians are added if they agree."""
    if not difference.effect_size:
        return "the same distribution as the reference"
    values = pd.concat([reference, current])
    threshold_text = _format_threshold(threshold, values[values > threshold].min())
    reference_rate, current_rate = (reference > threshold).mean(), (current > threshold).mean()
    if is_higher := current_rate > reference_rate:
        text = f"more high values: {current_rate:.1%} are above {threshold_text}"
        text += f", against {reference_rate:.1%}"
    else:
        text = f"more low values: {1 - current_rate:.1%} are at most {threshold_text}"
        text += f", against {1 - reference_rate:.1%}"
    median_change = difference.current - difference.reference
    if median_change and (median_change > 0) == is_higher:
        old_median, new_median = format_distinct(difference.reference, difference.current)
        text += f". The median {'rose' if is_higher else 'fell'} from {old_median} to {new_median}"
    return f"{text} (distance {difference.effect_size:.2f})"


def format_distinct(first: float, second: float) -> tuple[str, str]:
    """Format two unequal numbers to four digits, or to two digits of their difference if finer."""
    difference_decimals = _count_decimals(first - second, digits=2)
    first_text, second_text = (
        _format_rounded(value, max(_count_decimals(value, digits=4), difference_decimals))
        for value in (first, second)
    )
    return first_text, second_text


def _count_decimals(value: float, digits: int) -> int:
    """Return the decimals that show `digits` significant digits of `value`."""
    return max(digits - 1 - math.floor(math.log10(abs(value))), 0) if value else 0


def _format_threshold(value: float, next_value: float) -> str:
    """Return a short number from `value` up to `next_value`, which divides the rows as it does."""
    for decimals in range(MAX_DECIMALS):
        for candidate in (value, (value + next_value) / 2):
            if value <= round(candidate, decimals) < next_value:
                return _format_rounded(candidate, decimals)
    return repr(value)


def _format_rounded(value: float, decimals: int) -> str:
    separator = "," if abs(value) >= 10_000 else ""  # A year takes none.
    text = f"{value:z{separator}.{decimals}f}"
    return text.rstrip("0").removesuffix(".") if decimals else text
