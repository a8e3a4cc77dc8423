"""The page of one monitor run."""

from collections import defaultdict
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from tabfit.modeling.model import Model
from tabfit.monitoring.observations import Observations
from tabfit.monitoring.reference import Reference
from tabfit.monitoring.results import ALARM_RULES, DriftTestResult
from tabfit.reporting.figures import GREY, ORANGE, SMALL_SIZE, TEAL, create_plot, encode_as_data_uri
from tabfit.reporting.filters import format_value
from tabfit.reporting.page import render_template

MAX_PLOTTED_COLUMNS = 7
MAX_LABELS = 6
MAX_HISTORY_ENTRIES = 30
BIN_COUNT = 24

type ResultsByCode = dict[str, DriftTestResult]


def render_monitor_page(
    model: Model,
    summary: dict[str, Any],
    results: list[DriftTestResult],
    notes: list[str],
    history: list[dict[str, Any]],
    reference: Reference,
    current: Observations,
) -> str:
    overall_results: ResultsByCode = {}
    column_results: dict[str, ResultsByCode] = defaultdict(dict)
    alarms_by_advice = defaultdict(list)
    for result in results:
        by_code = overall_results if result.column is None else column_results[result.column]
        by_code[result.code] = result
        if result.is_alarm:
            alarms_by_advice[result.advice].append(result)
    plots = _plot_outputs(model, overall_results, reference, current)
    plots += _plot_inputs(model, column_results, reference, current)
    return render_template(
        "monitor.html",
        summary=summary,
        notes=notes,
        model=model,
        overall_results=overall_results,
        column_results=column_results,
        alarms_by_advice=alarms_by_advice,
        reference=reference,
        plots=plots,
        min_distance=ALARM_RULES["drift"].min_effect_size,
        history=history[::-1][:MAX_HISTORY_ENTRIES],
    )


def _plot_outputs(
    model: Model, results: ResultsByCode, reference: Reference, current: Observations
) -> list[tuple[str, str]]:
    """Return the title and the image of the predictions and of the errors, if they were tested."""
    plots = []
    if result := results.get("predictions"):
        samples = reference.predictions, current.predictions
        plots.append(("Predictions", _plot_numbers(*samples, model.schema.target, result.is_alarm)))
    if error_results := [result for code, result in results.items() if code != "predictions"]:
        samples = pd.Series(reference.scored.errors), pd.Series(current.scored.errors)
        is_alarm = any(result.is_alarm for result in error_results)
        plots.append(("Errors", _plot_numbers(*samples, "Prediction less actual", is_alarm)))
    return plots


def _plot_inputs(
    model: Model, results: dict[str, ResultsByCode], reference: Reference, current: Observations
) -> list[tuple[str, str]]:
    """Return the title and the image of the columns with an alarm, then of the most important."""
    is_alarm = {
        name: any(result.is_alarm for result in by_code.values())
        for name, by_code in results.items()
        if "drift" in by_code and model.schema[name].kind != "text"
    }
    plots = []
    for name in sorted(is_alarm, key=is_alarm.__getitem__, reverse=True)[:MAX_PLOTTED_COLUMNS]:
        samples = reference.inputs[name].dropna(), current.inputs[name].dropna()
        if model.schema[name].kind == "category":
            plots.append((name, _plot_labels(*samples, is_alarm[name])))
        else:
            plots.append((name, _plot_numbers(*samples, name, is_alarm[name])))
    return plots


@encode_as_data_uri
def _plot_numbers(reference: pd.Series, current: pd.Series, label: str, is_alarm: bool) -> Figure:
    figure, axes = create_plot(label, "Fraction of rows", SMALL_SIZE)
    limits = [sample.quantile([0.01, 0.99]) for sample in (reference, current)]
    low, high = np.min(limits), np.max(limits)
    if (reference % 1 == 0).all() and high - low <= 4 * BIN_COUNT:  # Integers get integer bins.
        width = (high - low) // BIN_COUNT + 1
        edges = np.arange(np.floor(low) - 0.5, high + width, width)
    else:
        edges = np.histogram_bin_edges([low, high], BIN_COUNT)
    reference_fractions, current_fractions = (
        np.histogram(sample.clip(low, high), edges)[0] / len(sample)
        for sample in (reference, current)
    )
    axes.stairs(reference_fractions, edges, fill=True, color=GREY, alpha=0.3)
    axes.stairs(current_fractions, edges, color=ORANGE if is_alarm else TEAL, linewidth=1.6)
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    return figure


@encode_as_data_uri
def _plot_labels(reference: pd.Series, current: pd.Series, is_alarm: bool) -> Figure:
    figure, axes = create_plot("Fraction of rows", "", SMALL_SIZE)
    figure.set_layout_engine("constrained")  # Labels vary too much in width for an estimate.
    by_sample = [sample.value_counts(normalize=True) for sample in (reference, current)]
    fractions = pd.concat(by_sample, axis=1).fillna(0)
    fractions = fractions.loc[fractions.max(axis=1).nlargest(MAX_LABELS).index[::-1]]
    positions = np.arange(len(fractions))
    axes.barh(positions, fractions.iloc[:, 0], 0.8, color=GREY, alpha=0.3)
    axes.barh(positions, fractions.iloc[:, 1], 0.3, color=ORANGE if is_alarm else TEAL)
    axes.set_yticks(positions, [format_value(label, 14) for label in fractions.index])
    axes.grid(False, axis="y")
    axes.xaxis.set_major_formatter(PercentFormatter(1))
    return figure
