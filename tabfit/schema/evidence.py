"""Counting the values that prove a decimal mark or a date order.

A value such as 2,5 or 31/01/2024 fits one convention only, and so is a proof. One such as 1,234 or
01/02/2024 fits both. No single proof decides how a column's ambiguous values are read.
"""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field

import pandas as pd

from tabfit.schema import dates
from tabfit.schema.labels import count_texts, sample_values
from tabfit.schema.quantities import DecimalMark, parse_quantity
from tabfit.schema.units import CURRENCY_PATTERN

SAMPLE_SIZE = 1000
MIN_PROOFS = 3
MIN_PROOF_FRACTION = 0.1
MIN_PROOF_RATIO = 4  # To the proofs of the opposite convention.
# The decimal mark that a spreadsheet uses where it writes this delimiter.
CONVENTIONAL_MARKS: dict[str | None, DecimalMark] = {",": ".", ";": ","}
SHORT_INTEGER = re.compile(r"[^\d-]*[1-9]\d\d?\D*")
PADDED_FRACTION = re.compile(r"[.,]\d\d0(?!\d)")
LARGE_AMOUNT = re.compile(rf"(?=.*(?:{CURRENCY_PATTERN}))\D*\d\d")


@dataclass
class Evidence[T]:
    """What one column's values say about a convention: a decimal mark, or day-first order."""

    value_count: int = 0
    proofs: Counter[T] = field(default_factory=Counter)
    examples: dict[T, str] = field(default_factory=dict)
    ambiguous_example: str | None = None
    ambiguous_separator: str = ""  # The "," of 1,234.
    looks_grouped: bool = False  # The ambiguous numbers seem to have thousands separators.

    def add_proof(self, convention: T, text: str, count: int) -> None:
        self.proofs[convention] += count
        self.examples.setdefault(convention, text)

    def get_winner(self, min_count: float) -> T | None:
        """Return the convention that has `min_count` proofs and far more than the other."""
        for convention, count in self.proofs.most_common(1):
            if count >= min_count and count > MIN_PROOF_RATIO * (self.proofs.total() - count):
                return convention
        return None


def add_mark_evidence(evidence: Evidence[DecimalMark], raw_values: pd.Series) -> None:
    if raw_values.dtype.kind not in "OU":
        return
    texts = count_texts(sample_values(raw_values, SAMPLE_SIZE))
    evidence.value_count += texts.total()
    ambiguous_texts = []
    for text, count in texts.items():
        if "." in text or "," in text:
            with_point, with_comma = parse_quantity(text, "."), parse_quantity(text, ",")
            if not (with_point and with_comma):
                if with_point or with_comma:
                    evidence.add_proof("." if with_point else ",", text, count)
            elif with_point != with_comma:
                ambiguous_texts.append(text)
                is_fraction = abs(with_point.value) < abs(with_comma.value)
                evidence.ambiguous_separator = "." if is_fraction else ","
    if ambiguous_texts:
        evidence.ambiguous_example = evidence.ambiguous_example or ambiguous_texts[0]
        evidence.looks_grouped |= _looks_grouped(ambiguous_texts, texts)


def _looks_grouped(ambiguous_texts: list[str], texts: Iterable[str]) -> bool:
    """Return whether 111.700 is money, or is beside integers that are not padded to 648.000."""
    padded_texts = list(filter(PADDED_FRACTION.search, ambiguous_texts))
    short_integers = list(filter(SHORT_INTEGER.fullmatch, texts))
    large_amounts = list(filter(LARGE_AMOUNT.match, ambiguous_texts))
    return max(min(len(padded_texts), len(short_integers)), len(large_amounts)) >= MIN_PROOFS


def add_order_evidence(evidence: Evidence[bool], raw_values: pd.Series) -> None:
    """Count every value, since a sorted column can have all its proofs in one part."""
    sample = count_texts(sample_values(raw_values, SAMPLE_SIZE))
    if not any(map(dates.DAY_AND_MONTH.match, sample)):
        return
    for text, count in count_texts(raw_values).items():
        if match := dates.DAY_AND_MONTH.fullmatch(text):
            evidence.value_count += count
            first, second = int(match[1]), int(match[3])
            if min(first, second) <= 12 < max(first, second) <= 31:
                evidence.add_proof(first > 12, text, count)
            elif first != second and max(first, second) <= 12 and match[2] != ".":
                evidence.ambiguous_example = evidence.ambiguous_example or text


def get_proven_mark(evidence: Evidence[DecimalMark]) -> DecimalMark | None:
    return evidence.get_winner(max(MIN_PROOFS, MIN_PROOF_FRACTION * evidence.value_count))


def get_proven_order(evidence: Evidence[bool]) -> bool | None:
    """The bar is lower than for a mark, since a typing error seldom reverses a date."""
    return evidence.get_winner(min(MIN_PROOFS, MIN_PROOF_FRACTION * evidence.value_count))


def get_consensus[T](conventions: Iterable[T | None]) -> T | None:
    """Return the convention of all columns that prove one, or None if they disagree."""
    distinct = set(conventions) - {None}
    return distinct.pop() if len(distinct) == 1 else None


def apply_option[T](option: T, proven: T | None, evidence: Evidence[T]) -> T:
    """Return `option`, unless the column proves otherwise and has no value that it would decide."""
    return option if proven is None or evidence.ambiguous_example else proven
