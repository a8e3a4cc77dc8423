"""Finding the rows of a table that are no records: totals, subtotals and notes."""

import re

import numpy as np
import pandas as pd

from tabfit.io.readers.header import is_numeric_value
from tabfit.io.values import convert_to_text

TOTAL_LABEL = re.compile(r"(?:(?:grand )?totals?|totale|sum|summe|gesamt|gesamtergebnis):?", re.I)
STATISTIC_LABEL = re.compile(r"(?:average|avg|mean|median|min(?:imum)?|max(?:imum)?|count):?", re.I)
SUBTOTAL_WORD = "total|summe|ergebnis"
MAX_FOOTER_ROWS = 20
MAX_STATISTIC_ROWS = 5
MIN_SUMMED_ROWS = 10  # Fewer unlabeled values can equal their sum by chance.
SUM_TOLERANCE = 1e-4


def find_summary_rows(raw_frame: pd.DataFrame, targets: np.ndarray) -> tuple[list[int], list[int]]:
    """Return the positions of the rows of totals, and those of the notes below the table."""
    targets = np.where(np.isfinite(targets), targets, np.nan)
    total_rows, note_rows = _find_footer(raw_frame, targets)
    amounts = np.nan_to_num(targets)
    amounts[total_rows] = 0
    with np.errstate(all="ignore"):
        subtotal_rows = _find_subtotals(raw_frame, amounts)
        amounts[subtotal_rows] = 0
        grand_total_rows = _find_grand_total(raw_frame, amounts)
    return sorted([*total_rows, *subtotal_rows, *grand_total_rows]), sorted(note_rows)


def get_row_texts(raw_frame: pd.DataFrame, position: int) -> list[str]:
    return [convert_to_text(value) for value in raw_frame.iloc[[position]].to_numpy(object)[0]]


def _find_footer(raw_frame: pd.DataFrame, targets: np.ndarray) -> tuple[list[int], list[int]]:
    """Scan upward from the last row, until one is neither a note nor a statistic."""
    total_rows, note_rows = [], []
    for position in range(len(raw_frame) - 1, 1, -1)[:MAX_FOOTER_ROWS]:
        texts = get_row_texts(raw_frame, position)
        first, *others = [text for text in texts if text] or [""]
        if _has_summary_label(raw_frame, texts) or (not all(texts) and _is_sum(targets, position)):
            total_rows.append(position)
        elif np.isnan(targets[position]) and not (others or is_numeric_value(first)):
            note_rows.append(position)
        else:
            break
    return total_rows, note_rows if total_rows or raw_frame.shape[1] > 2 else []


def _is_sum(targets: np.ndarray, position: int) -> bool:
    """Return whether a target sums the rows above, except for a few other summary rows."""
    amounts = np.nan_to_num(targets[:position])
    with np.errstate(all="ignore"):
        is_sum = _are_equal(targets[position], np.cumsum(amounts)[-MAX_STATISTIC_ROWS:]).any()
    return bool(is_sum and targets[position] and np.count_nonzero(amounts) > 2 * MIN_SUMMED_ROWS)


def _has_summary_label(raw_frame: pd.DataFrame, texts: list[str]) -> bool:
    """Return whether the row says "Total", or "Average" beside an empty field, as no other does."""
    return any(
        (raw_frame.iloc[:, index].astype("str") == text).sum() <= 1
        for index, text in enumerate(texts)
        if TOTAL_LABEL.fullmatch(text) or (STATISTIC_LABEL.fullmatch(text) and not all(texts))
    )


def _find_subtotals(raw_frame: pd.DataFrame, amounts: np.ndarray) -> list[int]:
    """Return the rows labeled like "Bern Total" that sum the rows since the previous one."""
    sums_above = np.cumsum(amounts) - amounts
    first_candidates = np.flatnonzero((amounts != 0) & _are_equal(amounts, sums_above))[:5]
    label_indices = [
        index
        for position in first_candidates.tolist()
        for index, text in enumerate(get_row_texts(raw_frame, position))
        if re.search(SUBTOTAL_WORD, text, re.I)
    ]
    if not label_indices:
        return []
    labels = raw_frame.iloc[:, label_indices[0]].astype("str")
    labeled_rows = np.flatnonzero(labels.str.contains(SUBTOTAL_WORD, case=False))
    subtotal_rows, start = [], 0
    for position in labeled_rows.tolist():
        if position > start and _are_equal(amounts[position], amounts[start:position].sum()):
            subtotal_rows.append(position)
            start = position + 1
    # A label that is mostly on other rows is a name, such as "Total Wine".
    is_consistent = 2 * len(subtotal_rows) > len(labeled_rows)
    sums_several_rows = start > 2.5 * len(subtotal_rows)
    return subtotal_rows if is_consistent and sums_several_rows else []


def _find_grand_total(raw_frame: pd.DataFrame, amounts: np.ndarray) -> list[int]:
    """Return the first or the last row with an amount, if it is the sum of all the others."""
    positions = np.flatnonzero(amounts)
    if len(positions) <= MIN_SUMMED_ROWS:
        return []
    for position in positions[[-1, 0]].tolist():
        is_sum = _are_equal(amounts[position], amounts.sum() - amounts[position])
        # Amounts of both signs can cancel by chance.
        if is_sum and (amounts.min() >= 0 or not all(get_row_texts(raw_frame, position))):
            return [position]
    return []


def _are_equal(amounts: np.ndarray, sums: np.ndarray) -> np.ndarray:
    return np.abs(amounts - sums) <= SUM_TOLERANCE * np.abs(amounts)
