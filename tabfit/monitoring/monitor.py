"""Checking a file of new rows against a model, and writing the results."""

import json
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

import pandas as pd
from filelock import FileLock

from tabfit.common import paths
from tabfit.common.errors import TabfitError, suggest_choice
from tabfit.common.files import write_json, write_text
from tabfit.common.formatting import format_names
from tabfit.common.imports import is_import_path
from tabfit.common.settings import load_params
from tabfit.io.readers.table import read_table
from tabfit.metrics.objectives import Objective
from tabfit.modeling.model import Model
from tabfit.monitoring.alarms import run_drift_tests
from tabfit.monitoring.observations import Observations, Observer
from tabfit.monitoring.page import render_monitor_page
from tabfit.monitoring.reference import Reference, build_reference
from tabfit.monitoring.results import MIN_TESTED_ROWS, DriftTestResult
from tabfit.registry.resolution import ResolvedModel
from tabfit.reporting.json_keys import convert_to_json

RESULT = paths.REPORT.with_name("monitor.json")
PAGE = paths.REPORT.with_name("monitor.html")
HISTORY = paths.REPORT.with_name("monitor-history.jsonl")
LOG_TIME_COLUMN = "tabfit_time"


def run_monitor(
    resolved: ResolvedModel,
    file: Path,
    days: float | None,
    ignored: list[str],
    source_name: str | None = None,
) -> dict[str, Any]:
    """Write the result, its page and a line of history, and return the result."""
    model, input_names = resolved.model, resolved.model.schema.input_names
    source_name = source_name or str(file)  # A query's file is temporary.
    for name in ignored:
        if name not in input_names:
            suggestion = suggest_choice(name, input_names)
            raise TabfitError(f'--ignore: "{name}" is not an input of the model. {suggestion}')
    raw_frame = read_table(file, expected=input_names)
    if days is not None:
        raw_frame = _select_recent_rows(raw_frame, days, source_name)
    observer = Observer.from_artifacts(resolved.load_artifacts(), ignored)
    test_details = None
    if model.card.get("refit"):
        observer = replace(observer, refit_table=resolved.read_training_rows())
        test_details = pd.read_csv(resolved.files.fetch_file(paths.PREDICTIONS))
    reference = build_reference(observer, test_details)
    current = observer.observe_raw_frame(raw_frame)
    results = run_drift_tests(model, reference, current, _get_trusted_objective(model))

    alarms = [result for result in results if result.is_alarm]
    alarm_columns = dict.fromkeys(alarm.column for alarm in alarms if alarm.column is not None)
    summary = {
        "time": datetime.now(UTC).isoformat(timespec="seconds"),
        "model": resolved.label,
        "file": source_name,
        "rows": len(raw_frame),
        "scored_rows": len(current.scored),
        "alarm": bool(alarms),
        "blame": [{"column": name, "importance": model.importance[name]} for name in alarm_columns],
    }
    history = _append_history(summary, results)
    notes = _list_notes(model, reference, current, results)
    page = render_monitor_page(model, summary, results, notes, history, reference, current)
    advice = dict.fromkeys(alarm.advice for alarm in alarms)
    report = summary | {"notes": [*advice, *notes], "findings": convert_to_json(results)}
    write_json(report, RESULT)
    write_text(page, PAGE)
    return report


def _get_trusted_objective(model: Model) -> Objective | None:
    """A model file may name any function as its metric, so params.yaml must name it too."""
    name = model.objective.name
    if is_import_path(name):
        params = load_params() if paths.PARAMS.exists() else {}
        if (params.get("compare") or {}).get("metric") != name:
            return None
    return model.objective


def _select_recent_rows(raw_frame: pd.DataFrame, days: float, source_name: str) -> pd.DataFrame:
    if LOG_TIME_COLUMN not in raw_frame:
        raise TabfitError(
            f'--days is for the server\'s log, but {source_name} has no column "{LOG_TIME_COLUMN}".'
        )
    times = pd.to_datetime(raw_frame[LOG_TIME_COLUMN], utc=True, format="ISO8601", errors="coerce")
    recent = raw_frame[(datetime.now(UTC) - times) / timedelta(days=1) <= days]
    if recent.empty:
        raise TabfitError(
            f"{source_name} has no row from the last {days:g} days. Is the server logging?"
        )
    return recent


def _list_notes(
    model: Model, reference: Reference, current: Observations, results: list[DriftTestResult]
) -> list[str]:
    notes = []
    if len(current.inputs) < MIN_TESTED_ROWS:
        notes.append("These rows are too few to show anything but a gross fault.")
    if len(current.scored) < MIN_TESTED_ROWS:
        notes.append(
            f'Errors are not tested: that needs "{model.schema.target}" in {MIN_TESTED_ROWS} rows '
            "that the model did not train on."
        )
    else:
        note = f"The reference errors are those of {reference.scored_name}"
        note += ", each predicted from earlier rows only" if reference.history else ""
        notes.append(note + (", before the refit." if model.card.get("refit") else "."))
    if count := current.trained_row_count:
        notes.append(f"The model trained on {count:,} of these rows; errors leave them out.")
    if names := reference.moving_columns:
        notes.append(f"Expected to move, so not tested for drift: {format_names(names, 12)}.")
    discounted = [result for result in results if result.usual_effect_size and not result.is_alarm]
    if names := list(dict.fromkeys(result.column or "predictions" for result in discounted)):
        notes.append(f"Moved, but by about as much as is usual: {format_names(names, 12)}.")
    if current.unknown_columns:
        unknown_names = format_names(current.unknown_columns)
        notes.append(f"Not in the training table, and not used: {unknown_names}.")
    return notes


def _append_history(
    summary: dict[str, Any], results: list[DriftTestResult]
) -> list[dict[str, Any]]:
    """Append an entry to the history file, and return all its entries."""
    entry = summary | {
        "rmse": next((result.current for result in results if result.code == "rmse"), None),
        "codes": list(dict.fromkeys(result.code for result in results if result.is_alarm)),
    }
    HISTORY.parent.mkdir(exist_ok=True)
    with FileLock(HISTORY.with_suffix(".lock")):
        lines = HISTORY.read_text().splitlines() if HISTORY.exists() else []
        write_text("".join(f"{line}\n" for line in [*lines, json.dumps(entry)]), HISTORY)
    return [*(json.loads(line) for line in lines if line.strip()), entry]
