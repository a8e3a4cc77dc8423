"""Inferring the units in which a column of quantities is written."""

import math
import statistics
from collections import Counter
from collections.abc import Iterable
from dataclasses import replace

import numpy as np
import pandas as pd

from tabfit.io.values import Percentage
from tabfit.schema.columns import Column
from tabfit.schema.evidence import MIN_PROOFS, SAMPLE_SIZE
from tabfit.schema.labels import sample_values
from tabfit.schema.numbers import read_numbers
from tabfit.schema.quantities import DecimalMark, Quantity, parse_quantity
from tabfit.schema.units import (
    AMBIGUOUS_MAGNITUDES,
    MEASURES,
    NO_UNIT,
    Unit,
    compute_conversion_factor,
    get_dimension,
)

MIN_MAIN_UNIT_FRACTION = 0.25  # Of its dimension's values. Among such units, the preferred wins.
MAX_OTHER_UNITS = 8
MIN_FRACTION_PROPORTION = 0.98  # Of values within -1 and 1, for a column to hold fractions.


def parse_quantities(texts: Counter[str], mark: DecimalMark) -> Counter[Quantity]:
    quantities = Counter[Quantity]()
    for text, count in texts.items():
        if quantity := parse_quantity(text, mark):
            quantities[quantity] += count
    return quantities


def infer_main_unit(column: Column, texts: Counter[str]) -> Column:
    """Return `column` with the unit of most of `texts`, which a bare number is taken to have."""
    if all(text.isdecimal() for text in texts):
        return column
    quantities = parse_quantities(texts, column.decimal)
    m_is_million = _is_m_million(quantities)
    currencies, suffixes = Counter[str](), Counter[str]()
    for quantity, count in quantities.items():
        currency, suffix = quantity.unit
        currencies[currency] += count
        suffixes["" if m_is_million and suffix in AMBIGUOUS_MAGNITUDES else suffix] += count
    del currencies[""]
    main_suffix = _choose_main_suffix(suffixes)
    if sum(bool(quantity.unit.suffix) for quantity in quantities) < MIN_PROOFS:
        main_suffix = ""  # "1st" and "2nd" are labels.
    if not main_suffix and _has_minutes_and_seconds(quantities):
        main_suffix = "min"
    unit = Unit(max(currencies, key=currencies.__getitem__, default=""), main_suffix)
    return replace(column, unit=str(unit), m_is_million=m_is_million)


def _choose_main_suffix(suffixes: Counter[str]) -> str:
    dimensions = Counter[str]()
    if "time" in map(get_dimension, suffixes):
        suffixes["min"] += suffixes.pop("m", 0)
    for suffix, count in suffixes.items():
        dimensions[get_dimension(suffix)] += count
    bare_count = dimensions.pop("", 0)
    if bare_count >= dimensions.total():
        return ""
    ((dimension, count),) = dimensions.most_common(1)
    if dimension == "count" and bare_count >= MIN_PROOFS:  # As in 85,000 beside 1.2 Lakh.
        return ""
    members = [suffix for suffix in MEASURES if get_dimension(suffix) == dimension] or [dimension]
    return max(members, key=lambda suffix: min(suffixes[suffix], MIN_MAIN_UNIT_FRACTION * count))


def _is_m_million(quantities: Counter[Quantity]) -> bool:
    """Return whether the column has other magnitudes, or bare numbers far above its 1.2m."""
    suffixed = [q.value for q in quantities if q.unit.suffix in AMBIGUOUS_MAGNITUDES]
    scaled = [q.value for q in quantities if q.notation == "magnitude"]
    bare = [q.value for q in quantities if (q.unit, q.notation) == (NO_UNIT, "plain")]
    if len(scaled) >= max(MIN_PROOFS, 0.1 * len(suffixed)):
        return True
    if not suffixed or len(bare) < MIN_PROOFS:
        return False
    return statistics.median(bare) > 1000 * max(statistics.median(suffixed), 10)


def _has_minutes_and_seconds(quantities: Counter[Quantity]) -> bool:
    """Return whether 38:22 is minutes: it is too large for a time of day, or for its 1:08:11."""
    short = [quantity.value for quantity in quantities if quantity.notation == "short_clock"]
    long = [quantity.value for quantity in quantities if quantity.notation == "clock"]
    if len(short) < MIN_PROOFS:
        return False
    if long:
        return statistics.median(short) > 3 * statistics.median(long)
    return sum(value > 24 for value in short) >= MIN_PROOFS and max(short) < 60


def find_other_units(column: Column, invalid_texts: Counter[str]) -> list[Unit]:
    """Return the units among `invalid_texts` that are no typing errors, most frequent first.

    A unit qualifies if it is a currency or a known unit, or if it is a repeated word in a column
    whose numbers have units. In an input, a unit that occurs once does not.
    """
    main_unit, counts = column.number_format.units[0], Counter[Unit]()
    for (_, unit, notation), count in parse_quantities(invalid_texts, column.decimal).items():
        if unit != NO_UNIT and notation != "dash":
            counts[Unit(unit.currency or main_unit.currency, unit.suffix)] += count
    units: list[Unit] = []
    for unit, count in counts.most_common():
        is_known = unit.suffix in MEASURES or unit.currency != main_unit.currency
        is_word = bool(main_unit.suffix) and len(unit.suffix) > 1
        if (is_known and column.role == "target") or (count > 1 and (is_known or is_word)):
            units += [] if _is_convertible(unit, units) else [unit]
    return units[:MAX_OTHER_UNITS]


def _is_convertible(unit: Unit, targets: Iterable[Unit]) -> bool:
    return any(compute_conversion_factor(unit, target) for target in targets)


def infer_percent_value(column: Column, raw_values: pd.Series, texts: Counter[str]) -> Column:
    """Return `column` with the value of 1%. A spreadsheet stores 12% as 0.12, and exports 12%."""
    if raw_values.dtype == object:
        types = Counter(map(type, sample_values(raw_values, SAMPLE_SIZE).dropna()))
        if 2 * types[Percentage] > types.total():
            return replace(column, percent=0.01)
    if texts:
        bare_texts = [text for text in texts if "%" not in text]
        numbers = np.abs([column.number_format.parse_value(text) for text in bare_texts])
        counts = np.array([texts[text] for text in bare_texts])
        fraction_count = np.sum((numbers > 0) & (numbers < 1))
        if len(bare_texts) < len(texts) and fraction_count < MIN_PROOFS:
            return column
    else:
        numbers = np.abs(read_numbers(sample_values(raw_values, SAMPLE_SIZE)))
        counts = np.ones(len(numbers), int)
    min_count = MIN_FRACTION_PROPORTION * counts[np.isfinite(numbers)].sum()
    return replace(column, percent=0.01) if counts[numbers <= 1].sum() >= min_count else column


def count_converted_texts(column: Column, texts: Counter[str]) -> int:
    """Count the `texts` that are anything but a plain number or a time in the main unit."""
    main_suffix = column.number_format.units[0].suffix

    def is_converted(text: str) -> bool:
        if not (quantity := parse_quantity(text, column.decimal)):
            return math.isinf(column.number_format.parse_value(text))
        is_plain = quantity.notation in ("plain", "clock", "short_clock")
        return not is_plain or quantity.unit.suffix not in ("", "%", main_suffix)

    return sum(count for text, count in texts.items() if is_converted(text))
