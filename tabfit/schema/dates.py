"""Reading values as dates: 2024-03-10, 10/3/2024 18:00, 10 March 2024, or an Excel serial."""

import datetime as dt
import re
from contextlib import suppress

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
lazy from dateutil import parser

from tabfit.io.values import MISSING_MARKERS, convert_to_text, is_string_column
from tabfit.schema.labels import factorize_values

DAY_AND_MONTH = re.compile(r"(\d\d?)([./-]) ?(\d\d?)\2 ?(\d{4}|\d\d)(?:,?[ T]+(\d.*))?")
YEAR_FIRST = re.compile(r"(\d{4})([./-])(\d\d?)(?:\2(\d\d?))?(?:,?[ T]+(\d.*))?")
MONTH_AND_YEAR = re.compile(r"[A-Za-z]{3}-\d\d")
MONTH_NAME = re.compile(
    r"(?=.*(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec))"
    r"(?=.*(?:\d{4}|-\d\d\b)|\d\d?[ /]\w+[ /]\d\d\b)",
    re.I,
)
TWO_DIGIT_YEAR = re.compile(
    r"(?:\d\d?([./-]) ?\d\d?\1 ?|\d\d?[-/ ][A-Za-z]+[-/ ]|[A-Za-z]{3}-)(\d\d)\b(?![./-])"
)
EXCEL_SERIAL = re.compile(r"[1-7]\d{4}(?:[.,]\d+)?")  # The years 1927 to 2119.
EXCEL_EPOCH = dt.datetime(1899, 12, 30)
DEFAULT_MAX_YEAR = 2039
MAX_LENGTH = 60
MISSING = np.datetime64("NaT", "us")
INVALID = np.datetime64("0000-01-01", "us")  # No `datetime` has the year 0.


def parse_date(
    value: object, day_first: bool | None = None, max_year: int = DEFAULT_MAX_YEAR
) -> np.datetime64:
    """Return the timestamp, in UTC if the value has a time zone, or `MISSING` or `INVALID`.

    Args:
        day_first: The order of 01/02/2024. A date that contradicts it is invalid. If it is None,
            a date that fits both orders is invalid.
        max_year: The latest year that two digits can mean.
    """
    text = convert_to_text(value)
    if text.casefold() in MISSING_MARKERS:
        return MISSING
    with suppress(ValueError, OverflowError):
        timestamp = _parse_datetime(text[:MAX_LENGTH], day_first, max_year)
        if timestamp.tzinfo:
            timestamp = timestamp.astimezone(dt.UTC).replace(tzinfo=None)
        return np.datetime64(timestamp, "us")
    return INVALID


def _parse_datetime(text: str, day_first: bool | None, max_year: int) -> dt.datetime:
    if match := DAY_AND_MONTH.fullmatch(text):
        first, separator, second, year, clock = match.groups()
        if day_first is None:  # With dots, the day comes first in every locale.
            day_first = int(second) <= 12 and (int(first) > 12 or separator == ".")
            if not day_first and int(first) != int(second) <= 12:
                raise ValueError(text)
        day, month = (first, second) if day_first else (second, first)
        year = expand_year(int(year), max_year) if len(year) == 2 else year
    elif (match := YEAR_FIRST.fullmatch(text)) and (match[4] or match[2] != "."):
        year, _, month, day, clock = match.groups()
    elif MONTH_NAME.match(text):
        return _parse_month_name(text, max_year)
    elif EXCEL_SERIAL.fullmatch(text):
        return EXCEL_EPOCH + dt.timedelta(seconds=round(float(text.replace(",", ".")) * 86400))
    else:
        return dt.datetime.fromisoformat(text)
    date = dt.datetime(int(year), int(month), int(day or 1))
    return _add_time(date, clock) if clock else date


def _parse_month_name(text: str, max_year: int) -> dt.datetime:
    if MONTH_AND_YEAR.fullmatch(text):  # As Excel abbreviates March 2024.
        timestamp = dt.datetime.strptime(text, "%b-%y")
    else:
        timestamp = parser.parse(text, default=dt.datetime(2000, 1, 1))
    if str(timestamp.year) in text:
        return timestamp
    return timestamp.replace(year=expand_year(timestamp.year % 100, max_year))


def expand_year(two_digit_year: int, max_year: int) -> int:
    return max_year - (max_year - two_digit_year) % 100


def _add_time(date: dt.datetime, clock: str) -> dt.datetime:
    clock = re.sub(r"^(\d\d?)\.(\d\d)\.(\d\d)$", r"\1:\2:\3", clock)
    clock = f"0{clock}" if clock[1:2] == ":" else clock
    try:
        return dt.datetime.combine(date, dt.time.fromisoformat(clock))
    except ValueError:
        return parser.parse(clock, default=date)


def read_dates(
    values: pd.Series, day_first: bool | None = None, max_year: int = DEFAULT_MAX_YEAR
) -> np.ndarray:
    """Apply `parse_date` to a whole column."""
    if isinstance(values.dtype, np.dtype) and values.dtype.kind == "M":
        return values.to_numpy("datetime64[us]")
    if is_string_column(values) or values.dtype.kind == "M":
        with suppress(pa.ArrowException):  # Arrow parses only ISO 8601.
            array = pa.array(values)
            pc.cast(array[:1], pa.timestamp("us"))  # A failing cast is slow, so fail early.
            pc.cast(array[:1000], pa.timestamp("us"))
            return np.asarray(pc.cast(array, pa.timestamp("us")))
    codes, distinct_values = factorize_values(values)
    timestamps = [parse_date(value, day_first, max_year) for value in distinct_values]
    return np.array(timestamps, "datetime64[us]")[codes]


def convert_to_days(timestamps: np.ndarray) -> np.ndarray:
    """Return the days since 1970, with NaN for a missing date."""
    return np.asarray((timestamps - np.datetime64(0, "us")) / np.timedelta64(1, "D"))
