"""Tests that an input column, or the predictions, differ from the reference."""

from collections.abc import Iterator

import pandas as pd

from tabfit.metrics.hypothesis_tests import compare_distributions, compare_labels, compare_rates
from tabfit.modeling.domain import TrainingDomain
from tabfit.monitoring.messages import describe_rates, describe_shift
from tabfit.monitoring.results import DriftTestResult
from tabfit.reporting.filters import format_value
from tabfit.schema.columns import Column


def compare_predictions(
    reference: pd.Series, current: pd.Series, has_moving_columns: bool = False
) -> DriftTestResult:
    subject = "Net of the expected movement, predictions" if has_moving_columns else "Predictions"
    return _compare_numbers("predictions", None, f"{subject} have", reference, current)


def compare_missing_rates(
    name: str, reference: pd.Series, is_missing: pd.Series
) -> DriftTestResult:
    return compare_masks("blanks", name, "has no value", reference.isna(), is_missing)


def compare_values(
    column: Column, domain: TrainingDomain, reference: pd.Series, current: pd.Series
) -> Iterator[DriftTestResult]:
    """Test the non-missing values of `column` for new values and for drift."""
    name, reference, current = column.name, reference.dropna(), current.dropna()
    if reference.empty or current.empty:
        return
    if column.kind == "category":
        # The Good-Turing estimate: labels that only one group has give the rate of new labels.
        group_counts = pd.Series(reference.index).groupby(reference.to_numpy()).nunique()
        is_singleton = reference.isin(group_counts.index[group_counts == 1])
        is_unseen = ~current.isin(column.labels)
        yield compare_masks("unseen", name, "has a new label", is_singleton, is_unseen)
        difference, label = compare_labels(reference, current)
        message = f'{name} is "{format_value(label, 40)}" {describe_rates(difference)}'
        message += f" (distance {difference.effect_size:.2f} over all labels)"
        yield DriftTestResult.from_difference("drift", name, message, difference)
    elif column.kind == "text":
        lengths = reference.str.len(), current.str.len()
        yield _compare_numbers("drift", name, f"The length of {name} has", *lengths)
    else:
        index = domain.numeric_names.index(name)
        limits = domain.lower_limits[index], domain.upper_limits[index]
        masks = ~reference.between(*limits), ~current.between(*limits)
        yield compare_masks("out_of_range", name, "is far outside the training range", *masks)
        yield _compare_numbers("drift", name, f"{name} has", reference, current)


def compare_masks(
    code: str, name: str, predicate: str, reference_mask: pd.Series, current_mask: pd.Series
) -> DriftTestResult:
    """Test that `predicate` holds of the column `name` in a larger fraction of the rows."""
    difference = compare_rates(reference_mask, current_mask)
    message = f"{name} {predicate} {describe_rates(difference)}"
    return DriftTestResult.from_difference(code, name, message, difference)


def _compare_numbers(
    code: str, name: str | None, subject: str, reference: pd.Series, current: pd.Series
) -> DriftTestResult:
    difference, threshold = compare_distributions(reference, current)
    message = f"{subject} {describe_shift(reference, current, difference, threshold)}"
    return DriftTestResult.from_difference(code, name, message, difference)
