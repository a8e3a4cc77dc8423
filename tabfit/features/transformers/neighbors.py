"""The nearest training rows: what the spatial and temporal features have in common."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import ClassVar

import numpy as np

from tabfit.features.transformers.base import INNER_FOLD_COUNT, Transformer
from tabfit.learners.compiled.neighbors import NeighborIndex
from tabfit.splitting.folds import FoldSplitter

CHUNK_ROWS = 512
MAX_MASKED_GROUP_SIZE = 32  # With larger groups, the training rows are cross-fitted instead.


@dataclass(eq=False, repr=False)
class NeighborTransformer(Transformer):
    """A subclass defines each row's point, and the features that its neighbors give."""

    uses_target = True
    neighbor_count: ClassVar[int]

    points_: np.ndarray = field(init=False)
    located_indices_: np.ndarray = field(init=False)  # The rows whose point is not missing.

    def compute_points(self, X: np.ndarray) -> np.ndarray:
        raise NotImplementedError

    def compute_features(
        self, X: np.ndarray, distances: np.ndarray, neighbors: np.ndarray
    ) -> np.ndarray:
        """`neighbors` indexes `points_`, nearest first. An absent one has an infinite distance."""
        raise NotImplementedError

    def fit_neighbors(self, X: np.ndarray, splitter: FoldSplitter) -> tuple[np.ndarray, np.ndarray]:
        """Store the points, and find for each training row the neighbors that it may use."""
        points = self.compute_points(X)
        is_located = ~np.isnan(points).any(axis=1)
        self.points_, self.located_indices_ = np.nan_to_num(points), np.flatnonzero(is_located)
        self._index = NeighborIndex(self.points_, self.located_indices_)
        distances = np.full((len(X), self.neighbor_count), np.inf, np.float32)
        neighbors = np.zeros((len(X), self.neighbor_count), np.int32)
        groups = np.arange(len(X))
        if splitter.groups is not None:
            groups = np.unique_inverse(splitter.groups)[1]
        if splitter.times is None and np.bincount(groups).max() <= MAX_MASKED_GROUP_SIZE:
            for chunk in _split_chunks(len(X)):
                distances[chunk], neighbors[chunk] = self._query_other_groups(points, groups, chunk)
        else:
            for train, valid in splitter.make_inner_splits(INNER_FOLD_COUNT):
                index = NeighborIndex(points, train[is_located[train]])
                distances[valid], neighbors[valid] = index.query(points[valid], self.neighbor_count)
        return distances, neighbors

    def compute_in_chunks(
        self, X: np.ndarray, distances: np.ndarray, neighbors: np.ndarray
    ) -> np.ndarray:
        chunks = _split_chunks(len(X))
        return np.vstack([self.compute_features(X[c], distances[c], neighbors[c]) for c in chunks])

    def transform_array(self, X: np.ndarray) -> np.ndarray:
        blocks = []
        for chunk in _split_chunks(len(X)):
            nearest = self._index.query(self.compute_points(X[chunk]), self.neighbor_count)
            blocks.append(self.compute_features(X[chunk], *nearest))
        return np.vstack(blocks)

    @cached_property
    def _index(self) -> NeighborIndex:
        return NeighborIndex(self.points_, self.located_indices_)

    def _query_other_groups(
        self, points: np.ndarray, groups: np.ndarray, chunk: slice
    ) -> tuple[np.ndarray, np.ndarray]:
        """Leave each row's own group out of its neighbors, or it would read its own target."""
        count = self.neighbor_count + int(np.bincount(groups).max())
        distances, neighbors = self._index.query(points[chunk], count)
        distances[groups[neighbors] == groups[chunk, None]] = np.inf
        order = np.argsort(distances, axis=1, kind="stable")[:, : self.neighbor_count]
        return np.take_along_axis(distances, order, 1), np.take_along_axis(neighbors, order, 1)


def _split_chunks(row_count: int) -> list[slice]:
    return [slice(start, start + CHUNK_ROWS) for start in range(0, row_count, CHUNK_ROWS)]
