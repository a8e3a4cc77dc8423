"""Gradient boosting, with early stopping on the validation rows."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, Any

import numpy as np
from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt
lazy import lightgbm
lazy import xgboost

from tabfit.common.parallel import get_thread_count
from tabfit.common.sampling import sample_indices
from tabfit.common.settings import Settings
from tabfit.learners.compiled.binned_trees import MAX_THRESHOLDS
from tabfit.learners.costs import estimate_tree_cost
from tabfit.learners.proxy import compute_importances
from tabfit.learners.task import FitResult, Task
from tabfit.learners.tree_conversion import convert_trees, read_lightgbm_trees
from tabfit.learners.trees import TreeEnsemble
from tabfit.learners.xgboost_options import MAX_LEAF_VALUE, GradientCallback, make_train_options
from tabfit.metrics.losses import SquaredLoss

type Fraction = Annotated[float, Field(gt=0, le=1)]

ROWS_PER_BIN = 100
MIN_BINS, MIN_WIDE_BINS, MAX_NARROW_COLUMNS = 128, 64, 60
CHECKS_PER_STOPPING_PERIOD = 8
MAX_CONTINUOUS_COLUMNS, MIN_CONTINUOUS_VALUES = 120, 16


@dataclass(frozen=True)
class Schedule:
    learning_rate: float
    max_rounds: int
    early_stopping_rounds: int

    def grow_trees(
        self, grow_tree: Callable[[int], object], compute_error: Callable[[], float] | None
    ) -> int | None:
        """Return the best tree count, or None without `compute_error`, which stops early."""
        interval, errors = max(self.early_stopping_rounds // CHECKS_PER_STOPPING_PERIOD, 1), {}
        for count in range(1, self.max_rounds + 1):
            grow_tree(count - 1)
            if compute_error and (count % interval == 0 or count == self.max_rounds):
                errors[count] = compute_error()
                if count - min(errors, key=errors.__getitem__) >= self.early_stopping_rounds:
                    break
        return min(errors, key=errors.__getitem__, default=None)


class BoosterSettings(Settings):
    learning_rate: PositiveFloat | None = None  # By default it follows the rows and the preset.
    n_estimators: PositiveInt | None = None  # The most trees that early stopping may reach.
    max_depth: PositiveInt = 6
    min_child_samples: PositiveInt = 5
    subsample: Fraction = 0.8
    colsample_bynode: Fraction = 0.4
    reg_lambda: NonNegativeFloat = 1

    def make_schedule(self, task: Task, base_rate: float) -> Schedule:
        """`base_rate` is the default learning rate at 10,000 rows."""
        size_factor = min(max(len(task.train.y) / 10_000, 0.3), 25) ** 0.4
        rate = self.learning_rate or min(base_rate * size_factor / task.effort, 0.3)
        limit = self.n_estimators or int(800 * max(task.effort, 0.5))
        return Schedule(rate, task.iteration_count or limit, min(max(int(2 / rate), 10), 100))


class XGBoostLearner(BoosterSettings):
    def make_options(self, task: Task) -> tuple[dict[str, Any], Schedule]:
        """Return the arguments of `xgboost.train` but for the matrix, and the schedule."""
        schedule = self.make_schedule(task, base_rate=0.04)
        parameters = {
            "learning_rate": schedule.learning_rate,
            "min_child_weight": min(self.min_child_samples, len(task.train.y) // 10),
            "max_bin": count_bins(task, MAX_THRESHOLDS),
            "seed": task.seed,
            "nthread": get_thread_count(),
            **self.model_dump(include={"max_depth", "subsample", "colsample_bynode", "reg_lambda"}),
        }
        options = make_train_options(parameters, task.loss, task.monotone_signs)
        return options | {"num_boost_round": schedule.max_rounds, "verbose_eval": False}, schedule

    def fit(self, task: Task) -> FitResult:
        options, schedule = self.make_options(task)
        importances = compute_importances(task.train.X, task.train.y)
        train = xgboost.QuantileDMatrix(
            screen_columns(task.train.X, lambda: importances),
            task.train.y,
            weight=task.train.weights,
            feature_weights=compute_feature_weights(importances),
            max_bin=options["params"]["max_bin"],
            nthread=get_thread_count(),
        )
        booster, compute_error = xgboost.Booster(options["params"], [train]), None
        if (valid := task.valid) and not task.iteration_count:
            matrix = xgboost.DMatrix(valid.X, nthread=get_thread_count())

            def compute_error() -> float:  # The booster caches the earlier trees' sums.
                return valid.compute_error(booster.predict(matrix, validate_features=False))

        count = schedule.grow_trees(
            lambda index: booster.update(train, index, options["obj"]), compute_error
        )
        trees = TreeEnsemble.from_booster(booster)
        return FitResult(trees, count, estimate_tree_cost(trees))


class LightGBMLearner(BoosterSettings):
    num_leaves: Annotated[int, Field(ge=2)] = 48
    extra_trees: bool = True  # Random thresholds make it smoother, and less like XGBoost.

    def fit(self, task: Task) -> FitResult:
        schedule = self.make_schedule(task, base_rate=0.05)
        parameters: dict[str, Any] = {
            **self.model_dump(exclude={"n_estimators"}),
            "objective": "l2",
            "metric": "None",
            "learning_rate": schedule.learning_rate,
            "min_child_samples": max(min(self.min_child_samples, len(task.train.y) // 10), 1),
            "min_data_in_bin": 1,
            "max_bin": count_bins(task, 127),
            "subsample_freq": 1,
            "seed": task.seed,
            "num_threads": get_thread_count(),
            "deterministic": True,
            "force_col_wise": True,
            "feature_pre_filter": False,
            "verbosity": -1,
        }
        if any(task.monotone_signs):
            parameters["monotone_constraints"] = list(task.monotone_signs)
        objective, compute_error = None, None
        if task.loss != SquaredLoss():
            parameters |= {"objective": "none", "max_delta_step": MAX_LEAF_VALUE}
            objective = GradientCallback(task.loss)
        X = screen_columns(task.train.X, lambda: compute_importances(task.train.X, task.train.y))
        train = lightgbm.Dataset(X, task.train.y, weight=task.train.weights, params=parameters)
        booster = lightgbm.Booster(parameters, train)
        if (valid := task.valid) and not task.iteration_count:
            booster.add_valid(
                train.create_valid(valid.X, np.zeros(len(valid.X)), params=parameters), "valid"
            )

            def compute_error() -> float:
                (result,) = booster.eval_valid(
                    lambda outputs, _: ("", valid.compute_error(outputs), False)
                )
                return float(result[2])

        count = schedule.grow_trees(lambda _: booster.update(fobj=objective), compute_error)
        text = booster.model_to_string(num_iteration=-1)
        trees = convert_trees(read_lightgbm_trees(text), task.train.X.shape[1])
        return FitResult(trees, count, estimate_tree_cost(trees))


def count_bins(task: Task, limit: int) -> int:
    """On few rows, the time of a split's search follows columns times bins."""
    row_count, column_count = task.train.X.shape
    min_bins = MIN_BINS if column_count <= MAX_NARROW_COLUMNS else MIN_WIDE_BINS
    return min(max(row_count // ROWS_PER_BIN, min_bins), limit)


def screen_columns(X: np.ndarray, get_importances: Callable[[], np.ndarray]) -> np.ndarray:
    """Make all but the strongest continuous columns constant, as their split search is costly."""
    if X.shape[1] <= MAX_CONTINUOUS_COLUMNS:
        return X
    sample = np.sort(X[sample_indices(len(X), 1000)], axis=0)
    value_counts = 1 + np.sum(np.diff(sample, axis=0) > 0, axis=0)
    continuous = np.flatnonzero(value_counts >= MIN_CONTINUOUS_VALUES)
    if len(continuous) <= MAX_CONTINUOUS_COLUMNS:
        return X
    weakest = continuous[np.argsort(-get_importances()[continuous], kind="stable")]
    return np.where(np.isin(np.arange(X.shape[1]), weakest[MAX_CONTINUOUS_COLUMNS:]), 0, X)


def compute_feature_weights(importances: np.ndarray) -> np.ndarray:
    """Return column sampling weights that follow importance, so splits seldom lack the best."""
    return (importances + 1e-6) ** 0.25
