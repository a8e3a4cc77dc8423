"""The learning curve: validation error against the number of training rows."""

import math
from dataclasses import dataclass

import numpy as np

from tabfit.common.parallel import map_in_threads
from tabfit.common.sampling import sample_indices
from tabfit.splitting.folds import CVSplits
lazy from tabfit.evaluation.surrogate import SurrogateModel, SurrogateTrainer

type FittedFolds = list[tuple[SurrogateModel, np.ndarray]]  # With the validation indices.

TRAIN_FRACTIONS = (1, 1 / 2, 1 / 4, 1 / 8)  # The slowest fits start first.
MAX_TRAIN_ROWS = 50_000
MAX_FOLDS = 3
MAX_INPUTS_FOR_FOLDS = 300
MIN_VALIDATION_ROWS = 600
MAX_VALIDATION_ROWS = 10_000


@dataclass(frozen=True)
class CurvePoint:
    row_count: int
    training_error: float
    validation_error: float


def compute_learning_curve(trainer: SurrogateTrainer) -> tuple[list[CurvePoint], FittedFolds]:
    """Return the curve by ascending row count, and the fitted folds of its last point."""
    train_sets, valid_sets = zip(*_select_cv_splits(trainer), strict=True)
    subsets = {
        (fraction, fold): np.sort(train[: int(len(train) * fraction)])
        for fraction in TRAIN_FRACTIONS
        for fold, train in enumerate(train_sets)
    }
    surrogates = dict(zip(subsets, map_in_threads(trainer.fit, subsets.values()), strict=True))
    curve = []
    last_folds: FittedFolds = []
    for fraction in sorted(TRAIN_FRACTIONS):
        folds = [
            (surrogate, valid)
            for fold, valid in enumerate(valid_sets)
            if (surrogate := surrogates[fraction, fold])
        ]
        if len(folds) == len(valid_sets):
            curve.append(_measure_point(trainer, folds, len(subsets[fraction, 0])))
            last_folds = folds
    return curve, last_folds


def _measure_point(trainer: SurrogateTrainer, folds: FittedFolds, row_count: int) -> CurvePoint:
    training_error = float(np.mean([surrogate.training_error for surrogate, _ in folds]))
    indices = np.concatenate([valid for _, valid in folds])
    predictions = [surrogate.predict(trainer.take_inputs(valid)) for surrogate, valid in folds]
    validation_error = trainer.compute_error(indices, np.concatenate(predictions))
    return CurvePoint(row_count, training_error, validation_error)


def _select_cv_splits(trainer: SurrogateTrainer) -> CVSplits:
    """Return the last fold, or the last few if they are small, with training indices shuffled."""
    cv_splits = trainer.splitter.make_cv_splits()[::-1]
    fold_count = min(math.ceil(MIN_VALIDATION_ROWS / len(cv_splits[0][1])), MAX_FOLDS)
    # Earlier folds have fewer training rows, and a wide table's fits are slow.
    if trainer.splitter.is_forward or len(trainer.schema.inputs) > MAX_INPUTS_FOR_FOLDS:
        fold_count = 1
    random = np.random.default_rng(trainer.splitter.seed)
    max_rows = trainer.limit_row_count(MAX_TRAIN_ROWS)
    return [
        (
            random.permutation(train)[:max_rows],
            valid[sample_indices(len(valid), MAX_VALIDATION_ROWS)],
        )
        for train, valid in cv_splits[:fold_count]
    ]
