"""Refusing a refit whose newest rows have corrupt targets.

The refit trains on the test rows, so no error scores it, and both sides of a comparison suffer
alike from scrambled targets. A larger error proves nothing either, since drift is the reason to
retrain. Drift keeps the order and the magnitude of the targets, so each period tests those.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import ndtri

from tabfit.registry.artifacts import TARGET_TOLERANCE, ModelArtifacts, compute_target_changes
from tabfit.registry.check import MIN_ROWS, STRICT_SIGNIFICANCE_LEVEL, Check

PERIOD_FRACTION = 0.02  # Of the table's rows.
MIN_PERIOD_ROWS = 100
MIN_CORRELATION_FRACTION = 0.8  # Of the lower quartile of the reference periods' correlations.
MAX_SCALE_FACTOR = 3


@dataclass(frozen=True)
class Period:
    description: str
    row_count: int
    correlation: float  # Spearman's, between the targets and their held-out predictions.
    scale: float  # The mean absolute target over the mean absolute prediction.

    def compute_correlation_bound(self, confidence: float) -> float:
        """Return the upper bound, by Fisher's transformation."""
        standard_error = np.sqrt(1.06 / (self.row_count - 3))
        z_value = np.arctanh(np.clip(self.correlation, -0.999999, 0.999999))
        return float(np.tanh(z_value + ndtri(confidence) * standard_error))


def check_new_periods(candidate: ModelArtifacts, production: ModelArtifacts | None) -> list[Check]:
    """Test the rows that production lacks, or the test rows of a first version."""
    scored = _score_held_out_rows(candidate, production)
    new_rows, reference_rows = scored[scored["is_new"]], scored[~scored["is_new"]]
    if 0 < len(new_rows) < MIN_ROWS:
        new_rows = pd.concat([reference_rows.tail(MIN_ROWS - len(new_rows)), new_rows])
    if len(reference_rows) < len(scored) / 4:  # Production shares little of this table.
        reference_rows = scored
    if min(len(new_rows), len(reference_rows)) < MIN_ROWS:
        return []
    period_rows = min(max(MIN_PERIOD_ROWS, int(PERIOD_FRACTION * len(scored))), len(new_rows))
    periods = _divide_into_periods(new_rows, period_rows)
    references = _divide_into_periods(reference_rows, period_rows)
    usual_correlation = float(np.quantile([period.correlation for period in references], 0.25))
    usual_scale = float(np.median([period.scale for period in references]))
    confidence = 1 - STRICT_SIGNIFICANCE_LEVEL / len(periods)
    problems = []
    for period in periods:
        upper_bound = period.compute_correlation_bound(confidence)
        if upper_bound < MIN_CORRELATION_FRACTION * usual_correlation:
            problems.append(
                f"{period.description} have a rank correlation of {period.correlation:z.2f} with "
                f"their predictions, where {usual_correlation:.2f} is usual"
            )
        elif not 1 / MAX_SCALE_FACTOR <= period.scale / usual_scale <= MAX_SCALE_FACTOR:
            factor = period.scale / usual_scale
            problems.append(f"{period.description} are {factor:,.3g} times the expected size")
    message = f"The targets of {len(new_rows):,} new rows follow their inputs as earlier ones do."
    if problems:
        message = (
            f"The targets of {problems[0]}. Periods like that: {len(problems)} of {len(periods)}. "
            "The model on all rows would learn from them. Check the new rows."
        )
    figures = {"rows": len(new_rows), "periods": len(periods), "failed_periods": len(problems)}
    return [Check("new_periods", not problems, message, figures)]


def _score_held_out_rows(
    candidate: ModelArtifacts, production: ModelArtifacts | None
) -> pd.DataFrame:
    """Return the rows that have a target and an out-of-fold or test prediction, in time order."""
    table = candidate.table
    is_new = np.arange(len(table)) >= len(candidate.train)
    if production:
        is_new = ~(compute_target_changes(candidate, production) <= TARGET_TOLERANCE)
    oof_predictions = candidate.out_of_fold["prediction"].reindex(candidate.train.index)
    columns = {
        "time": table[candidate.time_column],
        "actual": table[candidate.target],
        "prediction": np.append(oof_predictions, candidate.model.predict(candidate.test)),
        "is_new": is_new,
    }
    return pd.DataFrame(columns).dropna().sort_values("time", kind="stable")


def _divide_into_periods(scored: pd.DataFrame, period_rows: int) -> list[Period]:
    chunks = np.array_split(np.arange(len(scored)), max(1, len(scored) // period_rows))
    return [_summarize_period(scored.iloc[indices]) for indices in chunks]


def _summarize_period(scored: pd.DataFrame) -> Period:
    start, end = (str(time).removesuffix(" 00:00:00") for time in scored["time"].iloc[[0, -1]])
    values = scored[["actual", "prediction"]]
    correlation = values.corr("spearman").fillna(0).iloc[0, 1]  # It is NaN for a constant.
    mean_actual, mean_prediction = values.abs().mean() + np.finfo(np.float32).tiny
    description = f"the {len(scored):,} rows from {start} to {end}"
    return Period(description, len(scored), float(correlation), mean_actual / mean_prediction)
