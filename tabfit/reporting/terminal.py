"""The test metrics on the terminal."""

from collections.abc import Mapping
from typing import Any

from tabfit.common.terminal import print_table
from tabfit.metrics.scores import METRIC_LABELS
from tabfit.reporting.filters import format_metric


def get_metric_labels(evaluation: Mapping[str, Any]) -> dict[str, str]:
    """Return the headline metrics of reports/evaluation.json: the model's objective is first."""
    return {evaluation["metric"]: evaluation["metric_label"], **METRIC_LABELS, "bias": "Bias"}


def print_evaluation(evaluation: Mapping[str, Any]) -> None:
    """Print the content of reports/evaluation.json."""
    if not evaluation["scored_rows"]:
        print(f"{evaluation['test_rows']:,} test rows are predicted; they have no target to score.")
        return
    references = {f"always the {evaluation['baseline_constant']}": evaluation["baseline"]}
    if estimates := evaluation.get("estimates"):
        references[estimates["column"]] = estimates["theirs"]
    header = [f"{evaluation['scored_rows']:,} test rows", "model"]
    header += [f"{evaluation['confidence']:.0%} interval", *references]
    rows = []
    for metric, label in get_metric_labels(evaluation).items():
        interval = evaluation["model"][metric]
        value, low, high = (
            format_metric(interval[key], metric) for key in ("value", "low", "high")
        )
        others = [format_metric(other[metric]["value"], metric) for other in references.values()]
        rows.append([label, value, f"{low} to {high}", *others])
    print_table(header, rows)
