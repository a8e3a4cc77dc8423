"""Excel workbooks, in which text is always a text cell and never a formula or a link."""

import datetime as dt
import shutil
import tempfile
from collections.abc import Collection, Iterable, Sequence
from decimal import Decimal
from pathlib import Path
from typing import BinaryIO

import pandas as pd
lazy import xlsxwriter

from tabfit.common.errors import TabfitError
from tabfit.io import limits
from tabfit.io.readers.header import normalize_name
from tabfit.io.writers.values import convert_to_python, format_value

MAX_ROWS, MAX_COLUMNS, MAX_CHARACTERS = 1_048_575, 16_384, 32_767
REMEDY = "A workbook holds no more. Write CSV or Parquet instead."
MAX_EXACT_NUMBER = 1e15  # Excel keeps 15 digits.
DECIMAL = r"-?(?:0|[1-9][0-9]{0,14})(?:\.[0-9]+)?(?:[eE][-+]?[0-9]{1,2})?"
ROUND_TRIP_DECIMAL = r"-?(?:0|[1-9][0-9]{0,8})(?:\.[0-9]{0,5}[1-9])?"
DATE_FORMATS = {dt.datetime: "yyyy-mm-dd hh:mm:ss", dt.date: "yyyy-mm-dd", dt.time: "hh:mm:ss"}


def write_workbook(batches: Iterable[pd.DataFrame], file: BinaryIO) -> None:
    with tempfile.TemporaryDirectory() as directory:
        temporary_path = Path(directory, "book.xlsx")
        book = xlsxwriter.Workbook(
            temporary_path, {"constant_memory": True, "tmpdir": directory, "use_zip64": True}
        )
        _write_sheet(book, batches)
        try:
            book.close()
        except xlsxwriter.exceptions.FileCreateError as error:
            raise error.args[0] from None  # It wraps the OSError.
        with temporary_path.open("rb") as temporary_file:
            shutil.copyfileobj(temporary_file, file)


def convert_numeric_text(frame: pd.DataFrame, numeric_names: Collection[str]) -> pd.DataFrame:
    """Convert the numbers among a CSV file's text values to floats. Codes stay text.

    A column outside `numeric_names` is converted only if Excel displays every value unchanged.
    """
    frame, numeric_names = frame.copy(), set(map(normalize_name, numeric_names))
    for name, column in frame.items():
        is_numeric_column = normalize_name(name) in numeric_names
        is_number = column.str.fullmatch(
            DECIMAL if is_numeric_column else ROUND_TRIP_DECIMAL, na=False
        )
        if is_numeric_column or (is_number | column.isna()).all():
            frame[name] = column.astype(object).mask(is_number, column[is_number].astype(float))
    return frame


def _write_sheet(book: xlsxwriter.Workbook, batches: Iterable[pd.DataFrame]) -> None:
    sheet = book.add_worksheet("predictions")
    sheet.freeze_panes(1, 0)
    styles = {kind: book.add_format({"num_format": style}) for kind, style in DATE_FORMATS.items()}

    def write_row(row: int, values: Sequence[object]) -> None:
        for column, value in enumerate(values):
            match value:
                case None:
                    pass
                case bool():
                    sheet.write_boolean(row, column, value)
                case int() | float() | Decimal() if -MAX_EXACT_NUMBER < value < MAX_EXACT_NUMBER:
                    sheet.write_number(row, column, value)
                case dt.date() | dt.time() if _is_excel_datetime(value):
                    style = next(styles[kind] for kind in styles if isinstance(value, kind))
                    sheet.write_datetime(row, column, value, style)
                case _ if (text := format_value(value)) and sheet.write_string(row, column, text):
                    raise TabfitError(
                        f"The cell in row {row}, column {column + 1} is longer than "
                        f"{MAX_CHARACTERS:,} characters. {REMEDY}"
                    )

    row_count = 0
    for batch_index, frame in enumerate(batches):
        limits.check_limit(row_count + len(frame), MAX_ROWS, "The number of rows", REMEDY)
        if batch_index == 0:
            limits.check_limit(frame.shape[1], MAX_COLUMNS, "The number of columns", REMEDY)
            sheet.set_column(0, frame.shape[1] - 1, 18)  # Any narrower, and a date shows as ####.
            write_row(0, list(frame))
        for values in zip(*(convert_to_python(column) for _, column in frame.items()), strict=True):
            row_count += 1
            write_row(row_count, values)


def _is_excel_datetime(value: dt.date | dt.time) -> bool:
    """Excel supports neither time zones nor years before 1900."""
    return not getattr(value, "tzinfo", None) and getattr(value, "year", 1900) >= 1900
