"""Trees as flat arrays of nodes, and their traversal."""

from dataclasses import dataclass
from functools import reduce
from operator import or_
from typing import Self

import numpy as np

from tabfit.common.jit.compiler import compile_lazily
from tabfit.common.jit.control import loop, loop_while
from tabfit.common.jit.memory import Array, Variable
from tabfit.common.jit.values import Value, make_value, minimum
from tabfit.learners.ubjson import find_typed_arrays

INTERLEAVED_ROWS = 8  # The processor overlaps their memory reads.
BLOCK_ROWS = 512  # A tree stays in the cache while these rows pass through it.


@dataclass(frozen=True)
class TreeNodes:
    """A row goes left if its feature is below the node's value, or else to the node after that."""

    roots: np.ndarray  # Each tree's first node, and then the number of nodes.
    left: np.ndarray  # A leaf is its own left child.
    features: np.ndarray
    missing_goes_right: np.ndarray
    values: np.ndarray  # A split's threshold, or a leaf's output.

    @classmethod
    def from_model(cls, model_bytes: bytes) -> Self:
        """Read a model in XGBoost's format."""
        keys = (
            "left_children",
            "right_children",
            "split_indices",
            "default_left",
            "split_conditions",
        )
        by_tree = [find_typed_arrays(model_bytes, key) for key in keys]
        sizes = np.array([len(tree) for tree in by_tree[0]])
        left, right, features, default_left, values = map(np.concatenate, by_tree)
        roots = np.cumsum([0, *sizes])
        nodes, offsets, is_split = np.arange(roots[-1]), roots[:-1].repeat(sizes), left != -1
        is_valid = (left + offsets > nodes) & (right == left + 1) & (right < sizes.repeat(sizes))
        if not (sizes.all() and np.all(is_valid & (features >= 0), where=is_split)):
            raise ValueError("a tree has a split with invalid children")
        return cls(
            roots,
            np.where(is_split, left + offsets, nodes).astype(np.int32),
            (features * is_split).astype(np.int32),
            (is_split & (default_left == 0)).astype(np.uint8),
            values.reshape(nodes.shape).astype(np.float32),
        )

    def add_outputs(self, X: np.ndarray, totals: np.ndarray, tree_count: int) -> None:
        """Add the outputs of the first `tree_count` trees to `totals`, one tree at a time."""
        roots = self.roots[:-1][:tree_count]
        arrays = self.left, self.features, self.missing_goes_right, self.values
        for start in range(0, len(X), BLOCK_ROWS):
            block = slice(start, start + BLOCK_ROWS)
            _traverse_trees(X[block], totals[block], roots, *arrays)


@compile_lazily
def _traverse_trees(
    X: Array,
    totals: Array,
    roots: Array,
    left: Array,
    features: Array,
    missing_goes_right: Array,
    values: Array,
) -> None:
    def step_down(row: Value, node: Variable) -> Value:
        """Move to the row's child of `node`, and return whether that was a split."""
        parent = node.value
        feature, is_split = X[row, features[parent]], left[parent] > parent
        is_missing = feature.equals(feature).astype(np.uint8) < missing_goes_right[parent]
        node.value = left[parent] + (is_split & (feature >= values[parent]) | is_missing)
        return is_split

    has_moved = Variable(make_value(True, bool))
    for tree in loop(roots.shape[0]):
        for start in loop(X.shape[0], step=INTERLEAVED_ROWS):
            # Past the end, the last row is repeated.
            rows = [minimum(start + index, X.shape[0] - 1) for index in range(INTERLEAVED_ROWS)]
            nodes = [Variable(roots[tree]) for _ in rows]
            has_moved.value = make_value(True, bool)
            for _ in loop_while(lambda: has_moved.value):
                has_moved.value = reduce(or_, map(step_down, rows, nodes, strict=True))
            sums = [totals[row] + values[node.value] for row, node in zip(rows, nodes, strict=True)]
            for row, total in zip(rows, sums, strict=True):
                totals[row] = total
