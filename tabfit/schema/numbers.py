"""Reading values as numbers by one format. A value's result depends on no other value."""

import datetime as dt
import math
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from tabfit.io.values import MISSING_MARKERS, Percentage, convert_to_text, is_string_column
from tabfit.schema.labels import factorize_values
from tabfit.schema.quantities import (
    OTHER_MARK,
    DecimalMark,
    Quantity,
    parse_quantity,
    parse_suffix,
    scale_value,
)
from tabfit.schema.units import (
    AMBIGUOUS_MAGNITUDES,
    NO_UNIT,
    Unit,
    compute_conversion_factor,
    get_dimension,
)

INVALID = math.inf
WORD_VALUES = dict.fromkeys(MISSING_MARKERS, math.nan) | {"true": 1.0, "false": 0.0}
NUMERIC_OBJECT_TYPES = ("floating", "integer", "mixed-integer-float")
HOURS = Unit(suffix="h")


@dataclass(frozen=True)
class NumberFormat:
    """How a column writes its numbers.

    Attributes:
        units: One unit per dimension, to which values are converted. A bare number has the first.
        percent: The value of 1%, which is 0.01 in a column of fractions.
        m_is_million: Whether 1.2m and 3b are magnitudes even without a currency.
        is_target: Refuse an accounting zero, and convert no units but those of time.
        legacy_suffix: Not None for a model of format 1, which drops this suffix and any currency,
            and falls back on the other decimal mark.
    """

    decimal: DecimalMark = "."
    units: tuple[Unit, ...] = (NO_UNIT,)
    percent: float = 1
    m_is_million: bool = False
    is_target: bool = False
    legacy_suffix: str | None = None

    def parse_value(self, value: object) -> float:
        """Return NaN for a missing value, and `INVALID` for one that does not fit the format."""
        return value if type(value) is float else self.parse_with_unit(value)[0]

    def parse_with_unit(self, value: object) -> tuple[float, Unit | None]:
        """Also return which of `units` the value names, if it names one."""
        if isinstance(value, Percentage):
            return scale_value(float(value), 100 * self.percent), None
        if isinstance(value, float):
            return value, None
        if isinstance(value, int):
            return float(value) if value.bit_length() < 1000 else INVALID, None
        if isinstance(value, dt.timedelta):
            return self._convert_quantity(Quantity(value / dt.timedelta(hours=1), notation="clock"))
        text = convert_to_text(value)
        if text.isdecimal():
            return float(text), None
        if (word_value := WORD_VALUES.get(text.casefold())) is not None:
            return word_value, None
        # A Decimal or a NumPy scalar prints with a decimal point in every locale.
        quantity = self._parse_text(text, self.decimal if isinstance(value, str | bytes) else ".")
        if quantity is None:
            return math.nan if _is_missing_with_unit(text) else INVALID, None
        return self._convert_quantity(quantity)

    def _parse_text(self, text: str, mark: DecimalMark) -> Quantity | None:
        if self.legacy_suffix is None:
            return parse_quantity(text, mark)
        text = text.removesuffix(self.legacy_suffix).replace("¢", "$")
        quantity = parse_quantity(text, mark) or parse_quantity(text, OTHER_MARK[mark])
        return quantity and quantity._replace(unit=Unit(suffix=quantity.unit.suffix))

    def _convert_quantity(self, quantity: Quantity) -> tuple[float, Unit | None]:
        value, unit, notation = quantity
        main_unit = self.units[0]
        is_time_column = get_dimension(main_unit.suffix) == "time"
        if notation == "dash" and self.is_target:
            return INVALID, None
        if notation in ("clock", "short_clock"):
            if main_unit == NO_UNIT or (notation, main_unit.suffix) == ("short_clock", "min"):
                return value, None
            unit = (
                Unit(suffix="min")
                if notation == "short_clock" and main_unit.suffix == "s"
                else HOURS
            )
        elif unit == NO_UNIT:
            return value, None
        elif unit.suffix == "%" and main_unit in (NO_UNIT, unit):
            return scale_value(value, self.percent), None
        elif unit.suffix == "m" and is_time_column:
            unit = Unit(suffix="months" if main_unit.suffix in ("years", "months") else "min")
        elif unit.suffix in AMBIGUOUS_MAGNITUDES and (self.m_is_million or main_unit.currency):
            return scale_value(value, AMBIGUOUS_MAGNITUDES[unit.suffix]), None
        for column_unit in self.units:
            factor = compute_conversion_factor(unit, column_unit)
            if factor == 1 or (factor and (is_time_column or not self.is_target)):
                return scale_value(value, factor), column_unit
        return INVALID, None


def _is_missing_with_unit(text: str) -> bool:
    """Return whether a program appended a unit to a missing value, as in "null bhp"."""
    marker, _, suffix = text.partition(" ")
    return marker.casefold() in ("null", "nan", "n/a") and parse_suffix(suffix[:40]) is not None


def read_numbers(values: pd.Series, number_format: NumberFormat | None = None) -> np.ndarray:
    """Parse a whole column. Python sees each distinct value that Arrow cannot parse once."""
    if values.dtype.kind in "fiub":
        if isinstance(values.dtype, np.dtype):
            return values.to_numpy(float)
        return values.to_numpy(float, na_value=np.nan)
    number_format = number_format or NumberFormat()
    if has_percentages(values):
        return np.array([number_format.parse_value(value) for value in values])
    if values.dtype == object and pd.api.types.infer_dtype(values) in NUMERIC_OBJECT_TYPES:
        with suppress(OverflowError):
            return values.to_numpy(float, na_value=np.nan)
    numbers, other_indices = np.empty(len(values)), np.arange(len(values))
    if is_string_column(values):
        numbers, other_indices = _cast_plain_numbers(pa.array(values), number_format.decimal)
    if len(other_indices):
        codes, distinct_values = factorize_values(values.iloc[other_indices])
        numbers[other_indices] = np.array([*map(number_format.parse_value, distinct_values)])[codes]
    return numbers


def has_percentages(values: pd.Series) -> bool:
    return values.dtype == object and Percentage in map(type, values.to_numpy())


def _cast_plain_numbers(texts: pa.Array, mark: DecimalMark) -> tuple[np.ndarray, np.ndarray]:
    """Return the numbers that are only digits and `mark`, and the indices of the other values."""
    if mark == ".":
        with suppress(pa.ArrowInvalid):
            pc.cast(texts[:1000], pa.float64())  # A failing cast is slow, so fail early.
            return np.asarray(pc.cast(texts, pa.float64())), np.zeros(0, int)
    texts = pc.ascii_trim_whitespace(texts)
    is_plain = pc.match_substring_regex(texts, rf"^-?\d+([{mark}]\d+)?$").fill_null(True)
    texts = texts if mark == "." else pc.replace_substring(texts, ",", ".")
    numbers = pc.cast(pc.if_else(is_plain, texts, None), pa.float64())
    return np.array(numbers), np.flatnonzero(~np.asarray(is_plain))
