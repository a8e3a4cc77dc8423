"""One column divided by others."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from tabfit.features.transformers.base import OutputSources, Transformer


@dataclass(eq=False, repr=False)
class Ratio(Transformer):
    """The first column divided by each of the others. Division by zero gives a missing value."""

    def transform_array(self, X: np.ndarray) -> np.ndarray:
        return divide_or_nan(X[:, :1], X[:, 1:])

    def get_output_sources(self, inputs: Sequence[str]) -> OutputSources:
        return {f"{inputs[0]} / {name}": [inputs[0], name] for name in inputs[1:]}


def divide_or_nan(numerator: np.ndarray, denominator: np.ndarray) -> np.ndarray:
    with np.errstate(all="ignore"):
        return np.where(denominator == 0, np.nan, numerator / denominator)
