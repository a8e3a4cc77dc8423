"""Targets that are off by a power of ten, as after a misplaced decimal mark or an extra zero."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from tabfit.common.formatting import format_exact, format_number
from tabfit.common.sampling import sample_indices
from tabfit.evaluation.audit.distributions import are_rows_dropped
from tabfit.evaluation.audit.finding import AuditFinding, ParamsEdit, make_finding
from tabfit.features.settings import PreprocessSettings
from tabfit.schema.columns import Schema

MIN_ROWS = 30
MAX_FIT_ROWS = 5000
MAX_RANKING_ROWS = 1000
MAX_FEATURES = 20
MIN_LABEL_ROWS = 5
MIN_POSITIVE_FRACTION = 0.9
MAX_ERROR_FRACTION = 0.05  # More such rows are a mode of the distribution.
MIN_STANDARD_SCORE = 6
MAX_RELATIVE_LEVERAGE = 20
MAX_NAMED_ROWS = 5
MAX_RULES = 50


def check_scale_errors(
    train: pd.DataFrame, schema: Schema, preprocess: PreprocessSettings
) -> Iterator[AuditFinding]:
    y = train[schema.target].to_numpy()
    positive_indices = np.flatnonzero(y > 0)
    if len(positive_indices) < max(MIN_ROWS, MIN_POSITIVE_FRACTION * len(y)):
        return
    residuals = np.zeros(len(y))
    residuals[positive_indices] = _compute_log_residuals(train.iloc[positive_indices], schema)
    is_error = np.zeros(len(y), bool)
    is_error[positive_indices] = _find_scale_errors(residuals[positive_indices])
    if not is_error.any():
        return
    indices = np.flatnonzero(is_error)[np.argsort(train.index[is_error])]
    examples = [
        f"row {train.index[index] + 1:,} has {format_exact(y[index])} where its inputs suggest "
        f"{format_number(y[index] / 10 ** residuals[index])}"
        for index in indices[:MAX_NAMED_ROWS]
    ]
    examples += [f"and {len(indices) - len(examples):,} more"] * (len(indices) > len(examples))
    message = f'"{schema.target}" seems to be off by a power of ten: {"; ".join(examples)}.'
    finding = make_finding("power_of_ten", [schema.target], message)
    if are_rows_dropped(train, is_error, preprocess):
        yield finding.mark_resolved(
            "preprocess.drop_rows drops those rows", "delete its rules for them"
        )
    else:
        edit = ParamsEdit("add", "preprocess.drop_rows", _make_rules(schema.target, y, is_error))
        yield finding.suggest_edits(edit, condition="correct those values or, failing that")


def _compute_log_residuals(frame: pd.DataFrame, schema: Schema) -> np.ndarray:
    """Return the residuals of log10(y) under a trimmed linear fit on the most correlated inputs."""
    log_y = np.log10(frame[schema.target])
    fit_indices = sample_indices(len(frame), MAX_FIT_ROWS)
    names = _rank_inputs(frame, log_y, schema)[: min(MAX_FEATURES, len(frame) // 15)]
    X = np.column_stack([np.ones(len(frame)), *(_encode_column(frame[n], log_y) for n in names)])
    y = log_y.to_numpy()
    residuals = y - np.median(y)
    for _ in range(4):
        errors = np.abs(residuals[fit_indices])
        inliers = fit_indices[errors <= np.quantile(errors, 1 - MAX_ERROR_FRACTION)]
        gram = X[inliers].T @ X[inliers] + 1e-3 * np.eye(X.shape[1])
        residuals = y - X @ np.linalg.solve(gram, X[inliers].T @ y[inliers])
    # A high leverage means that the inputs are the unusual part of the row.
    leverages = np.sum(X * np.linalg.solve(gram, X.T).T, axis=1)
    return np.where(leverages < MAX_RELATIVE_LEVERAGE * np.median(leverages), residuals, 0)


def _rank_inputs(frame: pd.DataFrame, log_y: pd.Series, schema: Schema) -> list[str]:
    """Return the inputs other than text, by descending rank correlation with the target."""
    indices = sample_indices(len(frame), MAX_RANKING_ROWS)
    sample, log_y = frame.iloc[indices], log_y.iloc[indices]
    ranks = sample[schema.get_names("number", "coordinates", "date")].rank(pct=True).fillna(0.5)
    encoded = {
        name: _encode_column(sample[name], log_y)[:, 0] for name in schema.get_names("category")
    }
    ranks = pd.concat([ranks, pd.DataFrame(encoded, sample.index)], axis=1)
    correlations = np.abs(
        _standardize_columns(log_y.rank().to_numpy()) @ _standardize_columns(ranks.to_numpy(float))
    )
    return list(ranks.columns[np.argsort(-correlations, stable=True)])


def _encode_column(values: pd.Series, log_y: pd.Series) -> np.ndarray:
    """Return a label's median target, or a number's rank with a term for each tail."""
    if values.dtype.kind not in "fM":
        by_label = log_y.groupby(values.fillna("").to_numpy())
        medians = by_label.transform("median").where(by_label.transform("size") >= MIN_LABEL_ROWS)
        return _standardize_columns(medians.fillna(log_y.median()).to_numpy())[:, None]
    ranks = ((values.rank() - 0.5) / max(values.count(), 1)).fillna(0.5).to_numpy()
    terms = (ranks, np.log(ranks), np.log1p(-ranks))
    return np.column_stack([_standardize_columns(term) for term in terms])


def _standardize_columns(values: np.ndarray) -> np.ndarray:
    return (values - values.mean(axis=0)) / np.maximum(values.std(axis=0), 1e-9)


def _find_scale_errors(residuals: np.ndarray) -> np.ndarray:
    """Return a mask of the residuals that are near a nonzero integer, and far from the others."""
    sizes = np.abs(residuals)
    std = 1.4826 * np.median(sizes)
    tolerance = np.clip(3 * std, 0.1, 0.35)
    is_near_integer = (sizes > 0.5) & (np.abs(sizes - np.round(sizes)) < tolerance)
    is_error = is_near_integer & (sizes > MIN_STANDARD_SCORE * std)
    # A real tail has rows at every size. Errors lie beyond a gap in it.
    for side in (residuals > 0, residuals < 0):
        tail_count = np.sum(side & ~is_error & (sizes > 0.45) & (sizes < 1))
        if tail_count > np.sum(side & is_error):
            is_error &= ~side | (sizes > max(1.6, sizes[side & ~is_error].max() + 0.7))
    return is_error & (is_error.sum() <= max(1, MAX_ERROR_FRACTION * len(residuals)))


def _make_rules(target: str, y: np.ndarray, is_error: np.ndarray) -> list[dict[str, object]]:
    """Return a rule per value, or bounds where so many rules would be unreadable."""
    values, others = np.unique(y[is_error]), y[~is_error]
    rules: list[dict[str, object]] = []
    if len(values) > MAX_RULES:
        rules.append({"column": target, "below": float(others.min()), "above": float(others.max())})
        values = values[(values >= others.min()) & (values <= others.max())]
    return rules + [{"column": target, "equals": float(value)} for value in values]
