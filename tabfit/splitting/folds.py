"""The splitter that makes all cross-validation folds, inner folds included."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from tabfit.common.errors import TabfitError

type CVSplits = list[tuple[np.ndarray, np.ndarray]]  # Training and validation indices.

# A fold with a shorter history says little about the final model.
MIN_FORWARD_TRAIN_FRACTION = 0.45
MIN_PURGED_FRACTION = 0.1
PERIOD_COUNT, MIN_PERIOD_COUNT = 50, 8  # For resampling. Rows of one period share their errors.


@dataclass(frozen=True)
class FoldSplitter:
    """A group never straddles two folds, time only runs forward, and strata are balanced."""

    row_count: int
    fold_count: int = 5
    seed: int = 0
    groups: np.ndarray | None = None
    times: np.ndarray | None = None
    strata: np.ndarray | None = None
    systematic: bool = False
    time_column: str | None = None  # The rows' event time, whether or not the folds follow it.

    @property
    def is_forward(self) -> bool:
        return self.times is not None

    def take_rows(self, indices: np.ndarray) -> Self:
        """Return the same splitter for a subset of the rows."""
        arrays = {
            name: value[indices]
            for name, value in vars(self).items()
            if isinstance(value, np.ndarray)
        }
        return replace(self, row_count=len(indices), **arrays)

    def make_cv_splits(self) -> CVSplits:
        """Return the outer folds. Forward folds get one more, the first, which is not reported."""
        if self.is_forward:
            cv_splits = self._make_forward_splits(self.fold_count + 1, MIN_FORWARD_TRAIN_FRACTION)
            cv_splits = [
                (train, purge_seen_groups(train, valid, self.groups)) for train, valid in cv_splits
            ]
        else:
            cv_splits = self.make_inner_splits(self.fold_count)
        if len(cv_splits) < 2:
            unit = "rows" if self.groups is None else "groups"
            raise TabfitError(
                f"Too few {unit if self.times is None else 'dates'} are left for "
                "cross-validation. Add more, or choose another split.method in params.yaml."
            )
        return cv_splits

    def make_inner_splits(self, fold_count: int) -> CVSplits:
        """Return up to `fold_count` folds. With `times`, no fold validates the earliest rows."""
        if self.is_forward:
            return self._make_forward_splits(fold_count, 1 / (fold_count + 1))
        folds = self._assign_folds(fold_count)
        return [
            (np.flatnonzero(folds != fold), np.flatnonzero(folds == fold))
            for fold in np.unique(folds)
            if np.any(folds != fold)
        ]

    def assign_resampling_units(self) -> np.ndarray | None:
        """Return the units whose errors are independent: groups, periods, or None for rows."""
        if self.times is None:
            return self.groups
        edges = np.quantile(self.times, np.linspace(0, 1, PERIOD_COUNT + 1), method="lower")
        periods = np.searchsorted(edges, self.times, side="right")
        return periods if len(np.unique(periods)) >= MIN_PERIOD_COUNT else self.groups

    def list_reference_folds(self, index: int, fold_count: int) -> list[int]:
        """Return the folds that may inform the fold `index`: the earlier ones, or all others."""
        return [
            other for other in range(index if self.is_forward else fold_count) if other != index
        ]

    def _make_forward_splits(self, fold_count: int, initial_fraction: float) -> CVSplits:
        """Validate equal blocks of the later rows, each on a model of strictly earlier times.

        One time may fill several blocks, so that a table of few dates still has enough folds.
        """
        assert self.times is not None
        tie_breakers = np.random.default_rng(self.seed).permutation(self.row_count)
        order = np.lexsort((tie_breakers, self.times))
        first_time_count = np.sum(self.times == self.times.min())
        later = order[max(int(self.row_count * initial_fraction), first_time_count) :]
        return [
            (np.flatnonzero(self.times < self.times[block[0]]), np.sort(block))
            for block in np.array_split(later, fold_count)
            if len(block)
        ]

    def _assign_folds(self, fold_count: int) -> np.ndarray:
        """Assign shuffled rows or groups round-robin: by stratum, or the largest group first."""
        if self.systematic:
            return np.arange(self.row_count) % fold_count
        units = np.arange(self.row_count)
        sort_keys = np.zeros(self.row_count) if self.strata is None else self.strata
        if self.groups is not None:
            _, units, sizes = np.unique(self.groups, return_inverse=True, return_counts=True)
            sort_keys = -sizes
        tie_breakers = np.random.default_rng(self.seed).permutation(len(sort_keys))
        unit_ranks = np.argsort(np.lexsort((tie_breakers, sort_keys)))
        return np.asarray(unit_ranks[units] % fold_count)


def purge_seen_groups(
    train: np.ndarray, later: np.ndarray, groups: np.ndarray | None
) -> np.ndarray:
    """Return the `later` rows whose group is not in `train`.

    Where nearly every group returns, as stores do, that is how the model will be used: keep all.
    """
    if groups is None:
        return later
    unseen = later[~np.isin(groups[later], groups[train])]
    return unseen if len(unseen) >= MIN_PURGED_FRACTION * len(later) else later
