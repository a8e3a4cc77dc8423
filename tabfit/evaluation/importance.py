"""Permutation importance of the inputs, on a surrogate model's validation rows."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from tabfit.common.parallel import map_in_threads
from tabfit.common.sampling import sample_indices
from tabfit.metrics.confidence import absorb_weights
lazy from tabfit.evaluation.learning_curve import FittedFolds
lazy from tabfit.evaluation.surrogate import SurrogateModel, SurrogateTrainer
lazy from tabfit.learners.trees import TreeEnsemble

MAX_COLUMNS = 500
# The rows per column are what this budget of feature values allows, within the two limits.
MAX_FEATURE_VALUES, MIN_ROWS, MAX_ROWS = 100_000_000, 300, 3500
MAX_REPEATS = 8
# A column is removable if its increase, and the lower bound of its increase, are below these.
MAX_REMOVABLE_INCREASE, MAX_REMOVABLE_LOWER_BOUND = 0.01, 0.001


@dataclass(frozen=True)
class ColumnImportance:
    column: str  # An input's name, or a name for both coordinates.
    input_names: list[str]
    increase: float  # The relative increase of the error when the column is shuffled.
    margin: float  # Two standard errors of the increase.
    is_removable: bool


@dataclass(frozen=True)
class PermutationImportance:
    row_count: int
    columns: list[ColumnImportance]  # By descending increase.
    removable_increase: float  # With all removable columns shuffled at once.


def compute_permutation_importance(
    trainer: SurrogateTrainer, folds: FittedFolds
) -> PermutationImportance:
    """Inputs are shuffled before the feature pipeline, so their derived features change too."""
    first_surrogate = folds[0][0]
    column_groups = _select_column_groups(trainer, first_surrogate)
    feature_count = max(len(first_surrogate.pipeline.sources), len(trainer.schema.inputs))
    max_rows = MAX_FEATURE_VALUES // (len(column_groups) * feature_count)
    shuffler = _ColumnShuffler(trainer, folds, int(np.clip(max_rows, MIN_ROWS, MAX_ROWS)))

    def measure_column(column: str) -> ColumnImportance:
        increase, margin = shuffler.measure_increase(column_groups[column])
        is_removable = (
            increase < MAX_REMOVABLE_INCREASE and increase - margin < MAX_REMOVABLE_LOWER_BOUND
        )
        return ColumnImportance(column, column_groups[column], increase, margin, is_removable)

    columns = map_in_threads(measure_column, column_groups)
    columns.sort(key=lambda column: -column.increase)
    removable = [name for column in columns if column.is_removable for name in column.input_names]
    removable_increase, _ = shuffler.measure_increase(removable)
    return PermutationImportance(shuffler.row_count, columns, removable_increase)


class _ColumnShuffler:
    """Scores at most `max_rows` validation rows. Fewer rows are repeated, with other shuffles."""

    def __init__(self, trainer: SurrogateTrainer, folds: FittedFolds, max_rows: int) -> None:
        rows_per_fold = max_rows // len(folds)
        samples = [valid[sample_indices(len(valid), rows_per_fold)] for _, valid in folds]
        repeat_count = int(np.clip(rows_per_fold // len(samples[0]), 1, MAX_REPEATS))
        repeated = [sample.repeat(repeat_count) for sample in samples]
        random = np.random.default_rng(trainer.splitter.seed)
        self.trainer, self.indices = trainer, np.concatenate(repeated)
        self.row_count = len(self.indices) // repeat_count
        self.folds = [
            (surrogate, trainer.take_inputs(indices), random.permutation(len(indices)))
            for (surrogate, _), indices in zip(folds, repeated, strict=True)
        ]
        self.base_error, self.base_losses = self._score_shuffled([])

    def measure_increase(self, names: Sequence[str]) -> tuple[float, float]:
        """Return the relative increase of the error with `names` shuffled, and its margin."""
        error, losses = self._score_shuffled(names)
        increase = (error - self.base_error) / (abs(self.base_error) or 1.0)
        loss_changes = (losses - self.base_losses) / (self.base_losses.mean() or 1.0)
        # The delta method: the error is a root of the mean loss.
        power = self.trainer.objective.power
        derivative = max(1 + loss_changes.mean(), 1e-9) ** (1 / power - 1) / power
        return increase, float(2 * derivative * loss_changes.std() / self.row_count**0.5)

    def _score_shuffled(self, names: Sequence[str]) -> tuple[float, np.ndarray]:
        """Return the error, and each row's mean loss over its repeats."""
        trainer = self.trainer
        predictions = np.concatenate(
            [
                surrogate.predict(columns | {name: columns[name][permutation] for name in names})
                for surrogate, columns, permutation in self.folds
            ]
        )
        losses = trainer.objective.compute_losses(trainer.y[self.indices], predictions)
        losses = absorb_weights(losses, trainer.weights[self.indices])
        row_losses = losses.reshape(self.row_count, -1).mean(axis=1)
        return trainer.compute_error(self.indices, predictions), row_losses


def _select_column_groups(
    trainer: SurrogateTrainer, surrogate: SurrogateModel
) -> dict[str, list[str]]:
    """Return the inputs to shuffle together, by name. The coordinates count as one column."""
    coordinates = list(trainer.schema.coordinates)
    groups = {f"location ({', '.join(coordinates)})": coordinates} if coordinates else {}
    gains = _sum_split_gains(surrogate)
    names = [name for name in trainer.schema.input_names if name not in coordinates]
    names.sort(key=lambda name: -gains[name])
    return groups | {name: [name] for name in names[: MAX_COLUMNS - len(groups)]}


def _sum_split_gains(surrogate: SurrogateModel) -> Counter[str]:
    """Return each input's total gain in the splits on the features that derive from it."""
    trees = surrogate.member.predictor
    assert isinstance(trees, TreeEnsemble)
    feature_gains = trees.booster.get_score(importance_type="total_gain")
    gains: Counter[str] = Counter()
    for index, sources in enumerate(surrogate.pipeline.sources.values()):
        gains.update(dict.fromkeys(sources, feature_gains.get(f"f{index}", 0)))
    return gains
