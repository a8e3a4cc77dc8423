"""The training rows that are most similar to a given row.

They disclose training data, so they come from the project's own rows and never from a model file.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd
lazy from scipy.spatial import KDTree

from tabfit.common.arrays import map_labels
from tabfit.common.parallel import get_thread_count
from tabfit.modeling.model import Model, Rows
from tabfit.modeling.similarity import EffectProbe, LabelScale, NumberScale
from tabfit.schema.columns import Columns, take_rows

DEFAULT_COUNT = 5
MAX_PROBED_COLUMNS = 100
MAX_COLUMNS = 24
KEY_COLUMN_COUNT = 6
RANGE_WEIGHT = 0.15  # A column's range, beside its standard deviation, ranks a rare decisive value.
MIN_CANDIDATES = 16
# The location's term is concave, so each index matches it at another multiple of `near_distance`.
INDEX_DISTANCE_RATIOS = (1, 15)
CHUNK_ROWS = 4096


@dataclass(frozen=True)
class Matches:
    """Each array has a row per query row, and a column per comparable, nearest first."""

    indices: np.ndarray  # Into `Comparables.frame`.
    distances: np.ndarray  # In standard deviations of the target.
    map_distances: np.ndarray  # In kilometres, or a projection's unit. NaN without coordinates.


class Comparables:
    """A nearest-neighbor search under the distance of `tabfit.modeling.similarity`.

    Attributes:
        key_names: The inputs that count most in the distance, apart from the coordinates.
    """

    def __init__(self, model: Model, training_rows: pd.DataFrame) -> None:
        schema, self.model = model.schema, model
        training_rows = training_rows.dropna(subset=schema.target)
        self.frame = training_rows[[*schema.get_names("id"), *model.importance, schema.target]]
        columns, _ = schema.read(training_rows)
        probe = EffectProbe.from_frame(model, training_rows)
        self.scales = _fit_scales(probe, columns)
        self.key_names = list(self.scales)[:KEY_COLUMN_COUNT]
        self.day_names = {  # The dates that have no time of day.
            name
            for name, dates in self.frame.select_dtypes("datetime").items()
            if dates.equals(dates.dt.normalize())
        }
        self.location = probe.fit_location_scale(columns) if schema.coordinates else None
        self.label_codes = {
            name: {label: code for code, label in enumerate(pd.unique(columns[name]))}
            for name, scale in self.scales.items()
            if isinstance(scale, LabelScale)
        }
        self.positions, self.codes, self.points = self._encode_rows(columns)
        self.trees = list(map(KDTree, self._stack_index_points(self.positions, self.points)))

    def find(self, rows: Rows, count: int = DEFAULT_COUNT) -> list[pd.DataFrame]:
        """For each row, return the most similar training rows with their targets, nearest first."""
        return [self.frame.iloc[indices] for indices in self.find_matches(rows, count).indices]

    def find_matches(self, rows: Rows, count: int = DEFAULT_COUNT) -> Matches:
        frame = self.model.convert_rows(rows)
        columns, _ = self.model.schema.read(frame)
        chunks = [
            self._search_chunk(take_rows(columns, slice(start, start + CHUNK_ROWS)), count)
            for start in range(0, max(len(frame), 1), CHUNK_ROWS)
        ]
        return Matches(*map(np.concatenate, zip(*chunks, strict=True)))

    def build_columns(self, rows: Rows, count: int = DEFAULT_COUNT) -> pd.DataFrame:
        """Return the columns to add to a batch, with its index.

        For each N up to `count` they are `comparable_N_` plus the id, the target, `distance`,
        `map_distance` if there are coordinates, and the key inputs. A row with an invalid value
        has no prediction, and gets missing values here too.
        """
        frame, schema = self.model.convert_rows(rows), self.model.schema
        matches = self.find_matches(frame, count)
        table = self.frame[[*schema.get_names("id"), schema.target, *self.key_names]]
        table = table.astype(dict.fromkeys(self.day_names & set(table), "date32[pyarrow]"))
        blocks = []
        for rank, indices in enumerate(matches.indices.T):
            block = table.iloc[indices].reset_index(drop=True)
            distances = {"distance": matches.distances}
            if self.location:
                distances["map_distance"] = matches.map_distances
            for name, values in distances.items():
                unique_name = f"tabfit_{name}" if name in table else name
                position = block.shape[1] - len(self.key_names)
                block.insert(position, unique_name, values[:, rank].round(3))
            blocks.append(block.add_prefix(f"comparable_{rank + 1}_"))
        invalid_indices = [failure.row for failure in schema.read(frame)[1]]
        result = pd.concat(blocks, axis=1).drop(index=invalid_indices)
        return result.reindex(range(len(frame))).set_axis(frame.index)

    def _search_chunk(self, columns: Columns, count: int) -> tuple[np.ndarray, ...]:
        """Take candidates from the indexes, and rank them by the exact distance."""
        positions, codes, points = self._encode_rows(columns)
        ranks = np.arange(min(max(MIN_CANDIDATES, 2 * count), len(self.frame))) + 1
        queries = zip(self.trees, self._stack_index_points(positions, points), strict=True)
        neighbors = [tree.query(X, ranks, workers=get_thread_count())[1] for tree, X in queries]
        candidates = np.sort(np.hstack(neighbors), axis=1)
        squared = np.sum((self.positions[candidates] - positions[:, None]) ** 2, axis=2)
        for name, query_codes in codes.items():  # Two labels differ even if their effects do not.
            is_different = self.codes[name][candidates] != query_codes[:, None]
            squared += self.model.importance[name] ** 2 * is_different
        map_distances = np.linalg.norm(self.points[candidates] - points[:, None], axis=2)
        if self.location:
            squared += self.location.compute_squared_effects(map_distances)
        squared[:, 1:][np.diff(candidates, axis=1) == 0] = np.inf  # Both indexes found these.
        order = np.argsort(squared, axis=1, kind="stable")[:, : min(count, len(self.frame))]
        arrays = (candidates, np.sqrt(squared), map_distances)
        return tuple(np.take_along_axis(array, order, axis=1) for array in arrays)

    def _encode_rows(self, columns: Columns) -> tuple[np.ndarray, Columns, np.ndarray]:
        """Return the rows' positions on the scales, their labels' codes, and their locations."""
        row_count = len(next(iter(columns.values())))
        positions = [scale.transform(columns[name]) for name, scale in self.scales.items()]
        codes = {
            name: map_labels(columns[name], codes, -1) for name, codes in self.label_codes.items()
        }
        points = np.full((row_count, 1), np.nan)
        if self.location:
            points = self.location.project_points(columns)
        return np.hstack(positions or [np.zeros((row_count, 1))]), codes, points

    def _stack_index_points(self, positions: np.ndarray, points: np.ndarray) -> list[np.ndarray]:
        if not (location := self.location):
            return [positions]
        offsets = np.nan_to_num(points - location.center)
        distances = location.near_distance * np.array(INDEX_DISTANCE_RATIOS)
        slopes = np.sqrt(location.compute_squared_effects(distances)) / distances
        return [np.hstack([positions, slope * offsets]) for slope in slopes]


def _fit_scales(probe: EffectProbe, columns: Columns) -> dict[str, NumberScale | LabelScale]:
    """Return the scales of the columns that count most, in that order."""
    schema, importance = probe.model.schema, probe.model.importance
    names = sorted(schema.get_names("number", "date", "category"), key=importance.__getitem__)
    scales: dict[str, NumberScale | LabelScale] = {}
    for name in names[-MAX_PROBED_COLUMNS:]:
        if schema[name].kind == "category":
            scales[name] = probe.fit_label_scale(name, columns[name])
        elif not pd.isna(columns[name]).all():
            scales[name] = probe.fit_number_scale(name, columns[name])

    def compute_weight(name: str) -> float:
        positions = scales[name].transform(columns[name])
        spans = positions.std(axis=0) + RANGE_WEIGHT * np.ptp(positions, axis=0)
        return float(np.linalg.norm(spans))

    ranked_names = sorted(scales, key=compute_weight, reverse=True)[:MAX_COLUMNS]
    return {name: scales[name] for name in ranked_names}
