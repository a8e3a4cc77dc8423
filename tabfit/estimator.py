"""tabfit's method as a scikit-learn estimator, with no DVC and no files."""

import os
import pkgutil
import re
import warnings
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import replace
from numbers import Integral
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.utils import Tags, check_array, check_consistent_length, column_or_1d
from sklearn.utils.validation import check_is_fitted, validate_data

from tabfit.common.errors import TabfitError
from tabfit.common.progress import show_progress
from tabfit.common.settings import parse_settings
from tabfit.features.settings import PreprocessSettings
from tabfit.io.arrow import convert_arrow_stream, is_arrow_stream
from tabfit.modeling.candidates import CompareSettings
from tabfit.modeling.plan import ModelSettings, TrainSettings
from tabfit.modeling.presets import PRESETS
from tabfit.modeling.serialization.card import build_card
from tabfit.modeling.training import fit_model
from tabfit.project.inference import get_roles, infer_training_choices
from tabfit.project.options import ModelOptions
from tabfit.project.split_choice import SplitRequest
from tabfit.project.table_setup import describe_exclusions
from tabfit.schema.settings import DataSettings
from tabfit.schema.table import TypedTable, parse_table
from tabfit.splitting.row_order import sort_training_rows
from tabfit.splitting.validation import make_splitter

MIN_ROWS = 4
# Messages name the keys of params.yaml and the options of `init`. These give the arguments' names.
ARGUMENT_NAMES = {
    r"(?s)\. [^.]*--(?:decimal|day-first).*": ". Convert the column to a numeric or date dtype.",
    r"params\.yaml: | in params\.yaml": "",
    r"\bdata\.columns\b": "roles",
    r"\bcompare\.seed\b": "random_state",
    r"\bsplit\.method\b": "split",
    r"(?:\b(?:compare|preprocess|train|split)\.|--)"
    r"(metric|candidates|steps|increasing|decreasing|level|split|time)\b": r"\1",
}


class AutoRegressor(RegressorMixin, BaseEstimator):
    """Infers column roles and features, cross-validates several learners, and ensembles them.

    Args:
        preset: `fast`, `default` or `best`.
        metric: What to minimise: `rmse`, `mae`, `mape`, `rmsle`, `poisson`, or a function of the
            actual and the predicted values.
        roles: Columns by role, as in `data.columns`, where the inferred roles are wrong. A
            listed column is never ignored automatically.
        level: The fraction of targets that the intervals of `predict_details` should cover.
        random_state: Seeds the folds and the learners: an integer, a NumPy generator, or None.
        split: `time` validates on later rows, and `random` on rows among the training rows. By
            default it is `time` if the table has an event time.
        time: The column that says when each row happened, where it is not inferred.
        increasing: Inputs that may never lower the prediction as they rise.
        decreasing: Inputs that may never raise the prediction as they rise.
        candidates: Learners with their settings by name, as in `compare.candidates`.
        steps: Feature steps, as in `preprocess.steps`.
        verbose: Whether to print progress.

    Attributes:
        roles_: The columns of each role, inferred or given, in the form of `roles`.
        model_: The fitted `Model`.
        leaderboard_: Each candidate's cross-validated error and its weight in the ensemble.
        features_: The features and target transforms that were tried, and which were kept.
    """

    def __init__(
        self,
        preset: str = "default",
        *,
        metric: str | Callable[..., float] = "rmse",
        roles: dict[str, Any] | None = None,
        level: float = 0.9,
        random_state: int | np.random.Generator | np.random.RandomState | None = 42,
        split: str | None = None,
        time: str | None = None,
        increasing: Sequence[str] | None = None,
        decreasing: Sequence[str] | None = None,
        candidates: dict[str, dict[str, Any]] | None = None,
        steps: Sequence[dict[str, Any]] | None = None,
        verbose: bool = False,
    ) -> None:
        self.preset = preset
        self.metric = metric
        self.roles = roles
        self.level = level
        self.random_state = random_state
        self.split = split
        self.time = time
        self.increasing = increasing
        self.decreasing = decreasing
        self.candidates = candidates
        self.steps = steps
        self.verbose = verbose

    def fit(
        self,
        X: Any,
        y: Any,
        groups: ArrayLike | None = None,
        times: ArrayLike | None = None,
        sample_weight: ArrayLike | None = None,
    ) -> Self:
        """Rows of one group stay in one fold. With `times`, folds only run forward."""
        with _name_arguments_in_errors(), show_progress(0) if self.verbose else nullcontext():
            settings = self._build_settings()
            table = self._parse_table(X, y, sample_weight, groups, times)
            table, split_settings = infer_training_choices(table, self._build_request(table, times))
            self.roles_ = get_roles(table.schema).model_dump()
            for message in describe_exclusions(table):
                warnings.warn(message, stacklevel=2)

            overrides = {"seed": settings.compare.seed, "folds": PRESETS[self.preset].folds}
            frame = sort_training_rows(table.frame, table.schema, split_settings)
            splitter = make_splitter(
                frame, table.schema, split_settings.model_copy(update=overrides)
            )
            if groups is not None:
                splitter = replace(splitter, groups=_rank_values(groups)[frame.index])
            if times is not None:
                splitter = replace(splitter, times=_rank_values(times)[frame.index])
            summary = fit_model(frame, table.schema, splitter, settings)
        model, facts = summary.training.model, {"rows": len(frame), "cv": summary.cv_metrics}
        self.model_ = replace(model, card=build_card(model, facts))
        self.leaderboard_ = summary.training.leaderboard
        self.features_ = pd.DataFrame(summary.features.trials)
        return self

    def predict(self, X: Any) -> np.ndarray:
        check_is_fitted(self)
        return self.model_.predict(self._convert_input(X, reset=False))

    def predict_details(self, X: Any, **options: Any) -> pd.DataFrame:
        """As `Model.predict_details`."""
        check_is_fitted(self)
        return self.model_.predict_details(self._convert_input(X, reset=False), **options)

    def save(self, path: str | os.PathLike[str]) -> None:
        """As `Model.save`."""
        check_is_fitted(self)
        self.model_.save(path)

    def _parse_table(self, X: Any, y: Any, weights: Any, *other_arrays: Any) -> TypedTable:
        raw_frame = self._convert_input(X, reset=True).reset_index(drop=True)
        target = _choose_column_name(y, "y", raw_frame.columns)
        y = check_array(column_or_1d(y, warn=True), ensure_2d=False, dtype=float, input_name="y")
        arrays, raw_settings = {target: y}, {"source": "X", "target": target}
        if weights is not None:
            raw_settings["weight"] = _choose_column_name(
                None, "sample_weight", [*raw_frame, target]
            )
            arrays[raw_settings["weight"]] = column_or_1d(weights, dtype=float)
        check_consistent_length(raw_frame, *arrays.values(), *other_arrays)
        if len(y) < MIN_ROWS:
            raise TabfitError(f"Cross-validation needs {MIN_ROWS} rows, but n_samples={len(y)}.")
        settings = parse_settings(
            "data", raw_settings | {"columns": self.roles or {}}, DataSettings
        )
        return parse_table(pd.concat([raw_frame, pd.DataFrame(arrays)], axis=1), settings, "X")

    def _build_request(self, table: TypedTable, times: ArrayLike | None) -> SplitRequest:
        if self.split not in (None, "time", "random", "hash"):
            raise TabfitError(f'split is "{self.split}". Choose from: time, random.')
        time = self.time and ModelOptions(time=self.time).resolve_names(table).time
        return SplitRequest(None if times is not None else self.split, time)

    def _build_settings(self) -> ModelSettings:
        if self.preset not in PRESETS:
            raise TabfitError(f'preset is "{self.preset}". Choose from: {", ".join(PRESETS)}.')
        preset, seed = PRESETS[self.preset], self.random_state
        if seed is None or isinstance(seed, np.random.Generator | np.random.RandomState):
            seed = np.random.default_rng(seed).integers(2**31)  # type: ignore[assignment]
        compare = {
            "metric": _find_import_path(self.metric) if callable(self.metric) else self.metric,
            "preset": self.preset,
            "seed": int(seed) if isinstance(seed, Integral) else seed,
            "candidates": preset.candidates if self.candidates is None else self.candidates,
        }
        preprocess = {
            name: [value] if isinstance(value, str) else value
            for name in ("increasing", "decreasing", "steps")
            if (value := getattr(self, name)) is not None
        }
        return ModelSettings(
            preprocess=parse_settings("preprocess", preprocess, PreprocessSettings),
            compare=parse_settings("compare", compare, CompareSettings),
            train=parse_settings("train", {"level": self.level}, TrainSettings),
        )

    def _convert_input(self, X: Any, reset: bool) -> pd.DataFrame:
        if is_arrow_stream(X) and not isinstance(X, pd.DataFrame | pd.Series):
            X = convert_arrow_stream(X)
        if isinstance(X, pd.DataFrame) and X.columns.inferred_type == "string":
            if reset:  # Later frames are matched by name, so order and extra columns are free.
                validate_data(self, X, skip_check_array=True)
            return X
        if isinstance(X, pd.DataFrame):
            validate_data(self, X, skip_check_array=True, reset=reset)
        else:
            X = validate_data(self, X, dtype=None, ensure_all_finite="allow-nan", reset=reset)
        default_names = [f"x{index}" for index in range(X.shape[1])]
        return pd.DataFrame(X).set_axis(getattr(self, "feature_names_in_", default_names), axis=1)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags


def _rank_values(values: ArrayLike) -> np.ndarray:
    return np.asarray(pd.factorize(pd.Series(values), sort=True)[0])


def _choose_column_name(values: object, default: str, taken: Collection[str]) -> str:
    """Return the name of a Series, or else `default`, made distinct from the names in `taken`."""
    name = given if isinstance(given := getattr(values, "name", None), str) and given else default
    while name in taken:
        name += "_"
    return name


def _find_import_path(function: Callable[..., float]) -> str:
    """A model records its metric by name."""
    with suppress(AttributeError, ImportError, ValueError):
        import_path = f"{function.__module__}.{function.__qualname__}"
        if pkgutil.resolve_name(import_path) is function:
            return import_path
    raise TabfitError("metric has no importable name. Define it with `def`, outside any function.")


@contextmanager
def _name_arguments_in_errors() -> Iterator[None]:
    try:
        yield
    except TabfitError as error:
        message = str(error)
        for pattern, replacement in ARGUMENT_NAMES.items():
            message = re.sub(pattern, replacement, message)
        raise TabfitError(message) from None
