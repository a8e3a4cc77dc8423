"""The fitted feature pipeline: typed input columns in, the learners' feature matrix out."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from tabfit.common.arrays import convert_to_float32, map_labels
from tabfit.common.errors import TabfitError
from tabfit.features.step import Step
from tabfit.features.transformers.base import OutputSources, Transformer
from tabfit.schema.columns import Columns
from tabfit.schema.dates import convert_to_days

MAX_CATEGORY_CODES = 255


@dataclass(frozen=True)
class FeaturePipeline:
    """After the steps, a remaining date becomes its days since 1970, and a label its code."""

    steps: list[Step]
    sources: OutputSources  # Each feature in order, with the input columns behind it.
    category_codes: dict[str, dict[str, int]]  # Rare and unseen labels have none, and are missing.

    @classmethod
    def from_steps(cls, inputs: list[str], steps: list[Step], transformed: Columns) -> Self:
        """`transformed` holds the training rows' columns after the fitted `steps`."""
        if not transformed:
            raise TabfitError("params.yaml: preprocess.steps drops every column. Keep one.")
        sources = {name: [name] for name in inputs}
        for step in steps:
            sources |= {
                output: list(dict.fromkeys(source for name in names for source in sources[name]))
                for output, names in step.outputs.items()
            }
        category_codes = {
            name: _assign_codes(values)
            for name, values in transformed.items()
            if values.dtype == object
        }
        return cls(steps, {name: sources[name] for name in transformed}, category_codes)

    @property
    def feature_names(self) -> list[str]:
        return list(self.sources)

    @property
    def category_labels(self) -> dict[int, list[str]]:
        """The labels of each categorical feature, by the feature's index and in code order."""
        codes = self.category_codes
        return {index: [*codes[name]] for index, name in enumerate(self.sources) if name in codes}

    @property
    def composite_indices(self) -> list[int]:
        """The features that also depend on columns besides their sources."""
        names = {
            list(step.outputs)[output]
            for step in self.steps
            if isinstance(step.transformer, Transformer)
            for output in step.transformer.composite_outputs
        }
        return [index for index, name in enumerate(self.sources) if name in names]

    def transform(self, columns: Columns) -> np.ndarray:
        for step in self.steps:
            columns = step.transform(columns)
        return self.stack_features(columns)

    def stack_features(self, transformed: Columns) -> np.ndarray:
        features = []
        for name in self.sources:
            values = transformed[name]
            if name in self.category_codes:
                values = map_labels(values, self.category_codes[name], default=np.nan)
            features.append(convert_to_days(values) if values.dtype.kind == "M" else values)
        with np.errstate(over="ignore"):  # An infinity is clipped next.
            return convert_to_float32(np.stack(features, axis=1, dtype=np.float32))


def _assign_codes(labels: np.ndarray) -> dict[str, int]:
    counts = pd.Series(labels, dtype=object).value_counts()
    frequent = counts.index[counts > 1][:MAX_CATEGORY_CODES]
    return {label: code for code, label in enumerate(sorted(frequent))}
