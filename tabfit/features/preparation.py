"""Fitting the trend and the feature pipeline on each fold, and on all training rows."""

from functools import partial

import numpy as np
import pandas as pd

from tabfit.common.errors import TabfitError, require_column
from tabfit.common.parallel import map_in_threads
from tabfit.features.fold_state import FoldState, TrainingData
from tabfit.features.horizon import measure_horizon_errors
from tabfit.features.prepared import PreparedFeatures
from tabfit.features.proposals import propose_steps
from tabfit.features.row_rules import find_kept_rows
from tabfit.features.screening import is_wide
from tabfit.features.selection import ForwardSelector
from tabfit.features.settings import PreprocessSettings, StepSettings
from tabfit.features.trend.proxies import find_time_proxies
from tabfit.metrics.objectives import Objective, get_objective
from tabfit.schema.columns import Schema, convert_to_columns
from tabfit.splitting.folds import FoldSplitter

HALF_LIFE_FRACTIONS = (0.5, 0.15)  # Of the training period.
# The proxy model's preference among target transforms is noisy, and only partly the ensemble's.
MIN_TARGET_GAIN = 0.01


def prepare_features(
    frame: pd.DataFrame,
    schema: Schema,
    settings: PreprocessSettings,
    splitter: FoldSplitter,
    objective: Objective | None = None,
    *,
    with_folds: bool = True,
) -> PreparedFeatures:
    """Without folds, whatever `settings` leaves to `auto` keeps its default."""
    data = _collect_training_data(
        frame, schema, settings, splitter, objective or get_objective("rmse")
    )
    cv_splits = splitter.make_cv_splits() if with_folds else []
    cv_splits.append((np.arange(len(frame)), np.zeros(0, int)))

    def start_state(cv_split: tuple[np.ndarray, np.ndarray]) -> FoldState:
        train, valid = cv_split
        if settings.drop_rows:
            train = train[find_kept_rows(frame.iloc[train], settings.drop_rows)]
        return FoldState.from_split(data, train, valid, settings)

    selector = ForwardSelector(map_in_threads(start_state, cv_splits))
    all_indices = np.arange(len(frame))
    outliers = np.setdiff1d(find_kept_rows(frame, settings.drop_rows), selector.states[-1].train)
    selector.states[-1] = selector.states[-1].set_validation_rows(
        np.setdiff1d(all_indices, selector.states[-1].train)
    )
    if data.time_proxies:
        _select_trend(selector, data, settings)
    for step in settings.steps:
        if step.use == "auto":
            _select_steps(selector, data)
        else:
            selector.apply_change(partial(FoldState.add_step, settings=step))
    if data.time_proxies:
        _select_half_life(selector, data, settings)
    if settings.target == "auto" and not data.objective.target_method:
        _select_target_method(selector, data)
    if settings.increasing or settings.decreasing:
        selector.measure_change("monotonic constraints", FoldState.remove_constraints)

    *fold_states, final = selector.states
    *folds, full_train = map_in_threads(FoldState.build_fold, selector.states)
    return PreparedFeatures(
        settings=final.settings,
        y=data.y,
        weights=data.weights,
        splitter=splitter,
        folds=folds,
        full_train=full_train,
        pipeline=final.pipeline,
        trend=final.trend,
        time_proxies=data.time_proxies,
        horizon_errors=measure_horizon_errors(fold_states, final),
        outlier_indices=outliers,
        trials=selector.trials,
    )


def _collect_training_data(
    frame: pd.DataFrame,
    schema: Schema,
    settings: PreprocessSettings,
    splitter: FoldSplitter,
    objective: Objective,
) -> TrainingData:
    y = frame[schema.target].to_numpy(float, copy=True)
    objective.check_targets(y)
    columns = convert_to_columns(frame[schema.input_names])
    time_proxies = []
    if splitter.time_column in columns and settings.trend != "none":
        names = [name for name in columns if schema[name].role != "text"]
        time_proxies = find_time_proxies({n: columns[n] for n in names}, str(splitter.time_column))
    for key in ("increasing", "decreasing"):
        for name in getattr(settings, key):
            require_column(name, columns, f"preprocess.{key}", "the model's input")
            if columns[name].dtype == object or name in time_proxies[:1]:
                raise TabfitError(
                    f'params.yaml: preprocess.{key} lists "{name}", but only numbers, and dates '
                    "other than the event time, can be constrained. Remove it."
                )
    if settings.trend == "multiplicative" and y.min() < 0:
        raise TabfitError(
            "params.yaml: preprocess.trend is multiplicative, but some targets are negative. "
            "Set it to additive or auto."
        )
    return TrainingData(
        columns, y, schema.read_weights(frame), schema, splitter, objective, time_proxies
    )


def _select_trend(
    selector: ForwardSelector, data: TrainingData, settings: PreprocessSettings
) -> None:
    def add_default_trend(state: FoldState) -> FoldState:
        y = data.y[state.train]
        return state.add_trend("multiplicative" if y.min() >= 0 and y.any() else "additive")

    if settings.trend != "auto":
        selector.apply_change(partial(FoldState.add_trend, method=settings.trend))
    else:
        additive = partial(FoldState.add_trend, method="additive")
        selector.select_change({"trend: additive": additive}, add_default_trend, min_gain=0.02)


def _select_steps(selector: ForwardSelector, data: TrainingData) -> None:
    final = selector.states[-1]
    if is_wide(final.screenable_columns, len(final.train)):
        selector.apply_change(partial(FoldState.try_step, settings=StepSettings(use="screen")))
    for step in propose_steps(final.train_columns, data):
        default = None
        if step.use == "text":  # If it stayed, the text would be encoded as a category.
            default = partial(
                FoldState.add_step, settings=StepSettings(use="drop", columns=step.columns)
            )
        selector.select_change({step.label: partial(FoldState.try_step, settings=step)}, default)


def _select_half_life(
    selector: ForwardSelector, data: TrainingData, settings: PreprocessSettings
) -> None:
    if settings.half_life != "auto":
        selector.apply_change(partial(FoldState.change_settings, half_life=settings.half_life))
    elif data.splitter.is_forward:
        span = np.nanmax(data.times) - np.nanmin(data.times)
        half_lives = [float(f"{span * fraction:.2g}") for fraction in HALF_LIFE_FRACTIONS]
        selector.select_change(
            {
                f"half_life: {half_life:g}": partial(FoldState.change_settings, half_life=half_life)
                for half_life in half_lives
            }
        )


def _select_target_method(selector: ForwardSelector, data: TrainingData) -> None:
    """The choice comes last, since features change which scale suits the learners."""
    if any(state.settings.target != "none" for state in selector.states):
        alternatives = {
            f"target: {method}": partial(FoldState.try_target_method, method=method)
            for method in ("none", "root", "log")
        }
        selector.select_change(alternatives, min_gain=MIN_TARGET_GAIN)
