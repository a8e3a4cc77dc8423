"""Inferring what each column is: from its values first, and then from its name."""

import math
import re
from collections import Counter
from dataclasses import replace

import numpy as np
import pandas as pd

from tabfit.io.values import MISSING_MARKERS, convert_to_text, is_string_column
from tabfit.schema import dates
from tabfit.schema.columns import Column, Kind
from tabfit.schema.labels import factorize_values, sample_values
from tabfit.schema.unit_inference import find_other_units, infer_main_unit

SAMPLE_ROWS = 20_000
SAMPLE_LABELS = 300
FEW_LABELS = 20
MAX_INVALID_FRACTION = 0.1
MAX_WORD_FRACTION = 0.5  # Of values without digits, such as "Price on request".
ID_WORDS = {"id", "uuid", "guid", "pid", "key", "identifier", "serial"}
# These name an id only on their own, or with a qualifier: "parcel_no", but not "parcel_type".
ENTITY_WORDS = {"pin", "apn", "parcel", "bbl", "folio", "uprn", "account", "vin"}
QUALIFIER_WORDS = {"number", "no", "nr", "num", "tax", "property"}
COUNTER_WORDS = ID_WORDS | {"index", "row", "no", "nr", "unnamed", "column", "order", "instant"}
POSTAL_WORDS = {"zip", "zipcode", "postcode", "postal", "plz", "fips"}
MEASURE_WORDS = {"of", "per", "count", "lines", "size", "length", "total", "amount"}
CALENDAR_WORDS = {"year", "month", "week", "day", "hour", "minute"}
DATE_WORDS = {"date", "timestamp", "datum"}
EVENT_WORDS = {"sold", "listed", "created", "updated", "start", "end", "day"}
DATE_IN_DIGITS = re.compile(r"(?:19|20)\d{6}|\d\d?\.\d\d\.\d\d")
EXCEL_SERIAL = re.compile(r"[2-4]\d{4}(?:\.\d+)?")  # The years 1954 to 2036.
RECENT_EXCEL_SERIAL = re.compile(r"4[0-7]\d{3}(?:\.\d+)?")  # The years 2009 to 2031.
# Unix time in seconds or a fraction of one, or a date and time without separators.
TIMESTAMP_IN_DIGITS = re.compile(r"1\d{9}(?:\d{3}){0,3}|(?:19|20)\d\d[01]\d[0-3]\d(?:[0-5]\d){1,3}")
LONG_CODE = re.compile(r"(?:\d[-./ ]?){10,}")
MEASUREMENT = re.compile(r"\W{0,2}\d+(?:[.,]\d+(?![.,]?\d)| ?[x\N{MULTIPLICATION SIGN}] ?\d| \w)")


def split_words(name: str) -> set[str]:
    return set(_list_words(name))


def _list_words(name: str) -> list[str]:
    return re.findall(r"[^\W\d_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).casefold())


def is_id_name(name: str) -> bool:
    """Return whether `name` ends in a word for an id, or has "id" itself: not so "key_presses"."""
    words = [word for word in _list_words(name) if word not in QUALIFIER_WORDS]
    if not words or MEASURE_WORDS.intersection(words):
        return False
    return words[-1] in ID_WORDS or "id" in words or ENTITY_WORDS.issuperset(words)


def sample_labels(raw_values: pd.Series) -> Counter[str]:
    """Return a sample of the non-missing values as text, weighted by their frequencies."""
    if raw_values.dtype.kind == "f":
        fractions, _ = np.modf(raw_values.iloc[:100].to_numpy(float, na_value=0))
        if fractions.any():  # Only numbers have fractions.
            return Counter()
    for max_count in (SAMPLE_ROWS, len(raw_values)):  # A sparse column needs the second pass.
        codes, values = factorize_values(sample_values(raw_values, max_count))
        counts, step = np.bincount(codes), len(values) // SAMPLE_LABELS + 1
        weights = {index: step * counts[index] for index in range(0, len(values), step)}
        most_frequent = np.argsort(-counts, stable=True)[:FEW_LABELS].tolist()
        weights |= {index: counts[index] for index in most_frequent}
        labels = Counter[str]()
        for index, weight in weights.items():
            if (label := convert_to_text(values[index])).casefold() not in MISSING_MARKERS:
                labels[label] += int(weight)
        if labels:
            break
    return labels


def infer_kind(name: str, raw_values: pd.Series, labels: Counter[str]) -> Kind:
    if isinstance(raw_values.dtype, pd.CategoricalDtype):
        return "category"
    if raw_values.dtype.kind == "M":
        return "date"
    if not labels or raw_values.dtype.kind == "m":
        return "number"
    is_numeric = _are_few(_find_non_numbers(labels), labels)
    if (not is_numeric or _may_be_dates(name, labels)) and _are_few(
        _find_non_dates(labels), labels
    ):
        return "date"
    if is_numeric:
        return "category" if _are_codes(name, labels) else "number"
    if np.mean([len(label.split()) for label in labels]) < 2:
        return "category"
    sample = sample_values(raw_values, SAMPLE_ROWS)
    return "text" if _count_distinct(sample) > max(FEW_LABELS, 0.3 * sample.count()) else "category"


def _may_be_dates(name: str, labels: Counter[str]) -> bool:
    """Return whether numbers look like 20240310, or are Excel serials under a name for a date."""
    words = split_words(name)
    if words & DATE_WORDS and all(map(EXCEL_SERIAL.fullmatch, labels)):
        return True
    if words & EVENT_WORDS and all(map(RECENT_EXCEL_SERIAL.fullmatch, labels)):
        return True
    return all(map(DATE_IN_DIGITS.fullmatch, labels))


def is_tolerable(invalid_texts: Counter[str], value_count: int) -> bool:
    """Return whether a column of numbers or dates can have these invalid values."""
    digit_count = sum(count for text, count in invalid_texts.items() if re.search(r"\d", text))
    has_few_typos = digit_count <= max(1, MAX_INVALID_FRACTION * value_count)
    return has_few_typos and invalid_texts.total() <= max(1, MAX_WORD_FRACTION * value_count)


def _are_few(invalid_labels: Counter[str], labels: Counter[str]) -> bool:
    """Among few distinct values, a frequent invalid one is a category, like "5+" among 1 to 4."""
    if len(labels) - len(invalid_labels) > FEW_LABELS:
        return is_tolerable(invalid_labels, labels.total())
    max_fraction = MAX_INVALID_FRACTION if len(labels) > FEW_LABELS else 0.02
    return invalid_labels.total() <= max(max_fraction * labels.total(), labels.total() >= 10)


def _find_non_numbers(labels: Counter[str]) -> Counter[str]:
    """Return the labels that are no quantity with either decimal mark."""
    invalid_labels = labels
    for mark in (".", ","):
        column = infer_main_unit(Column("", "number", "number", decimal=mark), labels)
        invalid_labels = _keep_invalid_numbers(column, invalid_labels)
        if invalid_labels and len(labels) > FEW_LABELS:
            other_units = tuple(map(str, find_other_units(column, invalid_labels)))
            column = replace(column, other_units=other_units)
            invalid_labels = _keep_invalid_numbers(column, invalid_labels)
        if not invalid_labels:
            break
    return invalid_labels


def _keep_invalid_numbers(column: Column, labels: Counter[str]) -> Counter[str]:
    parse = column.number_format.parse_value
    return Counter({label: count for label, count in labels.items() if math.isinf(parse(label))})


def _find_non_dates(labels: Counter[str]) -> Counter[str]:
    def is_date(label: str) -> bool:
        return any(dates.parse_date(label, order) != dates.INVALID for order in (True, False))

    return Counter({label: count for label, count in labels.items() if not is_date(label)})


def _are_codes(name: str, labels: Counter[str]) -> bool:
    """Return whether integers identify things instead of measuring them."""
    integers, words = [label for label in labels if label.isdecimal()], split_words(name)
    if len(integers) < (1 - MAX_INVALID_FRACTION) * len(labels) or words & CALENDAR_WORDS:
        return False
    widths = set(map(len, integers))
    if min(widths) > 15 or any(len(label) > 1 and label[0] == "0" for label in integers):
        return True
    has_repeats = np.median(list(labels.values())) > 1 and len(labels) < SAMPLE_LABELS / 2
    if len(widths) == 1 and _are_long_codes(integers):
        return True
    if words & MEASURE_WORDS:
        return False
    if "code" in words:
        return bool(len(widths) == 1 or has_repeats or len(labels) <= FEW_LABELS)
    return bool(words & POSTAL_WORDS) or is_id_name(name)


def _are_long_codes(integers: list[str]) -> bool:
    """Return whether integers of one width have more significant digits than a measurement."""
    if len(integers) < FEW_LABELS / 2 or all(map(TIMESTAMP_IN_DIGITS.fullmatch, integers)):
        return False
    # Prices in a currency with a small unit are long too, but they are round.
    significant_widths = [len(label.rstrip("0")) for label in integers]
    return len(integers[0]) >= 10 and bool(np.median(significant_widths) >= 9)


def is_identifier(name: str, raw_values: pd.Series, labels: Counter[str]) -> bool:
    """Return whether a column of labels identifies rows, or entities with a few rows each."""
    is_named = is_id_name(name)
    if not is_named and 2 * sum(bool(MEASUREMENT.match(label)) for label in labels) > len(labels):
        return False
    sample = sample_values(raw_values, SAMPLE_ROWS)
    if (count := sample.count()) >= 20 and _count_distinct(sample) > 0.98 * count:
        return True
    is_long = all(map(LONG_CODE.fullmatch, labels))
    if not (is_named or is_long) or (count := raw_values.count()) < 20:
        return False
    distinct_count = _count_distinct(raw_values)
    if "pin" in split_words(name) and all(len(label) == 6 for label in labels):
        return False  # An Indian postal code.
    return bool(
        distinct_count > 0.02 * count and (distinct_count >= 30 or distinct_count > 0.2 * count)
    )


def _count_distinct(raw_values: pd.Series) -> int:
    if is_string_column(raw_values) or raw_values.dtype.kind in "fiu":
        return int(raw_values.nunique())
    return len(set(map(str, raw_values.dropna())))


def is_binary(raw_values: pd.Series) -> bool:
    """Return whether a column holds bytes that are not text, such as GeoParquet's geometries."""
    if raw_values.dtype.kind not in "OS":
        return False
    sample = sample_values(raw_values, FEW_LABELS).tolist()
    texts = [value.decode(errors="replace") for value in sample if isinstance(value, bytes)]
    return any("\ufffd" in text or "\0" in text for text in texts)


def is_row_counter(name: str, values: np.ndarray) -> bool:
    """Return whether the values are 0, 1, 2, ... or 1, 2, 3, ..., which an export renumbers."""
    if len(values) < 20 or np.min(values) not in (0, 1) or np.ptp(values) != len(values) - 1:
        return False
    ordered_values = np.sort(values) if split_words(name) & COUNTER_WORDS else values
    return bool(np.all(np.diff(ordered_values) == 1))
