"""From the model that the sample chose to one that is trained on all partitions."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from tabfit.common.cluster import open_client
from tabfit.distributed.boosting import fit_distributed_booster
from tabfit.features.preparation import prepare_features
from tabfit.features.prepared import PreparedFeatures
from tabfit.features.trend.index import make_adjustment
from tabfit.modeling.assembly import assemble_model
from tabfit.modeling.members import predict_ensemble
from tabfit.modeling.plan import TrainingPlan
from tabfit.modeling.training import TrainingResult
from tabfit.schema.columns import Schema, convert_to_columns

LEADERBOARD_NAME = "(all partitions)"


def train_on_partitions(
    sample_result: TrainingResult,
    sample_frame: pd.DataFrame,
    features: PreparedFeatures,
    partition_paths: list[Path],
) -> TrainingResult:
    """Fit each member again on the partitions. The sample's first fold validates it."""
    plan, schema = TrainingPlan.model_validate(sample_result.model.plan), sample_result.model.schema
    sample = _hold_out_first_fold(features, sample_frame, schema, plan)
    members = []
    with open_client() as client:
        for name, planned in plan.members.items():
            member = fit_distributed_booster(
                client, name, planned.candidate, partition_paths, schema, sample, plan.compare
            )
            members.append(replace(member, weight=planned.weight))
    fold, valid = sample.full_train, sample.full_train.valid
    predictions = np.full(len(sample_frame), np.nan)
    predictions[valid] = fold.valid_targets.adjustment.apply(
        predict_ensemble(members, fold.X_valid)
    )
    predictions = predictions.clip(*sample_result.model.bounds)
    model, bounds = assemble_model(plan, sample_frame, schema, sample, predictions, members)

    out_of_fold = sample_result.out_of_fold.assign(prediction=predictions)
    out_of_fold[["lower", "upper"]] = bounds
    out_of_fold.loc[np.isnan(predictions), ["fold", "baseline"]] = -1, np.nan
    error = plan.compare.objective.compute_error(
        sample.y[valid], predictions[valid], sample.weights[valid]
    )
    row = {"candidate": LEADERBOARD_NAME, "metric": plan.compare.metric, "validation": error}
    leaderboard = pd.concat([sample_result.leaderboard, pd.DataFrame([row])])
    return TrainingResult(model, out_of_fold, leaderboard.sort_values("validation", kind="stable"))


def _hold_out_first_fold(
    features: PreparedFeatures, frame: pd.DataFrame, schema: Schema, plan: TrainingPlan
) -> PreparedFeatures:
    """Refit the pipeline without the validation rows, which must be as new to it as the rest."""
    train, valid = features.folds[0].train, features.folds[0].valid
    splitter, objective = features.splitter.take_rows(train), plan.compare.objective
    settings = plan.preprocess.model_copy(update={"outliers": "keep"})  # `train` has none left.
    refitted = prepare_features(
        frame.iloc[train], schema, settings, splitter, objective, with_folds=False
    )
    columns = convert_to_columns(frame.iloc[valid][schema.input_names])
    adjustment = make_adjustment(refitted.trend, columns)
    fold = replace(
        refitted.full_train,
        train=train,
        valid=valid,
        X_valid=refitted.pipeline.transform(columns),
        valid_targets=replace(features.folds[0].valid_targets, adjustment=adjustment),
    )

    return replace(features, full_train=fold, pipeline=refitted.pipeline, trend=refitted.trend)
