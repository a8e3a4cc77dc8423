"""Estimates of the time that a row's prediction takes in bulk, in nanoseconds on one core.

They follow from counts alone, so that a choice made on them is the same on every machine.
"""

from collections.abc import Iterable

from tabfit.learners.trees import TreeEnsemble

ROW_COST = 3000  # Parsing and the feature pipeline, which every model has.
COLUMN_COST = 30  # Of a pass over a feature, or over an input after one-hot encoding.
MULTIPLY_ADD_COST = 0.04
COVARIANCE_COST = 1.3  # Of a pair of points, besides their distance.
MAX_TREE_COST, NODES_PER_NANOSECOND = 55, 60


def estimate_tree_cost(trees: TreeEnsemble) -> float:
    """Small trees are evaluated whole, and large ones along each row's path."""
    mean_size = trees.node_count / trees.iteration_count
    return trees.iteration_count * min(1 + mean_size / NODES_PER_NANOSECOND, MAX_TREE_COST)


def estimate_network_cost(layer_shapes: Iterable[tuple[int, int]]) -> float:
    return MULTIPLY_ADD_COST * sum(inputs * outputs for inputs, outputs in layer_shapes)


def estimate_kernel_cost(point_count: int, axis_count: int) -> float:
    pair_cost = COVARIANCE_COST + MULTIPLY_ADD_COST * axis_count
    return COLUMN_COST * axis_count + point_count * pair_cost
