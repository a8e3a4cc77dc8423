"""Dividing rows into slices, and each slice's error, bias and coverage."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from tabfit.common.errors import TabfitError
from tabfit.common.formatting import format_exact, format_number
from tabfit.evaluation.ratio_study import RatioStatistics, compute_ratio_statistics
from tabfit.evaluation.scored_rows import ScoredRows
from tabfit.io.values import convert_to_text
from tabfit.metrics.confidence import Estimate, estimate_error, estimate_fraction, estimate_mean
from tabfit.metrics.objectives import Objective

MIN_SLICE_ROWS = 5
MAX_LABELS = 100
MAX_CATEGORY_COLUMNS = 60
MAX_DISCRETE_COLUMNS = 4
MAX_DISCRETE_VALUES = 12
MISSING_LABEL, POOLED_LABEL = "(missing)", "(all others)"


@dataclass(frozen=True)
class Slice:
    by: str  # What the rows are sliced by. It is empty for the slice of all rows.
    label: str
    row_count: int
    error: Estimate
    bias: Estimate  # Above 0, predictions are too high.
    coverage: Estimate
    ratios: RatioStatistics | None


def measure_slice(
    scored: ScoredRows, by: str, label: str, objective: Objective, ratio_study: bool = False
) -> Slice:
    """The intervals count the rows of one group as one independent unit."""
    units = np.arange(len(scored)) if scored.groups is None else pd.factorize(scored.groups)[0]
    mean_loss = estimate_mean(scored.compute_losses(objective), units, scored.weights)
    try:
        error = scored.compute_error(objective)
    except TabfitError:  # A user's metric may be undefined on a few rows, as a variance is on one.
        error = np.nan
    return Slice(
        by,
        label,
        len(scored),
        estimate_error(error, mean_loss, objective.power),
        estimate_mean(scored.errors, units, scored.weights),
        estimate_fraction(float(scored.is_covered.mean()), int(units.max()) + 1),
        compute_ratio_statistics(scored.actual, scored.prediction) if ratio_study else None,
    )


def measure_slices(
    scored: ScoredRows,
    by: str,
    labels: pd.Categorical,
    objective: Objective,
    ratio_study: bool = False,
) -> list[Slice]:
    """Return a slice for each of the categories of `labels` that has rows, in their order."""
    indices_by_code = pd.Series(labels.codes).groupby(labels.codes).indices
    slices = []
    for code, indices in sorted(indices_by_code.items()):
        subset = scored.take_rows(indices)
        if subset.weights is None or subset.weights.any():
            label = labels.categories[code]
            slices.append(measure_slice(subset, by, label, objective, ratio_study))
    return slices


def make_category_slicings(
    frame: pd.DataFrame, ranked_names: Sequence[str], max_labels: int | None = MAX_LABELS
) -> list[tuple[str, pd.Categorical]]:
    """Label the rows by the first categories and the first discrete numbers of `ranked_names`."""
    slicings: list[tuple[str, pd.Categorical]] = []
    remaining = {"number": MAX_DISCRETE_COLUMNS, "category": MAX_CATEGORY_COLUMNS}
    for name in ranked_names:
        kind = "number" if frame[name].dtype.kind == "f" else "category"
        if not remaining[kind]:
            continue
        distinct_count = frame[name].nunique(dropna=False)
        if distinct_count > 1 and (kind == "category" or distinct_count <= MAX_DISCRETE_VALUES):
            remaining[kind] -= 1
            slicings.append((name, label_by_value(frame[name], max_labels)))
    return slicings


def label_by_column(values: pd.Series) -> pd.Categorical:
    """Label the rows by a column of any type. Dates and continuous numbers are binned."""
    if values.dtype.kind == "M":
        return label_by_quantile(values, format_limit=lambda date: f"{date:%Y-%m-%d}")
    if values.dtype.kind == "f" and values.nunique() > MAX_LABELS:
        return label_by_quantile(values, format_limit=format_exact)
    return label_by_value(values, max_labels=None)


def label_by_value(values: pd.Series, max_labels: int | None) -> pd.Categorical:
    """Pool values of fewer than `MIN_SLICE_ROWS` rows, and those after the `max_labels` largest."""
    counts = values.value_counts(dropna=False)
    frequent = counts.index[counts >= MIN_SLICE_ROWS][:max_labels].sort_values()
    texts = [convert_to_text(value) or MISSING_LABEL for value in frequent] + [POOLED_LABEL]
    codes, labels = pd.Index(texts).factorize()  # A value may equal one of the two special labels.
    return pd.Categorical.from_codes(codes[frequent.get_indexer(values)], labels)


def label_by_quantile(
    values: pd.Series, max_bins: int = 10, format_limit: Callable[[Any], str] = format_number
) -> pd.Categorical:
    """Bin `values` into equal row counts, with each bin's range as its label. Ties share a bin."""
    bin_count = int(np.clip(values.count() // MIN_SLICE_ROWS, 1, max_bins))
    bins = ((values.rank(method="min") - 1) * bin_count // values.count()).to_numpy()
    limits = values.groupby(bins).agg(["min", "max"])

    def format_ranges(format_limit: Callable[[Any], str]) -> list[str]:
        pairs = limits.itertuples(index=False)
        return [" to ".join(dict.fromkeys(map(format_limit, pair))) for pair in pairs]

    labels = format_ranges(format_limit)
    if len(set(labels)) < len(labels):
        labels = format_ranges(str)
    codes = np.searchsorted(limits.index, bins)  # NaN sorts last, so it gets MISSING_LABEL.
    return pd.Categorical.from_codes(codes, [*labels, MISSING_LABEL])
