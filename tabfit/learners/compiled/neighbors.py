"""Exact nearest-neighbor search in a few dimensions, with a k-d tree."""

import numpy as np

from tabfit.common.jit.compiler import compile_lazily
from tabfit.common.jit.control import loop, loop_true_lanes, loop_while, when
from tabfit.common.jit.memory import Array, Lanes, Variable, allocate_array, split_lanes
from tabfit.common.jit.values import (
    Operand,
    Value,
    make_value,
    make_vector,
    maximum,
    minimum,
    sum_squares,
    where,
)

LEAF_SIZE = 16
MAX_DEPTH = 64
CHUNK_SIZE = 4  # The nearest points so far are held in vectors of this many.


class NeighborIndex:
    """A search among the points at `indices`, or among all points.

    The tree is complete: node 1 is the root, and node n has the children 2n and 2n + 1. Missing
    points pad the leaves.
    """

    def __init__(self, points: np.ndarray, indices: np.ndarray | None = None) -> None:
        indices = np.arange(len(points)) if indices is None else indices
        count, axis_count = len(indices), points.shape[1]
        # A k-d tree cannot split identical points, and would compare every pair of them.
        jitter = np.random.default_rng(0).uniform(-1e-7, 1e-7, (count, axis_count))
        size = LEAF_SIZE << (max(count - 1, 0) // LEAF_SIZE).bit_length()
        padded = np.full((axis_count, size), np.nan)
        padded[:, :count] = (points[indices] + jitter).T
        order, boxes = np.arange(size)[None], [np.zeros((2, axis_count, 1))]
        while True:
            nodes = padded.take(order, axis=1)
            boxes.append(np.array([np.fmin.reduce(nodes, axis=2), np.fmax.reduce(nodes, axis=2)]))
            if order.shape[1] == LEAF_SIZE:
                break
            widest = nodes[np.ptp(boxes[-1], axis=0).argmax(axis=0), np.arange(len(order))]
            halves = np.argpartition(np.nan_to_num(widest, nan=np.inf), order.shape[1] // 2, axis=1)
            order = np.take_along_axis(order, halves, axis=1).reshape(2 * len(order), -1)
        self._boxes = np.nan_to_num(np.concatenate(boxes, axis=2).T.copy(), nan=np.inf)
        self._leaves = nodes.transpose(1, 0, 2).copy()
        self._leaf_indices = np.append(indices, 0).take(order, mode="clip").astype(np.int32)

    def query(self, points: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
        """Return distances and indices, nearest first.

        An absent neighbor, and each of a missing point's, has an infinite distance and the index 0.
        """
        if (axis_count := points.shape[1]) != self._leaves.shape[1]:
            raise ValueError(f"the index has {self._leaves.shape[1]} axes, not {axis_count}")
        shape = len(points), count + -count % CHUNK_SIZE
        squares, indices = np.empty(shape), np.empty(shape, np.int32)
        tree = self._boxes, self._leaves, self._leaf_indices
        _search_tree(points, *tree, squares, indices, count=count, axis_count=axis_count)
        return np.sqrt(squares[:, :count]).astype(np.float32), indices[:, :count]


@compile_lazily
def _search_tree(
    queries: Array,
    boxes: Array,  # By node and axis, the lowest and the highest coordinate.
    leaves: Array,
    leaf_indices: Array,
    nearest_squares: Array,
    nearest_indices: Array,
    *,
    count: int,
    axis_count: int,
) -> None:
    stack, stack_bounds = allocate_array(np.int64, MAX_DEPTH), allocate_array(float, MAX_DEPTH)
    stack_size, leaf_count = Variable(0), leaves.shape[0]
    candidates, chunks = allocate_array(float, LEAF_SIZE), split_lanes(count, CHUNK_SIZE)

    def push_node(node: Value, bound: Value) -> None:
        stack[stack_size.value], stack_bounds[stack_size.value] = node, bound
        stack_size.value += 1

    def compute_bound(node: Value) -> Value:
        """Return the squared distance to the node's box."""
        gaps = [
            maximum(maximum(boxes[node, axis, 0] - x, x - boxes[node, axis, 1]), 0)
            for axis, x in enumerate(query)
        ]
        return sum_squares(gaps)

    def get_radius() -> Value:
        """Return the squared distance that a point must be under to be among the nearest."""
        return squares[-1].value[(count - 1) % chunks[0].count]

    def insert_point(square: Value, index: Value) -> None:
        """Keep the vectors sorted. The farthest point drops out."""
        preceding_squares: Operand = 0
        preceding_indices: Operand = 0
        for chunk_squares, chunk_indices in zip(squares, indices, strict=True):
            old_squares, old_indices = chunk_squares.value, chunk_indices.value
            shifted = old_squares.shift_lanes(preceding_squares)
            displaced = where(shifted <= square, index, old_indices.shift_lanes(preceding_indices))
            chunk_indices.value = where(old_squares <= square, old_indices, displaced)
            chunk_squares.value = minimum(old_squares, maximum(shifted, square))
            preceding_squares, preceding_indices = old_squares, old_indices

    def scan_leaf(leaf: Value) -> None:
        lanes = Lanes(LEAF_SIZE)
        candidates[lanes] = sum_squares([leaves[leaf, a, lanes] - x for a, x in enumerate(query)])
        for lane in loop_true_lanes(candidates[lanes] < get_radius()):
            insert_point(candidates[lane], leaf_indices[leaf, lane])

    for row in loop(queries.shape[0]):
        query = [queries[row, axis] for axis in range(axis_count)]
        squares = [Variable(make_vector(np.inf, float, lanes.count)) for lanes in chunks]
        indices = [Variable(make_vector(0, np.int64, lanes.count)) for lanes in chunks]
        push_node(make_value(1), sum_squares(query) * 0)  # A missing point's bound is NaN.
        for _ in loop_while(lambda: stack_size.value > 0):
            stack_size.value -= 1
            node = stack[stack_size.value]
            with when(stack_bounds[stack_size.value] < get_radius()):
                with when(node >= leaf_count):
                    scan_leaf(node - leaf_count)
                with when(node < leaf_count):
                    left, right = compute_bound(2 * node), compute_bound(2 * node + 1)
                    push_node(2 * node + (left <= right), maximum(left, right))
                    push_node(2 * node + (left > right), minimum(left, right))
        for lanes, chunk_squares, chunk_indices in zip(chunks, squares, indices, strict=True):
            nearest_squares[row, lanes] = chunk_squares.value
            nearest_indices[row, lanes] = chunk_indices.value
