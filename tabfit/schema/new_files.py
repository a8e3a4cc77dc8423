"""Reading a file other than the training table by a stored schema.

A file as a whole can prove another decimal mark or date order than the stored one. Values from
Python or HTTP are no file, and are read by the stored formats alone.
"""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from dataclasses import replace

import pandas as pd

from tabfit.common.errors import TabfitError
from tabfit.common.formatting import format_names
from tabfit.io.readers.header import normalize_name
from tabfit.schema.columns import (
    INPUT_ROLES,
    Column,
    Role,
    Schema,
    convert_to_frame,
    get_source_name,
)
from tabfit.schema.evidence import (
    CONVENTIONAL_MARKS,
    MIN_PROOFS,
    SAMPLE_SIZE,
    Evidence,
    add_mark_evidence,
    add_order_evidence,
    apply_option,
    get_consensus,
    get_proven_mark,
    get_proven_order,
)
from tabfit.schema.format_inference import contradicts_mark, make_ambiguous_mark_error
from tabfit.schema.labels import count_texts, sample_values
from tabfit.schema.quantities import OTHER_MARK, DecimalMark
from tabfit.schema.reading_report import select_examples
from tabfit.schema.roles import MAX_INVALID_FRACTION
from tabfit.schema.settings import FormatSettings
from tabfit.schema.unit_inference import parse_quantities
lazy from tabfit.schema.table import TypedTable


def name_columns(raw_frame: pd.DataFrame, schema: Schema) -> pd.DataFrame:
    """Name the columns of a file without a header, which must be in the training table's order."""
    if raw_frame.attrs.get("has_header", True):
        return raw_frame
    names = [c.name for c in schema.columns if get_source_name(c.name) == c.name]
    inputs = [name for name in names if name in schema.input_names]
    for layout in (names, [name for name in names if name != schema.target], inputs):
        if len(layout) == raw_frame.shape[1]:
            return raw_frame.set_axis(layout, axis=1)
    raise TabfitError(
        f"The rows have no header and {raw_frame.shape[1]} columns. Give them the training table's "
        f"{len(names)} columns, with or without the target, or the inputs {format_names(inputs)}."
    )


def list_absent_names(raw_frame: pd.DataFrame, schema: Schema) -> list[str]:
    """Return the columns of `schema` that can be neither read nor derived from `raw_frame`."""
    present_names = set(map(normalize_name, raw_frame))
    names = [column.name for column in schema.columns]
    return [name for name in names if normalize_name(get_source_name(name)) not in present_names]


def infer_file_schema(
    schema: Schema, batches: Iterable[pd.DataFrame], settings: FormatSettings | None = None
) -> Schema:
    """Return `schema` with the formats that `settings` give, or that the file's `batches` prove."""
    settings, delimiter = settings or FormatSettings(), None
    marks = {c: Evidence[DecimalMark]() for c in schema.columns if c.kind == "number"}
    orders = {c: Evidence[bool]() for c in schema.columns if c.kind == "date"}
    currencies = {column: Counter[str]() for column in marks if not column.unit}
    for batch in batches:
        delimiter = batch.attrs.get("delimiter")
        labels = {normalize_name(str(label)): label for label in batch}
        for column in (*marks, *orders):
            label = column.name if column.name in batch else labels.get(normalize_name(column.name))
            if label is None:
                continue
            if column in orders:
                add_order_evidence(orders[column], batch[label])
            else:
                add_mark_evidence(marks[column], batch[label])
            if column in currencies:
                currencies[column] += _count_currencies(batch[label])
    changes = {
        column.name: replace(column, day_first=day_first)
        for column, day_first in _choose_orders(orders, settings.day_first)
    }
    for column, mark in _choose_marks(marks, settings.decimal, delimiter):
        unit = _choose_currency(currencies.get(column, Counter())) or column.unit
        changes[column.name] = replace(column, decimal=mark, unit=unit)
    return replace(schema, columns=tuple(changes.get(c.name, c) for c in schema.columns))


def _choose_marks(
    evidence: dict[Column, Evidence[DecimalMark]], option: DecimalMark | None, delimiter: str | None
) -> Iterator[tuple[Column, DecimalMark]]:
    file_mark = _find_changed_mark(evidence, delimiter)
    for column, column_evidence in evidence.items():
        proven_mark = get_proven_mark(column_evidence)
        if option:
            yield column, apply_option(option, proven_mark, column_evidence)
            continue
        marks = [file_mark or column.decimal, column.decimal]
        plausible = [m for m in marks if not contradicts_mark(column_evidence, m, delimiter)]
        if (
            not (proven_mark or plausible)
            and column_evidence.looks_grouped
            and column.role != "ignored"
        ):
            text = column_evidence.ambiguous_example or ""
            raise make_ambiguous_mark_error("The file", column.name, text)
        yield column, proven_mark or next(iter(plausible), column.decimal)


def _find_changed_mark(
    evidence: dict[Column, Evidence[DecimalMark]], delimiter: str | None
) -> DecimalMark | None:
    """Return the file's decimal mark, if it is proven by columns that had another in training."""
    proven_marks = {column: get_proven_mark(e) for column, e in evidence.items()}
    if any(mark not in (None, column.decimal) for column, mark in proven_marks.items()):
        return get_consensus(proven_marks.values())
    mark = CONVENTIONAL_MARKS.get(delimiter)
    if not mark or any(e.proofs[OTHER_MARK[mark]] for e in evidence.values()):
        return None
    # The delimiter agrees, so one proof is enough if no other value changes its meaning.
    proof_count = sum(e.proofs[mark] for column, e in evidence.items() if column.decimal != mark)
    has_ambiguous_values = any(e.ambiguous_example for e in evidence.values())
    return mark if proof_count >= (MIN_PROOFS if has_ambiguous_values else 1) else None


def _choose_orders(
    evidence: dict[Column, Evidence[bool]], option: bool | None
) -> Iterator[tuple[Column, bool | None]]:
    proven_orders = {
        column: get_proven_order(e) if column.day_first is None else e.get_winner(MIN_PROOFS)
        for column, e in evidence.items()
    }
    is_changed = any(order not in (None, c.day_first) for c, order in proven_orders.items())
    file_order = get_consensus(proven_orders.values()) if is_changed else None
    for column, proven_order in proven_orders.items():
        if option is not None:
            yield column, apply_option(option, proven_order, evidence[column])
        else:
            orders = (proven_order, file_order, column.day_first)
            yield column, next((order for order in orders if order is not None), None)


def _count_currencies(raw_values: pd.Series) -> Counter[str]:
    texts = count_texts(sample_values(raw_values, SAMPLE_SIZE))
    currencies = Counter[str]()
    quantities = parse_quantities(texts, ".")
    if quantities.total() < texts.total() / 2:
        quantities = parse_quantities(texts, ",")
    for quantity, count in quantities.items():
        currencies[quantity.unit.currency] += count
    return currencies


def _choose_currency(currencies: Counter[str]) -> str:
    """Return the currency of a column that had none in training, if nearly every value has it."""
    min_count = max(MIN_PROOFS, (1 - MAX_INVALID_FRACTION) * currencies.total())
    return next((currency for currency, count in currencies.items() if count >= min_count), "")


def parse_test_table(
    raw_frame: pd.DataFrame, schema: Schema, required: Collection[Role] = INPUT_ROLES
) -> TypedTable:
    """Parse a test file as `tabfit predict` would, and set aside the rows that it would refuse.

    A column that the file lacks is missing in every row, unless its role is `required`.
    """
    raw_frame = name_columns(raw_frame, schema)
    absent_names = [
        n for n in list_absent_names(raw_frame, schema) if schema[n].role not in required
    ]
    completed_frame = raw_frame.reindex(columns=[*raw_frame, *absent_names])
    values, failures = schema.read(completed_frame, schema.columns)
    checked_names = {*schema.input_names, schema.target}
    failure_counts = Counter(f.column for f in failures if f.column in checked_names)
    for failure in failures:
        if failure_counts[failure.column] > max(1, MAX_INVALID_FRACTION * len(raw_frame)):
            raise TabfitError(
                f"{failure_counts[failure.column]:,} values of one column of the test file do not "
                f"fit the training format, such as row {failure.row + 1}, {failure}. Correct them, "
                "or leave them empty."
            )
    input_failures = [f for f in failures if f.column in checked_names - {schema.target}]
    frame = convert_to_frame(values, raw_frame.index)
    invalid_rows = frame.index[sorted({failure.row for failure in input_failures})]
    counts = {
        "rows_read": len(frame),
        "rows_with_invalid_input": len(invalid_rows),
        "unreadable_cells": {},
        "examples": {
            "rows_with_invalid_input": select_examples((f.row, f.text) for f in input_failures)
        },
    }
    return TypedTable(frame.drop(index=invalid_rows), schema, counts)
