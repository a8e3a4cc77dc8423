"""Searching for a formula of a few columns that reproduces the target."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd

# `order` is any monotonic function of one column, and `labels` a function of one category.
type Form = Literal["sum", "product", "order", "labels", "rate"]

# Thresholds of a formula's absolute residuals, as a fraction of the target's absolute deviations.
NEGLIGIBLE_RESIDUAL = 1e-5
MAX_ROUNDING_RESIDUAL = 0.01
MAX_RESIDUAL = 0.03
OUTLIER_FRACTION = 0.03  # Of the rows, which may break a formula, as typing errors do.
MIN_ROWS = 20
MIN_LABEL_ROWS = 5
MAX_COLUMNS = 1000
MAX_TERMS = 6
MAX_RATE_COLUMNS = 100


@dataclass(frozen=True)
class Formula:
    form: Form
    weights: dict[str, float]  # The coefficients of a sum, or the exponents of a product.
    residual: float
    is_within_rounding: bool

    @property
    def has_equal_weights(self) -> bool:
        """Whether the weights are of one size, as in accounting and seldom in nature."""
        sizes = np.abs(list(self.weights.values()))
        return bool(sizes.min() > 0.98 * sizes.max())


@dataclass(frozen=True)
class _Problem:
    """The transformed columns, with the target last, and each value's rounding step."""

    form: Form
    names: list[str]
    values: np.ndarray
    raw_values: np.ndarray

    def fit_terms(self, terms: list[int], max_residual: float = MAX_RESIDUAL) -> Formula | None:
        """Return the trimmed least-squares fit of `terms`, if its residual is small enough."""
        is_complete = np.isfinite(self.values[:, [*terms, -1]]).all(axis=1)
        values = self.values[np.ix_(is_complete, [*terms, -1])]
        if len(values) < max(MIN_ROWS, len(self.values) / 4):
            return None
        if self.form == "order":
            values = pd.DataFrame(values).rank().to_numpy()
        values = values - np.median(values, axis=0)
        X, y = np.column_stack([values[:, :-1], np.ones(len(values))]), values[:, -1]
        inlier_count = len(y) - int(OUTLIER_FRACTION * np.count_nonzero(y))
        if not (total_deviation := np.sort(np.abs(y))[:inlier_count].sum()):
            return None
        inliers = np.arange(len(y))
        for _ in range(3):
            weights = _solve_least_squares(X[inliers], y[inliers])
            errors = np.abs(y - X @ weights)
            inliers = np.argsort(errors)[:inlier_count]
        residual = float(errors[inliers].sum() / total_deviation)
        if not residual <= min(MAX_RESIDUAL, max(max_residual, NEGLIGIBLE_RESIDUAL)):
            return None
        raw_values = self.raw_values[np.ix_(is_complete, [*terms, -1])]
        misfit_count = self._count_misfits(raw_values, weights[:-1], errors)
        is_rounding = residual <= MAX_ROUNDING_RESIDUAL and misfit_count <= len(y) - inlier_count
        named_weights = {self.names[t]: float(w) for t, w in zip(terms, weights, strict=False)}
        return Formula(
            self.form, named_weights, residual, is_rounding or residual <= NEGLIGIBLE_RESIDUAL
        )

    def _count_misfits(
        self, raw_values: np.ndarray, weights: np.ndarray, errors: np.ndarray
    ) -> int:
        """Count the rows whose error exceeds what rounding the columns can cause."""
        if self.form == "order":
            x, y = raw_values[:, 0] * np.sign(weights[0]), raw_values[:, 1]
            return int(np.sum(np.diff(y[np.lexsort((y, x))]) < 0))
        if self.form == "labels":
            actual, expected = raw_values.T
            is_different = abs(actual - expected) > 1e-9 * abs(expected)
            return int(is_different.sum())
        steps = np.array([_find_rounding_step(column) for column in raw_values.T])
        steps = steps / raw_values if self.form == "product" else steps
        return int(np.sum(errors > 0.75 * steps @ np.abs([*weights, 1])))


def find_formula(form: Form, columns: Mapping[str, np.ndarray], y: np.ndarray) -> Formula | None:
    """Return a close formula with equal weights, or an exact one with any."""
    if not columns or len(y) < MIN_ROWS:
        return None
    raw_values = np.column_stack([*columns.values(), y])
    raw_values[np.abs(raw_values) > 1e100] = np.nan  # Their squares would overflow.
    values = _take_logarithm(raw_values) if form == "product" else raw_values
    problem = _Problem(form, list(columns), values, raw_values)
    is_finite = np.isfinite(values[:, -1])
    for terms in _propose_terms(form, values[is_finite]):
        if not (formula := problem.fit_terms(terms)):
            continue
        for term in terms[:]:  # The greedy search may have added terms that are not needed.
            other_terms = [other for other in terms if other != term]
            if other_terms and (shorter := problem.fit_terms(other_terms, 2 * formula.residual)):
                terms, formula = other_terms, shorter
        if formula.has_equal_weights or formula.residual <= NEGLIGIBLE_RESIDUAL:
            return formula
    return None


def find_rate_formula(
    numbers: Mapping[str, np.ndarray], categories: Mapping[str, np.ndarray], y: np.ndarray
) -> Formula | None:
    """Return a column that is the target times a rate per label. `categories` are codes."""
    if not numbers or len(y) < MIN_ROWS:
        return None
    logs = pd.DataFrame(_take_logarithm(np.column_stack([*numbers.values(), y])))
    log_y = logs.pop(len(numbers))
    logs = logs.loc[:, logs.nunique() >= MIN_ROWS].iloc[:, :MAX_RATE_COLUMNS]
    log_rates = logs.sub(log_y, axis=0)
    for category, codes in list(categories.items())[:MAX_RATE_COLUMNS] if logs.size else ():
        is_frequent = np.bincount(codes)[codes] >= MIN_LABEL_ROWS
        rates, targets, codes = log_rates[is_frequent], log_y[is_frequent], codes[is_frequent]
        deviation = (targets - targets.groupby(codes).transform("median")).abs().median()
        is_steady = _find_steady_columns(rates.to_numpy(), codes, 2 * MAX_RESIDUAL * deviation)
        if not is_steady.any():
            continue
        rates = rates.loc[:, is_steady]
        errors = (rates - rates.groupby(codes).transform("median")).abs()
        errors = errors.loc[:, errors.count() >= max(MIN_ROWS, len(y) / 4)]
        residuals = errors.quantile(1 - OUTLIER_FRACTION) / deviation
        if deviation > 0 and (residual := residuals.min()) <= MAX_RESIDUAL:
            name = list(numbers)[residuals.idxmin()]
            return Formula("rate", {name: 1, category: 1}, residual, is_within_rounding=False)
    return None


def _find_steady_columns(values: np.ndarray, codes: np.ndarray, tolerance: float) -> np.ndarray:
    """Return a mask of the columns in which most pairs of one label agree. It is a quick filter."""
    order = np.argsort(codes, kind="stable")
    steps: np.ndarray = np.diff(values[order], axis=0)
    gaps = abs(steps[np.diff(codes[order]) == 0])
    return np.asarray(np.sum(gaps <= tolerance, axis=0) >= np.sum(gaps > tolerance, axis=0))


def _take_logarithm(values: np.ndarray) -> np.ndarray:
    return np.log(np.where(values > 0, values, np.nan))


def _find_rounding_step(values: np.ndarray) -> float:
    """Return the largest power of ten of which nearly all `values` are multiples."""
    for exponent in range(6, -10, -1):
        multiples = values[values != 0] / 10.0**exponent
        is_multiple = np.abs(multiples - np.round(multiples)) <= 1e-12 * np.abs(multiples)
        if is_multiple.sum() >= (1 - OUTLIER_FRACTION) * len(multiples):
            return 10.0**exponent
    return 0.0


def _solve_least_squares(X: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Scale the columns first, since LAPACK's SVD can fail on values of extreme magnitudes."""
    scales = np.abs(X).max(axis=0)
    scales[scales < 1e-100] = np.inf
    return np.linalg.lstsq(X / scales, y)[0] / scales


def _propose_terms(form: Form, values: np.ndarray) -> Iterator[list[int]]:
    """Yield the best single columns, the best pair, and then greedy additions to that pair."""
    if len(values) < MIN_ROWS:
        return
    frame = pd.DataFrame(values).rank(pct=True) if form == "order" else pd.DataFrame(values)
    normalized = _normalize_columns((frame - frame.mean()).fillna(0).to_numpy())
    X, y = normalized[:, :-1], normalized[:, -1]
    # Missing values reduce a correlation by the square root of the fraction that is present.
    attenuation = np.sqrt(np.maximum(np.isfinite(values[:, :-1]).mean(axis=0), 0.25))
    ranking = np.argsort(-np.abs(y @ X) / attenuation, kind="stable")[:MAX_COLUMNS]
    yield from ([term] for term in ranking[:3].tolist())
    if form in ("order", "labels") or len(ranking) < 2:
        return
    X = X[:, ranking]
    r, C = y @ X, X.T @ X
    pair_r2 = (r[:, None] ** 2 + r**2 - 2 * np.outer(r, r) * C) / np.maximum(1 - C**2, 1e-9)
    np.fill_diagonal(pair_r2, -1)
    terms = list(divmod(int(np.argmax(pair_r2)), len(ranking)))
    while True:
        yield ranking[terms].tolist()
        if len(terms) >= min(MAX_TERMS, len(ranking), len(y) // 10):
            return
        basis = np.linalg.qr(X[:, terms])[0]
        gains = np.abs(y @ _normalize_columns(X - basis @ (basis.T @ X)))
        gains[terms] = -1
        terms.append(int(np.argmax(gains)))


def _normalize_columns(X: np.ndarray) -> np.ndarray:
    norms = np.linalg.norm(X, axis=0)
    return np.asarray(X / np.where(norms > 1e-9, norms, np.inf))
