"""CSV and TSV, in UTF-8. Arrow's own writer would quote every text value."""

from collections.abc import Iterable
from typing import BinaryIO

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from tabfit.io.writers.values import TEXT, convert_to_text_array

# What a spreadsheet takes for the start of a formula, in full-width letters too.
FORMULA = r"^(?:[\t\r]|\s*[-=+@\x{FF0D}\x{FF1D}\x{FF0B}\x{FF20}])"
SIGNED_NUMBER = r"^\s*(?:--?-?|[-+]\s*\p{Sc}?[.,]?\d[\d.,' ]*(?:[eE][-+]?\d+)?\s*[%\p{Sc}]?)\s*$"
SEPARATORS = r'[",;\t\r\n]'


def write_delimited(batches: Iterable[pd.DataFrame], file: BinaryIO, delimiter: str = ",") -> None:
    for batch_index, frame in enumerate(batches):
        if batch_index == 0:
            header = _quote_fields(_escape_formulas(pa.array(list(frame), TEXT)))
            file.write((delimiter.join(header.to_pylist()) + "\n").encode())
        if len(frame):
            columns = [_format_fields(column) for _, column in frame.items()]
            lines = _join_texts(_join_texts(*columns, separator=delimiter), "\n")
            line_list = pa.LargeListArray.from_arrays([0, len(lines)], lines)
            file.write(pc.binary_join(line_list, pa.scalar("", TEXT))[0].as_buffer())


def _format_fields(column: pd.Series) -> pa.Array:
    text = convert_to_text_array(column).fill_null("")
    return text if column.dtype.kind in "fiu" else _quote_fields(_escape_formulas(text))


def _escape_formulas(text: pa.Array) -> pa.Array:
    """Prefix an apostrophe to text that a spreadsheet would evaluate, except signed numbers."""
    candidates = text.filter(pc.match_substring_regex(text, FORMULA))
    formulas = candidates.filter(pc.invert(pc.match_substring_regex(candidates, SIGNED_NUMBER)))
    if not len(formulas):
        return text
    return pc.if_else(pc.is_in(text, formulas), _join_texts("'", text), text)


def _quote_fields(text: pa.Array) -> pa.Array:
    needs_quotes = pc.match_substring_regex(text, SEPARATORS)
    if not needs_quotes.true_count:
        return text
    return pc.if_else(
        needs_quotes, _join_texts('"', pc.replace_substring(text, '"', '""'), '"'), text
    )


def _join_texts(*parts: pa.Array | str, separator: str = "") -> pa.Array:
    arguments = [pa.scalar(p, TEXT) if isinstance(p, str) else p for p in (*parts, separator)]
    return pc.binary_join_element_wise(*arguments)
