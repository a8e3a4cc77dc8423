"""Pickles that load where the project's own code is absent or has changed."""

import sys
from dataclasses import dataclass
from typing import Any

lazy import cloudpickle

from tabfit.common.imports import is_custom_path


@dataclass(frozen=True)
class EmbeddedCode:
    """An instance of a class that params.yaml names by import path. It is stored as a pickle."""

    instance: Any


def pickle_by_value(value: object) -> bytes:
    """Pickle `value`, with closures and the classes in custom/ stored as bytecode."""
    for name, module in list(sys.modules.items()):
        if is_custom_path(name):
            cloudpickle.register_pickle_by_value(module)
    return cloudpickle.dumps(value)
