"""Ensemble weights from the candidates' out-of-fold predictions, in the target's units."""

import math
from dataclasses import dataclass

import numpy as np

from tabfit.common.sampling import sample_indices
from tabfit.features.prepared import PreparedFolds
from tabfit.metrics.objectives import Objective

MAX_ROWS = 50_000
SELECTION_STEPS = 20
# Greedy selection is repeated on resamples, which steadies the weights of a small table.
MAX_BAGS, BAGGED_ROWS = 12, 30_000
PREFERENCE_TOLERANCE = 0.005  # The fraction of the error that a preference may cost.
INFLUENCE_FACTOR, MIN_INFLUENCE_LIMIT = 0.3, 9  # The limit is in mean squared errors.


@dataclass(frozen=True)
class PredictionCosts:
    by_candidate: np.ndarray  # As multiples of the time that a row takes without any member.
    doubling_penalty: float  # The fraction of the error that twice the time must remove.

    def compute_penalty(self, is_member: np.ndarray) -> float:
        return self.doubling_penalty * math.log2(1 + self.by_candidate[is_member].sum())


def fit_ensemble_weights(
    predictions: np.ndarray, y: np.ndarray, row_weights: np.ndarray, objective: Objective
) -> np.ndarray:
    """Return weights for the rows of `predictions`, which are non-negative and sum to 1."""
    random, bag_count = np.random.default_rng(0), min(BAGGED_ROWS // len(y), MAX_BAGS)
    bags = [np.arange(len(y)), *random.integers(len(y), size=(bag_count, len(y)))]
    weights = [_select_greedily(predictions[:, b], y[b], row_weights[b], objective) for b in bags]
    return np.asarray(np.mean(weights, axis=0))


def prune_members(
    weights: np.ndarray,
    costs: PredictionCosts,
    predictions: np.ndarray,
    y: np.ndarray,
    row_weights: np.ndarray,
    objective: Objective,
) -> np.ndarray:
    """Remove each member that lowers the error too little for its part of the prediction time."""

    def compute_score(candidate_weights: np.ndarray) -> float:
        error = objective.compute_error(y, candidate_weights @ predictions, row_weights)
        return error + abs(error) * costs.compute_penalty(candidate_weights > 0)

    while len(members := np.flatnonzero(weights)) > 1:
        alternatives = [np.where(np.arange(len(weights)) == m, 0, weights) for m in members]
        alternatives = [alternative / alternative.sum() for alternative in alternatives]
        scores = [compute_score(alternative) for alternative in alternatives]
        if min(scores) > compute_score(weights):
            break
        weights = alternatives[np.argmin(scores)]
    return weights


def limit_influence(predictions: np.ndarray, y: np.ndarray, row_weights: np.ndarray) -> np.ndarray:
    """Return row weights under which a few gross errors cannot decide the ensemble's weights.

    The limit grows with the root of the row count, so its bias vanishes on a large table.
    """
    squares = np.mean((predictions - y) ** 2, axis=0)
    factor = max(INFLUENCE_FACTOR * len(y) ** 0.5, MIN_INFLUENCE_LIMIT)
    limit = factor * np.average(squares, weights=row_weights)
    return row_weights * limit / np.maximum(squares, limit) if limit else row_weights


def _select_greedily(
    predictions: np.ndarray, y: np.ndarray, row_weights: np.ndarray, objective: Objective
) -> np.ndarray:
    counts, total = np.zeros(len(predictions)), np.zeros(len(y))
    for step in range(1, SELECTION_STEPS + 1):
        errors = [
            objective.compute_error(y, (total + row) / step, row_weights) for row in predictions
        ]
        counts[np.argmin(errors)] += 1
        total += predictions[np.argmin(errors)]
    return counts / counts.sum()


def select_best_member(
    predictions: np.ndarray, y: np.ndarray, row_weights: np.ndarray, objective: Objective
) -> np.ndarray:
    errors = [objective.compute_error(y, row, row_weights) for row in predictions]
    return np.eye(len(errors))[np.argmin(errors)]


def cross_fit_ensemble(
    predictions: np.ndarray,
    features: PreparedFolds,
    objective: Objective,
    blend: bool,
    costs: PredictionCosts,
    is_preferred: np.ndarray | None = None,
) -> tuple[np.ndarray, np.ndarray]:
    """Return the weights, and predictions for which no fold's own targets chose its weights.

    `predictions` has one row for each candidate. If those that are `is_preferred` do about as well
    without the others, they get all the weight.
    """
    folds = features.folds

    def fit_on_folds(fold_indices: list[int]) -> np.ndarray:
        indices = np.concatenate([folds[index].valid for index in fold_indices])
        weights = np.concatenate([folds[index].valid_targets.weights for index in fold_indices])
        sample = sample_indices(len(indices), MAX_ROWS)
        indices = indices[sample]
        y, sampled = features.y[indices], predictions[:, indices]
        row_weights = weights[sample] + 1e-12
        if blend:
            row_weights = limit_influence(sampled, y, row_weights)

        def fit_candidates(is_allowed: np.ndarray) -> tuple[float, np.ndarray]:
            fit_weights = fit_ensemble_weights if blend else select_best_member
            member_weights = np.zeros(len(sampled))
            member_weights[is_allowed] = fit_weights(sampled[is_allowed], y, row_weights, objective)
            member_weights = prune_members(
                member_weights, costs, sampled, y, row_weights, objective
            )
            return objective.compute_error(y, member_weights @ sampled, row_weights), member_weights

        error, best_weights = fit_candidates(np.ones(len(predictions), bool))
        if is_preferred is not None and is_preferred.any():
            preferred_error, preferred_weights = fit_candidates(is_preferred)
            if preferred_error - error <= PREFERENCE_TOLERANCE * abs(error):
                return preferred_weights
        return best_weights

    oof_predictions = np.full(len(features.y), np.nan)
    for index, fold in enumerate(folds):
        if references := features.splitter.list_reference_folds(index, len(folds)):
            oof_predictions[fold.valid] = fit_on_folds(references) @ predictions[:, fold.valid]
    return fit_on_folds(list(range(len(folds)))), oof_predictions
