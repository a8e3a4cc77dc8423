"""A candidate is a learner with its settings. Once fitted, it is a member of the ensemble."""

from dataclasses import replace
from functools import cached_property
from typing import Annotated

import numpy as np
from pydantic import Field, PositiveInt, StringConstraints, field_validator

from tabfit.common.errors import TabfitError, suggest_choice
from tabfit.common.imports import is_import_path
from tabfit.common.settings import OpenSettings, Settings
from tabfit.features.prepared import Fold
from tabfit.features.target import TargetMethod, TargetTransformer
from tabfit.learners.catalog import get_learner_spec, make_learner
from tabfit.learners.task import FitResult, Task, Validation
from tabfit.metrics.losses import PoissonLoss, SquaredLoss
from tabfit.metrics.objectives import OBJECTIVE_NAMES, Objective, get_objective
from tabfit.modeling.members import Member
from tabfit.modeling.presets import PORTFOLIO, PRESETS, PresetName

# A candidate's name becomes part of a command and of a file name.
type CandidateName = Annotated[str, StringConstraints(pattern=r"^[A-Za-z][A-Za-z0-9_-]*$")]


class Candidate(OpenSettings):
    learner: str
    target: TargetMethod | None = None  # Overrides preprocess.target.
    up_to_rows: PositiveInt | None = None  # With more training rows, the candidate is skipped.


class CompareSettings(Settings):
    metric: str = "rmse"
    preset: PresetName = "default"
    seed: Annotated[int, Field(ge=0, lt=2**31)] = 42
    candidates: Annotated[dict[CandidateName, Candidate], Field(min_length=1)] = {
        name: Candidate(**settings) for name, settings in PORTFOLIO.items()
    }

    @field_validator("metric")
    @classmethod
    def _check_metric(cls, name: str) -> str:
        if name not in OBJECTIVE_NAMES and not is_import_path(name):
            raise ValueError(
                f'is "{name}", which is neither a built-in metric nor an import path such as '
                f"custom.metrics.function. {suggest_choice(name, OBJECTIVE_NAMES)}"
            )
        return name

    @cached_property
    def objective(self) -> Objective:
        return get_objective(self.metric)


def find_skip_reason(candidate: Candidate, fold: Fold) -> str | None:
    if len(fold.train) > (candidate.up_to_rows or np.inf):
        return "too many rows"
    if any(fold.monotone_signs) and not get_learner_spec(candidate.learner, "").takes_constraints:
        return "it cannot honour monotonic constraints"
    return None


def make_task(
    candidate: Candidate, fold: Fold, settings: CompareSettings
) -> tuple[Task, TargetTransformer]:
    """Return a fold as the candidate's learner sees it, and the way back to the target's units."""
    objective, loss = settings.objective, settings.objective.loss
    if isinstance(loss, PoissonLoss) and not get_learner_spec(candidate.learner, "").takes_any_loss:
        loss = SquaredLoss()  # Both fit the mean.
    # A regressor named by import path has its own loss, which may need the unscaled target.
    is_built_in = not is_import_path(candidate.learner)
    transformer = fold.train_targets.fit_transformer(
        candidate.target or fold.target_method, loss, standardize=is_built_in
    )

    def compute_error(outputs: np.ndarray) -> float:
        predictions = transformer.inverse_transform(np.asarray(outputs, float))
        return fold.valid_targets.compute_error(predictions, objective)

    task = Task(
        train=fold.train_targets.make_dataset(
            fold.X_train, transformer, objective if is_built_in else None
        ),
        category_labels=fold.category_labels,
        monotone_signs=fold.monotone_signs,
        feature_names=fold.feature_names,
        loss=loss,
        effort=PRESETS[settings.preset].effort,
        seed=settings.seed,
        valid=Validation(fold.X_valid, compute_error),
    )
    return task, transformer


def fit_member(
    name: str,
    candidate: Candidate,
    fold: Fold,
    settings: CompareSettings,
    iteration_count: int | None = None,
    *,
    is_final: bool = False,
) -> tuple[Member, FitResult]:
    """Fit on `fold`. Without `iteration_count`, the learner stops early."""
    key = f"compare.candidates.{name}"
    learner = make_learner(candidate.learner, candidate.arguments, key)
    task, transformer = make_task(candidate, fold, settings)
    valid = None if is_final else task.valid
    try:
        result = learner.fit(
            replace(task, valid=valid, iteration_count=iteration_count, is_final=is_final)
        )
    except ValueError as error:
        raise TabfitError(f"params.yaml: {key} cannot be fitted: {error}") from None
    return Member(name, transformer, result.predictor), result
