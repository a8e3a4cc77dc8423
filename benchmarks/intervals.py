"""How well the prediction intervals cover, and what they cost."""

import timeit
from pathlib import Path

import cyclopts
import numpy as np
import pandas as pd

import tabfit
from benchmarks.summary import format_markdown_table
from benchmarks.tools import RESULTS
from tabfit.common import paths


def compute_winkler_score(
    actual: pd.Series, lower: pd.Series, upper: pd.Series, level: float
) -> float:
    """Return the mean width, plus a penalty for the distance of each target outside."""
    outside = (lower - actual).clip(lower=0) + (actual - upper).clip(lower=0)
    return float((upper - lower + 2 / (1 - level) * outside).mean())


def evaluate_intervals(project: Path) -> dict[str, float]:
    model, test = tabfit.load(project / paths.MODEL), pd.read_parquet(project / paths.TEST)
    actual, level = test[model.schema.target], model.intervals.level
    details = model.predict_details(test)
    is_covered = actual.between(details["lower"], details["upper"])
    quintiles = pd.qcut(details["prediction"].rank(method="first"), 5)
    out_of_fold = pd.read_parquet(project / paths.OUT_OF_FOLD)
    radius = (out_of_fold["actual"] - out_of_fold["prediction"]).abs().quantile(level)
    constant_width_score = compute_winkler_score(
        actual, details["prediction"] - radius, details["prediction"] + radius, level
    )
    bulk = test.iloc[np.arange(20_000) % len(test)]

    def measure_overhead(frame: pd.DataFrame, repeat: int) -> float:
        predict_seconds = min(timeit.repeat(lambda: model.predict(frame), number=1, repeat=repeat))
        details_seconds = min(
            timeit.repeat(lambda: model.predict_details(frame), number=1, repeat=repeat)
        )
        return 100 * (details_seconds / predict_seconds - 1)

    score = compute_winkler_score(actual, details["lower"], details["upper"], level)
    return {
        "Test rows": float(len(test)),
        "Covered, %": 100 * is_covered.mean(),
        "Worst fifth, %": 100 * is_covered.groupby(quintiles).mean().min(),
        "Winkler gain, %": 100 * (1 - score / constant_width_score),
        "Added time, bulk, %": measure_overhead(bulk, 3),
        "Added time, one row, %": measure_overhead(test.iloc[:1], 30),
        "Surrogate R²": model.explainer.fidelity,
    }


def main(out: Path = RESULTS / "accuracy") -> None:
    """Evaluate the intervals of the projects that benchmarks.accuracy has left in `out`."""
    projects = sorted(out.glob("*/0/tabfit/project"))
    table = pd.DataFrame({project.parts[-4]: evaluate_intervals(project) for project in projects}).T
    table.loc["mean"] = table.mean()
    print(format_markdown_table(table.round(2).rename_axis("table")))


if __name__ == "__main__":
    cyclopts.run(main)
