"""Ordinal encoding of categories."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from tabfit.common.arrays import map_labels
from tabfit.common.errors import TabfitError
from tabfit.common.formatting import format_names
from tabfit.features.transformers.base import FitContext, Transformer
lazy from tabfit.io.values import convert_to_text


@dataclass(eq=False, repr=False)
class OrdinalEncoder(Transformer):
    """Each label's index in `order`, or else in sorted order. An unseen label is missing."""

    takes_labels = True

    order: Sequence[str] | None = None
    indices_: dict[str, int] = field(init=False)

    def fit_array(self, X: np.ndarray, context: FitContext) -> None:
        labels = sorted(set(X.ravel().tolist()) - {""})
        order = map(convert_to_text, self.order or labels)
        self.indices_ = {label: index for index, label in enumerate(order)}
        if unlisted := [label for label in labels if label not in self.indices_]:
            raise TabfitError(f"its order leaves out {format_names(unlisted)}. Add them.")

    def transform_array(self, X: np.ndarray) -> np.ndarray:
        return map_labels(X.ravel(), self.indices_, default=np.nan).reshape(X.shape)
