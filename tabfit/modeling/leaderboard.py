"""Every candidate's error, beside the ensemble's and the mean's."""

import numpy as np
import pandas as pd

from tabfit.features.prepared import PreparedFolds
from tabfit.metrics.objectives import Objective
from tabfit.modeling.cross_validation import CVResult, score_predictions


def build_leaderboard(
    results: list[CVResult],
    features: PreparedFolds,
    out_of_fold: pd.DataFrame,
    weights: dict[str, float],
    objective: Objective,
) -> pd.DataFrame:
    def make_row(name: str, predictions: np.ndarray, training: float = np.nan) -> dict[str, object]:
        error, fold_errors = score_predictions(predictions, features, objective)
        return {
            "candidate": name,
            "metric": objective.name,
            "validation": error,
            "spread": np.std(fold_errors, ddof=1) if len(fold_errors) > 1 else np.nan,
            "training": training,
            "weight": weights.get(name, np.nan),
        }

    rows = [make_row(r.name, r.oof_predictions, r.training_error) for r in results]
    if len(results) > 1:
        rows.append(make_row("(blend)", out_of_fold["prediction"].to_numpy()))
    constant = np.full(len(features.y), objective.fit_constant(features.y, features.weights))
    constant_error = objective.compute_error(features.y, constant, features.weights)
    rows.append(make_row("(mean)", out_of_fold["baseline"].to_numpy(), constant_error))
    return pd.DataFrame(rows).sort_values("validation", kind="stable", ignore_index=True)
