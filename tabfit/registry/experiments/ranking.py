"""The result of `tabfit experiments`, in the form that `--json` prints."""

from collections.abc import Sequence
from typing import Any

from tabfit.common.errors import TabfitError
from tabfit.metrics.objectives import Objective, get_objective
from tabfit.registry.experiments.revisions import list_experiments, resolve_revision
from tabfit.registry.experiments.runs import Run
from tabfit.registry.experiments.verdicts import have_same_rows, measure_difference
from tabfit.registry.location import require_project


def rank_revisions(names: Sequence[str], baseline_name: str, metric: str | None) -> dict[str, Any]:
    """Rank the revisions `names`, or else the experiments that started at the baseline."""
    prefix = require_project().repository.prefix
    start = resolve_revision(baseline_name)
    revisions = list(map(resolve_revision, names)) or list_experiments(start.commit)
    # A commit that is named twice takes the name that the user gave.
    by_commit = {revision.commit: revision for revision in (start, *revisions)}
    return rank_runs([Run.from_revision(r, prefix) for r in by_commit.values()], metric)


def rank_runs(runs: list[Run], metric: str | None = None) -> dict[str, Any]:
    """The first run that has results is the baseline. `metric` defaults to the baseline's."""
    if not (finished := [run for run in runs if run.out_of_fold is not None]):
        causes = "".join(f"\n  {run.revision.name}: {run.failure}" for run in runs)
        raise TabfitError(f"Nothing has results. Run `tabfit run`, and commit dvc.lock.{causes}")
    baseline = finished[0]
    objective = get_objective(metric or baseline.parameters.get("compare.metric") or "rmse")
    entries = [_describe_run(run, baseline, objective, len(finished) - 1) for run in finished]
    entries.sort(key=lambda entry: (entry["verdict"] == "unpaired", entry["error"], entry["name"]))
    return {
        "metric": objective.name,
        "baseline": baseline.revision.name,
        "winner": next((entry["name"] for entry in entries if entry["verdict"] == "better"), None),
        "baseline_parameters": {
            key: baseline.parameters.get(key) for entry in entries for key in entry["changes"]
        },
        "experiments": entries,
        "failed": [
            _identify_run(run, baseline) | {"cause": run.failure} for run in runs if run.failure
        ],
    }


def _identify_run(run: Run, baseline: Run) -> dict[str, Any]:
    revision = run.revision
    return {"name": revision.name, "commit": revision.commit, "changes": run.list_changes(baseline)}


def _describe_run(
    run: Run, baseline: Run, objective: Objective, comparison_count: int
) -> dict[str, Any]:
    rows, baseline_rows = run.out_of_fold, baseline.out_of_fold
    assert rows is not None and baseline_rows is not None
    is_paired = have_same_rows(rows, baseline_rows)
    actual, prediction = rows[["actual", "prediction"]].to_numpy().T
    objective.check_targets(actual)
    weights = (baseline_rows if is_paired else rows).get("weight")
    entry = _identify_run(run, baseline) | {
        "rows": len(rows),
        "error": objective.compute_error(actual, prediction, weights),
        "difference": None,
        "interval": None,
        "verdict": "baseline" if run is baseline else "unpaired",
    }
    if is_paired and run is not baseline:
        difference = measure_difference(rows, baseline_rows, objective, comparison_count)
        entry["difference"], entry["verdict"] = difference.change, difference.verdict
        entry["interval"] = [difference.low, difference.high]
    return entry
