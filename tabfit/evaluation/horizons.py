"""Error by horizon: the time from a model's last training row to the row that it predicts."""

import numpy as np
import pandas as pd

from tabfit.evaluation.scored_rows import ScoredRows
from tabfit.evaluation.slices import Slice, label_by_quantile, measure_slices
from tabfit.features.trend.index import convert_times
from tabfit.metrics.objectives import Objective
from tabfit.splitting.columns import read_times
from tabfit.splitting.folds import FoldSplitter
from tabfit.splitting.settings import SplitSettings

MAX_HORIZON_BINS = 5


def compute_oof_horizons(splitter: FoldSplitter, times: np.ndarray) -> np.ndarray:
    """Return each row's horizon in the fold that validates it, or NaN if no fold does."""
    horizons = np.full(len(times), np.nan)
    for train, valid in splitter.make_cv_splits():
        horizons[valid] = times[valid] - times[train].max()
    return horizons


def compute_test_horizons(
    train: pd.DataFrame, test: pd.DataFrame, split: SplitSettings
) -> np.ndarray | None:
    """Return each test row's horizon, NaN if it has no time. Return None unless split by time."""
    if not split.is_forward:
        return None
    return convert_times(test[split.time].to_numpy()) - read_times(train, split).max()


def measure_horizons(scored: ScoredRows, horizons: np.ndarray, objective: Objective) -> list[Slice]:
    labels = label_by_quantile(pd.Series(horizons), MAX_HORIZON_BINS)
    return measure_slices(scored, "horizon", labels, objective)
