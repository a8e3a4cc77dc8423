"""Shallow trees on features that are binned to one byte, for bulk prediction.

One vector instruction decides a split for many rows. A tree is evaluated from the leaves up: each
split selects, for every row, the leaf index of one of its children.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from tabfit.common.arrays import transpose_blocks
from tabfit.common.jit.compiler import compile_lazily
from tabfit.common.jit.control import loop
from tabfit.common.jit.memory import Array, Lanes, Variable
from tabfit.common.jit.values import make_vector, where
from tabfit.learners.compiled.tree_nodes import TreeNodes

BLOCK_ROWS = 128
MAX_NODES = 256  # A node's index in its tree is one byte.
MAX_THRESHOLDS = 254  # For one feature. The highest bin is kept for missing values.
# The sections of the scratch array: constant leaf indices, each split's result, and the bins.
RESULTS_START, BINS_START = MAX_NODES, 2 * MAX_NODES


@dataclass(frozen=True)
class BinnedTrees:
    columns: np.ndarray  # The features that some split uses.
    tables: tuple[np.ndarray, ...]  # The arguments of `_evaluate_trees`, from `thresholds` on.

    @classmethod
    def from_nodes(cls, nodes: TreeNodes) -> Self | None:
        """Return None if the trees are too large for byte indices."""
        sizes = np.diff(nodes.roots)
        if sizes.max() > MAX_NODES:
            return None
        tree = np.arange(len(sizes)).repeat(sizes)
        indices, root = np.arange(len(tree)), nodes.roots[tree]
        is_split = nodes.left > indices
        # Children come before their parent. A tree of one leaf gets a split between two copies.
        splits = np.flatnonzero(is_split | (indices == root))
        splits = splits[np.lexsort((-splits, tree[splits]))]
        columns, column_indices = np.unique_inverse(nodes.features[splits])
        thresholds, bins = [], np.zeros(len(splits), int)
        for index in range(len(columns)):
            is_selected = column_indices == index
            distinct, bins[is_selected] = np.unique_inverse(nodes.values[splits[is_selected]])
            thresholds.append(distinct)
        if max(map(len, thresholds)) > MAX_THRESHOLDS:
            return None
        children = np.array([nodes.left[splits], nodes.left[splits] + is_split[splits]])
        split_fields = [
            BINS_START + 2 * column_indices + nodes.missing_goes_right[splits],
            *(children - root[splits] + RESULTS_START * is_split[children]),
            splits - root[splits] + RESULTS_START,
            bins,
        ]
        tables = (
            np.concatenate(thresholds),
            np.cumsum([0, *map(len, thresholds)]),
            np.column_stack(split_fields).astype(np.int32),
            np.searchsorted(tree[splits], np.arange(len(sizes) + 1)),
            nodes.roots,
            nodes.values,
        )
        return cls(columns, tables)

    def predict(self, X: np.ndarray, base_score: float) -> np.ndarray:
        features = transpose_blocks(X.take(self.columns, axis=1), BLOCK_ROWS)
        totals = np.full((len(features), BLOCK_ROWS), base_score, np.float32)
        scratch = np.zeros((BINS_START + 2 * len(self.columns), BLOCK_ROWS), np.uint8)
        scratch[:RESULTS_START] = np.arange(MAX_NODES)[:, None]
        _evaluate_trees(features, totals, scratch, *self.tables)
        return totals.ravel()[: len(X)]


@compile_lazily
def _evaluate_trees(
    features: Array,
    totals: Array,
    scratch: Array,
    thresholds: Array,  # By feature, and ascending.
    threshold_offsets: Array,
    splits: Array,  # Four indices into `scratch` (bins, left, right, result), and a bin.
    split_offsets: Array,
    roots: Array,
    node_values: Array,
) -> None:
    rows = Lanes(BLOCK_ROWS)
    for block in loop(features.shape[0]):
        for feature in loop(features.shape[1]):
            values = features[block, feature, rows]
            bins = Variable(make_vector(0, np.uint8, BLOCK_ROWS))
            for index in loop(threshold_offsets[feature + 1], start=threshold_offsets[feature]):
                bins.value += values >= thresholds[index]
            # Missing values are in the lowest bin of one copy, and in the highest of the other.
            slot = BINS_START + 2 * feature
            scratch[slot, rows] = bins.value
            scratch[slot + 1, rows] = where(values.equals(values), bins.value, 255)
        for tree in loop(roots.shape[0] - 1):
            for index in loop(split_offsets[tree + 1], start=split_offsets[tree]):
                split_bins, left, right = (
                    scratch[splits[index, field], rows] for field in range(3)
                )
                goes_left = split_bins <= splits[index, 4].astype(np.uint8)
                scratch[splits[index, 3], rows] = where(goes_left, left, right)
            root = roots[tree]
            for start in loop(BLOCK_ROWS, step=8):
                for row in (start + offset for offset in range(8)):
                    totals[block, row] += node_values[root + scratch[RESULTS_START, row]]
