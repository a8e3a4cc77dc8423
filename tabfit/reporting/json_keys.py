"""The keys of the JSON reports, which other programs read."""

from dataclasses import is_dataclass
from typing import Any

# Each dataclass field whose key differs from its name.
JSON_KEYS = {
    "row_count": "rows",
    # analysis.json
    "baseline_metrics": "baseline",
    "generalization_gaps": "three_errors",
    "holdout_kind": "held_out",
    "increase": "rise",
    "input_values": "cells",
    "is_removable": "could_go",
    "median_absolute_error": "half_within",
    "model_metrics": "model",
    "p90_absolute_error": "nine_tenths_within",
    "removable_increase": "rise_without",
    "time_column": "time",
    "training_error": "training",
    "validation_error": "validation",
    # explore.json
    "correlation_row_count": "correlated_rows",
    "denominator": "bottom",
    "distinct_count": "distinct",
    "fraction": "share",
    "frequent_labels": "commonest",
    "histogram_range": "histogram_ends",
    "missing_fraction": "blank",
    "numerator": "top",
    # monitor.json
    "current": "now",
    "effect_size": "size",
    "is_alarm": "alarm",
    "p_value": "p",
    "reference": "then",
    "usual_effect_size": "usual_size",
}


def convert_to_json(value: Any) -> Any:
    """Replace each dataclass in `value` by a dictionary with the public keys."""
    if is_dataclass(value):
        return {
            JSON_KEYS.get(name, name): convert_to_json(item) for name, item in vars(value).items()
        }
    if isinstance(value, dict):
        return {key: convert_to_json(item) for key, item in value.items()}
    return [convert_to_json(item) for item in value] if isinstance(value, list) else value
