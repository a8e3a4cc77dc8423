"""The model card: what a model is, what made it, and what it discloses."""

import hashlib
import json
import sys
from collections.abc import Iterable, Mapping
from typing import Any
lazy from importlib.metadata import version

from tabfit.common.imports import is_import_path
lazy from tabfit.modeling.model import Model

FORMAT = 2
LIBRARIES = ("tabfit", "numpy", "scipy", "pandas", "scikit-learn", "xgboost", "cloudpickle")


def build_card(model: Model, facts: Mapping[str, Any]) -> dict[str, Any]:
    return {
        "format": FORMAT,
        "python": f"{sys.version_info.major}.{sys.version_info.minor}",
        "libraries": get_library_versions(),
        "target": model.schema.target,
        "inputs": [{"name": column.name, "role": column.role} for column in model.schema.inputs],
        "members": {member.name: member.weight for member in model.members},
        "holds": _list_stored_training_data(model),
        "code": list_embedded_code(model.plan),
        **facts,
    }


def list_embedded_code(plan: Mapping[str, Any]) -> list[str]:
    """Return the import path of each class that a model with this plan stores as code."""
    names = [step["use"] for step in plan["preprocess"]["steps"]]
    names += [member["candidate"]["learner"] for member in plan["members"].values()]
    return sorted(set(filter(is_import_path, names)))


def hash_plan(model: Model) -> str:
    """Return a hash of every setting that shaped the model, given or chosen."""
    return hashlib.sha256(json.dumps(model.plan).encode()).hexdigest()


def get_library_versions(names: Iterable[str] = LIBRARIES) -> dict[str, str]:
    return {name: version(name) for name in names}


def _list_stored_training_data(model: Model) -> list[str]:
    """Return which values of the training rows could be read out of the file."""
    parts = [step.transformer for step in model.pipeline.steps]
    parts += [getattr(member.predictor, "predictor", None) for member in model.members]
    descriptions = {getattr(part, "stored_training_data", None) for part in parts}
    if model.schema.get_names("category"):
        descriptions.add("the labels of each category")
    if list_embedded_code(model.plan):
        descriptions.add("whatever the classes under `code` keep")
    return sorted(filter(None, descriptions))
