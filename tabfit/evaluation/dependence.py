"""Partial dependence: the model's mean prediction with one column set to each value of a grid."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from tabfit.common.sampling import sample_indices
from tabfit.modeling.model import Model

MAX_COLUMNS = 6
MAX_BACKGROUND_ROWS = 100
MAX_LABELS = 8
MAX_GRID_VALUES = 24  # A column with more distinct values uses GRID_QUANTILES.
GRID_QUANTILES = np.linspace(0.02, 0.98, 13)


@dataclass(frozen=True)
class PartialDependence:
    column: str
    values: list[Any]
    predictions: list[float]


def compute_partial_dependence(
    model: Model, frame: pd.DataFrame, ranked_names: Sequence[str]
) -> list[PartialDependence]:
    """Use the first of `ranked_names`. A coordinate is skipped, as it means nothing alone."""
    eligible_names = set(model.schema.get_names("number", "category", "date"))
    background = frame.iloc[sample_indices(len(frame), MAX_BACKGROUND_ROWS)]
    results: list[PartialDependence] = []
    for name in ranked_names:
        if len(results) == MAX_COLUMNS:
            break
        if name in eligible_names and len(grid := _make_grid(frame[name])) > 1:
            modified = background.iloc[np.tile(np.arange(len(background)), len(grid))]
            modified[name] = grid.repeat(len(background)).array
            means = model.predict(modified).reshape(len(grid), -1).mean(axis=1)
            results.append(PartialDependence(name, grid.tolist(), means.tolist()))
    return results


def _make_grid(values: pd.Series) -> pd.Series:
    if values.dtype.kind not in "fM":
        return pd.Series(values.value_counts().index[:MAX_LABELS])
    if values.nunique() > MAX_GRID_VALUES:
        values = values.quantile(GRID_QUANTILES, interpolation="nearest")
    return values.dropna().drop_duplicates().sort_values()
