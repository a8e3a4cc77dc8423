"""Hyperparameter search over learner and preprocessing settings, by cross-validated error."""

import itertools
import json
import math
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any

import numpy as np
import pandas as pd
from pydantic import TypeAdapter
lazy import optuna

from tabfit.common.cluster import count_worker_threads, map_on_cluster
from tabfit.common.errors import TabfitError, suggest_choice
from tabfit.common.progress import logger
from tabfit.common.sampling import sample_indices
from tabfit.common.settings import parse_settings
from tabfit.features.prepared import PreparedFeatures
from tabfit.features.settings import PreprocessSettings
from tabfit.learners.catalog import get_learner_spec
from tabfit.metrics.objectives import Objective
from tabfit.modeling.candidates import CompareSettings
from tabfit.modeling.cross_validation import CVResult, cross_validate, is_portable
from tabfit.modeling.spaces import (
    TRIAL_COLUMNS,
    Point,
    Space,
    TuneSettings,
    draw_random_points,
    list_grid_points,
    suggest_point,
)
from tabfit.schema.columns import Schema
lazy from tabfit.features.preparation import prepare_features

PREPROCESS_PREFIX = "preprocess."
HALVING_FACTOR = 3
MIN_HALVING_ROWS = 100
TRIALS_PER_WORKER_THREAD = 4  # Submitted at once, so that few workers wait for the slowest.


def tune_candidates(
    frame: pd.DataFrame,
    schema: Schema,
    features: PreparedFeatures,
    results: list[CVResult],
    compare_settings: CompareSettings,
    settings: TuneSettings,
) -> tuple[list[CVResult], pd.DataFrame]:
    """Return the best trial of each searched candidate, and a table of every trial."""

    @lru_cache(maxsize=8 if settings.method == "tpe" else 1)
    def get_features(changes_json: str) -> PreparedFeatures:
        return apply_preprocess_changes(
            frame, schema, features, json.loads(changes_json), compare_settings.objective
        )

    best_results, trials = [], list[list[Any]]()
    for name, space in _select_spaces(results, compare_settings, settings).items():
        search = _CandidateSearch(name, compare_settings, get_features, trials)
        if settings.method == "tpe":
            search.run_tpe(space, settings.trials)
        else:
            if settings.method.endswith("grid"):
                points = list_grid_points(space, f"tune.spaces.{name}")
            else:
                points = draw_random_points(space, settings.trials, compare_settings.seed)
            if settings.method.startswith("halving"):
                points = search.halve_points(points, len(features.folds[0].train))
            search.evaluate_points(points)
        best_results += [search.best_result] if search.best_result else []
    return best_results, pd.DataFrame(trials, columns=TRIAL_COLUMNS)


def apply_preprocess_changes(
    frame: pd.DataFrame,
    schema: Schema,
    features: PreparedFeatures,
    changes: Mapping[str, Any],
    objective: Objective,
) -> PreparedFeatures:
    """Prepare the features again with `preprocess.target` or `preprocess.STEP.SETTING` changed."""
    if not changes:
        return features
    raw_settings = features.settings.model_dump()
    labels = [step.label for step in features.settings.steps]
    for key, value in changes.items():
        label, _, setting = key.removeprefix(PREPROCESS_PREFIX).rpartition(".")
        if label and labels.count(label) != 1:
            raise TabfitError(
                f"params.yaml: tune.spaces has {key}, so exactly one step must have the name "
                f'"{label}". {suggest_choice(label, labels)}'
            )
        section = raw_settings["steps"][labels.index(label)] if label else raw_settings
        section[setting] = value
    settings = parse_settings("tune.spaces: preprocess", raw_settings, PreprocessSettings)
    return prepare_features(frame, schema, settings, features.splitter, objective)


def _select_spaces(
    results: list[CVResult], compare_settings: CompareSettings, settings: TuneSettings
) -> dict[str, Space]:
    """Return the given spaces, or else the default spaces of the best few candidates."""
    if settings.method == "none":
        return {}
    for name in settings.spaces:
        if name not in compare_settings.candidates:
            raise TabfitError(
                f'params.yaml: tune.spaces names "{name}", which is not among compare.candidates. '
                + suggest_choice(name, compare_settings.candidates)
            )
    default_spaces = [
        (result.name, space)
        for result in sorted(results, key=lambda result: result.error)
        if (space := get_learner_spec(result.candidate.learner, result.name).space)
    ]
    shortlist = dict(default_spaces[: settings.shortlist])
    return settings.spaces or TypeAdapter(dict[str, Space]).validate_python(shortlist)


@dataclass
class _CandidateSearch:
    name: str
    settings: CompareSettings
    get_features: Callable[[str], PreparedFeatures]
    trials: list[list[Any]]
    best_result: CVResult | None = None  # Among the trials on all rows.

    def evaluate_points(self, points: list[Point], row_fraction: float = 1) -> list[float]:
        """Return each point's error. Points with equal preprocessing share one fit of it."""
        changes = [json.dumps(_select_preprocess_changes(point)) for point in points]
        order, errors = sorted(range(len(points)), key=changes.__getitem__), [0.0] * len(points)
        for changes_json, group in itertools.groupby(order, changes.__getitem__):
            features = _subsample_folds(self.get_features(changes_json), row_fraction)
            indices = list(group)
            results = self._cross_validate_points([points[index] for index in indices], features)
            for index, result in zip(indices, results, strict=True):
                self._record_trial(points[index], row_fraction, result)
                errors[index] = result.error
        return errors

    def halve_points(self, points: list[Point], row_count: int) -> list[Point]:
        """Successive halving: keep the best third of the points, and triple the rows."""
        rungs_by_points = math.ceil(math.log(len(points), HALVING_FACTOR)) - 1
        rungs_by_rows = int(math.log(max(row_count / MIN_HALVING_ROWS, 1), HALVING_FACTOR))
        for rung in range(min(rungs_by_points, rungs_by_rows), 0, -1):
            order = np.argsort(self.evaluate_points(points, HALVING_FACTOR**-rung), kind="stable")
            points = [points[index] for index in order[: math.ceil(len(points) / HALVING_FACTOR)]]
        return points

    def run_tpe(self, space: Space, trial_count: int) -> None:
        optuna.logging.set_verbosity(optuna.logging.ERROR)
        sampler = optuna.samplers.TPESampler(
            n_startup_trials=min(10, trial_count // 2), seed=self.settings.seed
        )
        study = optuna.create_study(sampler=sampler)
        for _ in range(trial_count):
            trial = study.ask()
            study.tell(trial, self.evaluate_points([suggest_point(space, trial)])[0])

    def _cross_validate_points(
        self, points: list[Point], features: PreparedFeatures
    ) -> Iterator[CVResult]:
        """A cluster runs many trials at once. One machine runs one, with its folds in parallel."""
        name, settings = self.name, self.settings
        candidates = [
            settings.candidates[name].apply_changes(
                {
                    key: value
                    for key, value in point.items()
                    if not key.startswith(PREPROCESS_PREFIX)
                }
            )
            for point in points
        ]
        thread_count = (
            count_worker_threads() if all(is_portable(c, settings) for c in candidates) else 0
        )
        batch_size = TRIALS_PER_WORKER_THREAD * thread_count or 1
        for batch in itertools.batched(candidates, batch_size, strict=False):
            yield from map_on_cluster(
                lambda candidate: cross_validate(name, candidate, features, settings), batch
            )

    def _record_trial(self, point: Point, row_fraction: float, result: CVResult) -> None:
        number, std = len(self.trials) + 1, np.std(result.fold_errors)
        self.trials.append([number, self.name, json.dumps(point), row_fraction, result.error, std])
        logger.info("trial %d: %s %s: %.6g", number, self.name, json.dumps(point), result.error)
        if row_fraction == 1 and (not self.best_result or result.error < self.best_result.error):
            changes = _select_preprocess_changes(point)
            self.best_result = replace(
                result, name=f"{self.name}_tuned", preprocess_changes=changes
            )


def _select_preprocess_changes(point: Point) -> Point:
    return {key: point[key] for key in sorted(point) if key.startswith(PREPROCESS_PREFIX)}


def _subsample_folds(features: PreparedFeatures, row_fraction: float) -> PreparedFeatures:
    if row_fraction == 1:
        return features
    folds = []
    for fold in features.folds:
        indices = sample_indices(len(fold.train), math.ceil(len(fold.train) * row_fraction))
        folds.append(
            replace(
                fold,
                train=fold.train[indices],
                X_train=fold.X_train[indices],
                train_targets=fold.train_targets.take_rows(indices),
            )
        )
    return replace(features, folds=folds)
