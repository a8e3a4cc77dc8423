"""Any scikit-learn regressor as a learner. Built-in ones are stored as plain arrays."""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
lazy import pandas as pd
lazy from sklearn.base import clone
lazy from sklearn.metrics.pairwise import pairwise_kernels
lazy from sklearn.utils.validation import has_fit_parameter

from tabfit.common.parallel import get_thread_count
from tabfit.common.pickling import EmbeddedCode
from tabfit.learners.costs import ROW_COST, estimate_kernel_cost, estimate_tree_cost
from tabfit.learners.preprocessing import NumericPreprocessor, PreprocessedPredictor
from tabfit.learners.reweighting import reweight_for_loss
from tabfit.learners.task import FitResult, Predictor, Task
from tabfit.learners.tree_conversion import convert_trees, read_sklearn_trees

type Family = Literal["constant", "linear", "svm", "trees", "other"]

MAX_KERNEL_ROWS = 1024  # Bounds the size of one kernel matrix.
MIN_LEAF_WEIGHT = 0.25  # As a fraction of the mean row's weight.


@dataclass(frozen=True)
class LinearPredictor:
    coef: np.ndarray
    intercept: float

    def predict(self, X: np.ndarray) -> np.ndarray:
        return np.asarray(X @ self.coef + self.intercept)


@dataclass(frozen=True)
class SupportVectorPredictor:
    stored_training_data = "some rows' features"

    support_vectors: np.ndarray
    dual_coef: np.ndarray
    intercept: float
    kernel: str
    kernel_parameters: dict[str, float]

    def predict(self, X: np.ndarray) -> np.ndarray:
        if not len(self.support_vectors):
            return np.full(len(X), self.intercept)
        chunks = np.array_split(X, len(X) // MAX_KERNEL_ROWS + 1)
        sums = [self._compute_kernel(chunk) @ self.dual_coef for chunk in chunks]
        return np.concatenate(sums) + self.intercept

    def _compute_kernel(self, X: np.ndarray) -> np.ndarray:
        return pairwise_kernels(
            X, self.support_vectors, self.kernel, filter_params=True, **self.kernel_parameters
        )


@dataclass(frozen=True)
class ExternalPredictor:
    code: EmbeddedCode
    column_names: list[str] | None  # None for a model of format 1, which was fitted on an array.

    def predict(self, X: np.ndarray) -> np.ndarray:
        rows = X if self.column_names is None else pd.DataFrame(X, columns=self.column_names)
        return np.ravel(self.code.instance.predict(rows))


@dataclass(frozen=True)
class SklearnLearner:
    estimator: Any
    family: Family
    max_split_features: int | None = None  # It caps a forest's fraction `max_features`.

    def fit(self, task: Task) -> FitResult:
        if self.family == "other":
            return self._fit_external(task)
        estimator, train = self._make_estimator(task.seed), reweight_for_loss(task)
        if self.family == "trees":  # Trees take missing values and category codes as they are.
            if train.weights is not None and not estimator.min_weight_fraction_leaf:
                # A leaf of light rows alone would give them the whole say in it.
                estimator.set_params(min_weight_fraction_leaf=MIN_LEAF_WEIGHT / len(train.y))
            if self.max_split_features:
                limit = self.max_split_features / train.X.shape[1]
                estimator.set_params(max_features=min(estimator.max_features, limit))
            estimator.fit(train.X, train.y, sample_weight=train.weights)
            fitted = getattr(estimator, "estimators_", [estimator])
            trees = convert_trees(read_sklearn_trees(fitted), train.X.shape[1])
            return FitResult(trees, prediction_cost=estimate_tree_cost(trees))
        preprocessor = NumericPreprocessor.fit(task, compress_tails=False)
        X = preprocessor.transform(train.X)
        estimator.fit(X, train.y, sample_weight=train.weights)
        predictor = PreprocessedPredictor(preprocessor, self._extract_predictor(estimator, X))
        cost = estimate_kernel_cost(len(getattr(estimator, "support_", ())), X.shape[1])
        return FitResult(predictor, prediction_cost=cost)

    def _fit_external(self, task: Task) -> FitResult:
        """A regressor that takes no `sample_weight` gets rows that are resampled by weight."""
        estimator, train = self._make_estimator(task.seed), task.train
        preprocessor = NumericPreprocessor.fit(task, compress_tails=False)
        names = preprocessor.name_outputs(task.feature_names, task.category_labels)
        X = pd.DataFrame(preprocessor.transform(train.X), columns=names)
        if train.weights is None:
            estimator.fit(X, train.y)
        elif has_fit_parameter(estimator, "sample_weight"):
            estimator.fit(X, train.y, sample_weight=train.weights)
        else:
            indices = np.searchsorted(np.cumsum(train.weights), np.arange(len(X)) + 0.5)
            estimator.fit(X.iloc[indices].reset_index(drop=True), train.y[indices])
        predictor = ExternalPredictor(EmbeddedCode(estimator), names)
        return FitResult(PreprocessedPredictor(preprocessor, predictor), prediction_cost=ROW_COST)

    def _make_estimator(self, seed: int) -> Any:
        estimator = clone(self.estimator)
        parameters = estimator.get_params(deep=False)
        defaults = {"random_state": seed}
        if self.family == "trees":
            defaults["n_jobs"] = get_thread_count()
        unset = {key: value for key, value in defaults.items() if parameters.get(key, 0) is None}
        return estimator.set_params(**unset) if unset else estimator

    def _extract_predictor(self, estimator: Any, X: np.ndarray) -> Predictor:
        match self.family:
            case "constant":
                return LinearPredictor(np.zeros(X.shape[1]), estimator.constant_.item())
            case "linear":
                return LinearPredictor(estimator.coef_, float(estimator.intercept_))
        # The documented meanings of SVR's named gamma values.
        gammas = {"scale": 1 / (X.shape[1] * (X.var() or 1)), "auto": 1 / X.shape[1]}
        gamma = float(gammas.get(estimator.gamma, estimator.gamma))
        return SupportVectorPredictor(
            estimator.support_vectors_,
            estimator.dual_coef_.ravel(),
            estimator.intercept_.item(),
            estimator.kernel,
            {"gamma": gamma, "degree": estimator.degree, "coef0": estimator.coef0},
        )
