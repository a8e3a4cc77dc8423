"""The domain of the training rows, and warnings for rows outside it."""

import itertools
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from tabfit.modeling.spatial_domain import SpatialDomain
from tabfit.schema.columns import Columns, Schema
from tabfit.schema.dates import convert_to_days

RANGE_MARGIN = 0.25  # As a fraction of the distance from the 1st to the 99th percentile.
CAP_MARGIN = 0.05  # As a fraction of the target's range.
MAX_STACKED_VALUES = 100_000  # This many stay in the processor's cache.
MISSING_WARNING = "is blank, which it never was in training"

type RowWarnings = tuple[np.ndarray, str | np.ndarray]  # A row mask, and one text or one a row.


@dataclass(frozen=True)
class TrainingDomain:
    numeric_names: list[str]  # Numbers and dates, in the order of the next three arrays.
    lower_limits: np.ndarray
    upper_limits: np.ndarray
    is_never_missing: np.ndarray
    labels: dict[str, list[str]]
    never_missing_texts: list[str]
    spatial: SpatialDomain | None
    cap_threshold: float  # Predictions from here up are near the target's cap.
    usual_ranges: dict[str, list[float]]  # Each number's 1st and 99th percentiles.

    @classmethod
    def fit(cls, columns: Columns, schema: Schema, y: np.ndarray, cap: float) -> Self:
        names = [column.name for column in schema.inputs if column.kind in ("number", "date")]
        row_count = len(next(iter(columns.values())))
        values = pd.DataFrame(_stack_numeric(columns, names, row_count).T)
        lower_limits, upper_limits = _find_limits(values)
        for name in schema.coordinates:  # The spatial domain checks both coordinates together.
            lower_limits[names.index(name)], upper_limits[names.index(name)] = -np.inf, np.inf
        return cls(
            numeric_names=names,
            lower_limits=lower_limits,
            upper_limits=upper_limits,
            is_never_missing=values.notna().all().to_numpy(bool),
            labels={name: list(schema[name].labels) for name in schema.get_names("category")},
            never_missing_texts=[n for n in schema.get_names("text") if (columns[n] != "").all()],
            spatial=SpatialDomain.fit(columns, schema) if schema.coordinates else None,
            cap_threshold=cap - CAP_MARGIN * float(np.ptp(y)),
            usual_ranges={
                name: np.nanquantile(columns[name], [0.01, 0.99], method="nearest").tolist()
                for name in names
                if schema[name].kind == "number" and not np.isnan(columns[name]).all()
            },
        )

    def allow_later_times(self, time_proxies: list[str], max_time: float) -> Self:
        """Warn of no time up to `max_time`, nor of any value of the inputs that restate it."""
        lower, upper, labels = self.lower_limits.copy(), self.upper_limits.copy(), dict(self.labels)
        is_never_missing = self.is_never_missing & ~np.isin(self.numeric_names, time_proxies[1:])
        for name in time_proxies:
            labels.pop(name, None)
            if name in self.numeric_names:
                index = self.numeric_names.index(name)
                is_time = name == time_proxies[0]
                lower[index] = lower[index] if is_time else -np.inf
                upper[index] = max(upper[index], max_time) if is_time else np.inf
        return replace(
            self,
            lower_limits=lower,
            upper_limits=upper,
            is_never_missing=is_never_missing,
            labels=labels,
        )

    def format_warnings(self, columns: Columns, predictions: np.ndarray, common: str) -> np.ndarray:
        """Return each row's warnings as one text, after the `common` warning of all rows."""
        texts = np.full(len(predictions), common, object)
        for mask, text in self._find_warnings(columns, predictions):
            texts[mask] = np.where(texts[mask] == "", text, texts[mask] + "; " + text)
        return texts

    @cached_property
    def _label_sets(self) -> dict[str, frozenset[str]]:
        return {name: frozenset(labels) for name, labels in self.labels.items()}

    def _find_warnings(self, columns: Columns, predictions: np.ndarray) -> Iterator[RowWarnings]:
        yield from self._find_unusual_numbers(columns, len(predictions))
        yield from self._find_unseen_labels(columns)
        for name in self.never_missing_texts:
            yield columns[name] == "", f"{name} {MISSING_WARNING}"
        if self.spatial:
            yield from (
                (mask, text) for mask, text in self.spatial.find_warnings(columns) if mask.any()
            )
        if (is_capped := predictions >= self.cap_threshold).any():
            text = "the prediction is near the target's cap, so the true value may be higher"
            yield is_capped, text

    def _find_unusual_numbers(self, columns: Columns, row_count: int) -> Iterator[RowWarnings]:
        by_text: dict[str, list[RowWarnings]] = defaultdict(list)
        group_size = max(MAX_STACKED_VALUES // row_count, 1)
        for start in range(0, len(self.numeric_names), group_size):
            group = slice(start, start + group_size)
            names = self.numeric_names[group]
            values = _stack_numeric(columns, names, row_count)
            masks = {
                MISSING_WARNING: np.isnan(values) & self.is_never_missing[group, None],
                "is far below the training range": values < self.lower_limits[group, None],
                "is far above the training range": values > self.upper_limits[group, None],
            }
            for text, mask in masks.items():
                indices = np.flatnonzero(mask.any(axis=1))
                by_text[text] += [(mask[index], f"{names[index]} {text}") for index in indices]
        return itertools.chain(*by_text.values())

    def _find_unseen_labels(self, columns: Columns) -> Iterator[RowWarnings]:
        for name, training_labels in self._label_sets.items():
            labels = columns[name].tolist()
            if unseen := set(labels) - training_labels:
                mask = np.array([label in unseen for label in labels])
                texts = {new: f'{name}: "{new[:40]}" was not seen in training' for new in unseen}
                texts[""] = f"{name} {MISSING_WARNING}"
                yield mask, np.array([texts[label] for label in columns[name][mask]], object)


def _find_limits(values: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
    """Return limits a margin beyond each column's range. An amount's margin below is a factor."""
    quantiles = values.quantile([0, 0.01, 0.5, 0.99, 1]).to_numpy().reshape(5, -1)
    minima, low, medians, high, maxima = quantiles
    margins = RANGE_MARGIN * np.where(high > low, high - low, maxima - minima)
    is_skewed_amount = (minima > 0) & (high - medians > 1.5 * (medians - low))
    with np.errstate(all="ignore"):
        floors = np.where(is_skewed_amount, minima * (low / high) ** (2 * RANGE_MARGIN), 0)
    lower = np.where(minima >= 0, np.maximum(minima - margins, floors), minima - margins)
    return lower, maxima + margins


def _stack_numeric(columns: Columns, names: list[str], row_count: int) -> np.ndarray:
    arrays = [columns[name] for name in names]
    arrays = [convert_to_days(values) if values.dtype.kind == "M" else values for values in arrays]
    return np.array(arrays, float).reshape(len(names), row_count)
