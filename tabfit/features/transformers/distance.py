"""The distance between two locations of one row, such as a pickup and a drop-off."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from tabfit.features.geography import CoordinateProjector
from tabfit.features.transformers.base import FitContext, OutputSources, Transformer


@dataclass(eq=False, repr=False)
class LocationDistance(Transformer):
    """The columns are two pairs of coordinates. Gives their distance, and each axis's offset."""

    projector_: CoordinateProjector = field(init=False)

    def fit_array(self, X: np.ndarray, context: FitContext) -> None:
        if X.shape[1] < 4:
            raise ValueError(f"it needs two pairs of coordinates, but n_features={X.shape[1]}.")
        self.projector_ = CoordinateProjector.fit(X[:, :2])

    def transform_array(self, X: np.ndarray) -> np.ndarray:
        origins, destinations = X[:, :2], X[:, 2:4]
        chords = self.projector_.transform(destinations) - self.projector_.transform(origins)
        return np.column_stack([np.linalg.norm(chords, axis=1), destinations - origins])

    def get_output_sources(self, inputs: Sequence[str]) -> OutputSources:
        pairs = zip(inputs[2:4], inputs[:2], strict=True)
        offsets = {f"{end} - {start}": [end, start] for end, start in pairs}
        return {f"distance from {inputs[0]} to {inputs[2]}": list(inputs[:4]), **offsets}
