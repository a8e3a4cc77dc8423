"""Whether the defaults report their true error under other splits: by region, by time, repeated."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import cyclopts
import numpy as np
import pandas as pd

from benchmarks.summary import format_markdown_table
from benchmarks.tables import TABLES, read_train_test
from tabfit.common.sampling import sample_indices
from tabfit.features.settings import PreprocessSettings
from tabfit.metrics.scores import compute_metrics
from tabfit.modeling.plan import ModelSettings
from tabfit.modeling.training import TrainingResult, fit_model
from tabfit.schema.columns import Schema
from tabfit.schema.settings import DataSettings
from tabfit.schema.table import parse_table
from tabfit.splitting.folds import FoldSplitter
from tabfit.splitting.validation import get_default_fold_count

SPLIT_COUNT = 5
NEIGHBOR_STEPS = ("place", "moment")


def read_full_table(name: str, data_directory: Path, max_rows: int) -> tuple[pd.DataFrame, Schema]:
    raw_frame = pd.concat(read_train_test(name, data_directory)).sort_index()
    raw_frame = raw_frame.iloc[sample_indices(len(raw_frame), max_rows)].reset_index(drop=True)
    table = parse_table(raw_frame, DataSettings(source=name, target=TABLES[name].target))
    return table.frame, table.schema


def fit_with_preprocess(
    frame: pd.DataFrame, schema: Schema, splitter: FoldSplitter, preprocess: PreprocessSettings
) -> TrainingResult:
    return fit_model(frame, schema, splitter, ModelSettings(preprocess)).training


def evaluate_splits(
    frame: pd.DataFrame, schema: Schema, splitter: FoldSplitter
) -> Iterator[dict[str, float]]:
    """Yield each split's metrics, and its RMSE over that of a model without neighbor steps."""
    for train, test in splitter.make_inner_splits(SPLIT_COUNT):
        inner_splitter = replace(
            splitter.take_rows(train), fold_count=get_default_fold_count(len(train))
        )
        result = fit_with_preprocess(
            frame.iloc[train], schema, inner_splitter, PreprocessSettings()
        )
        actual = frame[schema.target].to_numpy()[test]
        details = result.model.predict_details(frame.iloc[test])
        metrics = ablated_metrics = compute_metrics(actual, details["prediction"].to_numpy())
        preprocess = PreprocessSettings(**result.model.plan["preprocess"])
        steps = [step for step in preprocess.steps if step.use not in NEIGHBOR_STEPS]
        if steps != preprocess.steps:
            ablated = fit_with_preprocess(
                frame.iloc[train],
                schema,
                inner_splitter,
                preprocess.model_copy(update={"steps": steps}),
            )
            ablated_metrics = compute_metrics(actual, ablated.model.predict(frame.iloc[test]))
        oof_metrics = compute_metrics(*result.out_of_fold[["actual", "prediction"]].to_numpy().T)
        yield {
            "Kept neighbors, fraction": float(steps != preprocess.steps),
            "RMSE / without them": metrics["rmse"] / ablated_metrics["rmse"],
            "Out-of-fold MAE": oof_metrics["mae"],
            "Test MAE": metrics["mae"],
            "Covered, %": 100
            * np.mean((details["lower"] <= actual) & (actual <= details["upper"])),
        }


def main(data: Path, *, max_rows: int = 25_000) -> None:
    """Print means over five splits.

    Args:
        data: The directory that holds the tables named in benchmarks/tables.py.
        max_rows: Longer tables are sampled.
    """
    census, bikes, cars = (
        read_full_table(name, data, max_rows) for name in ("census", "bike_hourly", "mercedes")
    )
    squares = (census[0][list(census[1].coordinates)] // 0.5).to_numpy() @ [1000, 1]
    cases = {
        "census, by half-degree square": (*census, FoldSplitter(len(squares), groups=squares)),
        "bike_hourly, by time": (
            *bikes,
            FoldSplitter(len(bikes[0]), times=bikes[0]["dteday"].to_numpy(int)),
        ),
        "mercedes, at random": (*cars, FoldSplitter(len(cars[0]))),
    }
    means = {name: pd.DataFrame(evaluate_splits(*case)).mean() for name, case in cases.items()}
    print(format_markdown_table(pd.DataFrame(means).T.rename_axis("split")))


if __name__ == "__main__":
    cyclopts.run(main)
