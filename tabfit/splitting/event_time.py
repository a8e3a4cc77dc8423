"""Finding the column that holds each row's event time."""

import re

import numpy as np
import pandas as pd

from tabfit.schema.columns import Schema
from tabfit.schema.dates import convert_to_days

MIN_PRESENT_FRACTION = 0.9
MIN_DISTINCT_TIMES = 3
# Events are collected over years, but births and constructions are spread over generations.
MAX_UNSORTED_SPAN_DAYS = 30 * 365
# Dates that describe the row's subject, or that lie before or after the event.
ATTRIBUTE_NAME = re.compile(
    r"birth|\bborn|\bdob\b|geburt|naissance|nacim|nasc|geboorte|built|build|constru|baujahr"
    r"|renovat|remodel|founded|founding|establish|incorporat|manufactur|production date|hire"
    r"|\bjoin|regist|zulassung|\bsince|commence|\bopen|releas|install|expir|matur|\bdue\b"
    r"|previous|\bprev\b|\bprior|\blast\b|\bfirst\b"
)
EVENT_NAME = re.compile(r"sale|sold|transact|order|purchas|pickup|event|observ|timestamp")


def find_event_time(frame: pd.DataFrame, schema: Schema) -> str | None:
    """Return the date input that says when each row happened. It never reads the target."""
    ranks = {}
    for name in schema.get_names("date"):
        days = convert_to_days(frame[name].dropna().sort_index().to_numpy())
        words = " ".join(re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+", name)).lower()
        if len(days) < MIN_PRESENT_FRACTION * len(frame) or ATTRIBUTE_NAME.search(words):
            continue
        is_named = bool(EVENT_NAME.search(words))
        is_sorted = max(np.mean(np.diff(days) >= 0), np.mean(np.diff(days) <= 0)) > 0.95
        is_recent = np.ptp(np.quantile(days, [0.05, 0.95])) <= MAX_UNSORTED_SPAN_DAYS
        if (is_named or is_sorted or is_recent) and len(np.unique(days)) >= 2:
            ranks[name] = (is_named, is_sorted, np.median(days))
    return max(ranks, key=ranks.__getitem__, default=None)


def choose_forward_time(
    frame: pd.DataFrame, schema: Schema, external_test: pd.DataFrame | None = None
) -> str | None:
    """Return the event time if validation should run forward along it.

    With `external_test`, that is the case only if most test rows are later than the training rows.
    """
    name = find_event_time(frame, schema)
    if name is None or frame[name].nunique() < MIN_DISTINCT_TIMES:
        return None
    if external_test is not None and external_test[name].notna().any():
        is_later = external_test[name].dropna() > frame[name].quantile(0.95, "lower")
        return name if is_later.mean() >= 0.5 else None
    return name
