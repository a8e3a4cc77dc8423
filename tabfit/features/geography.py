"""Coordinates as Cartesian points, between which Euclidean distance is meaningful."""

from dataclasses import dataclass
from typing import Self

import numpy as np

EARTH_RADIUS_KM = 6371


@dataclass(frozen=True)
class CoordinateProjector:
    is_planar: bool  # Projected coordinates, such as metres east and north, are used unchanged.
    is_longitude_first: bool

    @classmethod
    def fit(cls, pairs: np.ndarray) -> Self:
        magnitudes = np.abs(pairs[~np.isnan(pairs).any(axis=1)])
        is_planar = bool(np.sum(magnitudes.max(axis=1) > 360) > len(magnitudes) / 2)
        first_count, second_count = np.sum(magnitudes > 90, axis=0)
        return cls(is_planar, bool(not is_planar and first_count > second_count))

    def order_pairs(self, pairs: np.ndarray) -> np.ndarray:
        """Swap latitude and longitude where only the latitude exceeds 90 degrees."""
        if self.is_planar:
            return pairs
        exceeds_90 = np.abs(pairs[:, ::-1] if self.is_longitude_first else pairs) > 90
        is_swapped = exceeds_90[:, 0] & ~exceeds_90[:, 1]
        return np.where(is_swapped[:, None], pairs[:, ::-1], pairs)

    def transform(self, pairs: np.ndarray) -> np.ndarray:
        """Return Earth-centred kilometres, which are continuous at the date line and the poles."""
        if self.is_planar:
            return pairs
        first, second = np.radians(self.order_pairs(pairs)).T
        latitude, longitude = (second, first) if self.is_longitude_first else (first, second)
        radius = np.cos(latitude)
        axes = [radius * np.cos(longitude), radius * np.sin(longitude), np.sin(latitude)]
        return EARTH_RADIUS_KM * np.column_stack(axes)
