"""Finding a worksheet's percent-formatted cells. calamine reads values but no number formats."""

import io
import re
import zipfile
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

lazy import openpyxl
lazy import xlrd

XLS_SIGNATURE = b"\xd0\xcf\x11\xe0"
XLSX_STYLES = "xl/styles.xml"
PERCENT_STYLE = re.compile(rb'numFmtId="(?:9|10)"|%')  # 9 and 10 are the built-in percent formats.
SAMPLE_ROWS = 200  # openpyxl is slow, so it reads on only if these rows have a percent format.
FORMAT_LITERAL = re.compile(r'"[^"]*"|[\\_*].')  # A literal % does not scale the value.


def find_percent_cells(path: Path, sheet_name: str) -> set[tuple[int, int]]:
    """Return the row and column index of each cell that displays 100 times its value."""
    with path.open("rb") as file:
        is_xls = file.read(4) == XLS_SIGNATURE
    read_formats = _read_xls_formats if is_xls else _read_xlsx_formats
    cells: set[tuple[int, int]] = set()
    for row_index, formats in enumerate(read_formats(path, sheet_name)):
        if row_index >= SAMPLE_ROWS and not cells:
            break
        cells.update((row_index, index) for index, code in enumerate(formats) if _is_percent(code))
    return cells


def _is_percent(number_format: str) -> bool:
    return "%" in number_format and "%" in FORMAT_LITERAL.sub("", number_format)


def _read_xlsx_formats(path: Path, sheet_name: str) -> Iterator[list[str]]:
    with zipfile.ZipFile(path) as archive:
        styles = archive.read(XLSX_STYLES) if XLSX_STYLES in archive.namelist() else b""
    if not PERCENT_STYLE.search(styles):
        return
    with (
        path.open("rb") as file,
        closing(openpyxl.load_workbook(file, read_only=True, keep_links=False)) as book,
    ):
        book[sheet_name].reset_dimensions()  # Some writers declare them wrongly.
        for row in book[sheet_name].iter_rows():
            yield [cell.number_format or "" for cell in row]


def _read_xls_formats(path: Path, sheet_name: str) -> Iterator[list[str]]:
    with xlrd.open_workbook(path, io.StringIO(), formatting_info=True, on_demand=True) as book:
        formats = [book.format_map[style.format_key].format_str or "" for style in book.xf_list]
        for row in book.sheet_by_name(sheet_name).get_rows():
            yield [formats[cell.xf_index] for cell in row]
