"""Where the training rows lie, overall and for each label of a category that names an area."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from tabfit.common.arrays import map_labels
from tabfit.features.geography import CoordinateProjector
from tabfit.learners.compiled.neighbors import NeighborIndex
from tabfit.schema.columns import Columns, Schema

GRID_SIZE = 100  # Locations are stored on a grid of this many cells across the mapped area.
MIN_AREA_ROWS = 10  # The center of fewer rows would be unreliable, and would disclose them.
MAX_AREA_FRACTION = 0.3  # The typical radius of an area, as a fraction of the whole map's.
RADIUS_MARGIN = 1.5


@dataclass(frozen=True)
class LabelAreas:
    """A circle around the training rows of each label, such as each ZIP code."""

    name: str
    indices: dict[str, int]
    centers: np.ndarray
    radii: np.ndarray

    @classmethod
    def fit(cls, name: str, labels: np.ndarray, points: np.ndarray) -> Self | None:
        """Return None unless the labels name areas that are small against the whole map."""
        codes, distinct_labels = pd.factorize(labels)
        centers = pd.DataFrame(points).groupby(codes).mean().to_numpy()
        distances = pd.Series(np.linalg.norm(points - centers[codes], axis=1))
        is_kept = (np.bincount(codes) >= MIN_AREA_ROWS) & (distinct_labels != "")
        map_radius = np.median(np.linalg.norm(points - np.median(points, axis=0), axis=1))
        typical_radius = distances[is_kept[codes]].median()
        if is_kept.sum() < 2 or not typical_radius < MAX_AREA_FRACTION * map_radius:
            return None
        radii = RADIUS_MARGIN * distances.groupby(codes).quantile(0.99).to_numpy() + typical_radius
        indices = {label: index for index, label in enumerate(distinct_labels[is_kept])}
        return cls(name, indices, centers[is_kept], radii[is_kept] + 0.01 * map_radius)

    def find_contradictions(self, labels: np.ndarray, points: np.ndarray) -> np.ndarray:
        indices = map_labels(labels, self.indices, default=-1).astype(int)
        distances = np.linalg.norm(points - self.centers[indices], axis=1)
        return np.asarray((indices >= 0) & (distances > self.radii[indices]))


@dataclass(frozen=True)
class SpatialDomain:
    names: tuple[str, ...]
    projector: CoordinateProjector
    grid_points: np.ndarray
    max_distance: float
    areas: list[LabelAreas]

    @classmethod
    def fit(cls, columns: Columns, schema: Schema) -> Self | None:
        pairs = np.column_stack([columns[name] for name in schema.coordinates])
        projector, is_located = CoordinateProjector.fit(pairs), ~np.isnan(pairs).any(axis=1)
        points = projector.transform(pairs[is_located])
        if len(points) < 2:
            return None
        extent = np.linalg.norm(np.ptp(np.quantile(points, [0.01, 0.99], axis=0), axis=0))
        cell_size = max(extent / GRID_SIZE, 1e-3)
        cells = pd.DataFrame(np.round(points / cell_size)).drop_duplicates()
        grid_points = cells.to_numpy() * cell_size
        gaps, _ = NeighborIndex(grid_points).query(grid_points, min(2, len(grid_points)))
        max_distance = max(5 * cell_size, 3 * np.quantile(gaps[:, -1], 0.95))
        areas = [
            LabelAreas.fit(name, columns[name][is_located], points)
            for name in schema.get_names("category")
        ]
        return cls(
            schema.coordinates, projector, grid_points, float(max_distance), [*filter(None, areas)]
        )

    def find_warnings(self, columns: Columns) -> Iterator[tuple[np.ndarray, str]]:
        """Yield a mask of rows with each warning."""
        points = self.projector.transform(np.column_stack([columns[name] for name in self.names]))
        distances, _ = self._index.query(points, 1)
        is_far = (distances[:, 0] > self.max_distance) & ~np.isnan(points).any(axis=1)
        yield is_far, "the place is far from every training row"
        for areas in self.areas:
            is_contradicted = areas.find_contradictions(columns[areas.name], points) & ~is_far
            yield is_contradicted, f"{areas.name} contradicts the coordinates"

    @cached_property
    def _index(self) -> NeighborIndex:
        return NeighborIndex(self.grid_points)
