"""Raw values as text, and the markers of a missing value."""

import unicodedata

import numpy as np
import pandas as pd

# Missing in any column. "NA" and "None" are not listed, since they are often real categories.
MISSING_LABELS = frozenset({"", "?", "#n/a", "#na", "n/a", "nan", "null", "<na>", "\\n", "-", "--"})
# Missing in a column of numbers or dates.
MISSING_MARKERS = MISSING_LABELS | {
    *("na", "n.a.", "n.a", "nat", "none", "nil", "missing", "unknown", ".", "..", "...", "??"),
    *("---", "\N{EN DASH}", "\N{EM DASH}"),
    *("#div/0!", "#value!", "#ref!", "#num!", "#null!", "#name?"),
}


class Percentage(float):
    """The fraction in a percent-formatted spreadsheet cell: 0.12 where the sheet displays 12%."""


def convert_to_text(value: object) -> str:
    """Return a value's text. 3.0 is "3", since pandas and Excel store integers as floats."""
    if isinstance(value, str):
        return unicodedata.normalize("NFC", value.strip())
    if pd.isna(value) is True:
        return ""
    if isinstance(value, float | np.floating) and float(value).is_integer():
        return str(int(value))
    if isinstance(value, bytes):  # Some Parquet writers store text without its annotation.
        return convert_to_text(value.decode(errors="replace"))
    return str(value)


def is_string_column(values: pd.Series) -> bool:
    """Return whether the dtype allows only text, so that Arrow's string kernels apply."""
    return isinstance(values.dtype, pd.StringDtype) or values.dtype.kind == "U"
