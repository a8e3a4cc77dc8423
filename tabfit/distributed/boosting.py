"""XGBoost on all workers at once, each of which holds only its own partitions."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

import dask.array
import distributed
import numpy as np
import pandas as pd
import xgboost.dask
from distributed.comm.addressing import get_address_host
from xgboost.dask import DaskDMatrix, DaskQuantileDMatrix

from tabfit.common.cluster import RESUME_ADVICE, make_submitter
from tabfit.common.errors import TabfitError
from tabfit.distributed.worker_group import WorkerGroup
from tabfit.features.prepared import PreparedFeatures, Targets, compute_loss_weights
from tabfit.features.trend.index import make_adjustment
from tabfit.learners.boosting import XGBoostLearner, compute_feature_weights
from tabfit.learners.catalog import make_learner
from tabfit.learners.proxy import compute_importances
from tabfit.learners.task import Dataset
from tabfit.learners.trees import TreeEnsemble
from tabfit.modeling.candidates import Candidate, CompareSettings, make_task
from tabfit.modeling.members import Member
from tabfit.schema.columns import Schema, convert_to_columns

RENDEZVOUS_TIMEOUT_SECONDS = 120

type RowFunction = Callable[[pd.DataFrame], np.ndarray]


def fit_distributed_booster(
    client: distributed.Client,
    name: str,
    candidate: Candidate,
    partition_paths: list[Path],
    schema: Schema,
    sample: PreparedFeatures,
    settings: CompareSettings,
) -> Member:
    """Fit on the partitions through the sample's pipeline. Its held-out rows stop the boosting."""
    fold, trend, pipeline = sample.full_train, sample.trend, sample.pipeline
    label_columns = [schema.target, *filter(None, [schema.weight, trend and trend.column])]

    def remove_trend(frame: pd.DataFrame) -> np.ndarray:
        columns = convert_to_columns(frame)
        return make_adjustment(trend, columns).remove(columns[schema.target])

    def map_labels(function: RowFunction, path: Path) -> np.ndarray:
        return function(pd.read_parquet(path, columns=label_columns))

    def read_features(path: Path) -> np.ndarray:
        frame = pd.read_parquet(path, columns=schema.input_names)
        return pipeline.transform(convert_to_columns(frame))

    def survey_partition(path: Path) -> tuple[int, float]:
        frame = pd.read_parquet(path, columns=label_columns)
        objective.check_targets(frame[schema.target].to_numpy())
        return len(frame), remove_trend(frame).min()

    objective = settings.objective.nearest  # Workers lack the project's own code.
    surveys = client.gather(list(map(make_submitter(client, survey_partition), partition_paths)))
    row_counts, minima = zip(*surveys, strict=True)
    # A log or a root must be defined at the lowest target, which the sample may lack.
    knots = np.sort(np.append(fold.train_targets.adjusted, min(minima)))
    loss, method = settings.objective.loss, candidate.target or fold.target_method
    transformer = Targets(knots, np.ones(len(knots))).fit_transformer(method, loss)
    # Interpolated from the sample's, a row's weight does not depend on its partition.
    knot_weights = compute_loss_weights(knots, knots, transformer, objective)
    knot_weights /= knot_weights.mean() * sample.weights.mean()

    def compute_weights(frame: pd.DataFrame) -> np.ndarray:
        return schema.read_weights(frame) * np.interp(remove_trend(frame), knots, knot_weights)

    def compute_error(outputs: np.ndarray, data: xgboost.DMatrix) -> tuple[str, float]:
        predictions = transformer.inverse_transform(outputs.astype(float))
        return "objective", objective.compute_error(
            data.get_label(), predictions, data.get_weight()
        )

    label_functions: dict[str, RowFunction] = {
        "label": lambda frame: transformer.transform(remove_trend(frame))
    }
    if schema.weight or np.ptp(knot_weights):
        label_functions["weight"] = compute_weights
    learner = make_learner(candidate.learner, candidate.arguments, f"compare.candidates.{name}")
    assert isinstance(learner, XGBoostLearner)
    sample_task, _ = make_task(candidate, fold, settings)
    feature_weights = compute_feature_weights(
        compute_importances(sample_task.train.X, sample_task.train.y)
    )
    workers = WorkerGroup(client, sorted(client.nthreads())[: len(partition_paths)])
    tracker_config = xgboost.collective.Config(
        tracker_host_ip=get_address_host(client.scheduler_info()["address"]),
        tracker_timeout=RENDEZVOUS_TIMEOUT_SECONDS,
    )

    async def train_booster() -> xgboost.Booster:
        feature_count = len(pipeline.feature_names)
        X = await workers.build_array(read_features, partition_paths, row_counts, feature_count)
        arrays = {
            key: await workers.build_array(
                partial(map_labels, function), partition_paths, row_counts
            )
            for key, function in label_functions.items()
        }
        options, schedule = learner.make_options(
            replace(sample_task, train=Dataset(X, arrays["label"]))
        )
        del options["params"]["nthread"]  # Each worker uses its own thread count.
        arrays["feature_weights"] = dask.array.from_array(feature_weights)
        train = await DaskQuantileDMatrix(client, X, max_bin=options["params"]["max_bin"], **arrays)
        del X  # Dask would count the same memory twice, and spill it to disk.
        valid = await DaskDMatrix(
            client,
            await workers.scatter_array(fold.X_valid),
            label=await workers.scatter_array(fold.valid_targets.adjusted),
            weight=await workers.scatter_array(fold.valid_targets.weights + 1e-12),
        )
        result = await xgboost.dask.train(
            client,
            dtrain=train,
            evals=[(valid, "valid")],
            custom_metric=compute_error,
            early_stopping_rounds=schedule.early_stopping_rounds,
            coll_cfg=tracker_config,
            **options,
        )
        return result["booster"]

    try:
        booster = workers.run_supervised(train_booster())
    except xgboost.core.XGBoostError as error:  # A lost worker's peers may notice it first.
        cause = str(error).partition("Stack trace")[0].strip()
        raise TabfitError(
            "Boosting stopped. Check that the workers are up and can reach one another. "
            f"{RESUME_ADVICE}\nXGBoost said: {cause}"
        ) from None
    trees = TreeEnsemble.from_booster(booster[: booster.best_iteration + 1])
    return Member(name, transformer, trees)
