"""The RBF similarity of a number to a given value."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from tabfit.features.transformers.base import OutputSources, Transformer


@dataclass(eq=False, repr=False)
class Similarity(Transformer):
    """exp(-gamma (x - value)²)."""

    value: float = 0
    gamma: float = 1

    def transform_array(self, X: np.ndarray) -> np.ndarray:
        return np.exp(-self.gamma * (X - self.value) ** 2)

    def get_output_sources(self, inputs: Sequence[str]) -> OutputSources:
        return {f"{name} near {self.value:g}": [name] for name in inputs}
