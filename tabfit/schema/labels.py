"""Reading values as labels: categories, codes and free text. A missing label is ""."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from tabfit.io.values import MISSING_LABELS, convert_to_text, is_string_column

MAX_UNCHUNKED_ROWS = 100_000
INTEGER = re.compile(r"(\d+)(?:\.0+)?")


def parse_label(value: object) -> str:
    label = convert_to_text(value)
    return "" if label.casefold() in MISSING_LABELS else label


def fold_label(label: str) -> str:
    """Return the form in which spellings of a label are equal: "Yes" and "yes", "020" and "20"."""
    if match := INTEGER.fullmatch(label):
        return match[1].lstrip("0") or "0"
    return " ".join(unicodedata.normalize("NFKC", label).casefold().split())


def factorize_values(values: pd.Series) -> tuple[np.ndarray, list[object]]:
    """Return each value's index among the distinct values, and those, so each is parsed once."""
    try:
        codes, distinct_values = values.factorize(use_na_sentinel=False)
    except TypeError, NotImplementedError:  # Lists and mappings are unhashable.
        return np.arange(len(values)), values.tolist()
    return codes, distinct_values.tolist()


def sample_values(values: pd.Series, max_count: int) -> pd.Series:
    """Return about `max_count` values from all parts of a column."""
    if len(values) <= max_count:
        return values
    if not is_string_column(values) or len(values) <= MAX_UNCHUNKED_ROWS:
        return values.iloc[:: len(values) // max_count + 1]
    # Arrow concatenates a column's chunks to take single values, but not to slice.
    table, starts = pa.table([pa.array(values)], [""]), range(0, len(values), len(values) // 10 + 1)
    return pa.concat_tables(table.slice(start, max_count // 10) for start in starts)[0].to_pandas()


def count_texts(values: pd.Series) -> Counter[str]:
    """Count the values that are strings. Typed values say nothing about a column's format."""
    counts = Counter[str]()
    if values.dtype.kind in "OU":
        codes, distinct_values = factorize_values(values)
        for value, count in zip(distinct_values, np.bincount(codes).tolist(), strict=True):
            if isinstance(value, str):
                counts[value.strip()] += count
    return counts


def read_texts(values: pd.Series) -> pd.api.extensions.ExtensionArray:
    """Apply `parse_label` to a column of high cardinality. A missing label becomes null."""
    if is_string_column(values) and pc.all(pc.string_is_ascii(texts := pa.array(values))).as_py():
        texts = pc.utf8_trim_whitespace(texts)
        is_missing = pc.is_in(pc.ascii_lower(texts), pa.array(sorted(MISSING_LABELS)))
        return pd.array(pc.if_else(is_missing, None, texts), "str")
    codes, distinct_values = factorize_values(values)
    return pd.array([parse_label(value) or None for value in distinct_values], "str").take(codes)


def choose_spellings(labels: Iterable[str], counts: Iterable[int]) -> list[str]:
    """Return each label's most frequent spelling. Short codes such as "a" and "A" stay distinct."""
    spelling_counts = Counter[str]()
    for label, count in zip(labels, counts, strict=True):
        spelling_counts[label] += count
    spellings: dict[tuple[bool, str], str] = {}
    for label, _ in spelling_counts.most_common():
        is_code = len(label) <= 2 or label.isdigit()
        spellings.setdefault((is_code, label if is_code else fold_label(label)), label)
    return sorted(spellings.values())
