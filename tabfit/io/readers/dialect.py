"""Inferring a delimited file's delimiter and header from its first rows."""

import csv
import io
import itertools
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from tabfit.common.errors import TabfitError
from tabfit.io import limits
from tabfit.io.readers.encoding import make_encoding_error
from tabfit.io.readers.header import (
    HEAD_ROWS,
    count_expected_names,
    count_values,
    find_first_record,
    find_header,
    is_numeric_value,
    make_empty_file_error,
    require_header,
)

WHITESPACE = " "  # As a delimiter: any run of spaces and tabs.
DELIMITERS = f"\t;|,{WHITESPACE}"  # The earlier wins a tie, since the last two occur within values.
DOCUMENT_PREFIXES = ("<!doctype html", "<html", "<?xml", "%pdf")


@dataclass(frozen=True)
class Dialect:
    encoding: str
    delimiter: str
    skipped_line_count: int  # The lines above the first record.
    header: list[str]
    has_row_names: bool  # As R writes them: a first column that the header omits.
    has_padding: bool  # A space follows each delimiter.
    has_padded_quotes: bool  # As in `1, "two"`.

    @property
    def is_utf8(self) -> bool:
        return self.encoding in ("utf-8", "utf-8-sig")


@dataclass(frozen=True)
class _Candidate:
    dialect: Dialect
    records: list[list[str]]

    def compute_score(self, expected: Collection[str]) -> tuple[int, int, int]:
        """Return the counts of expected names, of rows of the header's width, and of numbers."""
        header = self.dialect.header
        regular_rows = [row for row in (header, *self.records) if len(row) == len(header) > 1]
        number_count = sum(map(is_numeric_value, regular_rows[-1])) if regular_rows else 0
        if self.dialect.delimiter == WHITESPACE and not number_count:
            regular_rows = []  # The spaces are those of a text column.
        return count_expected_names(header, expected), len(regular_rows), number_count


def infer_dialect(
    path: Path, encoding: str, expected: Collection[str], has_header: bool | None
) -> Dialect:
    """Return the best-scoring delimiter's dialect. If `has_header` is None, a header is checked."""
    with path.open(encoding=encoding, errors="replace", newline="") as file:
        head = file.read(limits.MAX_ROW_BYTES).removeprefix("\ufeff")
    if "\0" in head:
        raise make_encoding_error(path)
    if head.lstrip()[:14].lower().startswith(DOCUMENT_PREFIXES):
        raise TabfitError(
            f"{path.name} is a web page or a document, not a table. Use the link to the raw file, "
            "or save the table as CSV."
        )
    csv.field_size_limit(max(csv.field_size_limit(), limits.MAX_ROW_BYTES))
    candidates = [
        _try_delimiter(head, encoding, delimiter, expected, has_header is not False)
        for delimiter in DELIMITERS
    ]
    if not all(candidates):
        raise make_empty_file_error(path.name)
    best = max(filter(None, candidates), key=lambda candidate: candidate.compute_score(expected))
    if has_header is None:
        require_header(best.dialect.header, best.records, expected, path.name)
    return best.dialect


def split_lines(lines: Iterable[str], delimiter: str) -> Iterator[tuple[int, list[str]]]:
    """Yield each row's last line number, and its fields without leading spaces."""
    if delimiter == WHITESPACE:
        lines = (line.replace("\t", " ").strip() for line in lines)
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    return ((reader.line_num, row) for row in reader)


def _try_delimiter(
    head: str, encoding: str, delimiter: str, expected: Collection[str], has_header: bool
) -> _Candidate | None:
    numbered_rows = split_lines(io.StringIO(head, newline=""), delimiter)
    non_empty_rows = (item for item in numbered_rows if count_values(item[1]))
    rows_by_line = dict(itertools.islice(non_empty_rows, HEAD_ROWS))
    if not rows_by_line:
        return None
    line_numbers, rows = list(rows_by_line), list(rows_by_line.values())
    if has_header:
        index = find_header(rows, expected)
        header, records, skipped_line_count = rows[index], rows[index + 1 :], line_numbers[index]
        if delimiter == WHITESPACE and header[0] == "#" and len(header) > len(rows[-1]):
            header = header[1:]  # NumPy writes the header as a comment.
    else:
        index = find_first_record(rows)
        header, records = [""] * len(rows[index]), rows[index:]
        skipped_line_count = line_numbers[index - 1] if index else 0
    lines = itertools.islice(io.StringIO(head, newline=""), skipped_line_count, None)
    first_line = next((line for line in lines if line.strip()), "")
    has_row_names = has_header and _has_row_names(header, records, first_line)
    dialect = Dialect(
        encoding=encoding,
        delimiter=delimiter,
        skipped_line_count=skipped_line_count,
        header=["", *header] if has_row_names else _align_header(header, records),
        has_row_names=has_row_names,
        has_padding=first_line.count(f"{delimiter} ") >= max(1, len(header) - 1),
        has_padded_quotes=f'{delimiter} "' in head,
    )
    return _Candidate(dialect, records)


def _has_row_names(header: list[str], records: list[list[str]], first_line: str) -> bool:
    """Return whether each record has one more field than `header`: a distinct name or number."""
    if not records or any(len(record) != len(header) + 1 for record in records):
        return False
    names = [record[0] for record in records]
    if len(set(names)) < len(names) or not any(record[-1] for record in records):
        return False
    is_counter = len(names) > 2 and names == [str(index + 1) for index in range(len(names))]
    is_labeled = len(header) > 1 and not any(map(is_numeric_value, names))
    return first_line.startswith('"') or is_counter or is_labeled


def _align_header(header: list[str], records: list[list[str]]) -> list[str]:
    """Match the width of `records`, where only they or only `header` have trailing delimiters."""
    width = len(records[0]) if records else len(header)
    if count_values(header[width:]) or any(count_values(row[len(header) :]) for row in records):
        return header
    return (header + [""] * width)[:width]
