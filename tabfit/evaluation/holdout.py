"""Scoring the model on the test rows."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from tabfit.common.errors import require_column
from tabfit.common.settings import Settings
from tabfit.evaluation.horizons import measure_horizons
from tabfit.evaluation.ratio_study import compute_ratio_statistics
from tabfit.evaluation.scored_rows import ScoredRows, join_targets
from tabfit.metrics.objectives import Objective
from tabfit.metrics.resampling import Resamples
from tabfit.metrics.scores import CONFIDENCE, compute_metric_intervals
from tabfit.schema.numbers import read_numbers
lazy from tabfit.modeling.model import Model


class EvaluateSettings(Settings):
    estimates: str | None = None  # A column of existing estimates to compare with.
    ratio_study: bool = False  # Add the IAAO statistics for valuation work to the report.
    slices: list[str] | None = None  # The columns to slice the errors by. Empty is automatic.


@dataclass(frozen=True)
class Evaluation:
    predictions: pd.DataFrame
    summary: dict[str, Any]
    headline_metrics: dict[str, float]  # The content of metrics/test.json.


def evaluate_model(
    model: Model,
    test: pd.DataFrame,
    baseline_value: float,
    groups: np.ndarray | None,
    settings: EvaluateSettings,
    horizons: np.ndarray | None = None,
) -> Evaluation:
    """Predict every row of `test`, and score those that have a target."""
    objective, details = model.objective, model.predict_details(test)
    actual = test[model.schema.target].to_numpy()
    has_target = ~np.isnan(actual)
    scored = ScoredRows.from_frame(join_targets(details, test, model.schema), groups)
    scored = scored.take_rows(has_target)
    summary = {
        "target": model.schema.target,
        "metric": objective.name,
        "metric_label": objective.label,
        "baseline_constant": objective.constant_name,
        "test_rows": len(test),
        "confidence": CONFIDENCE,
        "level": model.intervals.level,
        **summarize_scores(scored, baseline_value, objective, settings.ratio_study),
    }
    if horizons is not None and len(scored):
        summary["horizons"] = measure_horizons(scored, horizons[has_target], objective)
    if (name := settings.estimates) is not None:
        estimates = read_numbers(test[require_column(name, test, "evaluate.estimates")])
        summary["estimates"] = _compare_estimates(scored, name, estimates[has_target], objective)

    columns = {"row": test.index}
    if id_names := model.schema.get_names("id"):
        columns["id"] = test[id_names[0]]
    columns |= {"actual": actual, "error": details["prediction"].to_numpy() - actual}
    predictions = pd.concat([pd.DataFrame(columns, test.index), details], axis=1)
    return Evaluation(predictions, summary, scored.compute_headline_metrics(objective))


def summarize_scores(
    scored: ScoredRows, baseline_value: float, objective: Objective, ratio_study: bool
) -> dict[str, Any]:
    """Return the metrics of the model, and those of always predicting `baseline_value`."""
    summary = {
        "scored_rows": len(scored),
        "model": _bootstrap_metrics(scored, scored.prediction, objective),
        "baseline": _bootstrap_metrics(scored, np.full(len(scored), baseline_value), objective),
        "relative_bias": compute_relative_bias(scored),
        "coverage": scored.is_covered.mean() if len(scored) else np.nan,
    }
    if ratio_study:
        summary["ratios"] = compute_ratio_statistics(scored.actual, scored.prediction)
    return summary


def compute_relative_bias(scored: ScoredRows) -> float:
    """Return the bias over the mean target, or NaN if a target is negative or all are zero."""
    if (scored.actual < 0).any() or not scored.actual.any():
        return np.nan
    bias = np.average(scored.errors, weights=scored.weights)
    return float(bias / np.average(scored.actual, weights=scored.weights))


def _compare_estimates(
    scored: ScoredRows, column: str, estimates: np.ndarray, objective: Objective
) -> dict[str, Any]:
    has_estimate = np.isfinite(estimates)
    scored = scored.take_rows(has_estimate)
    return {
        "column": column,
        "rows": len(scored),
        "theirs": _bootstrap_metrics(scored, estimates[has_estimate], objective),
        "ours": _bootstrap_metrics(scored, scored.prediction, objective),
    }


def _bootstrap_metrics(
    scored: ScoredRows, prediction: np.ndarray, objective: Objective
) -> dict[str, dict[str, float]]:
    """Return the standard metrics, the objective and the bias of `prediction`, with intervals."""
    actual, weights = scored.actual, scored.weights
    intervals = compute_metric_intervals(actual, prediction, scored.groups, weights, objective)
    bias = dict.fromkeys(("value", "low", "high"), np.nan)
    if len(scored):
        bias["value"] = float(np.average(prediction - actual, weights=weights))
        resamples = Resamples.from_groups(len(scored), scored.groups)
        if resamples.unit_count > 1:
            tail = (1 - CONFIDENCE) / 2
            resampled = resamples.compute_means(prediction - actual, weights)
            bias["low"], bias["high"] = np.quantile(resampled, [tail, 1 - tail])
    return intervals | {"bias": bias}
