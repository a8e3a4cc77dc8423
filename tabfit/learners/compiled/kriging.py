"""The linear systems of kriging with an exponential covariance, one for each query."""

import numpy as np

from tabfit.common.jit.compiler import compile_lazily
from tabfit.common.jit.control import loop
from tabfit.common.jit.memory import Array, Lanes, allocate_array, split_lanes
from tabfit.common.jit.values import exp, make_value, minimum, sum_squares
from tabfit.learners.compiled.covariances import compute_distance


def solve_kriging_systems(
    queries: np.ndarray,
    points: np.ndarray,
    neighbors: np.ndarray,
    scales: np.ndarray,
    noises: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """Solve the Gram matrix of each query's `neighbors`, which has `noises` on its diagonal.

    Return the solutions for the covariances with the query, and for a vector of ones.
    """
    if not queries.shape[1:] == points.shape[1:] == scales.shape or neighbors.max() >= len(points):
        raise ValueError("the arrays of a kriging step do not match")
    solutions = np.empty((2, *neighbors.shape))
    counts = {"count": neighbors.shape[1], "axis_count": len(scales)}
    _solve_systems(queries, points, neighbors, scales, noises, solutions, **counts)
    return solutions[0], solutions[1]


@compile_lazily
def _solve_systems(
    queries: Array,
    points: Array,
    neighbors: Array,
    scales: Array,
    noises: Array,
    solutions: Array,
    *,
    count: int,
    axis_count: int,
) -> None:
    """An equation is a row of the Gram matrix, then the two right sides, and then padding."""
    chunks = split_lanes(count + 2)
    width = sum(lanes.count for lanes in chunks)
    offsets = allocate_array(np.float32, axis_count, width)
    system = allocate_array(float, count, width)
    for row in loop(queries.shape[0]):
        for axis in loop(axis_count):
            # Relative to the first neighbor, distances stay exact however far away the query lies.
            origin, scale = points[neighbors[row, 0], axis], scales[axis]
            for lanes in chunks:
                offsets[axis, lanes] = (queries[row, axis] - origin) * scale
            for index in loop(count):
                offsets[axis, index] = (points[neighbors[row, index], axis] - origin) * scale
        for index in loop(count):
            for start in loop(width, step=chunks[0].count):
                lanes = Lanes(chunks[0].count, start)
                differences = [offsets[a, lanes] - offsets[a, index] for a in range(axis_count)]
                system[index, lanes] = exp(-compute_distance(sum_squares(differences)))
            system[index, index], system[index, count + 1] = noises[row, index] + 1, 1
        # Gauss-Jordan elimination, which needs no pivoting as the matrix is positive definite.
        for first, block in enumerate(chunks):
            remaining = chunks[first:]  # The earlier columns are eliminated.
            for pivot in loop(minimum(make_value(block.start + block.count), count), block.start):
                inverse = 1 / system[pivot, pivot]
                normalized = {lanes: system[pivot, lanes] * inverse for lanes in remaining}
                for index in loop(count):
                    factor = system[index, pivot]
                    for lanes, values in normalized.items():
                        system[index, lanes] -= factor * values
                for lanes, values in normalized.items():
                    system[pivot, lanes] = values
        for index in loop(count):
            for side in range(2):
                solutions[side, row, index] = system[index, count + side]
