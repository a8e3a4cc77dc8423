"""One fold while its features are being built."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

import numpy as np

from tabfit.features.catalog import STEPS
from tabfit.features.outliers import find_outliers
from tabfit.features.pipeline import FeaturePipeline
from tabfit.features.prepared import Fold, Targets
from tabfit.features.screening import find_weak_columns
from tabfit.features.settings import PreprocessSettings, StepSettings
from tabfit.features.step import Step
from tabfit.features.step_fitting import fit_step, select_columns
from tabfit.features.target import TargetMethod, TargetTransformer, find_symmetric_method
from tabfit.features.transformers.base import FitContext
from tabfit.features.transformers.date_parts import DATE_PARTS
from tabfit.features.trend.fitting import TimeColumn, fit_trend
from tabfit.features.trend.index import Adjustment, Trend, convert_times
from tabfit.learners.proxy import fit_proxy_model
from tabfit.learners.trees import TreeEnsemble
from tabfit.metrics.objectives import Objective
from tabfit.schema.columns import Columns, Schema, take_rows
from tabfit.splitting.folds import FoldSplitter

PROXY_TREE_COUNT = 80


@dataclass(frozen=True)
class TrainingData:
    """All training rows, and what every fold shares."""

    columns: Columns
    y: np.ndarray
    weights: np.ndarray
    schema: Schema
    splitter: FoldSplitter
    objective: Objective
    time_proxies: list[str]  # The event time and the inputs that restate it. No learner sees them.

    @cached_property
    def times(self) -> np.ndarray:
        return convert_times(self.columns[self.time_proxies[0]])


@dataclass(frozen=True)
class FoldState:
    data: TrainingData
    train: np.ndarray
    valid: np.ndarray
    train_columns: Columns
    valid_columns: Columns
    valid_weights: np.ndarray
    settings: PreprocessSettings  # The choices so far.
    monotone_signs: dict[str, int]
    steps: list[Step] = field(default_factory=list)
    trend: Trend | None = None
    weak_columns: frozenset[str] = frozenset()  # No learner sees them.

    @classmethod
    def from_split(
        cls, data: TrainingData, train: np.ndarray, valid: np.ndarray, settings: PreprocessSettings
    ) -> Self:
        """Start with no step, and with the target transform that the rows' shape suggests."""
        state = cls(
            data,
            train,
            valid,
            take_rows(data.columns, train),
            take_rows(data.columns, valid),
            data.weights[valid],
            settings.model_copy(update={"steps": [], "trend": "none", "half_life": None}),
            dict.fromkeys(settings.increasing, 1) | dict.fromkeys(settings.decreasing, -1),
        )
        if settings.outliers == "auto":
            state = state._remove_outliers()
        if settings.target == "auto":
            method = data.objective.target_method or find_symmetric_method(data.y[state.train])
            state = state.change_settings(target=method)
        return state

    def change_settings(self, **changes: object) -> Self:
        return replace(self, settings=self.settings.model_copy(update=changes))

    def add_trend(self, method: str) -> Self:
        data, name = self.data, self.data.time_proxies[0]
        time = TimeColumn(name, data.columns[name].dtype.kind == "M", data.times[self.train])
        cycles = [DATE_PARTS[part](time.values) for part in ("weekday", "hour") if time.is_date]
        X = np.column_stack([self._stack_train(), *cycles]).astype(np.float32)
        y, weights = data.y[self.train], data.weights[self.train]
        trend = fit_trend(time, X, y, weights, method == "multiplicative")
        return replace(self.change_settings(trend=method), trend=trend)

    def add_step(self, settings: StepSettings) -> Self:
        targets = self._get_targets(self.train, self._train_weights)
        y = targets.adjusted
        y = TargetTransformer.fit(y, self._feature_method, standardize=False).transform(y)
        context = FitContext(y, targets.weights, self.data.splitter.take_rows(self.train))
        recorded = self.change_settings(steps=[*self.settings.steps, settings])
        if settings.use == "screen":
            weak_columns = find_weak_columns(self.screenable_columns, context)
            return replace(recorded, weak_columns=frozenset(weak_columns))
        if settings.columns and (spec := STEPS.get(settings.use)) and spec.skips_weak_columns:
            if not (names := [name for name in settings.columns if name not in self.weak_columns]):
                return recorded
            settings = settings.model_copy(update={"columns": names})
        step, train_columns, signs = fit_step(
            settings, self.train_columns, context, self.data.schema, self.monotone_signs
        )
        if len(self.valid):
            valid_columns = step.transform(self.valid_columns)
        else:
            valid_columns = take_rows(train_columns, self.valid)
        return replace(
            recorded,
            train_columns=train_columns,
            valid_columns={name: valid_columns[name] for name in train_columns},
            monotone_signs=signs,
            steps=[*self.steps, step],
        )

    def try_step(self, settings: StepSettings) -> Self:
        """Add the step, unless its inputs are gone or it changes no column."""
        if not set(settings.columns or ()) <= set(self.train_columns):
            return self
        extended = self.add_step(settings)
        is_unchanged = list(extended.train_columns) == list(self.train_columns)
        return self if is_unchanged and extended.weak_columns == self.weak_columns else extended

    def try_target_method(self, method: TargetMethod) -> Self:
        """Switch to `method`, unless this fold's targets need no transform at all."""
        is_fixed = self.settings.target in (method, "none")
        return self if is_fixed else self.change_settings(target=method)

    def set_validation_rows(self, valid: np.ndarray) -> Self:
        """Replace the validation rows of a state that has no steps yet."""
        columns, weights = take_rows(self.data.columns, valid), self.data.weights[valid]
        return replace(self, valid=valid, valid_columns=columns, valid_weights=weights)

    def repeat_choices(self, train: np.ndarray, valid: np.ndarray, **changes: object) -> FoldState:
        """Build a state with the same settings, apart from `changes`, on other rows."""
        settings = self.settings.model_copy(update={"outliers": "keep", **changes})
        state = FoldState.from_split(self.data, train, valid, settings)
        if self.trend:
            state = state.add_trend(settings.trend)
        for step in settings.steps:
            state = state.try_step(step)
        return state.change_settings(half_life=settings.half_life)

    def remove_constraints(self) -> FoldState:
        state = self.repeat_choices(self.train, self.valid, increasing=[], decreasing=[])
        return replace(state, valid_weights=self.valid_weights)

    @property
    def screenable_columns(self) -> Columns:
        """The numbers and categories, apart from coordinates, time and constrained inputs."""
        columns, schema = self.train_columns, self.data.schema
        exempt = {*schema.coordinates, *self.data.time_proxies, *self.monotone_signs}
        names = select_columns("number", columns, schema) + select_columns(
            "category", columns, schema
        )
        return {name: columns[name] for name in names if name not in exempt}

    @cached_property
    def pipeline(self) -> FeaturePipeline:
        hidden = {*self.data.time_proxies, *self.weak_columns}
        visible = {name: v for name, v in self.train_columns.items() if name not in hidden}
        return FeaturePipeline.from_steps(
            self.data.schema.input_names, self.steps, visible or self.train_columns
        )

    @cached_property
    def proxy_error(self) -> float:
        """A proxy model's error on the validation rows."""
        targets = self._get_targets(self.valid, self.valid_weights)
        return targets.compute_error(self._valid_predictions, self.data.objective)

    @property
    def validation_residuals(self) -> np.ndarray:
        predictions = self._make_adjustment(self.valid).apply(self._valid_predictions)
        return np.asarray(self.data.y[self.valid] - predictions)

    def compute_residuals(self, indices: np.ndarray) -> np.ndarray:
        """Return the proxy model's residuals on any rows that it did not train on."""
        X = self.pipeline.transform(take_rows(self.data.columns, indices))
        predictions = self._make_adjustment(indices).apply(self._predict_adjusted(X))
        return np.asarray(self.data.y[indices] - predictions)

    def build_fold(self) -> Fold:
        X_train, X_valid = self._stack_train(), self.pipeline.stack_features(self.valid_columns)
        train_targets = self._get_targets(self.train, self._train_weights)
        return Fold(
            train=self.train,
            valid=self.valid,
            X_train=X_train,
            X_valid=X_valid,
            train_targets=replace(train_targets, expected=self._predict_adjusted(X_train)),
            valid_targets=self._get_targets(self.valid, self.valid_weights),
            target_method=self._target_method,
            feature_names=self.pipeline.feature_names,
            category_labels=self.pipeline.category_labels,
            monotone_signs=self._feature_signs,
        )

    @property
    def _target_method(self) -> TargetMethod:
        assert self.settings.target != "auto"
        return self.settings.target

    @property
    def _feature_method(self) -> TargetMethod:
        """The scale on which steps see the target. It does not depend on the learners' scale."""
        return find_symmetric_method(self.data.y[self.train])

    @property
    def _feature_signs(self) -> list[int]:
        return [self.monotone_signs.get(name, 0) for name in self.pipeline.feature_names]

    @property
    def _train_weights(self) -> np.ndarray:
        weights = self.data.weights[self.train]
        if isinstance(half_life := self.settings.half_life, float) and self.data.time_proxies:
            times = self.data.times[self.train]
            ages = np.nan_to_num(np.nanmax(times) - times, nan=np.nanmax(times) - np.nanmin(times))
            weights = weights * np.maximum(0.5 ** (ages / half_life), 1e-3)
        return weights

    @cached_property
    def _valid_predictions(self) -> np.ndarray:
        return self._predict_adjusted(self.pipeline.stack_features(self.valid_columns))

    def _stack_train(self) -> np.ndarray:
        return self.pipeline.stack_features(self.train_columns)

    @cached_property
    def _proxy_model(self) -> tuple[TargetTransformer, TreeEnsemble]:
        targets, objective = self._get_targets(self.train, self._train_weights), self.data.objective
        transformer = targets.fit_transformer(self._target_method, objective.loss)
        dataset = targets.make_dataset(self._stack_train(), transformer, objective)
        trees = fit_proxy_model(
            dataset.X,
            dataset.y,
            PROXY_TREE_COUNT,
            weights=dataset.weights,
            monotone_signs=self._feature_signs,
            loss=objective.loss,
        )
        return transformer, trees

    def _predict_adjusted(self, X: np.ndarray) -> np.ndarray:
        transformer, trees = self._proxy_model
        predictions = transformer.inverse_transform(trees.predict(X)) if len(X) else np.zeros(0)
        y = self.data.y[self.train]
        return np.maximum(predictions, 0.01 * y.mean()) if y.min() >= 0 else predictions

    def _make_adjustment(self, indices: np.ndarray) -> Adjustment:
        return self.trend.make_adjustment(self.data.times[indices]) if self.trend else Adjustment()

    def _get_targets(self, indices: np.ndarray, weights: np.ndarray) -> Targets:
        return Targets(self.data.y[indices], weights, self._make_adjustment(indices))

    def _remove_outliers(self) -> Self:
        """Take gross errors out of the training rows, and give them no say in any choice."""
        pipeline = FeaturePipeline.from_steps(self.data.schema.input_names, [], self.train_columns)
        is_train_outlier, is_valid_outlier = find_outliers(
            pipeline.stack_features(self.train_columns),
            self.data.y[self.train],
            pipeline.stack_features(self.valid_columns),
            self.data.y[self.valid],
        )
        state = replace(self, valid_weights=self.valid_weights * ~is_valid_outlier)
        if not is_train_outlier.any():
            return state
        kept = np.flatnonzero(~is_train_outlier)
        return replace(
            state, train=self.train[kept], train_columns=take_rows(self.train_columns, kept)
        )
