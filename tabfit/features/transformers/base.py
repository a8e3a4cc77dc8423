"""The base class of the built-in transformers."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
lazy from sklearn.utils import InputTags, Tags, TargetTags, TransformerTags
lazy from sklearn.utils.validation import check_is_fitted, validate_data

from tabfit.splitting.folds import CVSplits, FoldSplitter

INNER_FOLD_COUNT = 10

type OutputSources = dict[str, list[str]]  # Each output's name, with the inputs behind it.


@dataclass(frozen=True)
class FitContext:
    """What a transformer may know of the training rows, besides its inputs."""

    y: np.ndarray
    weights: np.ndarray
    splitter: FoldSplitter
    signs: tuple[int, ...] = ()  # Each input's monotonic constraint: 1, -1, or 0 for none.

    @cached_property
    def inner_splits(self) -> CVSplits:
        return self.splitter.make_inner_splits(INNER_FOLD_COUNT)

    def get_sign(self, column: int) -> int:
        return self.signs[column] if self.signs else 0


@dataclass(eq=False, repr=False)
class Transformer:
    """A scikit-learn transformer, whose array methods a pipeline calls without input checks.

    A subclass is a dataclass. Its parameters are its init fields, and its learned state is the
    fields with `init=False`; a model file stores both. It follows scikit-learn's protocol without
    inheriting from it, because importing scikit-learn would double the start-up time of a command.
    """

    uses_target: ClassVar[bool] = False
    takes_labels: ClassVar[bool] = False  # Every input comes as text, with "" for a missing one.
    keeps_input_types: ClassVar[bool] = False  # Labels may come beside numbers; missing is NaN.
    is_monotonic: ClassVar[bool] = False  # Each output never falls as its one source rises.
    # The indices of outputs that also depend on columns besides their sources.
    composite_outputs: ClassVar[tuple[int, ...]] = ()
    stored_training_data: ClassVar[str | None] = None  # For the card's `holds`.

    def fit_array(self, X: np.ndarray, context: FitContext) -> np.ndarray | None:
        """Learn the state. Return the training rows' outputs if they must be cross-fitted."""
        return None

    def transform_array(self, X: np.ndarray) -> np.ndarray:
        raise NotImplementedError

    def get_output_sources(self, inputs: Sequence[str]) -> OutputSources:
        return {name: [name] for name in inputs}

    def get_output_signs(self, inputs: Sequence[str], signs: Sequence[int]) -> list[int | None]:
        """Return the constraint that each output needs, or None where none could hold `signs`."""
        by_name = dict(zip(inputs, signs, strict=True))
        output_signs: list[int | None] = []
        for sources in self.get_output_sources(inputs).values():
            if not any(by_name[name] for name in sources):
                output_signs.append(0)
            else:
                output_signs.append(by_name[sources[0]] if self.is_monotonic else None)
        return output_signs

    def fit_transform_array(self, X: np.ndarray, context: FitContext) -> np.ndarray:
        cross_fitted = self.fit_array(X, context)
        return self.transform_array(X) if cross_fitted is None else cross_fitted

    def fit(
        self, X: ArrayLike, y: ArrayLike | None = None, splitter: FoldSplitter | None = None
    ) -> Self:
        self.fit_transform(X, y, splitter)
        return self

    def fit_transform(
        self, X: ArrayLike, y: ArrayLike | None = None, splitter: FoldSplitter | None = None
    ) -> np.ndarray:
        if self.uses_target:
            values, target = validate_data(self, X, y, y_numeric=True, **self._check_options)
        else:
            values, target = validate_data(self, X, **self._check_options), ()
        splitter = splitter or FoldSplitter(len(values))
        context = FitContext(np.asarray(target, float), np.ones(len(values)), splitter)
        return self.fit_transform_array(self._convert_input(values), context)

    def transform(self, X: ArrayLike) -> np.ndarray:
        check_is_fitted(self)
        values = validate_data(self, X, reset=False, **self._check_options)
        return self.transform_array(self._convert_input(values))

    def get_feature_names_out(self, input_features: Sequence[str] | None = None) -> np.ndarray:
        check_is_fitted(self)
        if input_features is None:
            default_names = [f"x{index}" for index in range(vars(self)["n_features_in_"])]
            input_features = getattr(self, "feature_names_in_", default_names)
        return np.array(list(self.get_output_sources(list(input_features))), object)

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in fields(self) if field.init}

    def set_params(self, **parameters: Any) -> Self:
        vars(self).update(parameters)
        return self

    @property
    def _check_options(self) -> dict[str, Any]:
        return {"dtype": None if self.takes_labels else float, "ensure_all_finite": "allow-nan"}

    def _convert_input(self, X: np.ndarray) -> np.ndarray:
        if not self.takes_labels:
            return X
        return np.frompyfunc(lambda value: str(value) if value == value else "", 1, 1)(X)

    def __sklearn_tags__(self) -> Tags:
        labels = self.takes_labels
        return Tags(
            estimator_type=None,
            target_tags=TargetTags(required=self.uses_target),
            transformer_tags=TransformerTags(),
            input_tags=InputTags(allow_nan=True, string=labels, categorical=labels),
        )
