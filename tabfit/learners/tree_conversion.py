"""Converting LightGBM's and scikit-learn's trees to a TreeEnsemble."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from tabfit.learners.trees import TreeEnsemble
from tabfit.learners.ubjson import encode_ubjson

NO_PARENT = 2**31 - 1


@dataclass(frozen=True)
class Tree:
    """Arrays by node, the root first. A row goes left if its value is at most the threshold."""

    left: np.ndarray  # -1 at a leaf.
    right: np.ndarray
    feature: np.ndarray
    threshold: np.ndarray
    missing_goes_left: np.ndarray
    value: np.ndarray
    row_count: np.ndarray


def read_sklearn_trees(estimators: list[Any]) -> Iterator[Tree]:
    """The trees of a forest that averages them."""
    for estimator in estimators:
        tree = estimator.tree_
        yield Tree(
            tree.children_left,
            tree.children_right,
            tree.feature,
            tree.threshold,
            tree.missing_go_to_left,
            tree.value.ravel() / len(estimators),
            tree.weighted_n_node_samples,
        )


def read_lightgbm_trees(text: str) -> Iterator[Tree]:
    """The trees of a model in LightGBM's text format, which has no categorical splits."""
    for block in text.split("end of trees")[0].split("\nTree=")[1:]:
        fields = dict(line.split("=") for line in block.splitlines()[1:] if line)

        def read_field(name: str, fields: dict[str, str] = fields) -> np.ndarray:
            return np.array(fields[name].split(), float)

        leaves = read_field("leaf_value")
        split_count = len(leaves) - 1

        def pad_with_leaves(at_splits: np.ndarray, leaf_count: int = len(leaves)) -> np.ndarray:
            return np.concatenate([at_splits, np.full(leaf_count, -1)])

        # Splits keep their indices, and leaf n, which LightGBM writes as -1 - n, follows them.
        left, right = (read_field(side).astype(int) for side in ("left_child", "right_child"))
        decision, threshold = read_field("decision_type").astype(int), read_field("threshold")
        # A column that had no missing value in training reads one as 0.
        missing_goes_left = np.where(decision >> 2 == 2, decision & 2 > 0, threshold >= 0)
        yield Tree(
            pad_with_leaves(np.where(left < 0, split_count - 1 - left, left)),
            pad_with_leaves(np.where(right < 0, split_count - 1 - right, right)),
            pad_with_leaves(read_field("split_feature")),
            pad_with_leaves(threshold),
            pad_with_leaves(missing_goes_left),
            np.concatenate([read_field("internal_value")[:split_count], leaves]),
            np.concatenate([read_field("internal_count")[:split_count], read_field("leaf_count")]),
        )


def convert_trees(trees: Iterable[Tree], feature_count: int) -> TreeEnsemble:
    """Follows XGBoost's documented model schema."""
    converted = [_convert_tree(tree, index, feature_count) for index, tree in enumerate(trees)]
    booster = {
        "gbtree_model_param": {"num_parallel_tree": "1", "num_trees": str(len(converted))},
        "iteration_indptr": list(range(len(converted) + 1)),
        "tree_info": [0] * len(converted),
        "trees": converted,
    }
    learner = {
        "attributes": {},
        "feature_names": [],
        "feature_types": [],
        "gradient_booster": {"model": booster, "name": "gbtree"},
        "learner_model_param": {
            "base_score": "[0]",
            "boost_from_average": "0",
            "num_class": "0",
            "num_feature": str(feature_count),
            "num_target": "1",
        },
        "objective": {"name": "reg:squarederror", "reg_loss_param": {"scale_pos_weight": "1"}},
    }
    return TreeEnsemble(encode_ubjson({"learner": learner, "version": [3, 4, 1]}))


def _convert_tree(tree: Tree, index: int, feature_count: int) -> dict[str, Any]:
    # XGBoost's predictor assumes that a right child follows the left one: order nodes by level.
    levels = [np.zeros(1, int)]
    while len(splits := levels[-1][tree.left[levels[-1]] >= 0]):
        levels.append(np.column_stack([tree.left[splits], tree.right[splits]]).ravel())
    order = np.concatenate(levels)
    is_split = tree.left[order] >= 0
    left = np.where(is_split, 2 * np.cumsum(is_split) - 1, -1)
    # XGBoost tests value < threshold in float32, so take the next float32 above the threshold.
    threshold = np.clip(tree.threshold[order], -1e30, 1e30)
    nearest = threshold.astype(np.float32)
    above = np.where(nearest > threshold, nearest, np.nextafter(nearest, np.float32(np.inf)))
    empty = np.zeros(0, np.int32)
    return {
        "id": index,
        "left_children": left.astype(np.int32),
        "right_children": np.where(is_split, left + 1, -1).astype(np.int32),
        "parents": np.append(NO_PARENT, np.flatnonzero(is_split).repeat(2)).astype(np.int32),
        "split_indices": (tree.feature[order] * is_split).astype(np.int32),
        "split_conditions": np.where(is_split, above, tree.value[order]).astype(np.float32),
        "default_left": (tree.missing_goes_left[order] * is_split).astype(np.uint8),
        "sum_hessian": np.maximum(tree.row_count[order], 1).astype(np.float32),
        "split_type": np.zeros(len(order), np.uint8),
        **dict.fromkeys(["base_weights", "loss_changes"], np.zeros(len(order), np.float32)),
        **dict.fromkeys(["categories", "categories_nodes"], empty),
        **dict.fromkeys(["categories_segments", "categories_sizes"], empty.astype(np.int64)),
        "tree_param": {
            "num_deleted": "0",
            "num_feature": str(feature_count),
            "num_nodes": str(len(order)),
            "size_leaf_vector": "1",
        },
    }
