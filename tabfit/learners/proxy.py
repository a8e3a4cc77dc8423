"""The proxy model: a small, quick booster for ranking features and finding residuals."""

from collections.abc import Sequence
from typing import Any

import numpy as np
lazy import xgboost

from tabfit.common.arrays import convert_to_float32
from tabfit.common.parallel import get_thread_count
from tabfit.common.sampling import sample_indices
from tabfit.learners.trees import TreeEnsemble
from tabfit.learners.xgboost_options import make_train_options
from tabfit.metrics.losses import Loss, SquaredLoss
from tabfit.splitting.folds import FoldSplitter

MAX_ROWS = 50_000
MAX_IMPORTANCE_ROWS = 10_000
MAX_BINS = 64
# The search for a split takes time in proportion to columns times bins, however few the rows.
MIN_BINS, MAX_TOTAL_BINS = 12, 8192


def fit_proxy_model(
    X: np.ndarray,
    y: np.ndarray,
    tree_count: int = 60,
    max_depth: int = 5,
    weights: np.ndarray | None = None,
    column_fraction: float = 0.6,
    learning_rate: float | None = None,
    monotone_signs: Sequence[int] = (),
    loss: Loss = SquaredLoss(),
) -> TreeEnsemble:
    indices = sample_indices(len(y), MAX_ROWS)
    bin_count = min(max(MAX_TOTAL_BINS // X.shape[1], MIN_BINS), MAX_BINS)
    parameters: dict[str, Any] = {
        "max_depth": max_depth,
        "learning_rate": learning_rate or min(0.3, 10 / tree_count, 0.005 * len(indices) ** 0.5),
        "min_child_weight": 10 if len(indices) > 200 else 3,
        "colsample_bynode": column_fraction,
        "max_bin": bin_count,
        "nthread": get_thread_count(),
    }
    matrix = xgboost.QuantileDMatrix(
        convert_to_float32(X[indices]),
        y[indices],
        weight=None if weights is None else weights[indices],
        max_bin=bin_count,
        nthread=get_thread_count(),
    )
    options = make_train_options(parameters, loss, monotone_signs)
    return TreeEnsemble.from_booster(
        xgboost.train(dtrain=matrix, num_boost_round=tree_count, **options)
    )


def compute_importances(X: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Return each column's total gain in a proxy model, as a fraction of the largest."""
    indices = sample_indices(len(y), MAX_IMPORTANCE_ROWS)
    booster = fit_proxy_model(X[indices], y[indices], tree_count=30).booster
    gains = booster.get_score(importance_type="total_gain")
    totals = np.array([gains.get(f"f{column}", 0) for column in range(X.shape[1])], float)
    return totals / (totals.max() or 1)


def predict_out_of_fold(
    X: np.ndarray,
    y: np.ndarray,
    splitter: FoldSplitter,
    fold_count: int,
    tree_count: int = 60,
    max_depth: int = 5,
) -> np.ndarray:
    """Return a proxy model's out-of-fold predictions, with NaN where no fold validates a row."""
    predictions = np.full(len(y), np.nan)
    for train, valid in splitter.make_inner_splits(fold_count):
        proxy_model = fit_proxy_model(X[train], y[train], tree_count, max_depth)
        predictions[valid] = proxy_model.predict(convert_to_float32(X[valid]))
    return predictions
