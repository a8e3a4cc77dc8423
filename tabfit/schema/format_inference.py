"""Inferring the training table's decimal marks and date orders."""

from collections import Counter
from dataclasses import replace

import numpy as np
import pandas as pd

from tabfit.common.errors import TabfitError
from tabfit.schema import dates
from tabfit.schema.columns import Column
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
from tabfit.schema.labels import count_texts, sample_values
from tabfit.schema.quantities import DecimalMark

MAX_REVERSED_FRACTION = 0.02  # With more dates in the other order, ambiguous ones are too.
MIN_YEAR_GAP = 5
EXCEL_MAX_YEAR = 2029


def infer_decimal_marks(
    columns: list[Column], raw_frame: pd.DataFrame, option: DecimalMark | None, table_name: str
) -> list[Column]:
    """Give each column the mark of `option`, or the one that it proves, or else the file's."""
    delimiter = raw_frame.attrs.get("delimiter")
    evidence = {column.name: Evidence[DecimalMark]() for column in columns}
    for name, column_evidence in evidence.items():
        add_mark_evidence(column_evidence, raw_frame[name])
        if delimiter and raw_frame[name].dtype.kind == "f":  # The fast path has parsed it.
            column_evidence.add_proof(".", "", MIN_PROOFS)
    file_mark = _infer_file_mark(list(evidence.values()), delimiter)

    def choose_mark(column: Column) -> DecimalMark:
        column_evidence = evidence[column.name]
        proven_mark, text = get_proven_mark(column_evidence), column_evidence.ambiguous_example
        if option:
            return apply_option(option, proven_mark, column_evidence)
        if proven_mark or not text or column.role == "ignored":
            return proven_mark or file_mark or "."
        mark, separator = file_mark, column_evidence.ambiguous_separator
        if not mark and delimiter != ";" and (delimiter == "," or separator == "."):
            mark = "."
        if not mark or contradicts_mark(column_evidence, mark, delimiter):
            raise make_ambiguous_mark_error(table_name, column.name, text)
        return mark

    return [replace(column, decimal=choose_mark(column)) for column in columns]


def _infer_file_mark(
    evidence: list[Evidence[DecimalMark]], delimiter: str | None
) -> DecimalMark | None:
    """Return the mark that columns prove. A few values only confirm the delimiter's usual one."""
    proven_marks = list(map(get_proven_mark, evidence))
    if any(proven_marks):
        return get_consensus(proven_marks)
    proofs = sum((column.proofs for column in evidence), Counter[DecimalMark]())
    conventional_mark = CONVENTIONAL_MARKS.get(delimiter, ".")
    return conventional_mark if 2 * proofs[conventional_mark] > proofs.total() else None


def contradicts_mark(
    evidence: Evidence[DecimalMark], mark: DecimalMark, delimiter: str | None
) -> bool:
    """Return whether `mark` would make fractions of numbers that seem to be in thousands."""
    makes_fractions = mark == evidence.ambiguous_separator
    return makes_fractions and (evidence.looks_grouped or mark == delimiter)


def make_ambiguous_mark_error(table_name: str, column_name: str, text: str) -> TabfitError:
    return TabfitError(
        f'{table_name}, column "{column_name}": "{text}" could have a decimal mark or a thousands '
        'separator. Give the decimal mark, "." or ",", with --decimal or with data.decimal in '
        "params.yaml."
    )


def infer_date_formats(
    columns: list[Column], raw_frame: pd.DataFrame, option: bool | None, table_name: str
) -> list[Column]:
    """Give each column the order of `option`, or the one that it proves, or else the file's."""
    evidence = {column.name: Evidence[bool]() for column in columns}
    for name, column_evidence in evidence.items():
        add_order_evidence(column_evidence, raw_frame[name])
    file_order = get_consensus(map(get_proven_order, evidence.values()))

    def choose_order(column: Column) -> bool | None:
        column_evidence = evidence[column.name]
        proven_order = get_proven_order(column_evidence)
        if option is not None:
            return apply_option(option, proven_order, column_evidence)
        day_first = file_order if proven_order is None else proven_order
        if column.role != "ignored":
            _require_one_order(column_evidence, day_first, f'{table_name}, column "{column.name}"')
        return day_first

    return [
        replace(
            column,
            day_first=choose_order(column),
            max_year=_infer_max_year(raw_frame[column.name]),
        )
        for column in columns
    ]


def _require_one_order(evidence: Evidence[bool], day_first: bool | None, location: str) -> None:
    reversed_count = min(evidence.proofs[True], evidence.proofs[False])
    if reversed_count >= max(MIN_PROOFS, MAX_REVERSED_FRACTION * evidence.value_count):
        raise TabfitError(
            f'{location} mixes day-first and month-first dates: "{evidence.examples[True]}" and '
            f'"{evidence.examples[False]}". Write them in one order, preferably as 2024-12-31.'
        )
    if day_first is None and evidence.ambiguous_example:
        raise TabfitError(
            f'{location}: "{evidence.ambiguous_example}" could have the day or the month first. '
            "Pass --day-first or --no-day-first, or set data.day_first in params.yaml to true or "
            "false."
        )


def _infer_max_year(raw_values: pd.Series) -> int:
    """Choose the century of two-digit years so that they form one span.

    The span begins after the largest gap between them, and its median is `DEFAULT_MAX_YEAR` or
    earlier. So 25 to 99 are 1925 to 1999, and 25 to 45 are 2025 to 2045.
    """
    texts = count_texts(sample_values(raw_values, SAMPLE_SIZE)).elements()
    years = np.array([int(m[2]) for text in texts if (m := dates.TWO_DIGIT_YEAR.match(text))])
    if not len(years):
        return dates.DEFAULT_MAX_YEAR
    distinct_years = np.unique(years)
    gaps = np.diff(distinct_years, append=distinct_years[0] + 100)
    if (gap := int(gaps.max())) < MIN_YEAR_GAP:
        return EXCEL_MAX_YEAR
    last = int(distinct_years[gaps.argmax()])
    median_offset = int(np.median((last - years) % 100))
    last_year = dates.expand_year(last - median_offset, dates.DEFAULT_MAX_YEAR) + median_offset
    margin = min(gap // 2, 10)  # For new rows beyond either end of the span.
    return int(np.clip(dates.DEFAULT_MAX_YEAR, last_year + margin - 1, last_year + gap - margin))
