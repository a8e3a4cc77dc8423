"""The metrics that `compare.metric` can name. Each module here is one, and defines `OBJECTIVE`."""

import importlib
import pkgutil

from tabfit.common.errors import TabfitError, suggest_choice
from tabfit.common.imports import is_import_path
from tabfit.metrics.objectives.base import Objective
lazy from tabfit.metrics.user_objective import UserObjective

__all__ = ["OBJECTIVE_NAMES", "Objective", "get_objective"]

OBJECTIVE_NAMES = [
    module.name for module in pkgutil.iter_modules(__path__) if module.name != "base"
]


def get_objective(name: str) -> Objective:
    """Return a built-in objective, or the user's function at the import path `name`."""
    if is_import_path(name):
        return UserObjective(name)
    if name not in OBJECTIVE_NAMES:
        raise TabfitError(
            f'The metric "{name}" is unknown. {suggest_choice(name, OBJECTIVE_NAMES)}'
        )
    return importlib.import_module(f"{__name__}.{name}").OBJECTIVE
