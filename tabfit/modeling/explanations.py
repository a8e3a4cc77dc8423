"""Each input column's effect on a prediction.

Boosters give exact TreeSHAP values. Other members are explained through a surrogate model: a
booster that is fitted to their predictions. The effect of a composite feature, such as a kriged
estimate, is redistributed to the other features by a second surrogate, fitted to that effect.
Where the first surrogate's R² is under `MIN_FIDELITY`, the whole model is explained by permutation
Shapley values instead.
"""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any, Literal, Self

import numpy as np
import pandas as pd
lazy import xgboost

from tabfit.common.sampling import sample_indices
from tabfit.features.pipeline import FeaturePipeline
from tabfit.features.target import TargetTransformer
from tabfit.learners.proxy import fit_proxy_model
from tabfit.learners.trees import TreeEnsemble
from tabfit.modeling.members import Member, predict_ensemble
from tabfit.schema.columns import Columns, Schema, get_source_name
lazy from tabfit.modeling.permutation_shapley import estimate_shapley_values
lazy from tabfit.modeling.typical import find_reference_rows

type ExplanationMethod = Literal["tree_shap", "surrogate", "permutation"]

MIN_FIDELITY = 0.9
MAX_SURROGATE_ROWS = 8000
# TreeSHAP takes seconds per row on a forest of fully grown trees, which is far larger than this.
MAX_EXACT_MODEL_BYTES = 8_000_000


@dataclass(frozen=True)
class Explainer:
    surrogate: Member | None
    fidelity: float  # The surrogate's R² against the members that it replaces.
    composite_indices: list[int]
    composite_surrogate: Member | None = None
    reference_rows: list[dict[str, Any]] = field(default_factory=list)  # For "permutation".
    # Subtracted from the effects, as a booster's own base value follows its row weights.
    mean_effects: np.ndarray | float = 0.0

    @property
    def method(self) -> ExplanationMethod:
        if self.reference_rows:
            return "permutation"
        return "surrogate" if self.surrogate else "tree_shap"

    @classmethod
    def fit(cls, members: list[Member], X: np.ndarray, composite_indices: list[int]) -> Self:
        X = X[sample_indices(len(X), MAX_SURROGATE_ROWS)]
        explainer = cls(None, 1.0, composite_indices)
        if opaque := [member for member in members if not _has_exact_effects(member)]:
            explainer = cls(*_fit_surrogate(X, predict_ensemble(opaque, X)), composite_indices)
        X = X[sample_indices(len(X), MAX_SURROGATE_ROWS // 2)]
        predictions = predict_ensemble(members, X)
        _, effects = explainer.compute_effects(members, X, predictions, approximate=True)
        explainer = replace(explainer, mean_effects=effects.mean(axis=0))
        if not composite_indices:
            return explainer
        X[:, composite_indices] = 0
        composite_surrogate, _ = _fit_surrogate(X, effects[:, composite_indices].sum(axis=1))
        return replace(explainer, composite_surrogate=composite_surrogate)

    def choose_method(self, frame: pd.DataFrame, schema: Schema) -> Self:
        """Take reference rows from the training `frame` if the surrogate is too inaccurate."""
        if self.fidelity >= MIN_FIDELITY:
            return self
        return replace(self, reference_rows=find_reference_rows(frame, schema))

    def compute_permutation_effects(
        self, predict: Callable[[Columns], np.ndarray], columns: Columns, schema: Schema
    ) -> tuple[float, np.ndarray]:
        """Return the base value and each input's effect, which add up to `predict(columns)`."""
        references, _ = schema.read(pd.DataFrame(self.reference_rows, dtype=object))
        groups: dict[object, list[str]] = {}
        for name in columns:  # The coordinates change together, and so do a value and its unit.
            key = schema.coordinates if name in schema.coordinates else get_source_name(name)
            groups.setdefault(key, []).append(name)
        return estimate_shapley_values(predict, columns, references, list(groups.values()))

    def compute_effects(
        self,
        members: list[Member],
        X: np.ndarray,
        predictions: np.ndarray,
        approximate: bool = False,
    ) -> tuple[float, np.ndarray]:
        """Return the base value and each feature's effect, which add up to `predictions`.

        `approximate` follows only each row's own path through a tree, which suffices in bulk.
        """
        matrix = xgboost.DMatrix(X, nthread=1)
        explained = [*filter(_has_exact_effects, members), *filter(None, [self.surrogate])]
        bases, member_effects = zip(
            *(_compute_shap_values(member, matrix, approximate) for member in explained),
            strict=True,
        )
        base, effects = sum(bases), np.sum(member_effects, axis=0)
        if self.composite_surrogate:
            _, redistributed = _compute_shap_values(self.composite_surrogate, matrix, approximate)
            effects += redistributed
            effects[:, self.composite_indices[0]] -= redistributed.sum(axis=1)
        # The surrogate's error, and what a bound clips, is divided in proportion to the effects.
        magnitudes = np.abs(effects) + 1e-300
        remainders = predictions - base - effects.sum(axis=1)
        fractions = magnitudes / magnitudes.sum(axis=1, keepdims=True)
        effects += remainders[:, None] * fractions - self.mean_effects
        return base + float(np.sum(self.mean_effects)), effects


def sum_effects_by_input(
    effects: np.ndarray, pipeline: FeaturePipeline, inputs: list[str]
) -> np.ndarray:
    """Divide each feature's effect equally among the input columns that it is made from."""
    indices = {name: index for index, name in enumerate(inputs)}
    sums = np.zeros((len(inputs), len(effects)))
    for effect, sources in zip(effects.T, pipeline.sources.values(), strict=True):
        sums[[indices[name] for name in sources]] += effect / len(sources)
    return sums.T


def _fit_surrogate(X: np.ndarray, values: np.ndarray) -> tuple[Member, float]:
    """Return a booster that is fitted to `values`, and its R² on held-out rows."""
    scaler, is_valid = TargetTransformer.fit(values, "none"), np.arange(len(X)) % 8 == 0
    scaled = scaler.transform(values)
    # Column subsampling would credit columns that are merely correlated with the true one.
    trees = fit_proxy_model(X[~is_valid], scaled[~is_valid], tree_count=120, column_fraction=1)
    unexplained = np.mean((trees.predict(X[is_valid]) - scaled[is_valid]) ** 2)
    return Member("surrogate", scaler, trees), float(1 - unexplained)


def _compute_shap_values(
    member: Member, matrix: xgboost.DMatrix, approximate: bool
) -> tuple[float, np.ndarray]:
    """Return a member's weighted base value and SHAP values, in the target's units."""
    assert isinstance(member.predictor, TreeEnsemble)
    contributions = member.predictor.booster.predict(
        matrix, pred_contribs=True, approx_contribs=approximate
    ).astype(float)
    values, bias = contributions[:, :-1], contributions[:1, -1]
    # Under a log or root transform, values are scaled by the secant from base to prediction.
    totals = values.sum(axis=1)
    totals = np.where(np.abs(totals) < 1e-6, 1e-6, totals)
    base = member.target_transformer.inverse_transform(bias)
    secants = (member.target_transformer.inverse_transform(bias + totals) - base) / totals
    return member.weight * float(base[0]), member.weight * values * secants[:, None]


def _has_exact_effects(member: Member) -> bool:
    trees = member.predictor
    return isinstance(trees, TreeEnsemble) and len(trees.model_bytes) <= MAX_EXACT_MODEL_BYTES
