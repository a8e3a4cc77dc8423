"""Objects that params.yaml names by import path, including the project's own in custom/."""

import pkgutil
import sys
from pathlib import Path
from typing import Any

from tabfit.common import paths
from tabfit.common.errors import TabfitError


def is_import_path(name: str) -> bool:
    return "." in name


def is_custom_path(import_path: str) -> bool:
    return import_path.partition(".")[0] == str(paths.CUSTOM)


def import_object(import_path: str, key: str) -> Any:
    """Import `import_path`, the value of the setting `key`."""
    if is_custom_path(import_path) and str(Path.cwd()) not in sys.path:
        sys.path.insert(0, str(Path.cwd()))
    try:
        return pkgutil.resolve_name(import_path)
    except (ImportError, AttributeError, ValueError, SyntaxError) as error:
        raise TabfitError(
            f'params.yaml: {key} names "{import_path}", which cannot be imported ({error}). '
            f"Install its package, or put your own class in {paths.CUSTOM}/ and name it as "
            f"{paths.CUSTOM}.file.Class."
        ) from None
