"""Reading the sheet of a workbook that holds the table."""

import warnings
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

import pandas as pd
import python_calamine
from python_calamine import CalamineSheet, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from tabfit.common.errors import TabfitError, suggest_choice
from tabfit.common.formatting import format_names
from tabfit.io.readers.header import (
    HEAD_ROWS,
    Row,
    count_expected_names,
    count_values,
    find_first_record,
    find_header,
    make_empty_file_error,
    require_header,
)
from tabfit.io.readers.percent_cells import find_percent_cells
from tabfit.io.values import Percentage


@dataclass(frozen=True)
class _SheetTable:
    sheet: CalamineSheet
    header: Row
    start: int  # The index of the first record.


def read_workbook(
    path: Path, sheet_name: str | None, expected: Collection[str], has_header: bool | None
) -> pd.DataFrame:
    """Return the records, with the unchanged header as the column labels."""
    sheets = _open_sheets(path, sheet_name)
    tables = [
        table
        for sheet in sheets
        if (table := _find_table(sheet, expected, has_header is not False))
    ]
    if not tables:
        raise make_empty_file_error(path.name)
    best = max(tables, key=lambda t: (count_expected_names(t.header, expected), t.sheet.height))
    if len(names := [table.sheet.name for table in tables if table.header == best.header]) > 1:
        raise TabfitError(
            f"{path.name} has the same columns on the sheets {format_names(names)}. Name one with "
            "data.sheet in params.yaml, or --sheet, or put all rows on one sheet."
        )
    records = _read_rows(path, best.sheet)[best.start :]
    while records and not count_values(records[-1]):
        records.pop()
    if has_header is None:
        require_header(best.header, records[:HEAD_ROWS], expected, path.name)
    raw_frame = pd.DataFrame(records, columns=range(len(best.header)), dtype=object)
    for index, values in raw_frame.items():
        if Percentage not in map(type, values.to_numpy()):
            raw_frame[index] = values.infer_objects()
    return raw_frame.set_axis(pd.Index(best.header, dtype=object), axis=1)


def _open_sheets(path: Path, sheet_name: str | None) -> list[CalamineSheet]:
    """Return the sheet named `sheet_name`, or else every visible worksheet."""
    try:
        with path.open("rb") as file:
            book = CalamineWorkbook.from_filelike(file)
        if sheet_name is not None and sheet_name not in book.sheet_names:
            suggestion = suggest_choice(sheet_name, book.sheet_names)
            raise TabfitError(f'{path.name} has no sheet "{sheet_name}". {suggestion}')
        visible_names = [
            sheet.name
            for sheet in book.sheets_metadata
            if sheet.typ == SheetTypeEnum.WorkSheet and sheet.visible == SheetVisibleEnum.Visible
        ]
        names = [sheet_name] if sheet_name else visible_names
        return [book.get_sheet_by_name(name, load_merged_cells=False) for name in names]
    except python_calamine.CalamineError as error:
        raise TabfitError(
            f"{path.name} is no readable workbook ({error}). Save it again, with no password."
        ) from None


def _find_table(
    sheet: CalamineSheet, expected: Collection[str], has_header: bool
) -> _SheetTable | None:
    head = sheet.to_python(nrows=2 * HEAD_ROWS)
    indices = [index for index, row in enumerate(head) if count_values(row)]
    if not (rows := [head[index] for index in indices]):
        return None
    if not has_header:
        return _SheetTable(sheet, [""] * len(rows[0]), indices[find_first_record(rows)])
    header_index = indices[find_header(rows, expected)]
    return _SheetTable(sheet, head[header_index], header_index + 1)


def _read_rows(path: Path, sheet: CalamineSheet) -> list[list[object]]:
    rows: list[list[object]] = [[*row] for row in sheet.to_python(empty_as_none=True)]
    try:
        with warnings.catch_warnings(action="ignore"):  # About features that openpyxl cannot save.
            percent_cells = find_percent_cells(path, sheet.name)
    except Exception as error:  # Neither library has a common base class for its errors.
        raise TabfitError(
            f"The number formats of {path.name} cannot be read ({error}). Save it as xlsx or CSV."
        ) from None
    top, left = sheet.start or (0, 0)
    for row_index, column_index in percent_cells:
        if 0 <= row_index - top < len(rows) and 0 <= column_index - left < len(rows[0]):
            row = rows[row_index - top]
            if type(value := row[column_index - left]) in (int, float):
                row[column_index - left] = Percentage(value)  # type: ignore[arg-type]
    return rows
