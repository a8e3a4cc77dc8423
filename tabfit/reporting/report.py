"""The report on a trained model, and its summary for a pull request."""

import base64
import io
from typing import Any

import numpy as np
import pandas as pd
from markupsafe import Markup
from ruamel.yaml import YAML

from tabfit.evaluation.model_analysis import ModelAnalysis
from tabfit.evaluation.ratio_study import MIN_RATIO_ROWS, STANDARDS, RatioStatistics
from tabfit.reporting import maps, plots
from tabfit.reporting.concerns import list_concerns
from tabfit.reporting.inputs import ReportInputs
from tabfit.reporting.page import load_script, render_template
from tabfit.reporting.ratio_table import format_ratio_csv, list_slice_ratios
from tabfit.reporting.summary import ReportSummary
from tabfit.reporting.terminal import get_metric_labels
from tabfit.schema.reading_report import describe_reading

MIN_PLOTTED_TRIALS = 3


def render_report(inputs: ReportInputs, analysis: ModelAnalysis) -> str:
    full_trials = inputs.trials[inputs.trials["share_of_rows"] == 1]
    images = inputs.feature_images | _plot_errors(inputs, analysis)
    if len(full_trials) >= MIN_PLOTTED_TRIALS:
        images["search"] = plots.plot_search_progress(full_trials, inputs.model.objective.label)
    if trend := inputs.model.trend:
        images["trend"] = plots.plot_trend(trend, inputs.model.schema[trend.column].kind == "date")
    plan = inputs.model.plan
    return render_template(
        "report/page.html",
        **_make_summary_context(inputs, analysis),
        **(_make_ratio_context(inputs, analysis) if analysis.ratio_study else {}),
        reading_notes=list(describe_reading(inputs.reading, inputs.model.schema)),
        explore_section=Markup(inputs.explore_section),
        fold_count=inputs.out_of_fold["fold"].max() + 1,
        best_trials=full_trials.sort_values("error", kind="stable").head().to_dict("records"),
        images=images,
        params_yaml=_format_yaml(inputs.params),
        plan_yaml=_format_yaml({key: plan[key] for key in ("preprocess", "members")}),
    )


def render_summary(inputs: ReportInputs, analysis: ModelAnalysis) -> str:
    return render_template("summary.md", **_make_summary_context(inputs, analysis))


def _make_summary_context(inputs: ReportInputs, analysis: ModelAnalysis) -> dict[str, Any]:
    summary = ReportSummary.from_inputs(inputs, analysis)
    return {
        "inputs": inputs,
        "model": inputs.model,
        "objective": inputs.model.objective,
        "evaluation": inputs.evaluation,
        "metric_labels": get_metric_labels(inputs.evaluation),
        "analysis": analysis,
        "summary": summary,
        "concerns": list_concerns(summary, inputs, analysis),
    }


def _plot_errors(inputs: ReportInputs, analysis: ModelAnalysis) -> dict[str, str]:
    is_validated = inputs.out_of_fold["fold"].to_numpy() >= 0
    frame = inputs.train[is_validated]
    prediction, actual = inputs.out_of_fold[is_validated][["prediction", "actual"]].to_numpy().T
    errors = prediction - actual
    images = {
        "actual": plots.plot_actual_against_predicted(prediction, actual),
        "errors": plots.plot_errors_against(pd.Series(prediction), errors, "Prediction"),
        "histogram": plots.plot_error_histogram(errors),
    }
    if maps.has_locations(locations := frame[list(inputs.model.schema.coordinates)]):
        images["error_map"] = maps.plot_error_map(locations, errors)
        if analysis.overall.ratios:
            is_positive = (actual > 0) & (prediction > 0)
            ratios = prediction / np.where(is_positive, actual, np.nan)
            if len(cells := maps.compute_cell_ratios(locations, ratios)):
                images["ratio_map"] = maps.plot_ratio_map(cells)
    time_column = inputs.feature_analysis.time_column
    if time_column and frame[time_column].nunique() > 1:
        images["time"] = plots.plot_errors_against(frame[time_column], errors, time_column)
    return images


def _make_ratio_context(inputs: ReportInputs, analysis: ModelAnalysis) -> dict[str, Any]:
    test_ratios = None
    if stored := inputs.evaluation.get("ratios"):
        values = {name: np.nan if value is None else value for name, value in stored.items()}
        test_ratios = RatioStatistics(row_count=int(values.pop("rows")), **values)
    return {
        "standards": STANDARDS,
        "min_ratio_rows": MIN_RATIO_ROWS,
        "test_ratios": test_ratios,
        "slice_ratios": list_slice_ratios(analysis),
        "ratio_csv_base64": base64.b64encode(format_ratio_csv(analysis).encode()).decode(),
        "script": load_script("report/ratio_table.js"),
    }


def _format_yaml(settings: dict[str, Any]) -> str:
    yaml, buffer = YAML(), io.StringIO()
    yaml.default_flow_style = None  # Innermost lists stay on one line.
    yaml.dump(settings, buffer)
    return buffer.getvalue()
