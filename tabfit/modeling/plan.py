"""The settings of training, and the record of every choice that shaped a model."""

from dataclasses import dataclass, field
from typing import Annotated

from pydantic import Field

from tabfit.common.settings import Settings
from tabfit.features.settings import PreprocessSettings
from tabfit.modeling.candidates import Candidate, CompareSettings
from tabfit.modeling.spaces import TuneSettings


class TrainSettings(Settings):
    blend: bool = True
    level: Annotated[float, Field(gt=0, lt=1)] = 0.9


@dataclass(frozen=True)
class ModelSettings:
    """The sections of params.yaml that `fit_model` takes."""

    preprocess: PreprocessSettings = field(default_factory=PreprocessSettings)
    compare: CompareSettings = field(default_factory=CompareSettings)
    tune: TuneSettings = field(default_factory=TuneSettings)
    train: TrainSettings = field(default_factory=TrainSettings)


class PlannedMember(Settings):
    candidate: Candidate
    weight: float
    iteration_count: int | None


class TrainingPlan(Settings):
    """Every choice that was made, so that the same model can be fitted on other rows."""

    preprocess: PreprocessSettings
    compare: CompareSettings
    train: TrainSettings
    members: dict[str, PlannedMember]
