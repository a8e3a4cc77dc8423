"""Refusing a model that is much worse than production on a major slice of the rows."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from tabfit.evaluation.slices import make_category_slicings
from tabfit.modeling.model import Model
from tabfit.registry.artifacts import ModelArtifacts
from tabfit.registry.check import SIGNIFICANCE_LEVEL, Check, has_enough_rows

MIN_SLICE_FRACTION = 0.1
MAX_SLICE_CHANGE = 0.25
SLICED_COLUMN_COUNT = 6
MAX_DISCRETE_VALUES = 12
THIRDS = ["lowest third", "middle third", "highest third"]
FIFTHS = ["lowest fifth", "second fifth", "middle fifth", "fourth fifth", "highest fifth"]


def check_slices(
    candidate: ModelArtifacts,
    frame: pd.DataFrame,
    prediction: np.ndarray,
    production_prediction: np.ndarray,
) -> Check:
    groups = candidate.get_groups(frame)
    mean_prediction = (prediction + production_prediction) / 2
    comparisons = {}
    for name, mask in _list_major_slices(candidate.model, frame, mean_prediction):
        if has_enough_rows(mask.sum(), None if groups is None else groups[mask]):
            predictions = prediction[mask], production_prediction[mask]
            comparisons[name] = candidate.compare_predictions(frame[mask], *predictions)
    worse_slices = {
        name: comparison.change
        for name, comparison in comparisons.items()
        if comparison.change > MAX_SLICE_CHANGE
        # At so low a confidence this is the lower bound, with Bonferroni's correction.
        and comparison.compute_upper_bound(SIGNIFICANCE_LEVEL / len(comparisons)) > 0
    }
    message = (
        f"None of {len(comparisons)} major slices is clearly more than "
        f"{MAX_SLICE_CHANGE:.0%} worse."
    )
    if worse_slices:
        changes = "; ".join(f"{name} ({change:+.0%})" for name, change in worse_slices.items())
        message = f"Its error is much larger for {changes}."
    figures = {"slices": len(comparisons), "worse": worse_slices}
    return Check("slices", not worse_slices, message, figures)


def _list_major_slices(
    model: Model, frame: pd.DataFrame, prediction: np.ndarray
) -> Iterator[tuple[str, np.ndarray]]:
    """Yield the labels or thirds of the most important columns, and fifths of the predictions."""
    ranked_names = sorted(model.importance, key=model.importance.__getitem__, reverse=True)
    kinds = {name: model.schema[name].kind for name in ranked_names[:SLICED_COLUMN_COUNT]}
    slicings = dict(make_category_slicings(frame, [n for n in kinds if kinds[n] != "text"]))
    for name, kind in kinds.items():
        if kind in ("number", "date") and frame[name].nunique() > MAX_DISCRETE_VALUES:
            slicings[name] = _bin_by_rank(frame[name], THIRDS)
    prediction_bins = _bin_by_rank(pd.Series(prediction), FIFTHS)
    for name, labels in [*slicings.items(), ("prediction", prediction_bins)]:
        for code in np.flatnonzero(labels.value_counts() >= MIN_SLICE_FRACTION * len(frame)):
            yield f"{name}: {labels.categories[code]}", labels.codes == code


def _bin_by_rank(values: pd.Series, labels: list[str]) -> pd.Categorical:
    codes = np.ceil(len(labels) * values.rank(pct=True)).fillna(0).astype(int) - 1
    return pd.Categorical.from_codes(codes, labels)
