"""A table's columns with their roles and formats, and reading any rows by them.

A model stores its schema, so a value is read the same way alone and in any batch.
"""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, fields, replace
from functools import cached_property, lru_cache
from typing import Any, Literal, Self

import numpy as np
import pandas as pd

from tabfit.common.errors import TabfitError
from tabfit.common.formatting import format_names
from tabfit.io.readers.header import normalize_name
from tabfit.io.values import convert_to_text
from tabfit.schema import dates
from tabfit.schema.labels import factorize_values, fold_label, parse_label
from tabfit.schema.numbers import NumberFormat, read_numbers
from tabfit.schema.quantities import OTHER_MARK, DecimalMark, parse_quantity, parse_suffix
from tabfit.schema.units import NO_UNIT, Unit
lazy from tabfit.schema.new_files import infer_file_schema

type Kind = Literal["number", "category", "date", "text"]
type Role = Literal[
    "number", "category", "date", "text", "coordinates", "id", "ignored", "target", "weight", "key"
]
# Floats with NaN, datetime64 with NaT, or labels as objects with "" for a missing one.
type Columns = dict[str, np.ndarray]
type SentinelValue = float | str  # A number, or a date as YYYY-MM-DD.

INPUT_ROLES: tuple[Role, ...] = ("number", "category", "date", "text", "coordinates")
MAX_SCALAR_ROWS = 32  # Up to this many rows, a Python loop is faster than pandas' column access.
# The suffixes of derived columns. One is a category input for units that cannot be converted into
# each other. The other has the role `key`, so that a row key does not depend on a conversion.
UNIT_SUFFIX, TEXT_SUFFIX = "::unit", "::text"
NO_UNIT_LABEL = "(no unit)"


@dataclass(frozen=True)
class Column:
    """A column's role and format. `NumberFormat` and `parse_date` describe the format's fields."""

    name: str
    role: Role
    kind: Kind
    decimal: DecimalMark = "."
    day_first: bool | None = None  # None if the training table proved no order.
    sentinels: tuple[SentinelValue, ...] = ()
    labels: tuple[str, ...] = ()
    unit: str = ""  # Such as "m²", "$" or "€ /month".
    percent: float = 1
    other_units: tuple[str, ...] = ()
    m_is_million: bool = False
    missing_words: tuple[str, ...] = ()  # Words that were read as missing in training.
    max_year: int = dates.DEFAULT_MAX_YEAR
    is_legacy: bool = False  # From a model of format 1, which stored no currency.

    @cached_property
    def number_format(self) -> NumberFormat:
        return NumberFormat(
            decimal=self.decimal,
            units=tuple(map(_parse_unit, (self.unit, *self.other_units))),
            percent=self.percent,
            m_is_million=self.m_is_million,
            is_target=self.role == "target",
            legacy_suffix=self.unit if self.is_legacy else None,
        )

    def read_series(self, raw_values: pd.Series) -> tuple[np.ndarray, list[int]]:
        """Return the values, and the indices of the invalid ones, which become missing."""
        if self.kind == "number":
            values = read_numbers(raw_values, self.number_format)
            return self._mask_values(values, np.isinf(values), np.nan)
        if self.kind == "date":
            values = dates.read_dates(raw_values, self.day_first, self.max_year)
            return self._mask_values(values, values == dates.INVALID, dates.MISSING)
        codes, distinct_values = factorize_values(raw_values)
        return np.array([self.read_label(value) for value in distinct_values], object)[codes], []

    def read_scalars(self, raw_values: list[object]) -> tuple[np.ndarray, list[int]]:
        """Return the same as `read_series`, with less overhead for a few values."""
        if self.kind == "date":
            timestamps = [dates.parse_date(v, self.day_first, self.max_year) for v in raw_values]
            values = np.array(timestamps, "datetime64[us]")
            if not self.sentinels and dates.INVALID not in timestamps:
                return values, []
            return self._mask_values(values, values == dates.INVALID, dates.MISSING)
        if self.kind != "number":
            return np.array([self.read_label(value) for value in raw_values], object), []
        numbers, invalid_indices = np.empty(len(raw_values)), []
        for index, number in enumerate(map(self.number_format.parse_value, raw_values)):
            if math.isinf(number):
                invalid_indices.append(index)
                number = math.nan
            numbers[index] = math.nan if number in self.sentinels else number
        return numbers, invalid_indices

    def read_label(self, value: object) -> str:
        """Return the value's label, in its training spelling if it occurred in training."""
        label = parse_label(value)
        if not self.labels:
            return label
        return self._spellings.get(label) or self._spellings.get(fold_label(label), label)

    def read_units(self, raw_values: Iterable[object], unit_labels: np.ndarray) -> np.ndarray:
        """Return the unit of each value. A bare number takes its entry of `unit_labels`."""
        labels = {unit: str(unit) or NO_UNIT_LABEL for unit in self.number_format.units}
        main_label, known_labels = labels[self.number_format.units[0]], set(labels.values())

        def read_unit(raw_value: object, label: str) -> str:
            number, unit = self.number_format.parse_with_unit(raw_value)
            if not math.isfinite(number) or number in self.sentinels:
                return ""
            if unit is not None:
                return labels[unit]
            return label if label in known_labels else main_label

        return np.array(list(map(read_unit, raw_values, unit_labels, strict=True)), object)

    def describe_failure(self, text: str) -> str:
        """Return why `text` is invalid in this column, as a predicate."""
        if self.kind == "date":
            if dates.DAY_AND_MONTH.fullmatch(text) and self.day_first is None:
                return "is not a date in a known order of day and month (write it as 2024-12-31)"
            if dates.parse_date(text, not self.day_first) != dates.INVALID:
                order = "day and month" if self.day_first else "month and day"
                return f"is not a date in the order of {order} (write it as 2024-12-31)"
        elif (quantity := parse_quantity(text, self.decimal)) and quantity.unit != NO_UNIT:
            return (
                f"is not a number in {self.unit}" if self.unit else "is not a number without unit"
            )
        elif not quantity and parse_quantity(text, OTHER_MARK[self.decimal]):
            return f'is not a number with the decimal mark "{self.decimal}"'
        return f"is not a {self.kind}"

    def find_sentinels(self, values: np.ndarray) -> np.ndarray:
        """Return a mask of the typed `values` that are among `sentinels`."""
        if self.kind == "date":
            return np.isin(
                values.astype("datetime64[D]"), np.array(self.sentinels, "datetime64[D]")
            )
        return np.isin(values, self.sentinels)

    def _mask_values(
        self, values: np.ndarray, is_invalid: np.ndarray, missing: Any
    ) -> tuple[np.ndarray, list[int]]:
        is_masked = is_invalid | self.find_sentinels(values) if self.sentinels else is_invalid
        if not is_masked.any():
            return values, []
        return np.where(is_masked, missing, values), np.flatnonzero(is_invalid).tolist()

    @cached_property
    def _spellings(self) -> dict[str, str]:
        spellings = {fold_label(label): label for label in self.labels}
        # pandas reads the categories "NA" and "None" as missing, so a missing value means them,
        # unless the column had missing values too.
        null_like = [label for label in self.labels if label in ("", "NA", "None")]
        spellings[""] = null_like[0] if len(null_like) == 1 else ""
        return spellings | {label: label for label in self.labels}

    def __getstate__(self) -> dict[str, Any]:
        """Omit the cached properties, so that a pickle's bytes do not depend on earlier use."""
        return {field.name: getattr(self, field.name) for field in fields(self)}


def _parse_unit(text: str) -> Unit:
    parsed = parse_suffix(text)
    return parsed[1] if parsed else Unit(suffix=text)


@dataclass(frozen=True)
class ParseFailure:
    """A value that does not fit its column's format. `row` counts from 0."""

    row: int
    column: str
    text: str
    reason: str

    def __str__(self) -> str:
        return f'{self.column}: "{self.text[:40]}" {self.reason}'


@dataclass(frozen=True)
class Schema:
    columns: tuple[Column, ...]
    coordinates: tuple[str, ...] = ()  # Latitude, then longitude.
    key: tuple[str, ...] = ()
    number_repeats: bool = False
    transaction_date: str | None = None  # Rows that share it and the target are one transaction.

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> Self:
        def convert_lists(values: Mapping[str, Any]) -> dict[str, Any]:
            return {key: tuple(v) if isinstance(v, list) else v for key, v in values.items()}

        columns = [Column(**convert_lists(column)) for column in stored["columns"]]
        return cls(**convert_lists({**stored, "columns": columns}))

    def get_names(self, *roles: Role) -> list[str]:
        return [column.name for column in self.columns if column.role in roles]

    def __getitem__(self, name: str) -> Column:
        return next(column for column in self.columns if column.name == name)

    @property
    def target(self) -> str:
        return self.get_names("target")[0]

    @property
    def weight(self) -> str | None:
        return next(iter(self.get_names("weight")), None)

    def read_weights(self, frame: pd.DataFrame) -> np.ndarray:
        """Return each row's weight. It is 1 where the table, or a test file, has none."""
        if not self.weight:
            return np.ones(len(frame))
        return frame[self.weight].fillna(1).to_numpy(float)

    @property
    def inputs(self) -> list[Column]:
        return [column for column in self.columns if column.role in INPUT_ROLES]

    @property
    def input_names(self) -> list[str]:
        return self.get_names(*INPUT_ROLES)

    @property
    def sentinels(self) -> dict[SentinelValue, list[str]]:
        """The columns in which each value means a missing value."""
        values = {value for column in self.columns for value in column.sentinels}
        return {
            value: [column.name for column in self.columns if value in column.sentinels]
            for value in sorted(values, key=lambda value: (isinstance(value, str), value))
        }

    def get_key_names(self, names: Iterable[str]) -> list[str]:
        """Return the columns that stand for `names` in a row key."""
        text_names = {get_source_name(name): name for name in self.get_names("key")}
        return [text_names.get(name, name) for name in names if not name.endswith(UNIT_SUFFIX)]

    def restrict_labels(self, frame: pd.DataFrame) -> Self:
        """Return the schema with only the labels of `frame`, for a model trained on it."""
        columns = [
            replace(column, labels=tuple(sorted(frame[column.name].fillna("").unique())))
            if column.role == "category"
            else replace(column, labels=())
            for column in self.columns
        ]
        return replace(self, columns=tuple(columns))

    def read(
        self, raw_frame: pd.DataFrame, columns: Iterable[Column] | None = None
    ) -> tuple[Columns, list[ParseFailure]]:
        """Parse `columns`, by default the inputs, from a frame that has them in any order.

        The stored formats apply, unless `read_table` made the frame and the file proves others.
        """
        columns = self.inputs if columns is None else list(columns)
        if raw_frame.attrs.get("is_whole_file"):
            columns = list(infer_file_schema(Schema(tuple(columns)), [raw_frame]).columns)
        labels = tuple(raw_frame.columns.tolist())
        indices = _find_indices(labels, tuple([column.name for column in columns]))
        if is_small := len(raw_frame) <= MAX_SCALAR_ROWS:
            all_values = raw_frame.to_numpy(object).T.tolist()
            sources = [all_values[index] for index in indices]
        else:
            sources = [raw_frame[labels[index]] for index in indices]
        values: Columns = {}
        failures, mixed_unit_sources = [], []
        for column, source in zip(columns, sources, strict=True):
            values[column.name], rows = (column.read_scalars if is_small else column.read_series)(
                source
            )
            if rows:
                invalid_values = [source[row] for row in rows] if is_small else source.iloc[rows]
                failures += _list_failures(column, rows, invalid_values)
            if column.other_units:
                mixed_unit_sources.append((column, source))
        for column, source in mixed_unit_sources:
            if (name := column.name + UNIT_SUFFIX) in values:
                values[name] = column.read_units(source, values[name])
        return values, failures


def _list_failures(column: Column, rows: list[int], values: Iterable[object]) -> list[ParseFailure]:
    texts = list(map(convert_to_text, values))
    reasons = {text: column.describe_failure(text) for text in set(texts)}
    return [
        ParseFailure(row, column.name, text, reasons[text])
        for row, text in zip(rows, texts, strict=True)
        if text.casefold() not in column.missing_words
    ]


def get_source_name(name: str) -> str:
    """Return the name of the column that a derived column is read from, or else `name`."""
    return name.removesuffix(UNIT_SUFFIX).removesuffix(TEXT_SUFFIX)


@lru_cache(maxsize=16)
def _find_indices(labels: tuple[Any, ...], names: tuple[str, ...]) -> list[int]:
    indices = {label: index for index, label in enumerate(labels)}
    matches = find_columns(labels, names)
    return [indices[matches[name]] for name in names]


def find_columns(present: Iterable[Any], expected: Iterable[str]) -> dict[str, Any]:
    """Match the `expected` names to a frame's labels, up to letter case and spacing.

    A derived column that is not present matches its source.
    """
    present = list(present)
    by_name = {str(label): label for label in present}
    matches = {name: by_name.get(name) for name in expected}
    if len(by_name) < len(present) and (repeated := [n for n in matches if present.count(n) > 1]):
        raise TabfitError(f"The rows have the column {format_names(repeated)} twice. Keep one.")
    if None in matches.values():
        unmatched = {normalize_name(n): label for n, label in by_name.items() if n not in matches}
        for name in matches:
            candidates = (
                label
                for candidate in (name, get_source_name(name))
                for label in (by_name.get(candidate), unmatched.get(normalize_name(candidate)))
            )
            matches[name] = next((label for label in candidates if label is not None), None)
    if missing := [get_source_name(name) for name, label in matches.items() if label is None]:
        raise TabfitError(
            f"The rows lack the column {format_names(dict.fromkeys(missing))}. Add it; its values "
            f"may be missing. They have {format_names(by_name, 12) or 'no columns'}."
        )
    return matches


def convert_to_frame(columns: Columns, index: pd.Index | None = None) -> pd.DataFrame:
    """Return typed columns as a DataFrame, in which a missing label is null."""
    return pd.DataFrame(
        {
            name: pd.array(np.where(values == "", np.array(None), values), "str")
            if values.dtype == object
            else values
            for name, values in columns.items()
        },
        index=index,
        copy=False,
    )


def convert_to_columns(frame: pd.DataFrame) -> Columns:
    """Invert `convert_to_frame`. Integers and booleans become floats."""
    columns: Columns = {}
    for name, values in frame.items():
        if values.dtype.kind in "fiub":
            columns[str(name)] = values.to_numpy(float, na_value=np.nan)
        elif values.dtype.kind == "M":
            columns[str(name)] = dates.read_dates(values)
        else:
            codes, labels = factorize_values(values)
            columns[str(name)] = np.array([*map(convert_to_text, labels)], object)[codes]
    return columns


def take_rows(columns: Columns, indices: np.ndarray | slice) -> Columns:
    return {name: values[indices] for name, values in columns.items()}
