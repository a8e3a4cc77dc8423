"""Finding the columns to hide from the learners, where there are too many for the rows."""

import numpy as np
import pandas as pd

from tabfit.common.sampling import sample_indices
from tabfit.features.transformers.base import FitContext
from tabfit.features.transformers.target_encoding import fit_label_effects
from tabfit.learners.proxy import MAX_BINS, compute_importances, predict_out_of_fold
from tabfit.schema.columns import Columns

MIN_KEPT_WIDTH = 64
ROWS_PER_KEPT_COLUMN = 25
MAX_TEST_ROWS = 1500
RIDGE_PENALTIES = np.logspace(-3, 2, 11)  # In mean eigenvalues.
MAX_HIDDEN_R2 = 0.02


def is_wide(columns: Columns, row_count: int) -> bool:
    """Return whether screening would remove at least half of the width."""
    min_width = 2 * _get_kept_width(row_count)
    return len(columns) > min_width and _measure_widths(columns).sum() > min_width


def find_weak_columns(columns: Columns, context: FitContext) -> list[str]:
    """Return the numbers and categories of least importance, unless together they matter."""
    if not is_wide(columns, len(context.y)):
        return []
    encoded = [
        fit_label_effects(pd.factorize(values)[0], context, "auto")[1]
        if values.dtype == object
        else values
        for values in columns.values()
    ]
    X = np.column_stack(encoded)
    y = context.y.clip(*np.quantile(context.y, [0.005, 0.995]))
    order = np.argsort(-compute_importances(X, y), kind="stable")
    is_kept = np.cumsum(_measure_widths(columns)[order]) <= _get_kept_width(len(y))
    residuals = y - predict_out_of_fold(X[:, order[is_kept]], y, context.splitter, fold_count=2)
    rows = np.flatnonzero(~np.isnan(residuals))
    rows, weak = rows[sample_indices(len(rows), MAX_TEST_ROWS)], np.sort(order[~is_kept])
    if len(rows) < 2 or _compute_ridge_r2(X[np.ix_(rows, weak)], residuals[rows]) > MAX_HIDDEN_R2:
        return []
    return np.array(list(columns), object)[weak].tolist()


def _get_kept_width(row_count: int) -> float:
    return max(MIN_KEPT_WIDTH, row_count / ROWS_PER_KEPT_COLUMN)


def _measure_widths(columns: Columns) -> np.ndarray:
    """A continuous column has the width 1. One with few values costs the learners less."""
    counts = [len(pd.unique(values[:1000])) for values in columns.values()]
    return np.minimum(counts, MAX_BINS) / MAX_BINS


def _compute_ridge_r2(X: np.ndarray, y: np.ndarray) -> float:
    """Return the best leave-one-out R² of a ridge regression. It finds a signal that trees miss."""
    frame, y = pd.DataFrame(X), y - y.mean()
    X = ((frame - frame.mean()) / frame.std()).fillna(0).clip(-4, 4).to_numpy()
    # The constant term leaves the mean unpenalized, as the centering has used every row.
    eigenvalues, vectors = np.linalg.eigh(X @ X.T + X.shape[1])
    inverses = 1 / (eigenvalues[:, None] + X.shape[1] * RIDGE_PENALTIES)
    residuals = vectors @ (inverses * (y @ vectors)[:, None]) / (vectors**2 @ inverses)
    return float(1 - np.mean(residuals**2, axis=0).min() / (y.var() + 1e-300))
