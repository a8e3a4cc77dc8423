"""Dropping training rows by rule. Validation and test rows are never dropped."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from tabfit.common.errors import TabfitError, require_column
from tabfit.features.settings import RowRule
from tabfit.io.values import convert_to_text

SETTING_KEY = "preprocess.drop_rows"


def find_kept_rows(frame: pd.DataFrame, rules: Sequence[RowRule]) -> np.ndarray:
    """Return the indices of the rows that no rule drops."""
    is_dropped = np.zeros(len(frame), bool)
    for rule in rules:
        values = frame[require_column(rule.column, frame, SETTING_KEY)]
        is_dropped |= _match_rule(values, rule).to_numpy(bool)
    if is_dropped.all():
        raise TabfitError(f"params.yaml: {SETTING_KEY} drops every training row. Relax its rules.")
    return np.flatnonzero(~is_dropped)


def _match_rule(values: pd.Series, rule: RowRule) -> pd.Series:
    is_match = values.isna() & rule.blank
    is_numeric = values.dtype.kind == "f"
    if rule.equals is not None:
        is_match |= values == (rule.equals if is_numeric else convert_to_text(rule.equals))
    bounds = [(rule.below, rule.above)]
    if not is_numeric and (rule.outliers or bounds != [(None, None)]):
        raise TabfitError(
            f'params.yaml: {SETTING_KEY} compares "{rule.column}" with a number, but that column '
            "is not numeric. Use equals or blank."
        )
    if rule.outliers:
        first_quartile, third_quartile = values.quantile([0.25, 0.75])
        margin = rule.outliers * (third_quartile - first_quartile)
        bounds.append((first_quartile - margin, third_quartile + margin))
    for low, high in bounds:
        if low is not None:
            is_match |= values < low
        if high is not None:
            is_match |= values > high
    return is_match
