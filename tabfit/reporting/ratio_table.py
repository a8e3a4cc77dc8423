"""The ratio study of every slice, for the report's table and for reports/ratios.csv."""

import io
import math
from dataclasses import replace

import pandas as pd

from tabfit.evaluation.model_analysis import BY_PREDICTION, ModelAnalysis
from tabfit.evaluation.ratio_study import STANDARDS, RatioStatistics
from tabfit.io.writers.delimited import write_delimited

CSV_COLUMNS = ["column", "label", "rows", *STANDARDS, "bias", "outside_range"]


def list_slice_ratios(analysis: ModelAnalysis) -> list[tuple[str, str, RatioStatistics]]:
    """Return each slice's column, label and statistics. The slices by prediction are last."""
    by_prediction, *by_column = analysis.slicings
    rows = []
    for slicing in [*by_column, by_prediction]:
        for item in slicing:
            ratios = item.ratios
            if ratios and item.by == BY_PREDICTION:
                # At a fixed prediction the ratio must fall as the price rises, so these are biased.
                ratios = replace(ratios, prd=math.nan, prb=math.nan)
            if ratios:
                rows.append((item.by, item.label, ratios))
    return rows


def format_ratio_csv(analysis: ModelAnalysis) -> str:
    """Without a ratio study, the result is the header alone."""
    overall = analysis.overall
    rows = [("", overall.label, overall.ratios)] if overall.ratios else []
    records = [
        vars(ratios)
        | {"column": column, "label": label, "rows": ratios.row_count}
        | {"outside_range": " ".join(ratios.violations)}
        for column, label, ratios in [*rows, *list_slice_ratios(analysis)]
    ]
    buffer = io.BytesIO()
    write_delimited([pd.DataFrame(records, columns=CSV_COLUMNS).round(6)], buffer)
    return buffer.getvalue().decode()
