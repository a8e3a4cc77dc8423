"""Target leakage: columns from which the target can be computed.

Only an identity that is exact to rounding is removed automatically. A close fit is only reported,
since a strong and valid input looks the same.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from tabfit.common.formatting import format_names
from tabfit.evaluation.audit.distributions import advise_ignoring
from tabfit.evaluation.audit.finding import AuditFinding, make_finding
from tabfit.evaluation.audit.formulas import (
    MIN_LABEL_ROWS,
    Form,
    Formula,
    find_formula,
    find_rate_formula,
)
from tabfit.schema.columns import INPUT_ROLES, Schema
from tabfit.schema.dates import convert_to_days
from tabfit.schema.roles import split_words

MAX_ROWS = 2000
MIN_ORDER_ROWS = 100  # Fewer rows can have the same order by chance.
MAX_LEAKS = 10
MAX_NUMERIC_LABELS = 30  # A number with this few values can select a rate, like a category.
RATE_WORDS = {"per", "rate", "ratio", "unit", "share", "pct", "percent", "avg", "average"}


@dataclass(frozen=True)
class Leak:
    formula: Formula
    leaking_columns: list[str]

    @property
    def is_exact(self) -> bool:
        return self.formula.has_equal_weights and self.formula.is_within_rounding


def find_leaks(train: pd.DataFrame, schema: Schema) -> list[Leak]:
    """Ignored columns are searched too, so that a resolved leak is still reported."""
    frame = train.sample(min(len(train), MAX_ROWS), random_state=0)
    y = frame[schema.target].to_numpy()
    columns = [column for column in schema.columns if column.role in (*INPUT_ROLES, "ignored")]
    numbers = {c.name: frame[c.name].to_numpy() for c in columns if c.kind == "number"}
    days = {c.name: convert_to_days(frame[c.name].to_numpy()) for c in columns if c.kind == "date"}
    codes = {c.name: _encode_labels(frame[c.name]) for c in columns if c.kind == "category"}
    candidates: dict[Form, dict[str, np.ndarray]] = {
        "sum": numbers | days,
        "product": numbers,
        "order": numbers if len(y) >= MIN_ORDER_ROWS else {},
        "labels": {name: _compute_label_means(codes[name], y) for name in codes},
    }
    codes |= {
        n: _encode_labels(frame[n]) for n in numbers if frame[n].nunique() <= MAX_NUMERIC_LABELS
    }
    leaks: list[Leak] = []

    def exclude_leaks(values: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
        excluded = {name for leak in leaks for name in leak.leaking_columns}
        return {name: values[name] for name in values if name not in excluded}

    while len(leaks) < MAX_LEAKS:
        formulas = [find_formula(form, exclude_leaks(candidates[form]), y) for form in candidates]
        if not any(formulas):
            formulas = [find_rate_formula(exclude_leaks(numbers), codes, y)]
        new_leaks = [Leak(f, _choose_leaking_columns(f, frame, schema)) for f in formulas if f]
        if not new_leaks:
            break
        leaks.append(max(new_leaks, key=lambda leak: leak.is_exact))
    return leaks


def check_leaks(train: pd.DataFrame, schema: Schema) -> Iterator[AuditFinding]:
    for leak in find_leaks(train, schema):
        is_close = leak.formula.form != "rate" and not leak.formula.is_within_rounding
        message = (
            f'{_describe_formula(leak.formula)} {"nearly " * is_close}gives "{schema.target}" away.'
        )
        if any(schema[name].role in INPUT_ROLES for name in leak.leaking_columns):
            message += " The test error will be too low, unless that is known before the target is."
        finding = make_finding("leak", list(leak.formula.weights), message)
        yield advise_ignoring(finding, leak.leaking_columns, schema)


def _encode_labels(labels: pd.Series) -> np.ndarray:
    return labels.factorize(use_na_sentinel=False)[0]


def _compute_label_means(codes: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Return the mean target of each row's label, if it has too many rows to fit by chance."""
    counts = np.bincount(codes)
    means = np.where(counts >= MIN_LABEL_ROWS, np.bincount(codes, y) / counts, np.nan)
    return np.asarray(means[codes])


def _choose_leaking_columns(formula: Formula, frame: pd.DataFrame, schema: Schema) -> list[str]:
    """Each term of a sum is a part of the target. Of a product, one factor is derived from it."""
    if formula.form == "rate":
        return list(formula.weights)[:1]
    if formula.form != "product":
        return list(formula.weights)

    def score_as_derived(name: str) -> tuple[bool, int, float, int]:
        values = frame[name].to_numpy()
        return (
            schema[name].role == "ignored",
            len(split_words(name) & (RATE_WORDS | split_words(schema.target))),
            round(float(np.mean(np.round(values, 1) != values)), 1),
            len(np.unique(values)),
        )

    return [max(formula.weights, key=score_as_derived)]


def _describe_formula(formula: Formula) -> str:
    weights = formula.weights
    if formula.form == "rate":
        return '"{}" divided by a rate per "{}"'.format(*weights)
    if len(weights) == 1:
        return f"{format_names(weights)} alone"
    if not formula.has_equal_weights:
        return f"A weighted {formula.form} of {format_names(weights)}"
    plus, minus = (" * ", " / ") if formula.form == "product" else (" + ", " - ")
    names = sorted(weights, key=lambda name: weights[name] < 0)
    text = "".join(f'{minus if weights[name] < 0 else plus}"{name}"' for name in names)
    return text.removeprefix(plus).strip()
