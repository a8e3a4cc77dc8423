"""Finding a table's header below any title lines, and normalizing its names."""

import datetime as dt
import itertools
import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Sequence
from functools import lru_cache

from tabfit.common.errors import TabfitError
from tabfit.common.formatting import format_names
from tabfit.io.values import MISSING_MARKERS, convert_to_text

type Row = Sequence[object]

HEAD_ROWS = 50  # The header is among the first this many non-empty rows.
NUMERIC_TEXT = re.compile(r"[^\w#]{0,3}\d[\d\s.,:/'T-]*(?:[eE][-+]?\d+)?\W{0,3}")
YEAR = re.compile(r"(?:19|20)\d\d")


@lru_cache(maxsize=1 << 16)
def normalize_name(name: str) -> str:
    """Return the form in which two spellings of one column name are equal."""
    return "".join(unicodedata.normalize("NFKC", name).casefold().replace("_", " ").split())


def count_values(row: Row) -> int:
    return sum(convert_to_text(value) != "" for value in row)


def count_expected_names(row: Row, expected: Collection[str]) -> int:
    names = {normalize_name(convert_to_text(value)[:500]) for value in row}
    return len(names & set(map(normalize_name, expected)))


def is_numeric_value(value: object) -> bool:
    """Return whether a raw value looks like a number, a date or a time, in any format."""
    if isinstance(value, str):
        return bool(NUMERIC_TEXT.fullmatch(value.strip()[:80]))
    return isinstance(value, int | float | dt.date | dt.time)


def find_header(rows: Sequence[Row], expected: Collection[str]) -> int:
    """Return the index of the header among a file's first non-empty rows.

    It is the row with the most `expected` names, or else the first that is nearly full. A title
    line such as "Target: price" has an expected name too, but only one value.
    """
    value_counts = [count_values(row) for row in rows]

    def score_row(index: int) -> tuple[int, bool]:
        is_full = value_counts[index] > 0.6 * max(value_counts)
        is_title = not is_full and value_counts[index] == 1
        return 0 if is_title else count_expected_names(rows[index], expected), is_full

    return max(range(len(rows)), key=score_row)


def find_first_record(rows: Sequence[Row]) -> int:
    """Return the index of the first row that is no title line, in a file without a header."""
    ((width, _),) = Counter(map(len, rows)).most_common(1)
    is_record = [len(row) == width and count_values(row) >= min(2, width) for row in rows]
    return is_record.index(True) if any(is_record) else 0


def require_header(
    header: Row, records: Sequence[Row], expected: Collection[str], file_name: str
) -> None:
    """Refuse a `header` that has a number above every numeric column, as a record would."""
    if count_expected_names(header, expected) > 1:
        return
    names = [
        name
        for name, *values in zip(header, *records, strict=False)
        if _is_numeric_column(values) and not _is_missing(name)
    ]
    if names and all(map(is_numeric_value, names)) and not _is_label_sequence(names):
        raise TabfitError(
            f"{file_name} seems to have no header: its first row is "
            f"{format_names(map(convert_to_text, header))}. Pass --no-header, or set data.header "
            f"to false in params.yaml, to name the columns column_1 to column_{len(header)}. If "
            "that row is the header, pass --header or set data.header to true."
        )


def _is_missing(value: object) -> bool:
    return convert_to_text(value).casefold() in MISSING_MARKERS


def _is_numeric_column(values: Row) -> bool:
    is_numeric = [is_numeric_value(value) for value in values if not _is_missing(value)]
    return sum(is_numeric) > 0.8 * len(is_numeric)


def _is_label_sequence(names: Row) -> bool:
    """Return whether numeric names are years, or evenly spaced like pandas' default 0, 1, 2."""
    texts = [convert_to_text(name) for name in names]
    if not all(text.isdecimal() for text in texts):
        return False
    steps = {int(right) - int(left) for left, right in itertools.pairwise(texts)}
    is_evenly_spaced = len(steps) == 1 and min(steps) > 0 and (len(texts) > 2 or texts[0] == "0")
    return is_evenly_spaced or all(map(YEAR.fullmatch, texts))


def clean_names(header: Row) -> list[str]:
    """Trim the names, name an unnamed column by its position, and number duplicates: a, a_2."""
    names = [" ".join(convert_to_text(value).split()) for value in header]
    names = [name or get_default_name(index) for index, name in enumerate(names)]
    used_names, occurrences = set(names), Counter[str]()
    for index, name in enumerate(names):
        occurrences[name] += 1
        if occurrences[name] > 1:
            while f"{name}_{occurrences[name]}" in used_names:
                occurrences[name] += 1
            names[index] = f"{name}_{occurrences[name]}"
            used_names.add(names[index])
    return names


def get_default_name(index: int) -> str:
    return f"column_{index + 1}"


def make_empty_file_error(file_name: str) -> TabfitError:
    return TabfitError(f"{file_name} is empty. It needs a header and rows under it.")
