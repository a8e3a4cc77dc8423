"""One-hot encoding of categories."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
lazy from sklearn import preprocessing

from tabfit.common.arrays import map_labels
from tabfit.features.transformers.base import FitContext, OutputSources, Transformer


@dataclass(eq=False, repr=False)
class OneHotEncoder(Transformer):
    """A column for each frequent label. Where some are rare, they and unseen ones share another."""

    takes_labels = True

    min_frequency: int | None = None
    max_categories: int = 100
    labels_: list[list[str]] = field(init=False)
    has_rare_labels_: list[bool] = field(init=False)

    def fit_array(self, X: np.ndarray, context: FitContext) -> None:
        encoder = preprocessing.OneHotEncoder(**self.get_params()).fit(X)
        self.labels_, self.has_rare_labels_ = [], []
        for labels, rare in zip(encoder.categories_, encoder.infrequent_categories_, strict=True):
            rare_labels = set() if rare is None else set(rare)
            self.labels_.append([label for label in labels if label not in rare_labels])
            self.has_rare_labels_.append(bool(rare_labels))

    def transform_array(self, X: np.ndarray) -> np.ndarray:
        blocks = []
        for values, labels, has_rare in zip(X.T, self.labels_, self.has_rare_labels_, strict=True):
            indices = {label: index for index, label in enumerate(labels)}
            codes = map_labels(values, indices, default=len(labels))
            blocks.append(codes[:, None] == np.arange(len(labels) + has_rare))
        return np.hstack(blocks, dtype=float)

    def get_output_sources(self, inputs: Sequence[str]) -> OutputSources:
        sources: OutputSources = {}
        for name, labels, has_rare in zip(inputs, self.labels_, self.has_rare_labels_, strict=True):
            # The names are scikit-learn's, so that later steps can refer to them as users expect.
            suffixes = [label or "nan" for label in labels] + ["infrequent_sklearn"] * has_rare
            sources |= {f"{name}_{suffix}": [name] for suffix in suffixes}
        return sources
