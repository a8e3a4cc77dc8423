"""`WarpedKernel` between queries and stored points, whose axes `encode_points` gives.

Each query has a vector lane of its own.
"""

from collections.abc import Callable, Iterator

import numpy as np

from tabfit.common.arrays import transpose_blocks
from tabfit.common.jit.compiler import compile_lazily
from tabfit.common.jit.control import loop
from tabfit.common.jit.memory import Array, Lanes, Variable
from tabfit.common.jit.values import (
    Value,
    call_intrinsic,
    exp,
    make_vector,
    maximum,
    minimum,
    where,
)

# With this many of each at a time, the sums fill half of the vector registers.
BLOCK_QUERIES, BLOCK_POINTS = 16, 4
MAX_DISTANCE = 60  # Farther points would give subnormal numbers, which are slow.


def compute_covariances(
    queries: np.ndarray,
    points: np.ndarray,
    indices: np.ndarray,
    variances: np.ndarray,
    axis_limits: tuple[int, int],
    coefficients: np.ndarray | None = None,
) -> np.ndarray:
    """Return a row for each of the `points` at `indices`, with a column for each query.

    `axis_limits` are the ends of the smooth term's axes, and of the rough term's linear ones. With
    `coefficients`, return their product with that matrix, which is then never stored.
    """
    if not 0 <= indices.min() <= indices.max() < len(points):
        raise ValueError("a Gaussian process refers to a row that it does not store")
    if not queries.shape[1] == points.shape[1] >= max(axis_limits):
        raise ValueError("the stored rows of a Gaussian process do not match its kernel")
    blocks, padding = transpose_blocks(queries, BLOCK_QUERIES), -len(indices) % BLOCK_POINTS
    padded_indices = np.append(indices, [0] * padding).astype(np.int32)
    inputs = blocks, points, padded_indices, variances.astype(np.float32), np.array(axis_limits)
    if coefficients is None:
        matrix = np.empty((len(padded_indices), len(blocks) * BLOCK_QUERIES), np.float32)
        _fill_matrix(matrix, *inputs)
        return matrix[: len(indices), : len(queries)]
    products = np.zeros(len(blocks) * BLOCK_QUERIES)
    _add_products(products, np.append(coefficients.reshape(indices.shape), [0] * padding), *inputs)
    return products[: len(queries)]


def compute_distance(square: Value) -> Value:
    return minimum(call_intrinsic("sqrt", maximum(square, 0)), MAX_DISTANCE)


@compile_lazily
def _fill_matrix(matrix: Array, *inputs: Array) -> None:
    for position, queries, covariance in _loop_covariances(*inputs):
        matrix[position, queries] = covariance


@compile_lazily
def _add_products(products: Array, coefficients: Array, *inputs: Array) -> None:
    for position, queries, covariance in _loop_covariances(*inputs):
        products[queries] += coefficients[position] * covariance


def _loop_covariances(
    blocks: Array, points: Array, indices: Array, variances: Array, axis_limits: Array
) -> Iterator[tuple[Value, Lanes, Value]]:
    """Yield a position in `indices`, a block of the queries, and the covariances between them."""

    def read_pair(row: Value, axis: Value) -> tuple[Value, Value]:
        return blocks[block, axis, Lanes(BLOCK_QUERIES)], points[row, axis]

    def compute_square(row: Value, axis: Value) -> Value:
        query, point = read_pair(row, axis)
        difference = query - point
        return difference * difference

    def compute_binned_square(row: Value, axis: Value) -> Value:
        bins, lower, upper = (read_pair(row, axis + offset) for offset in (1, 2, 3))
        gap = maximum(lower[0] - upper[1], lower[1] - upper[0])
        return where(bins[0].equals(bins[1]), compute_square(row, axis), gap)

    def add_terms(
        sums: list[Variable], axes: Iterator[Value], compute_term: Callable[..., Value]
    ) -> None:
        for axis in axes:
            for row, total in zip(rows, sums, strict=True):
                total.value += compute_term(row, axis)

    zeros = make_vector(0, np.float32, BLOCK_QUERIES)
    smooth_stop, linear_stop = axis_limits[0], axis_limits[1]
    for block in loop(blocks.shape[0]):
        for start in loop(indices.shape[0], step=BLOCK_POINTS):
            rows = [indices[start + offset] for offset in range(BLOCK_POINTS)]
            smooth, rough = ([Variable(zeros) for _ in rows] for _ in range(2))
            add_terms(smooth, loop(smooth_stop), compute_square)
            add_terms(rough, loop(linear_stop, start=smooth_stop), compute_square)
            add_terms(
                rough, loop(blocks.shape[1], start=linear_stop, step=4), compute_binned_square
            )
            for offset in range(BLOCK_POINTS):
                distance = compute_distance(smooth[offset].value)
                covariance = variances[0] * (distance + 1) * exp(-distance)
                covariance += variances[1] * exp(-compute_distance(rough[offset].value))
                yield start + offset, Lanes(BLOCK_QUERIES, block * BLOCK_QUERIES), covariance
