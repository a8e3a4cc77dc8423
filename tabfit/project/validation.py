"""Checking a whole params.yaml, so that a typo in a late section stops a run at its start."""

from typing import Any

from tabfit.common.errors import TabfitError, suggest_choice
from tabfit.common.settings import ComputeSettings, Settings, parse_settings
from tabfit.distributed.restrictions import check_partitioned_params
from tabfit.evaluation.holdout import EvaluateSettings
from tabfit.features.settings import PreprocessSettings
from tabfit.io.sql.urls import check_query
from tabfit.learners.catalog import make_learner
from tabfit.modeling.candidates import CompareSettings
from tabfit.modeling.plan import TrainSettings
from tabfit.modeling.refit_settings import RefitSettings
from tabfit.modeling.spaces import TuneSettings
from tabfit.schema.settings import DataSettings
from tabfit.splitting.settings import SplitSettings

SECTIONS: dict[str, type[Settings]] = {
    "data": DataSettings,
    "split": SplitSettings,
    "preprocess": PreprocessSettings,
    "compare": CompareSettings,
    "tune": TuneSettings,
    "train": TrainSettings,
    "evaluate": EvaluateSettings,
    "refit": RefitSettings,
    "compute": ComputeSettings,
}


def check_params(params: dict[str, Any]) -> None:
    for section in params:
        if section not in SECTIONS:
            raise TabfitError(
                f'params.yaml has no section "{section}". {suggest_choice(section, SECTIONS)}'
            )
    for section, settings_class in SECTIONS.items():
        parse_settings(section, params.get(section), settings_class)
    data = parse_settings("data", params.get("data"), DataSettings)
    check_query(data.source, data.query)
    compare = parse_settings("compare", params.get("compare"), CompareSettings)
    for name, candidate in compare.candidates.items():
        if "." not in candidate.learner:  # Third-party code is first imported by its own stage.
            make_learner(candidate.learner, candidate.arguments, f"compare.candidates.{name}")
    check_partitioned_params(params)
