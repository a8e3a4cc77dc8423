"""Transactions of several rows, such as one sale's flat and garage, each with the total price."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from tabfit.evaluation.audit.finding import AuditFinding, ParamsEdit, make_finding
from tabfit.schema.columns import Schema
from tabfit.schema.keys import hash_columns

MIN_REPEATED_ROWS = 10
MIN_REPEATED_FRACTION = 0.05
MIN_MATCH_RATIO = 5  # Of the rate of equal targets within a date to that between adjacent dates.


def find_transaction_date(train: pd.DataFrame, schema: Schema) -> str | None:
    """Return a date column within whose values targets are equal far more often than by chance."""
    for name in (column.name for column in schema.columns if column.kind == "date"):
        min_count = max(MIN_REPEATED_ROWS, MIN_REPEATED_FRACTION * len(train))
        if _count_repeated_rows(train, name, schema) < min_count:
            continue
        # Mere copies of a row are the subject of the `duplicates` finding.
        is_copy = pd.Series(hash_columns(train, [*schema.input_names, name])).duplicated()
        frame = train.loc[~is_copy.to_numpy(), [name, schema.target]].dropna()
        is_frequent = _count_repeated_rows(frame, name, schema) >= min_count
        if (
            is_frequent
            and _compute_match_ratio(frame[name], frame[schema.target]) > MIN_MATCH_RATIO
        ):
            return name
    return None


def check_transactions(train: pd.DataFrame, schema: Schema) -> Iterator[AuditFinding]:
    if not (name := schema.transaction_date or find_transaction_date(train, schema)):
        return
    finding = make_finding(
        "transactions",
        [name],
        f'{_count_repeated_rows(train, name, schema):,} training rows have the same "{name}" and '
        f'"{schema.target}" as an earlier row, as the parts of one transaction do. On both sides '
        "of a split, they make the test error too low.",
    )
    if schema.transaction_date:
        state = "the split and the folds keep each transaction on one side"
        yield finding.mark_resolved(state, "empty data.transaction_date")
    else:
        yield finding.suggest_edits(ParamsEdit("set", "data.transaction_date", name))


def _count_repeated_rows(frame: pd.DataFrame, date_name: str, schema: Schema) -> int:
    return int(frame[[date_name, schema.target]].dropna().duplicated().sum())


def _compute_match_ratio(dates: pd.Series, y: pd.Series) -> float:
    """Compare with adjacent dates, which have the same trend, season and round prices."""
    date_ranks, target_codes = pd.factorize(dates, sort=True)[0], pd.factorize(y)[0]
    date_sizes = np.bincount(date_ranks).astype(float)
    if len(date_sizes) < MIN_REPEATED_ROWS:
        return 0.0
    # A pair's code plus 1 is that of the same target on the next date.
    pair_codes = target_codes * (len(date_sizes) + 1) + date_ranks
    pair_sizes = pd.Series(pair_codes).value_counts().astype(float)
    next_sizes = pair_sizes.reindex(pair_sizes.index + 1, fill_value=0).to_numpy()
    rate_within = (pair_sizes @ (pair_sizes - 1)) / (date_sizes @ (date_sizes - 1))
    rate_between = (pair_sizes.to_numpy() @ next_sizes + 1) / (date_sizes[1:] @ date_sizes[:-1])
    return float(rate_within / rate_between)
