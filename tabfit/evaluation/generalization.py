"""Generalization gaps: the error in new regions and on later dates, against that on random rows.

Every fit uses the same preprocessing, the same learner and two thirds of the rows.
"""

from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd

from tabfit.common.parallel import map_in_threads
from tabfit.common.sampling import sample_indices
from tabfit.features.trend.index import convert_times
from tabfit.splitting.folds import CVSplits, FoldSplitter
lazy from tabfit.evaluation.surrogate import SurrogateTrainer

type HoldoutKind = Literal["random", "regions", "later"]

FOLD_COUNT = 3
MAX_ROWS = 12_000
MAX_REGION_DEPTH = 4  # This gives 16 regions.
MIN_REGION_ROWS = 4


@dataclass(frozen=True)
class GeneralizationGap:
    holdout_kind: HoldoutKind
    row_count: int
    error: float
    # Later rows may be inherently harder, so this is the error of the same rows in random folds.
    random_error: float

    @property
    def increase(self) -> float:
        return (self.error - self.random_error) / abs(self.random_error) if self.random_error else 0


def compute_generalization_gaps(
    trainer: SurrogateTrainer, time_column: str | None
) -> list[GeneralizationGap]:
    """Return an empty list if the table has neither coordinates nor a `time_column`."""
    indices = sample_indices(len(trainer.frame), trainer.limit_row_count(MAX_ROWS))
    frame, seed = trainer.frame.iloc[indices], trainer.splitter.seed
    cv_splits: dict[HoldoutKind, CVSplits] = {
        "random": FoldSplitter(len(frame), seed=seed).make_inner_splits(FOLD_COUNT),
        "regions": _split_by_region(frame[list(trainer.schema.coordinates)].to_numpy(), seed),
        "later": _split_by_time(frame[time_column]) if time_column else [],
    }
    if not cv_splits["regions"] and not cv_splits["later"]:
        return []
    predictions = {kind: np.full(len(frame), np.nan) for kind in cv_splits}

    def predict_fold(job: tuple[HoldoutKind, np.ndarray, np.ndarray]) -> None:
        kind, train, valid = job
        if surrogate := trainer.fit(indices[train]):
            predictions[kind][valid] = surrogate.predict(trainer.take_inputs(indices[valid]))

    map_in_threads(predict_fold, [(kind, *fold) for kind in cv_splits for fold in cv_splits[kind]])
    gaps = []
    for kind in cv_splits:
        is_paired = ~np.isnan(predictions[kind] + predictions["random"])
        if is_paired.any():
            error = trainer.compute_error(indices[is_paired], predictions[kind][is_paired])
            random_error = trainer.compute_error(
                indices[is_paired], predictions["random"][is_paired]
            )
            gaps.append(GeneralizationGap(kind, int(is_paired.sum()), error, random_error))
    return gaps if len(gaps) > 1 else []


def assign_regions(locations: np.ndarray) -> np.ndarray:
    """Return each row's leaf of a k-d tree, which splits at the median of alternating axes."""
    regions = np.zeros(len(locations), int)
    for depth in range(min(MAX_REGION_DEPTH, int(np.log2(len(locations) / MIN_REGION_ROWS)))):
        values = pd.Series(locations[:, depth % 2])
        regions = 2 * regions + (values > values.groupby(regions).transform("median")).to_numpy()
    return regions


def _split_by_region(locations: np.ndarray, seed: int) -> CVSplits:
    located = np.flatnonzero(~np.isnan(locations).any(axis=1))
    if not locations.size or len(located) < FOLD_COUNT * MIN_REGION_ROWS:
        return []
    splitter = FoldSplitter(len(located), seed=seed, groups=assign_regions(locations[located]))
    all_indices = np.arange(len(locations))
    return [
        (np.delete(all_indices, located[valid]), located[valid])
        for _, valid in splitter.make_inner_splits(FOLD_COUNT)
    ]


def _split_by_time(values: pd.Series) -> CVSplits:
    times = convert_times(values.to_numpy())
    dated = np.flatnonzero(~np.isnan(times))
    if len(dated) < FOLD_COUNT:
        return []
    cv_splits = FoldSplitter(len(dated), times=times[dated]).make_inner_splits(FOLD_COUNT - 1)
    return [(dated[train], dated[valid]) for train, valid in cv_splits[-1:]]
