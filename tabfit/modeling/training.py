"""The one training path. The stages run its steps one at a time, and `fit_model` runs them all."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from tabfit.common.errors import TabfitError
from tabfit.common.parallel import use_serial_blas
from tabfit.features.prepared import PreparedFeatures
from tabfit.learners.costs import COLUMN_COST, ROW_COST
from tabfit.metrics.objectives import Objective
from tabfit.metrics.scores import compute_headline_metrics, compute_standard_error
from tabfit.modeling.assembly import assemble_model
from tabfit.modeling.candidates import CompareSettings
from tabfit.modeling.cross_validation import CVResult, evaluate_candidate
from tabfit.modeling.ensembling import PredictionCosts, cross_fit_ensemble
from tabfit.modeling.leaderboard import build_leaderboard
from tabfit.modeling.member_cache import MemberCache
from tabfit.modeling.model import Model
from tabfit.modeling.plan import ModelSettings, PlannedMember, TrainingPlan, TrainSettings
from tabfit.modeling.presets import PRESETS
from tabfit.modeling.search import apply_preprocess_changes, tune_candidates
from tabfit.schema.columns import Schema
from tabfit.splitting.folds import FoldSplitter
lazy from tabfit.features.preparation import prepare_features

DOUBLING_PENALTY = 0.0015  # At the default effort. See `PredictionCosts`.
MIN_DUPLICATE_FRACTION = 0.05
MAX_RECALL_ERROR = 0.25  # A candidate's training error, as a fraction of its validation error.


@dataclass(frozen=True)
class TrainingResult:
    model: Model
    out_of_fold: pd.DataFrame  # By training row: fold, actual, baseline, prediction, lower, upper.
    leaderboard: pd.DataFrame


@dataclass(frozen=True)
class FitSummary:
    training: TrainingResult
    features: PreparedFeatures
    search_trials: pd.DataFrame
    cv_metrics: dict[str, float]


def fit_model(
    frame: pd.DataFrame, schema: Schema, splitter: FoldSplitter, settings: ModelSettings
) -> FitSummary:
    """Run the stages from `preprocess` to `train` in this process."""
    with use_serial_blas():
        features = prepare_features(
            frame, schema, settings.preprocess, splitter, settings.compare.objective
        )
        results = [
            result
            for name in settings.compare.candidates
            if (result := evaluate_candidate(name, features, settings.compare))
        ]
        tuned, trials = tune_candidates(
            frame, schema, features, results, settings.compare, settings.tune
        )
        training = train_ensemble(
            frame, schema, features, results + tuned, settings.compare, settings.train
        )
    cv_metrics = summarize_folds(training.out_of_fold, features, settings.compare.objective)
    return FitSummary(training, features, trials, cv_metrics)


def train_ensemble(
    frame: pd.DataFrame,
    schema: Schema,
    features: PreparedFeatures,
    results: list[CVResult],
    compare_settings: CompareSettings,
    settings: TrainSettings,
    cache: MemberCache | None = None,
) -> TrainingResult:
    if not results:
        raise TabfitError(
            "params.yaml: every one of compare.candidates is skipped, for its up_to_rows or "
            "because it cannot honour the monotonic constraints. Add one whose learner is xgboost."
        )
    # A model holds one pipeline, so only candidates that share the best one's can be members.
    changes = min(results, key=lambda result: result.error).preprocess_changes
    objective, effort = compare_settings.objective, PRESETS[compare_settings.preset].effort
    features = apply_preprocess_changes(frame, schema, features, changes, objective)
    eligible = [result for result in results if result.preprocess_changes == changes]
    predictions = np.array([result.oof_predictions for result in eligible])
    row_cost = ROW_COST + COLUMN_COST * features.full_train.X_train.shape[1]
    costs = np.array([result.prediction_cost for result in eligible]) / row_cost
    weights, oof_predictions = cross_fit_ensemble(
        predictions,
        features,
        objective,
        settings.blend,
        PredictionCosts(costs, DOUBLING_PENALTY / effort**2),
        _find_preferred(eligible, frame, schema),
    )
    members = {
        result.name: PlannedMember(
            candidate=result.candidate, weight=weight, iteration_count=result.iteration_count
        )
        for result, weight in zip(eligible, weights.tolist(), strict=True)
        if weight
    }
    plan = TrainingPlan(
        preprocess=features.settings, compare=compare_settings, train=settings, members=members
    )
    model, bounds = assemble_model(plan, frame, schema, features, oof_predictions, cache=cache)

    out_of_fold = _tabulate_folds(features, objective).set_axis(frame.index)
    out_of_fold["prediction"] = oof_predictions
    out_of_fold[["lower", "upper"]] = bounds
    if (units := features.splitter.assign_resampling_units()) is not None:
        out_of_fold["unit"] = units
    if schema.weight:
        out_of_fold["weight"] = features.weights
    member_weights = {name: member.weight for name, member in members.items()}
    leaderboard = build_leaderboard(results, features, out_of_fold, member_weights, objective)
    return TrainingResult(model, out_of_fold, leaderboard)


def refit_model(
    model: Model,
    frame: pd.DataFrame,
    splitter: FoldSplitter,
    oof_predictions: np.ndarray,
) -> Model:
    """Fit a model's plan on `frame`. `oof_predictions` of its rows calibrate the intervals."""
    plan, schema = TrainingPlan.model_validate(model.plan), model.schema
    features = prepare_features(
        frame, schema, plan.preprocess, splitter, plan.compare.objective, with_folds=False
    )
    refitted, _ = assemble_model(
        plan, frame, schema, features, oof_predictions, widening=model.widening
    )
    return refitted


def summarize_folds(
    out_of_fold: pd.DataFrame, features: PreparedFeatures, objective: Objective
) -> dict[str, float]:
    """Return the content of metrics/cv.json."""
    actual, prediction = out_of_fold[["actual", "prediction"]].to_numpy().T
    groups, weights = features.splitter.assign_resampling_units(), features.weights
    standard_error = compute_standard_error(actual, prediction, objective, groups, weights)
    metrics = compute_headline_metrics(actual, prediction, weights, objective)
    return metrics | {"standard_error": float(f"{standard_error:.3g}")}


def _find_preferred(results: list[CVResult], frame: pd.DataFrame, schema: Schema) -> np.ndarray:
    """Return a mask of the candidates that recall their training rows, if rows often repeat.

    New rows will then repeat training rows too, which folds that keep copies together cannot show.
    """
    recalls = np.array([r.training_error < MAX_RECALL_ERROR * r.error for r in results])
    names = [*schema.input_names, schema.target]
    return recalls & (recalls.any() and frame.duplicated(names).mean() >= MIN_DUPLICATE_FRACTION)


def _tabulate_folds(features: PreparedFeatures, objective: Objective) -> pd.DataFrame:
    """Return each row's fold, or -1, with its target and the best constant prediction."""
    y, weights = features.y, features.weights
    fold_indices, baselines = np.full(len(y), -1), np.full(len(y), np.nan)
    for index, fold in enumerate(features.reported_folds):
        fold_indices[fold.valid] = index
        baselines[fold.valid] = objective.fit_constant(y[fold.train], weights[fold.train])
    return pd.DataFrame({"fold": fold_indices, "actual": y, "baseline": baselines})
