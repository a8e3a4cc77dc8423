"""What the lifecycle commands print when they are not asked for JSON."""

from typing import Any

from tabfit.common.formatting import format_names
from tabfit.common.terminal import print_table
from tabfit.metrics.scores import METRIC_LABELS
lazy from tabfit.monitoring.monitor import PAGE
lazy from tabfit.registry.promotion import PromotionDecision
lazy from tabfit.registry.publishing import Publication


def print_decision(decision: PromotionDecision) -> None:
    for check in decision.checks:
        print("passed:" if check.passed else "FAILED:", check.message)
    print(decision.message)


def print_publication(publication: Publication) -> None:
    print(publication.message)


def print_versions(result: dict[str, Any]) -> None:
    if not result["versions"]:
        print("No version is registered here. `tabfit promote` registers the first.")
        return
    print_table(
        ["version", "status", "made (UTC)", "data", "rows", "CV RMSE", "test RMSE"],
        [
            [
                *(version["version"], version["status"], _format_minute(version["time"])),
                *(version["data"] or "-", f"{version['rows']:,}" if version["rows"] else "-"),
                *(_convert_to_float((version[key] or {}).get("rmse")) for key in ("cv", "test")),
            ]
            for version in result["versions"]
        ],
    )
    if len({version["data"] for version in result["versions"]}) > 1:
        print("\nErrors on different data do not compare. `tabfit models --on VERSION` does.")
    print()
    for change in result["history"]:
        reason = f": {change['reason']}" if change["reason"] else ""
        action = change["action"].replace("rolled_back", "rolled back to")
        print(f"{_format_minute(change['time'])}  {action} {change['version']}{reason}")


def print_scores(result: dict[str, Any]) -> None:
    print(f"On the test rows of {result['on']}, without those that each version trained on:")
    print_table(
        [
            "version",
            "rows",
            "left out",
            *METRIC_LABELS.values(),
            f"RMSE on {result['shared_rows']:,} shared",
        ],
        [
            [
                *(score["version"], f"{score['rows']:,}", f"{score['left_out']:,}"),
                *(score[name] for name in METRIC_LABELS),
                score["shared"]["rmse"],
            ]
            for score in result["scores"]
            if "error" not in score
        ],
    )
    for score in result["scores"]:
        if "error" in score:
            print(f"{score['version']} cannot be scored. {score['error']}")


def print_monitor_result(result: dict[str, Any]) -> None:
    print(f"{result['rows']:,} rows of {result['file']}, against {result['model']}.")
    for finding in result["findings"]:
        if finding["alarm"] or finding["column"] is None:
            print("ALARM:" if finding["alarm"] else "ok:   ", finding["message"])
    for note in result["notes"]:
        print("note: ", note)
    if drifted_columns := [item["column"] for item in result["blame"]]:
        print(f"Columns with an alarm, the most important first: {format_names(drifted_columns)}.")
    print(f"{'Alarm' if result['alarm'] else 'No alarm'}. See {PAGE}")


def _format_minute(time: str) -> str:
    return time[:16].replace("T", " ")


def _convert_to_float(value: float | None) -> float:
    return float("nan") if value is None else value
