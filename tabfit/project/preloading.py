"""Importing this module imports what the stages of the project in this directory share."""

import importlib

from tabfit.common.settings import read_settings
from tabfit.learners.catalog import LEARNERS
from tabfit.modeling.candidates import CompareSettings

SHARED_MODULES = (
    "tabfit.project.stage_scripts",
    "tabfit.project.stage",
    "tabfit.modeling.training",
    "tabfit.modeling.serialization.model_file",
    "tabfit.features.preparation",
    "tabfit.schema.table",
    "llvmlite.binding",
    "llvmlite.ir",
    "joblib",
    "pyarrow.parquet",
    "rich.table",
    "rich.console",
    "scipy.sparse",
    "xgboost",
)


def import_modules() -> None:
    names = list(SHARED_MODULES)
    for candidate in read_settings("compare", CompareSettings).candidates.values():
        if spec := LEARNERS.get(candidate.learner):
            names += [spec.import_path.rpartition(".")[0], *spec.lazy_modules]
    for name in names:
        importlib.import_module(name)


import_modules()
