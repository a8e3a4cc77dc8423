"""Predicting rows that are later than every row of the project."""

import json
from pathlib import Path

import lightgbm
import numpy as np
import pandas as pd
from sklearn.metrics import root_mean_squared_error

from benchmarks.process import measure_command, run_cli
from benchmarks.summary import format_markdown_table
from benchmarks.tables import TABLES, read_table
from benchmarks.tools import RESULTS, TABFIT, recreate_directory, run_tool

DATED_TABLES = tuple(name for name, table in TABLES.items() if table.time_column)
LATER_FRACTION = 0.2


def split_by_date(name: str, data: Path, cut: float) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The later rows start at the date that lies `cut` of the way through, and span a fifth."""
    frame = read_table(name, data)
    dates = pd.to_datetime(frame[TABLES[name].time_column]).sort_values(kind="stable")
    frame, end_index = frame.loc[dates.index], round((cut + LATER_FRACTION) * len(frame))
    is_earlier = dates < dates.iloc[int(cut * len(frame))]
    is_too_late = end_index < len(frame) and dates >= dates.iloc[end_index]
    return frame[is_earlier], frame[~(is_earlier | is_too_late)]


def score_baseline(name: str, train: pd.DataFrame, test: pd.DataFrame) -> float:
    """Return the RMSE of a plain LightGBM, which sees the date as days and as a weekday."""
    X = pd.concat([train, test])
    y, dates = X.pop(TABLES[name].target), pd.to_datetime(X.pop(TABLES[name].time_column))
    X = X.astype(dict.fromkeys(X.select_dtypes(exclude="number"), "category"))
    X = X.assign(days=(dates - pd.Timestamp(0)).dt.days, day_of_week=dates.dt.day_of_week)
    booster = lightgbm.LGBMRegressor(
        n_estimators=500, learning_rate=0.04, colsample_bytree=0.6, verbose=-1
    ).fit(X[: len(train)], y[: len(train)])
    return root_mean_squared_error(y[len(train) :], booster.predict(X[len(train) :]))


def score_project(
    train: pd.DataFrame, test: pd.DataFrame, target: str, directory: Path, options: list[str]
) -> dict[str, float]:
    directory = recreate_directory(directory)
    project, actual = directory / "project", test[target].to_numpy()
    train.to_csv(directory / "train.csv", index=False)
    test.drop(columns=target).to_csv(directory / "later.csv", index=False)
    arguments = ["project", "--data", "train.csv", "--target", target, *options]
    measure_command([*TABFIT, "init", *arguments], directory)
    seconds, _ = measure_command([*TABFIT, "run", "refit"], project)
    measure_command([*TABFIT, "predict", "../later.csv", "-o", "../predicted.csv"], project)
    predicted = pd.read_csv(directory / "predicted.csv")
    rmse = root_mean_squared_error(actual, predicted["prediction"])
    return {
        "rmse": rmse,
        "coverage, %": 100
        * np.mean((predicted["lower"] <= actual) & (actual <= predicted["upper"])),
        "bias, %": 100 * (predicted["prediction"].mean() / actual.mean() - 1),
        "over reported": rmse / json.loads((project / "metrics/test.json").read_text())["rmse"],
        "warned, %": 100 * predicted["warnings"].notna().mean(),
        "seconds": seconds,
    }


def main(
    data: Path,
    *,
    out: Path = RESULTS / "later_dates",
    tables: tuple[str, ...] = DATED_TABLES,
    cuts: tuple[float, ...] = (0.8,),
    split: str | None = None,
    autogluon_seconds: float = 0,
) -> None:
    """Run `init`, `run` and `predict`, and score the predictions of the later rows.

    Args:
        data: The directory that holds the tables named in benchmarks/tables.py.
        out: The output directory.
        tables: Names from benchmarks/tables.py.
        cuts: The fractions of the rows that the project gets.
        split: A value for `init --split`.
        autogluon_seconds: AutoGluon's time limit on the same rows. With 0 it is not run.
    """
    results = {}
    for cut in cuts:
        for name in tables:
            train, test = split_by_date(name, data, cut)
            target, directory = TABLES[name].target, out / name / str(cut)
            options = ["--split", split] if split else []
            result = score_project(train, test, target, directory / "tabfit", options)
            result["over LightGBM"] = result["rmse"] / score_baseline(name, train, test)
            if autogluon_seconds:
                peer = run_tool(
                    "autogluon", train, test, target, directory / "peer", autogluon_seconds
                )
                result["over AutoGluon"] = result["rmse"] / peer["rmse"]
            results[cut, name] = result
            print(cut, name, result, flush=True)
    table = pd.DataFrame(results).T.rename_axis(["cut", "table"])
    print(format_markdown_table(table))
    print(np.exp(np.log(table.filter(like="over ")).groupby("cut").mean()))


if __name__ == "__main__":
    run_cli(main)
