"""Frequency encoding of categories."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from tabfit.common.arrays import map_labels
from tabfit.features.transformers.base import FitContext, OutputSources, Transformer


@dataclass(eq=False, repr=False)
class FrequencyEncoder(Transformer):
    """The fraction of training rows with the same label. An unseen label counts as seen once."""

    takes_labels = True

    row_count_: int = field(init=False)
    counts_: list[dict[str, int]] = field(init=False)

    def fit_array(self, X: np.ndarray, context: FitContext) -> None:
        self.row_count_ = len(X)
        self.counts_ = [dict(Counter(labels.tolist())) for labels in X.T]

    def transform_array(self, X: np.ndarray) -> np.ndarray:
        columns = zip(X.T, self.counts_, strict=True)
        counts = [map_labels(labels, counts, default=1) for labels, counts in columns]
        return np.column_stack(counts) / self.row_count_

    def get_output_sources(self, inputs: Sequence[str]) -> OutputSources:
        return {f"{name}: frequency": [name] for name in inputs}
