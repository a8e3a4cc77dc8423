"""Model-agnostic Shapley values, estimated along seeded permutations of the inputs.

A path starts at a reference row and takes over the explained row's inputs one at a time. Each
input is credited with the change in the prediction. Every permutation is also run in reverse,
which makes the estimate exact for interactions of two inputs. All rows use the same paths.
"""

from collections.abc import Callable

import numpy as np
import pandas as pd

from tabfit.schema.columns import Columns, take_rows

MAX_STEPS_PER_CALL = 4096  # It bounds the memory of one call of `predict`.


def estimate_shapley_values(
    predict: Callable[[Columns], np.ndarray],
    columns: Columns,
    references: Columns,
    groups: list[list[str]],
) -> tuple[float, np.ndarray]:
    """Return the mean prediction of `references`, and each row's effect of each of `columns`.

    The columns of one of `groups` change in one step, and get equal parts of its effect.
    """
    group_indices = {name: index for index, names in enumerate(groups) for name in names}
    reference_predictions = predict(references)
    random = np.random.default_rng(0)
    orders = np.array([random.permutation(len(groups)) for _ in reference_predictions])
    orders = np.vstack([orders, orders[:, ::-1]])
    path_references = np.tile(np.arange(len(reference_predictions)), 2)
    starts = take_rows(references, path_references)

    row_count = len(next(iter(columns.values())))
    chunk_size = max(1, MAX_STEPS_PER_CALL // orders.size)
    group_effects = np.zeros((row_count, len(groups)))
    for start in range(0, row_count, chunk_size):
        rows = slice(start, start + chunk_size)
        group_effects[rows] = _compute_mean_changes(
            predict,
            take_rows(columns, rows),
            starts,
            reference_predictions[path_references],
            orders,
            group_indices,
        )
    effects = group_effects / [len(names) for names in groups]
    return float(reference_predictions.mean()), effects[:, [group_indices[n] for n in columns]]


def _compute_mean_changes(
    predict: Callable[[Columns], np.ndarray],
    columns: Columns,
    starts: Columns,
    start_predictions: np.ndarray,
    orders: np.ndarray,
    group_indices: dict[str, int],
) -> np.ndarray:
    """Return the change in each row's prediction by each group, as a mean over the paths."""
    row_count, (path_count, group_count) = len(next(iter(columns.values()))), orders.shape
    is_changed = np.zeros((row_count, path_count, group_count), bool)
    for name, group_index in group_indices.items():
        values, start_values = columns[name][:, None], starts[name]
        are_both_missing = pd.isna(values) & pd.isna(start_values)
        is_changed[:, :, group_index] |= (values != start_values) & ~are_both_missing

    # A step that changes no value needs no prediction.
    rows, paths, steps = np.nonzero(np.take_along_axis(is_changed, orders[None], axis=2))
    changes = np.zeros((row_count, group_count))
    if len(rows) == 0:
        return changes
    is_taken_over = np.argsort(orders, axis=1)[paths] <= steps[:, None]
    predictions = predict(
        {
            name: np.where(is_taken_over[:, index], columns[name][rows], starts[name][paths])
            for name, index in group_indices.items()
        }
    )
    is_first_step = np.diff(rows * path_count + paths, prepend=-1) != 0
    previous = np.where(is_first_step, start_predictions[paths], np.roll(predictions, 1))
    np.add.at(changes, (rows, orders[paths, steps]), predictions - previous)
    return changes / path_count
