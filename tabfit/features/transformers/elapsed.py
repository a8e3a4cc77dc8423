"""The time between two dates."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from tabfit.features.transformers.base import OutputSources, Transformer


@dataclass(eq=False, repr=False)
class ElapsedDays(Transformer):
    """The days from each of the other dates to the first, such as an age on the day of a sale."""

    def transform_array(self, X: np.ndarray) -> np.ndarray:
        return X[:, :1] - X[:, 1:]

    def get_output_sources(self, inputs: Sequence[str]) -> OutputSources:
        return {f"{inputs[0]} - {name}": [inputs[0], name] for name in inputs[1:]}
