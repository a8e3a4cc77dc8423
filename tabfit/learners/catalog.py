"""The learners that a candidate can name."""

import inspect
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from tabfit.common.errors import TabfitError, suggest_choice
from tabfit.common.imports import import_object, is_import_path
from tabfit.common.settings import Settings, call_with_settings, parse_settings
from tabfit.learners.sklearn_adapters import Family, SklearnLearner
from tabfit.learners.task import Learner


@dataclass(frozen=True)
class LearnerSpec:
    import_path: str
    family: Family = "other"  # For a scikit-learn class: how its fitted state becomes data.
    takes_any_loss: bool = False  # Otherwise it fits least squares, on reweighted rows.
    takes_constraints: bool = False
    lazy_modules: tuple[str, ...] = ()  # Slow imports that its module leaves until the first fit.
    defaults: dict[str, Any] = field(default_factory=dict)
    space: dict[str, Any] = field(default_factory=dict)  # The default search space of `tune`.


def _make_log_range(low: float, high: float) -> dict[str, Any]:
    return {"low": low, "high": high, "log": True}


BOOSTER_SPACE = {
    "max_depth": [3, 4, 5, 6, 8, 10],
    "min_child_samples": [1, 3, 10, 30],
    "colsample_bynode": [0.15, 0.3, 0.5, 0.8],
    "reg_lambda": [0, 1, 10, 50],
}
MAX_SPLIT_FEATURES = 100  # By default. More would cost time on a wide table, and gain nothing.
FOREST_SPACE = {"max_features": [0.2, 0.35, 0.6, 1.0], "min_samples_leaf": [1, 2, 4, 8]}

LEARNERS = {
    "mean": LearnerSpec("sklearn.dummy.DummyRegressor", "constant", takes_constraints=True),
    "linear": LearnerSpec("sklearn.linear_model.LinearRegression", "linear"),
    "ridge": LearnerSpec(
        "sklearn.linear_model.Ridge", "linear", space={"alpha": _make_log_range(0.01, 1000)}
    ),
    "tree": LearnerSpec(
        "sklearn.tree.DecisionTreeRegressor", "trees", space={"min_samples_leaf": [1, 5, 20]}
    ),
    "random_forest": LearnerSpec(
        "sklearn.ensemble.RandomForestRegressor", "trees", space=FOREST_SPACE
    ),
    "extra_trees": LearnerSpec(
        "sklearn.ensemble.ExtraTreesRegressor",
        "trees",
        defaults={"n_estimators": 60, "max_features": 0.4},
        space=FOREST_SPACE,
    ),
    "svr": LearnerSpec("sklearn.svm.SVR", "svm", space={"C": _make_log_range(0.1, 30)}),
    "kernel": LearnerSpec("tabfit.learners.gaussian_process.GaussianProcessLearner"),
    "network": LearnerSpec(
        "tabfit.learners.mlp.MLPLearner",
        takes_any_loss=True,
        takes_constraints=True,
        space={
            "learning_rate": _make_log_range(0.001, 0.02),
            "weight_decay": _make_log_range(0.02, 2),
        },
    ),
    "xgboost": LearnerSpec(
        "tabfit.learners.boosting.XGBoostLearner",
        takes_any_loss=True,
        takes_constraints=True,
        space=BOOSTER_SPACE,
    ),
    "lightgbm": LearnerSpec(
        "tabfit.learners.boosting.LightGBMLearner",
        takes_any_loss=True,
        takes_constraints=True,
        lazy_modules=("lightgbm",),
        space={**BOOSTER_SPACE, "num_leaves": [16, 48, 128]},
    ),
}


def get_learner_spec(name: str, key: str) -> LearnerSpec:
    if is_import_path(name):
        return LearnerSpec(name)
    if name not in LEARNERS:
        raise TabfitError(
            f'params.yaml: {key}.learner is "{name}", which is neither a built-in learner nor an '
            f"import path. {suggest_choice(name, LEARNERS)}"
        )
    return LEARNERS[name]


def make_learner(name: str, arguments: Mapping[str, Any], key: str) -> Learner:
    """Build the learner `name` of the candidate at `key` in params.yaml."""
    spec = get_learner_spec(name, key)
    factory = import_object(spec.import_path, key)
    is_default_fraction = "max_features" in spec.defaults.keys() - arguments
    arguments = {**spec.defaults, **arguments}
    if inspect.isclass(factory) and issubclass(factory, Settings):
        return parse_settings(key, arguments, factory)  # type: ignore[return-value]
    if not hasattr(factory, "predict"):
        raise TabfitError(f'params.yaml: {key} names "{name}", which is no regressor class.')
    estimator = call_with_settings(factory, arguments, key)
    return SklearnLearner(
        estimator, spec.family, MAX_SPLIT_FEATURES if is_default_fraction else None
    )
