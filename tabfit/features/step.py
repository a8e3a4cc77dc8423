"""A fitted step: a transformer on some columns, whose outputs join or replace them."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from tabfit.common.errors import TabfitError
from tabfit.common.pickling import EmbeddedCode
from tabfit.features.transformers.base import OutputSources, Transformer
from tabfit.schema.columns import Columns, convert_to_columns, convert_to_frame
from tabfit.schema.dates import convert_to_days


@dataclass(frozen=True)
class Step:
    transformer: Transformer | EmbeddedCode | None  # With None, the step only drops columns.
    inputs: list[str]
    outputs: OutputSources
    dropped: list[str]

    def transform(self, columns: Columns) -> Columns:
        transformed = None
        if isinstance(self.transformer, Transformer):
            X = stack_inputs(columns, self.inputs, self.transformer)
            transformed = self.transformer.transform_array(X)
        elif self.transformer:
            transformed = self.transformer.instance.transform(select_frame(columns, self.inputs))
        return self.merge_outputs(columns, transformed)

    def merge_outputs(self, columns: Columns, transformed: Any) -> Columns:
        merged = dict(columns)
        for name in self.dropped:
            del merged[name]
        if isinstance(transformed, np.ndarray) and transformed.dtype.kind in "fiub":
            merged.update(zip(self.outputs, np.asarray(transformed, float).T, strict=True))
        elif transformed is not None:
            dense = transformed.toarray() if hasattr(transformed, "toarray") else transformed
            frame = pd.DataFrame(dense).set_axis(list(self.outputs), axis=1).infer_objects()
            merged.update(convert_to_columns(frame))
        return merged


def stack_inputs(columns: Columns, names: list[str], transformer: Transformer) -> np.ndarray:
    """Return the array that a built-in transformer takes. A date becomes its days since 1970."""
    if transformer.takes_labels:
        return np.array([_convert_to_labels(columns[name]) for name in names], object).T
    arrays = []
    for name in names:
        values = columns[name]
        if values.dtype == object:
            if not transformer.keeps_input_types:
                raise TabfitError(f'it takes numbers, but "{name}" holds labels. Encode it first.')
            values = np.where(values == "", np.array(np.nan, object), values)
        arrays.append(convert_to_days(values) if values.dtype.kind == "M" else values)
    return np.array(arrays).T


def select_frame(columns: Columns, names: list[str]) -> pd.DataFrame:
    return convert_to_frame({name: columns[name] for name in names})


def _convert_to_labels(values: np.ndarray) -> np.ndarray:
    if values.dtype == object:
        return values
    return np.where(pd.isna(values), "", values.astype(str)).astype(object)
