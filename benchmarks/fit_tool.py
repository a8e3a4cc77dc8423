"""Fit one tool on `train.csv`, score it on `test.csv`, and write `result.json`.

This file runs inside each peer's own environment, so it keeps to Python 3.12 and imports a tool
only when that tool is run.
"""

import json
import pickle
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

BULK_ROWS = 20_000
Predict = Callable[[pd.DataFrame], Any]
# A fit returns this function, which is not timed. It gives the predictor and its size in bytes.
LoadPredictor = Callable[[], tuple[Predict, int]]


def fit_autogluon(train: pd.DataFrame, target: str, time_limit: float) -> LoadPredictor:
    from autogluon.tabular import TabularPredictor

    model = TabularPredictor(target, problem_type="regression", path="model", verbosity=1)
    model.fit(train, presets="best_quality_v150", time_limit=time_limit)

    def load_predictor() -> tuple[Predict, int]:
        model.delete_models(models_to_keep="best", dry_run=False)
        model.save_space()
        model.persist(max_memory=None)
        return model.predict, model.disk_usage()

    return load_predictor


def fit_flaml(train: pd.DataFrame, target: str, time_limit: float) -> LoadPredictor:
    from flaml import AutoML

    model = AutoML(task="regression", metric="rmse", time_budget=time_limit, seed=0, verbose=0)
    model.fit(train.drop(columns=target), train[target])
    return lambda: (model.predict, len(pickle.dumps(model.model)))


def fit_catboost(train: pd.DataFrame, target: str, time_limit: float) -> LoadPredictor:
    from catboost import CatBoostRegressor

    inputs = train.drop(columns=target)
    categorical_names = list(inputs.select_dtypes(exclude="number"))
    fill_values = dict.fromkeys(categorical_names, "")
    model = CatBoostRegressor(cat_features=categorical_names, verbose=0, allow_writing_files=False)
    model.fit(inputs.fillna(fill_values), train[target])
    return lambda: (
        lambda frame: model.predict(frame.fillna(fill_values)),
        len(pickle.dumps(model)),
    )


def fit_pipeline(train: pd.DataFrame, target: str, time_limit: float) -> LoadPredictor:
    import tabfit

    command = [sys.executable, "-m", "tabfit"]
    data = ["--data", "train.csv", "--test-data", "test.csv", "--target", target]
    subprocess.run([*command, "init", "project", *data], check=True)
    subprocess.run([*command, "run", "evaluate"], cwd="project", check=True)
    model_path = Path("project/models/model.joblib")
    return lambda: (tabfit.load(model_path).predict, model_path.stat().st_size)


def make_estimator_fit(preset: str) -> Callable[[pd.DataFrame, str, float], LoadPredictor]:
    from tabfit import AutoRegressor

    def fit_estimator(train: pd.DataFrame, target: str, time_limit: float) -> LoadPredictor:
        model = AutoRegressor(preset=preset).fit(train.drop(columns=target), train[target])
        return lambda: (model.predict, len(pickle.dumps(model)))

    return fit_estimator


def measure_median_seconds(predict: Predict, batches: list[pd.DataFrame]) -> float:
    """Return the median time of a call, over as many batches as fit in two seconds."""
    durations: list[float] = []
    for batch in batches:
        start = time.perf_counter()
        predict(batch)
        durations.append(time.perf_counter() - start)
        if sum(durations) > 2:
            break
    return float(np.median(durations))


def main(tool: str, target: str, time_limit: str) -> None:
    train, test = pd.read_csv("train.csv"), pd.read_csv("test.csv")
    actual = test.pop(target).to_numpy()
    fit_functions = {
        "autogluon": fit_autogluon,
        "flaml": fit_flaml,
        "catboost": fit_catboost,
        "tabfit": fit_pipeline,
    }
    fit = fit_functions.get(tool) or make_estimator_fit(tool.replace("released", "default"))
    start = time.perf_counter()
    load_predictor = fit(train, target, float(time_limit))
    fit_seconds = time.perf_counter() - start
    predict, size = load_predictor()
    errors = np.asarray(predict(test)) - actual
    bulk = test.iloc[np.arange(BULK_ROWS) % len(test)].reset_index(drop=True)
    single_rows = [test.iloc[[index]] for index in range(50)]
    result = {
        "rmse": float(np.sqrt(np.mean(errors**2))),
        "fit_seconds": fit_seconds,
        "rows_per_second": BULK_ROWS / measure_median_seconds(predict, [bulk] * 3),
        "one_row_ms": 1000 * measure_median_seconds(predict, single_rows),
        "size_mb": size / 1e6,
    }
    if details := getattr(getattr(predict, "__self__", None), "predict_details", None):
        seconds = measure_median_seconds(details, [bulk] * 3)
        result["details_ratio"] = seconds * result["rows_per_second"] / BULK_ROWS
    Path("result.json").write_text(json.dumps(result))


if __name__ == "__main__":
    main(*sys.argv[1:])
