"""Cross-validating a candidate on prepared folds."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from tabfit.common.cluster import map_on_cluster
from tabfit.common.imports import is_custom_path
from tabfit.common.parallel import map_in_threads
from tabfit.common.progress import logger
from tabfit.common.sampling import sample_indices
from tabfit.features.prepared import Fold, PreparedFolds
from tabfit.learners.task import FitResult
from tabfit.metrics.objectives import Objective
from tabfit.modeling.bounds import find_target_bounds
from tabfit.modeling.candidates import Candidate, CompareSettings, find_skip_reason, fit_member
from tabfit.modeling.members import Member

MAX_TRAINING_ERROR_ROWS = 6000  # Over all folds.


@dataclass(frozen=True)
class CVResult:
    name: str
    candidate: Candidate
    oof_predictions: np.ndarray  # NaN for a row that no fold validates.
    error: float
    fold_errors: list[float]
    training_error: float
    iteration_count: int | None  # For a fit on all training rows.
    prediction_cost: float
    preprocess_changes: dict[str, Any] = field(default_factory=dict)  # Made by a search.


def evaluate_candidate(
    name: str, features: PreparedFolds, settings: CompareSettings
) -> CVResult | None:
    """Cross-validate the candidate `name`, unless it does not suit the table."""
    candidate = settings.candidates[name]
    if find_skip_reason(candidate, features.full_train):
        return None
    return cross_validate(name, candidate, features, settings)


def cross_validate(
    name: str, candidate: Candidate, features: PreparedFolds, settings: CompareSettings
) -> CVResult:
    folds, objective, fold_count = features.folds, settings.objective, len(features.folds)
    map_folds = map_on_cluster if is_portable(candidate, settings) else map_in_threads

    def fit_fold(numbered_fold: tuple[int, Fold]) -> tuple[Member, FitResult]:
        logger.info("%s: fold %d of %d", name, numbered_fold[0], fold_count)
        return fit_member(name, candidate, numbered_fold[1], settings)

    fits = map_folds(fit_fold, enumerate(folds, start=1))

    def choose_iteration_count(fold: Fold, references: Iterable[int]) -> int | None:
        """Return the median of the reference folds' best counts, scaled to this fold's rows."""
        counts = [
            count * (len(fold.train) / len(folds[index].train)) ** 0.5
            for index in references
            if (count := fits[index][1].best_iteration_count)
        ]
        return max(round(float(np.median(counts))), 1) if counts else None

    def score_fold(index: int) -> tuple[np.ndarray, float]:
        fold, (member, result) = folds[index], fits[index]
        # A fold is scored where the others stopped, since its own best count is optimistic.
        references = features.splitter.list_reference_folds(index, len(folds))
        count = (
            choose_iteration_count(fold, references) if references else result.best_iteration_count
        )
        if features.splitter.is_forward and count and count > member.iteration_count:
            member, _ = fit_member(name, candidate, fold, settings, count)  # It stopped too early.
        sample = sample_indices(len(fold.train), MAX_TRAINING_ERROR_ROWS // len(folds))
        training_predictions = member.predict(fold.X_train[sample], count)
        training_error = fold.train_targets.take_rows(sample).compute_error(
            training_predictions, objective
        )
        predictions = fold.valid_targets.adjustment.apply(member.predict(fold.X_valid, count))
        bounds = find_target_bounds(fold.train_targets.actual, objective)
        return predictions.clip(*bounds), training_error

    predictions, training_errors = zip(*map_in_threads(score_fold, range(len(folds))), strict=True)
    oof_predictions = np.full(len(features.y), np.nan)
    oof_predictions[np.concatenate([fold.valid for fold in folds])] = np.concatenate(predictions)
    error, fold_errors = score_predictions(oof_predictions, features, objective)
    return CVResult(
        name=name,
        candidate=candidate,
        oof_predictions=oof_predictions,
        error=error,
        fold_errors=fold_errors,
        training_error=float(np.mean(training_errors)),
        iteration_count=choose_iteration_count(features.full_train, range(len(folds))),
        prediction_cost=max(result.prediction_cost for _, result in fits),
    )


def score_predictions(
    oof_predictions: np.ndarray, features: PreparedFolds, objective: Objective
) -> tuple[float, list[float]]:
    """Return the error over all reported folds, and that of each."""

    def compute_error(indices: np.ndarray) -> float:
        y, weights = features.y[indices], features.weights[indices]
        return objective.compute_error(y, oof_predictions[indices], weights)

    valid = [fold.valid for fold in features.reported_folds]
    return compute_error(np.concatenate(valid)), list(map(compute_error, valid))


def is_portable(candidate: Candidate, settings: CompareSettings) -> bool:
    """A Dask worker would lack the code in custom/, or still hold an earlier version of it."""
    return not (is_custom_path(candidate.learner) or is_custom_path(settings.metric))
