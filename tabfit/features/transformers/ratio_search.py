"""A search for ratios of columns that explain a proxy model's residuals."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from tabfit.common.sampling import sample_indices
from tabfit.features.transformers.base import FitContext, OutputSources, Transformer
from tabfit.features.transformers.ratio import divide_or_nan
from tabfit.learners.proxy import predict_out_of_fold
from tabfit.splitting.folds import FoldSplitter

MAX_COLUMNS = 16
MAX_ROWS = 20_000
BIN_COUNT = 8
# A useless ratio has a chi-square statistic of about BIN_COUNT - 1.
MIN_CHI_SQUARE = 24


@dataclass(eq=False, repr=False)
class RatioSearch(Transformer):
    """Up to `most` ratios of amounts, chosen greedily by the residual variance they explain."""

    uses_target = True

    most: int = 6
    pairs_: np.ndarray = field(init=False)

    def fit_array(self, X: np.ndarray, context: FitContext) -> None:
        indices = sample_indices(len(X), MAX_ROWS)
        X, y, splitter = X[indices], context.y[indices], context.splitter.take_rows(indices)
        # No ratio of a constrained column is monotonic for every value of the other column.
        amounts = [c for c in range(X.shape[1]) if is_amount(X[:, c]) and not context.get_sign(c)]
        pairs = select_ratios(X, y, splitter, amounts, self.most)
        self.pairs_ = np.array(pairs, int).reshape(-1, 2)

    def transform_array(self, X: np.ndarray) -> np.ndarray:
        return divide_or_nan(X[:, self.pairs_[:, 0]], X[:, self.pairs_[:, 1]])

    def get_output_sources(self, inputs: Sequence[str]) -> OutputSources:
        return {f"{inputs[a]} / {inputs[b]}": [inputs[a], inputs[b]] for a, b in self.pairs_}


def is_amount(values: np.ndarray) -> bool:
    """Return whether a column is a size or a count: non-negative, seldom zero, many-valued."""
    present = values[~np.isnan(values)]
    return len(np.unique(present)) > 8 and present.min() >= 0 and np.mean(present == 0) < 0.05


def select_ratios(
    X: np.ndarray, y: np.ndarray, splitter: FoldSplitter, amounts: list[int], max_count: int
) -> list[tuple[int, int]]:
    """Return pairs of the columns at the indices `amounts`, best first."""
    if len(amounts) < 2:
        return []
    residuals = y - predict_out_of_fold(X, y, splitter, fold_count=2)
    is_validated = ~np.isnan(residuals)
    if not is_validated.any():
        return []
    X, y, residuals = X[is_validated], y[is_validated], residuals[is_validated]
    residuals = np.clip(residuals, *np.quantile(residuals, [0.01, 0.99]))
    amounts.sort(key=lambda column: -_fit_bin_means(_assign_bins(X[:, column]), y - y.mean())[0])
    bins = {
        (a, b): _assign_bins(divide_or_nan(X[:, a], X[:, b]))
        for a, b in itertools.combinations(sorted(amounts[:MAX_COLUMNS]), 2)
    }
    pairs: list[tuple[int, int]] = []
    while bins and len(pairs) < max_count:
        residuals = residuals - residuals.mean()
        best = max(bins, key=lambda pair: _fit_bin_means(bins[pair], residuals)[0])
        explained_fraction, means = _fit_bin_means(bins[best], residuals)
        if explained_fraction * len(residuals) < MIN_CHI_SQUARE:
            break
        residuals = residuals - means[bins.pop(best)]
        pairs.append(best)
    return pairs


def _assign_bins(values: np.ndarray) -> np.ndarray:
    edges = np.sort(values)[np.arange(1, BIN_COUNT) * len(values) // BIN_COUNT]
    return np.searchsorted(edges, values)


def _fit_bin_means(bins: np.ndarray, residuals: np.ndarray) -> tuple[float, np.ndarray]:
    """Return the fraction of variance that the bins' means explain, and those means."""
    sums = np.bincount(bins, residuals, BIN_COUNT)
    means = sums / np.maximum(np.bincount(bins, minlength=BIN_COUNT), 1)
    return float(means @ sums / (residuals @ residuals + 1e-300)), means
