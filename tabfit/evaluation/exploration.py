"""Summaries of the training rows' columns, and each column's correlation with the target."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from tabfit.common.sampling import sample_indices
from tabfit.features.preparation import prepare_features
from tabfit.features.settings import PreprocessSettings
from tabfit.schema.columns import Column, Schema
from tabfit.schema.dates import convert_to_days
from tabfit.splitting.folds import FoldSplitter

MAX_CORRELATION_ROWS = 100_000
MAX_HISTOGRAM_BINS = 24
MAX_FREQUENT_LABELS = 5
MAX_RATIO_ROWS = 20_000
MAX_RATIO_COLUMNS = 50


@dataclass(frozen=True)
class LabelSummary:
    label: Any
    fraction: float
    mean_target: float


@dataclass(frozen=True)
class ColumnSummary:
    name: str
    role: str
    missing_fraction: float
    distinct_count: int
    pearson: float = np.nan
    eta: float = np.nan
    quantiles: list[Any] = field(default_factory=list)  # Minimum, quartiles and maximum.
    mean: float = np.nan
    histogram: list[int] = field(default_factory=list)
    histogram_range: list[Any] = field(default_factory=list)
    frequent_labels: list[LabelSummary] = field(default_factory=list)


@dataclass(frozen=True)
class RatioFeature:
    numerator: str
    denominator: str
    pearson: float
    eta: float


@dataclass(frozen=True)
class Exploration:
    row_count: int
    correlation_row_count: int
    target: ColumnSummary
    inputs: list[ColumnSummary]  # By descending eta.
    ratios: list[RatioFeature]


def explore_table(frame: pd.DataFrame, schema: Schema, splitter: FoldSplitter) -> Exploration:
    indices = sample_indices(len(frame), MAX_CORRELATION_ROWS)
    target = frame[schema.target]
    y = target.to_numpy()[indices]

    def summarize_column(column: Column) -> ColumnSummary:
        values = frame[column.name]
        is_predictor, is_ordered = column.role not in ("target", "text"), values.dtype.kind in "fM"
        distinct_count = values.nunique()
        has_labels = not is_ordered or (is_predictor and distinct_count <= MAX_FREQUENT_LABELS)
        return ColumnSummary(
            column.name,
            column.role,
            float(values.isna().mean()),
            distinct_count,
            **(compute_correlations(values.iloc[indices], y) if is_predictor else {}),
            **(_summarize_distribution(values.dropna()) if is_ordered else {}),
            frequent_labels=_summarize_frequent_labels(values, target) if has_labels else [],
        )

    inputs = [summarize_column(column) for column in schema.inputs]
    inputs.sort(key=lambda column: -np.nan_to_num(column.eta, nan=-1))
    numeric_names = [column.name for column in inputs if column.role == "number"]
    ratios = _find_ratio_features(frame, schema, splitter, numeric_names[:MAX_RATIO_COLUMNS])
    target_summary = summarize_column(schema[schema.target])
    return Exploration(len(frame), len(indices), target_summary, inputs, ratios)


def compute_correlations(values: pd.Series, y: np.ndarray) -> dict[str, Any]:
    """Return Pearson's r, and the correlation ratio eta, which also detects nonlinear relations."""
    if values.dtype.kind not in "fM":
        return {"pearson": np.nan, "eta": compute_correlation_ratio(pd.factorize(values)[0] + 1, y)}
    x = values.to_numpy() if values.dtype.kind == "f" else convert_to_days(values.to_numpy())
    is_present = ~np.isnan(x)
    has_variance = is_present.any() and np.ptp(x[is_present]) > 0 and np.ptp(y[is_present]) > 0
    distinct, bins = np.unique(x, return_inverse=True)
    max_bins = int(np.clip(len(x) ** 0.5 / 2, 3, 32))
    if len(distinct) > max_bins:
        bins = np.searchsorted(np.sort(x)[np.arange(1, max_bins) * len(x) // max_bins], x)
        bins[~is_present] = max_bins
    pearson = np.corrcoef(x[is_present], y[is_present])[0, 1] if has_variance else np.nan
    return {"pearson": float(pearson), "eta": compute_correlation_ratio(bins, y)}


def compute_correlation_ratio(bins: np.ndarray, y: np.ndarray) -> float:
    """Return the root of the fraction of variance between `bins`, adjusted for their count."""
    bin_sizes = np.bincount(bins)
    degrees_of_freedom = len(y) - np.count_nonzero(bin_sizes)
    if not degrees_of_freedom or not np.ptp(y):
        return np.nan
    residuals = y - (np.bincount(bins, y) / np.maximum(bin_sizes, 1))[bins]
    return float(max(1 - residuals @ residuals / degrees_of_freedom / y.var(ddof=1), 0) ** 0.5)


def _summarize_frequent_labels(values: pd.Series, target: pd.Series) -> list[LabelSummary]:
    by_label = target.groupby(values).agg(["size", "mean"])
    if len(by_label) > MAX_FREQUENT_LABELS:
        by_label = by_label.nlargest(MAX_FREQUENT_LABELS, "size")
    return [
        LabelSummary(label, size / len(values), mean) for label, size, mean in by_label.itertuples()
    ]


def _summarize_distribution(values: pd.Series) -> dict[str, Any]:
    if values.empty:
        return {}
    array = values.to_numpy()
    quantiles = np.quantile(array, [0, 0.25, 0.5, 0.75, 1], method="nearest")
    # Outliers would compress all other values into one bin, so they are clipped to the outer bins.
    low, high = limits = np.quantile(array, [0.005, 0.995], method="nearest")
    if (high - low) * 1.5 > quantiles[-1] - quantiles[0] or low == high:
        low, high = limits = quantiles[[0, -1]]
    clipped = array.clip(low, high)
    scaled = (clipped - low) / (high - low) if low < high else np.zeros(len(array))
    bin_count = min(MAX_HISTOGRAM_BINS, len(np.unique(clipped)), int(len(array) ** 0.5) + 1)
    return {
        "quantiles": pd.Series(quantiles).tolist(),
        "mean": float(array.mean()) if array.dtype.kind == "f" else np.nan,
        "histogram": np.histogram(scaled, bin_count, (0, 1))[0].tolist(),
        "histogram_range": pd.Series(limits).tolist(),
    }


def _find_ratio_features(
    frame: pd.DataFrame, schema: Schema, splitter: FoldSplitter, numeric_names: list[str]
) -> list[RatioFeature]:
    """Return the ratios that the `found_ratios` step selects among `numeric_names`."""
    if len(numeric_names) < 2:
        return []
    indices = sample_indices(len(frame), MAX_RATIO_ROWS)
    sample, steps = frame.iloc[indices], [{"use": "found_ratios", "columns": numeric_names}]
    settings = PreprocessSettings.model_validate({"target": "none", "steps": steps})
    unused = set(schema.input_names) - set(numeric_names)
    schema = replace(schema, columns=tuple(c for c in schema.columns if c.name not in unused))
    features = prepare_features(
        sample, schema, settings, splitter.take_rows(indices), with_folds=False
    )
    ratios = []
    for sources in features.pipeline.sources.values():
        if len(sources) == 2:
            numerator, denominator = sources
            values = sample[numerator] / sample[denominator].replace(0, np.nan)
            correlations = compute_correlations(values, features.y)
            ratios.append(RatioFeature(numerator, denominator, **correlations))
    return ratios
