"""The model's out-of-fold errors by slice, and its partial dependence. No test row is used."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from tabfit.common.errors import require_column
from tabfit.evaluation.dependence import PartialDependence, compute_partial_dependence
from tabfit.evaluation.holdout import EvaluateSettings
from tabfit.evaluation.horizons import compute_oof_horizons, measure_horizons
from tabfit.evaluation.scored_rows import ScoredRows
from tabfit.evaluation.slices import (
    MAX_LABELS,
    Slice,
    label_by_column,
    label_by_quantile,
    make_category_slicings,
    measure_slice,
    measure_slices,
)
from tabfit.metrics.objectives import Objective
from tabfit.metrics.scores import compute_metrics
from tabfit.modeling.model import Model
from tabfit.schema.columns import Schema
from tabfit.splitting.columns import assign_strata
from tabfit.splitting.settings import SplitSettings
from tabfit.splitting.validation import make_splitter

WORST_ROW_COUNT = 10
WORST_ROW_INPUT_COUNT = 4
MIN_RANKED_SLICE_ROWS = 20
BY_PREDICTION = "the prediction"


@dataclass(frozen=True)
class WorstRow:
    row: int  # The index in the table, from 0.
    actual: float
    prediction: float
    input_values: dict[str, Any]  # The id and the most important inputs.


@dataclass(frozen=True)
class ModelAnalysis:
    metric: str
    ratio_study: bool
    model_metrics: dict[str, float]
    baseline_metrics: dict[str, float]
    median_absolute_error: float
    p90_absolute_error: float
    overall: Slice
    slicings: list[list[Slice]]  # The first is by prediction.
    horizons: list[Slice]  # Empty unless the folds run forward in time.
    worst_rows: list[WorstRow]
    dependence: list[PartialDependence]

    @property
    def ranked_slices(self) -> list[Slice]:
        """The slices with enough rows to compare, by descending error."""
        min_rows = min(MIN_RANKED_SLICE_ROWS, self.overall.row_count // 10)
        slices = [item for slicing in self.slicings for item in slicing]
        slices = [item for item in slices if item.row_count >= min_rows]
        slices = [item for item in slices if not np.isnan(item.error.value)]
        return sorted(slices, key=lambda item: -item.error.value)


def analyze_model(
    model: Model,
    train: pd.DataFrame,
    out_of_fold: pd.DataFrame,
    important_inputs: list[str],
    split: SplitSettings,
    settings: EvaluateSettings,
) -> ModelAnalysis:
    schema, objective = model.schema, model.objective
    splitter = make_splitter(train, schema, split)
    by_effect = sorted(model.importance, key=lambda name: -model.importance[name])
    ranked_names = list(dict.fromkeys([*important_inputs, *by_effect]))

    # Under a time split, the earliest rows are in no validation fold.
    validated = np.flatnonzero(out_of_fold["fold"] >= 0)
    scored = ScoredRows.from_frame(out_of_fold, splitter.groups).take_rows(validated)
    baseline = out_of_fold["baseline"].to_numpy()[validated]
    labels = {BY_PREDICTION: label_by_quantile(pd.Series(scored.prediction))}
    labels |= _label_rows(train, validated, schema, ranked_names, split, settings)
    horizons = []
    if splitter.times is not None:
        row_horizons = compute_oof_horizons(splitter, splitter.times)[validated]
        horizons = measure_horizons(scored, row_horizons, objective)

    absolute_errors = np.abs(scored.errors)
    worst = validated[np.argsort(-absolute_errors, kind="stable")[:WORST_ROW_COUNT]]
    shown_names = [*schema.get_names("id"), *ranked_names[:WORST_ROW_INPUT_COUNT]]
    dependence_names = important_inputs or ranked_names[:1]
    return ModelAnalysis(
        metric=objective.name,
        ratio_study=settings.ratio_study,
        model_metrics=_compute_all_metrics(scored, scored.prediction, objective),
        baseline_metrics=_compute_all_metrics(scored, baseline, objective),
        median_absolute_error=float(np.median(absolute_errors)),
        p90_absolute_error=float(np.quantile(absolute_errors, 0.9)),
        overall=measure_slice(scored, "", "All rows", objective, settings.ratio_study),
        slicings=[
            measure_slices(scored, by, row_labels, objective, settings.ratio_study)
            for by, row_labels in labels.items()
        ],
        horizons=horizons,
        worst_rows=_list_worst_rows(out_of_fold.iloc[worst], train.iloc[worst][shown_names]),
        dependence=compute_partial_dependence(model, train, dependence_names),
    )


def _label_rows(
    train: pd.DataFrame,
    indices: np.ndarray,
    schema: Schema,
    ranked_names: list[str],
    split: SplitSettings,
    settings: EvaluateSettings,
) -> dict[str, pd.Categorical]:
    """Label the rows at `indices` by each of `settings.slices`, or else by automatic columns."""
    frame = train.iloc[indices]
    if settings.slices:
        names = [require_column(name, frame, "evaluate.slices") for name in settings.slices]
        return {name: label_by_column(frame[name]) for name in names}
    labels = {split.stratify: assign_strata(train, split)[indices]} if split.stratify else {}
    eligible_names = set(schema.get_names("category", "number")) - set(labels)
    names = [name for name in ranked_names if name in eligible_names]
    max_labels = None if settings.ratio_study else MAX_LABELS
    return labels | dict(make_category_slicings(frame, names, max_labels))


def _compute_all_metrics(
    scored: ScoredRows, prediction: np.ndarray, objective: Objective
) -> dict[str, float]:
    bias = float(np.average(prediction - scored.actual, weights=scored.weights))
    return compute_metrics(scored.actual, prediction, scored.weights, objective) | {"bias": bias}


def _list_worst_rows(out_of_fold: pd.DataFrame, inputs: pd.DataFrame) -> list[WorstRow]:
    records = inputs.astype(object).where(inputs.notna(), None).to_dict("records")
    columns = out_of_fold.index, out_of_fold["actual"], out_of_fold["prediction"], records
    return list(map(WorstRow, *columns, strict=True))
