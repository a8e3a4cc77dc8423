"""Inferring each column's kind and format, and reading the training table by them."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from tabfit.common.errors import TabfitError, require_column
from tabfit.common.formatting import format_names
from tabfit.io.values import convert_to_text
from tabfit.schema import roles
from tabfit.schema.columns import Column, Kind, Role, SentinelValue
from tabfit.schema.format_inference import infer_date_formats, infer_decimal_marks
from tabfit.schema.labels import choose_spellings, factorize_values, parse_label, read_texts
from tabfit.schema.reading_report import format_examples, select_examples, select_raw_examples
from tabfit.schema.settings import DataSettings
from tabfit.schema.unit_inference import find_other_units, infer_main_unit, infer_percent_value

KIND_OF_ROLE: dict[Role | None, Kind] = {
    "number": "number",
    "coordinates": "number",
    "target": "number",
    "weight": "number",
    "category": "category",
    "date": "date",
    "text": "text",
    "id": "text",  # As text, a long id keeps every digit.
}
MAX_MISSING_WORDS = 20


@dataclass(frozen=True)
class ParsedColumn:
    column: Column
    values: pd.Series
    invalid_texts: pd.Series  # Indexed by row.


def infer_columns(
    raw_frame: pd.DataFrame,
    listed_roles: Mapping[str, Role],
    settings: DataSettings,
    table_name: str,
) -> dict[str, Column]:
    """Return each column's kind and format. The role of an unlisted one is its kind, or `id`."""
    samples, columns = {}, {}
    for name, raw_values in raw_frame.items():
        samples[name] = roles.sample_labels(raw_values)
        columns[name] = _infer_kind(name, raw_values, samples[name], listed_roles.get(name))
    for name, sentinels in _collect_sentinels(settings, columns, table_name).items():
        columns[name] = replace(columns[name], sentinels=sentinels)
    numbers = [column for column in columns.values() if column.kind == "number"]
    dates = [column for column in columns.values() if column.kind == "date"]
    for column in infer_decimal_marks(numbers, raw_frame, settings.decimal, table_name):
        column = infer_main_unit(column, samples[column.name])
        columns[column.name] = infer_percent_value(
            column, raw_frame[column.name], samples[column.name]
        )
    for column in infer_date_formats(dates, raw_frame, settings.day_first, table_name):
        columns[column.name] = column
    return columns


def _infer_kind(
    name: str, raw_values: pd.Series, labels: Counter[str], role: Role | None
) -> Column:
    if role in (None, "ignored") and roles.is_binary(raw_values):
        return Column(name, "ignored", "text")
    kind = KIND_OF_ROLE.get(role) or roles.infer_kind(name, raw_values, labels)
    if kind == "category" and role != "category" and roles.is_identifier(name, raw_values, labels):
        return Column(name, role or "id", "text")
    return Column(name, role or kind, kind)


def _collect_sentinels(
    settings: DataSettings, columns: Mapping[str, Column], table_name: str
) -> dict[str, tuple[SentinelValue, ...]]:
    sentinels: dict[str, tuple[SentinelValue, ...]] = {}
    for sentinel in settings.sentinels:
        for name in sentinel.columns:
            kind = columns[require_column(name, columns, "data.sentinels", table_name)].kind
            if kind in ("number", "date") and isinstance(sentinel.value, str) != (kind == "date"):
                raise TabfitError(
                    f'params.yaml: data.sentinels has {sentinel.value} for "{name}", but that '
                    f"column holds {kind}s. Give a {kind}."
                )
            sentinels[name] = (*sentinels.get(name, ()), sentinel.value)
    return sentinels


def parse_column(column: Column, raw_values: pd.Series) -> ParsedColumn:
    """Read a training column, and complete its format with what only all its values show."""
    no_texts = pd.Series([], dtype=object)
    # Labels stay in Arrow arrays, since a Python string per value would cost far more.
    if column.kind == "category":
        return ParsedColumn(*_read_category(column, raw_values), no_texts)
    if column.kind == "text":
        values = pd.Series(read_texts(raw_values), raw_values.index, copy=False)
        return ParsedColumn(column, values, no_texts)
    values, invalid_texts = _read_values(column, raw_values)
    if column.kind == "number" and (units := find_other_units(column, Counter(invalid_texts))):
        column = replace(column, other_units=tuple(map(str, units)))
        if column.role != "target":
            values, invalid_texts = _read_values(column, raw_values)
    if column.role != "target":
        column = replace(column, missing_words=_find_missing_words(invalid_texts))
    return ParsedColumn(column, values, invalid_texts)


def _read_values(column: Column, raw_values: pd.Series) -> tuple[pd.Series, pd.Series]:
    values, invalid_indices = column.read_series(raw_values)
    invalid_values = raw_values.iloc[invalid_indices or slice(0)]
    invalid_texts = pd.Series([*map(convert_to_text, invalid_values)], invalid_values.index, object)
    return pd.Series(values, raw_values.index, copy=False), invalid_texts


def _read_category(column: Column, raw_values: pd.Series) -> tuple[Column, pd.Series]:
    codes, distinct_values = factorize_values(raw_values)
    labels = choose_spellings(map(parse_label, distinct_values), np.bincount(codes).tolist())
    column = replace(column, labels=tuple(labels))
    spellings = pd.array([column.read_label(value) or None for value in distinct_values], "str")
    return column, pd.Series(spellings.take(codes), raw_values.index, copy=False)


def _find_missing_words(invalid_texts: pd.Series) -> tuple[str, ...]:
    """Return words such as "on request", so that prediction reads them as training does."""
    words = Counter(t.casefold() for t in invalid_texts if not any(map(str.isdigit, t[:80])))
    return tuple(sorted(word for word, _ in words.most_common(MAX_MISSING_WORDS) if len(word) < 80))


def require_valid_values(parsed: ParsedColumn, raw_values: pd.Series, table_name: str) -> None:
    """Refuse a target of mixed units, and a column with too many invalid values."""
    column, invalid_counts = parsed.column, Counter(parsed.invalid_texts)
    examples = format_names([text[:40] for text, _ in invalid_counts.most_common(3)])
    if column.role == "target" and column.other_units:
        units = format_names([column.unit or "no unit", *column.other_units])
        examples = format_examples(
            select_raw_examples(raw_values[parsed.values.notna()].head(1))
            + select_examples(parsed.invalid_texts.items())
        )
        raise TabfitError(
            f'The target "{column.name}" in {table_name} mixes the units {units}: {examples}. '
            "Convert its values to one unit."
        )
    if roles.is_tolerable(invalid_counts, parsed.values.count() + invalid_counts.total()):
        return
    reason = column.describe_failure(invalid_counts.most_common(1)[0][0])
    if reason != f"is not a {column.kind}":
        raise TabfitError(
            f'{table_name}, column "{column.name}" has {invalid_counts.total():,} values such as '
            f"{examples}, each of which {reason}. Write the column in one format, and check "
            "--decimal and --day-first, or data.decimal and data.day_first in params.yaml."
        )
    if column.role == "target":
        raise TabfitError(
            f'The target "{column.name}" in {table_name} holds text, such as {examples}. tabfit '
            "predicts numbers, not class labels: choose a numeric target, or correct the values."
        )
    raise TabfitError(
        f'params.yaml: data.columns.{column.role} lists "{column.name}", but in {table_name} it '
        f"holds {examples}. Correct the values, or list it as a category."
    )
