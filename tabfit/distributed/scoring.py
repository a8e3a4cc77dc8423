"""Scoring the model on every test row. Only each row's key, target and prediction are gathered."""

from pathlib import Path

import pandas as pd

from tabfit.common.cluster import map_on_cluster
from tabfit.evaluation.holdout import Evaluation, summarize_scores
from tabfit.evaluation.scored_rows import ScoredRows, join_targets
from tabfit.modeling.model import Model
from tabfit.schema.keys import compute_row_keys


def evaluate_partitions(
    sampled: Evaluation, model: Model, partition_paths: list[Path], baseline_value: float
) -> Evaluation:
    """Return `sampled` with the metrics of all the rows in `partition_paths`."""

    def predict_partition(path: Path) -> pd.DataFrame:
        frame = pd.read_parquet(path)
        joined = join_targets(model.predict_details(frame), frame, model.schema)
        return joined.assign(key=compute_row_keys(frame, model.schema))

    predictions = pd.concat(map_on_cluster(predict_partition, partition_paths), ignore_index=True)
    scored = ScoredRows.from_frame(predictions, predictions["key"].to_numpy())
    scores = summarize_scores(scored, baseline_value, model.objective, "ratios" in sampled.summary)
    summary = sampled.summary | scores | {"test_rows": len(scored)}
    return Evaluation(predictions, summary, scored.compute_headline_metrics(model.objective))
