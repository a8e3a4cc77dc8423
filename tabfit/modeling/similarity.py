"""A distance between rows, in which a difference counts by how much it changes the prediction.

Each column is mapped to coordinates from the model's individual conditional expectation (ICE)
curves: the predictions of a few training rows as that column alone varies. A rare but decisive
value, which has little global importance, thus lies far from the common one. The unit is the
target's standard deviation.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from tabfit.common.sampling import sample_indices
from tabfit.features.geography import CoordinateProjector
from tabfit.modeling.model import Model
from tabfit.schema.columns import Columns
from tabfit.schema.dates import convert_to_days

BACKGROUND_ROWS = 16
MAX_KNOTS = 24
KNOT_QUANTILES = (0, 0.002, 0.01, 0.04, *np.linspace(0.1, 0.9, 9), 0.96, 0.99, 0.998, 1)
MAX_LENGTH_RATIO = 1.5
MAX_LABELS = 100  # Rarer labels share one position.
LABEL_DIMENSIONS = 2
LOCATION_SAMPLES = 40
# Distances count logarithmically beyond this fraction of the mapped area's extent.
NEAR_FRACTION = 0.1


@dataclass(frozen=True)
class NumberScale:
    """Maps numbers or dates monotonically, with each step as long as its effect."""

    knots: np.ndarray
    positions: np.ndarray
    missing_value: float

    def transform(self, values: np.ndarray) -> np.ndarray:
        numbers = np.nan_to_num(_convert_to_numbers(values), nan=self.missing_value)
        return np.interp(numbers, self.knots, self.positions)[:, None]


@dataclass(frozen=True)
class LabelScale:
    """Maps labels to the principal components of their effects."""

    labels: pd.Index
    positions: np.ndarray  # The last row, of zeros, is for any other label.

    def transform(self, values: np.ndarray) -> np.ndarray:
        return self.positions[self.labels.get_indexer(values)]


@dataclass(frozen=True)
class LocationScale:
    names: tuple[str, ...]
    projector: CoordinateProjector
    center: np.ndarray
    near_distance: float
    effect_std: float

    def project_points(self, columns: Columns) -> np.ndarray:
        return self.projector.transform(np.column_stack([columns[name] for name in self.names]))

    def compute_squared_effects(self, distances: np.ndarray) -> np.ndarray:
        """An unknown distance counts as the extent of the mapped area."""
        ratios = np.nan_to_num(distances / self.near_distance, nan=1 / NEAR_FRACTION)
        return self.effect_std**2 * np.log1p(ratios)


@dataclass(frozen=True)
class EffectProbe:
    """Fits the scales, by predicting a few background rows with some columns replaced."""

    model: Model
    background: pd.DataFrame
    target_std: float

    @classmethod
    def from_frame(cls, model: Model, frame: pd.DataFrame) -> Self:
        background = frame.iloc[sample_indices(len(frame), BACKGROUND_ROWS)]
        return cls(model, background, float(frame[model.schema.target].std()) or 1)

    def fit_number_scale(self, name: str, values: np.ndarray) -> NumberScale:
        values = np.sort(values[~pd.isna(values)])
        knots = np.unique(values)
        if len(knots) > MAX_KNOTS:
            indices = np.round(np.array(KNOT_QUANTILES) * (len(values) - 1)).astype(int)
            knots = np.unique(values[indices])
        curves = self._compute_curves({name: knots})
        differences = np.sqrt(np.mean((curves[:, None] - curves) ** 2, axis=2))
        positions = np.append(0, np.cumsum(np.diagonal(differences, 1)))
        # The steps of an oscillating effect, such as a date's, add up to far more than its range.
        if positions[-1] > MAX_LENGTH_RATIO * differences.max():
            positions *= MAX_LENGTH_RATIO * differences.max() / positions[-1]
        # The rank keeps values apart where the model has learned their effect from another column.
        positions += self.model.importance[name] * np.searchsorted(values, knots) / len(values)
        median = float(np.median(_convert_to_numbers(values)))
        return NumberScale(_convert_to_numbers(knots), positions, median)

    def fit_label_scale(self, name: str, values: np.ndarray) -> LabelScale:
        labels = pd.Series(values, dtype=object).value_counts().index[:MAX_LABELS]
        curves = self._compute_curves({name: labels.to_numpy()})
        vectors, singular_values, _ = np.linalg.svd(curves, full_matrices=False)
        positions = (vectors * singular_values)[:, :LABEL_DIMENSIONS] / np.sqrt(curves.shape[1])
        return LabelScale(labels, np.pad(positions, [(0, 1), (0, 0)]))

    def fit_location_scale(self, columns: Columns) -> LocationScale | None:
        names = self.model.schema.coordinates
        pairs = np.column_stack([columns[name] for name in names])
        pairs = pairs[~np.isnan(pairs).any(axis=1)]
        if not len(pairs):
            return None
        projector = CoordinateProjector.fit(pairs)
        points = projector.transform(pairs)
        near_distance = NEAR_FRACTION * float(np.sqrt(points.var(axis=0).sum())) + 1e-9
        samples = pairs[sample_indices(len(pairs), LOCATION_SAMPLES)]
        effect_std = float(self._compute_curves(dict(zip(names, samples.T, strict=True))).std())
        return LocationScale(names, projector, points.mean(axis=0), near_distance, effect_std)

    def _compute_curves(self, replacements: Columns) -> np.ndarray:
        """Return the centered predictions, by replacement and by background row."""
        row_count, point_count = len(self.background), len(next(iter(replacements.values())))
        frame = self.background.iloc[np.tile(np.arange(row_count), point_count)].copy()
        for name, values in replacements.items():
            frame[name] = np.repeat(values, row_count)
        curves = self.model.predict(frame).reshape(point_count, row_count)
        return (curves - curves.mean(axis=0)) / self.target_std


def _convert_to_numbers(values: np.ndarray) -> np.ndarray:
    return convert_to_days(values) if values.dtype.kind == "M" else values
