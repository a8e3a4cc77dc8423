"""Whether one run's out-of-fold error differs from another's by more than noise."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd
lazy from scipy.special import stdtrit

from tabfit.metrics.bootstrap import compare_errors
from tabfit.metrics.objectives import Objective
from tabfit.metrics.scores import CONFIDENCE

# Another seed gives another model, whose true error differs too. The bootstrap sees only the
# sampling of rows, so its variance is scaled by this. docs/experiments.md has the calibration.
LEARNER_VARIANCE_FACTOR = 1.5


@dataclass(frozen=True)
class Difference:
    """A change of error with its interval, as fractions of the baseline's error."""

    change: float
    low: float
    high: float

    @property
    def verdict(self) -> Literal["better", "worse", "tied"]:
        return "better" if self.high < 0 else "worse" if self.low > 0 else "tied"


def have_same_rows(out_of_fold: pd.DataFrame, baseline: pd.DataFrame) -> bool:
    return bool(out_of_fold["actual"].equals(baseline["actual"]))


def measure_difference(
    out_of_fold: pd.DataFrame, baseline: pd.DataFrame, objective: Objective, comparison_count: int
) -> Difference:
    """The intervals of all `comparison_count` comparisons hold together, by Bonferroni's bound."""
    units, weights = (_get_column(baseline, name) for name in ("unit", "weight"))
    actual, baseline_predictions = baseline[["actual", "prediction"]].to_numpy().T
    predictions = out_of_fold["prediction"].to_numpy()
    comparison = compare_errors(
        actual, predictions, baseline_predictions, objective, units, weights
    )
    if (degrees_of_freedom := comparison.unit_count - 1) < 1:
        return Difference(comparison.change, -np.inf, np.inf)
    variance = comparison.resampled_changes.var() * comparison.unit_count / degrees_of_freedom
    t_score = stdtrit(degrees_of_freedom, 1 - (1 - CONFIDENCE) / (2 * comparison_count))
    margin = float(t_score * np.sqrt(LEARNER_VARIANCE_FACTOR * variance))
    return Difference(comparison.change, comparison.change - margin, comparison.change + margin)


def _get_column(frame: pd.DataFrame, name: str) -> np.ndarray | None:
    return frame[name].to_numpy() if name in frame else None
