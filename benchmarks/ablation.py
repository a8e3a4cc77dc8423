"""What each feature and learner gains out of fold, in the projects of the accuracy benchmark."""

import contextlib
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.process import run_cli
from benchmarks.summary import format_markdown_table
from benchmarks.tables import MAIN_TABLES
from benchmarks.tools import RESULTS
from tabfit.common import paths
from tabfit.common.files import read_json
from tabfit.metrics.objectives import get_objective
from tabfit.modeling.cross_validation import score_predictions
from tabfit.modeling.ensembling import PredictionCosts, cross_fit_ensemble
from tabfit.modeling.intermediates import read_folds, read_results


def measure_gains(project: Path) -> dict[str, str]:
    with contextlib.chdir(project):
        folds, results = read_folds(), read_results(sorted(paths.CANDIDATES.iterdir()))
        gains = {t["tried"]: t["gain"] for t in read_json(paths.FEATURE_CHOICES)["trials"]}
    objective = get_objective("rmse")

    def compute_ensemble_error(excluded: str = "") -> float:
        members = np.array([r.oof_predictions for r in results if r.name != excluded])
        no_costs = PredictionCosts(np.zeros(len(members)), 0)
        _, blended = cross_fit_ensemble(members, folds, objective, True, no_costs)
        return score_predictions(blended, folds, objective)[0]

    error = compute_ensemble_error()
    gains |= {result.name: 1 - error / compute_ensemble_error(result.name) for result in results}
    return {name: f"{gain:.1%}" for name, gain in gains.items()}


def main(*, out: Path = RESULTS / "accuracy", tables: tuple[str, ...] = MAIN_TABLES) -> None:
    """Print the fraction of out-of-fold RMSE that each feature and learner removes."""
    gains = {name: measure_gains(out / name / "0/tabfit/project") for name in tables}
    print(format_markdown_table(pd.DataFrame(gains).fillna("")))


if __name__ == "__main__":
    run_cli(main)
