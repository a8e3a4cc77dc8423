"""Target encoding of integers that name things, such as store numbers, instead of counting them."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from tabfit.features.transformers.base import FitContext, OutputSources, Transformer
from tabfit.features.transformers.target_encoding import fit_label_effects

MIN_CODE_COUNT = 5
MIN_ROWS_PER_CODE = 3
# Neighboring values of a quantity have similar mean targets, and those of a code do not.
MIN_ROUGHNESS = 2.5  # In multiples of what sampling noise explains.
MIN_ROUGH_VARIANCE_FRACTION = 0.005


@dataclass(eq=False, repr=False)
class IntegerCodeEncoder(Transformer):
    """Encodes each column whose mean target jumps erratically from one value to the next."""

    uses_target = True
    stored_training_data = "each label's mean target"

    columns_: list[int] = field(init=False)
    values_: list[np.ndarray] = field(init=False)
    effects_: list[np.ndarray] = field(init=False)

    def fit_array(self, X: np.ndarray, context: FitContext) -> np.ndarray:
        self.columns_, self.values_, self.effects_, outputs = [], [], [], []
        for column in range(X.shape[1]):
            values, codes = np.unique(X[:, column], return_inverse=True)
            if not context.get_sign(column) and _is_rough(codes, context.y):
                effects, cross_fitted = fit_label_effects(codes, context, "auto")
                self.columns_.append(column)
                self.values_.append(values)
                self.effects_.append(effects)
                outputs.append(cross_fitted)
        return np.reshape(outputs, (len(outputs), len(X))).T

    def transform_array(self, X: np.ndarray) -> np.ndarray:
        outputs = np.zeros((len(X), len(self.columns_)))
        for index, values in enumerate(X[:, self.columns_].T):
            known, effects = self.values_[index], self.effects_[index]
            codes = np.searchsorted(known, values).clip(max=len(known) - 1)
            is_known = (known[codes] == values) | (np.isnan(known[codes]) & np.isnan(values))
            outputs[:, index] = np.where(is_known, effects[codes], 0)
        return outputs

    def get_output_sources(self, inputs: Sequence[str]) -> OutputSources:
        return {f"{inputs[column]}: mean target": [inputs[column]] for column in self.columns_}


def could_be_code(values: np.ndarray) -> bool:
    present = values[~np.isnan(values)]
    return not np.any(present % 1) and (
        MIN_CODE_COUNT <= len(np.unique(present)) <= len(present) / MIN_ROWS_PER_CODE
    )


def _is_rough(codes: np.ndarray, y: np.ndarray) -> bool:
    """Test the second differences of the mean targets against their sampling noise."""
    counts = np.bincount(codes)
    if not MIN_CODE_COUNT <= len(counts) < len(y):
        return False
    means = np.bincount(codes, y) / counts
    within = np.sum((y - means[codes]) ** 2) / (len(y) - len(counts))
    squares = np.diff(means, 2) ** 2
    noise = within * np.convolve(1 / counts, [1, 4, 1], "valid")
    # The median of a chi-square variable is 0.455. Medians ignore a single step in a quantity.
    is_significant = np.median(squares / (noise + 1e-300)) > 0.455 * MIN_ROUGHNESS
    return bool(
        is_significant and np.median(squares) > 6 * 0.455 * MIN_ROUGH_VARIANCE_FRACTION * y.var()
    )
