"""The pipeline as the installed package carries it, and the record of installed versions."""

import hashlib
import re
from pathlib import Path
from typing import Any

from tabfit.common import paths
from tabfit.common.errors import TabfitError
from tabfit.common.files import read_json
from tabfit.modeling.serialization.card import FORMAT, LIBRARIES, get_library_versions

PACKAGE = Path(__file__).parents[1]
# A wheel carries dvc.yaml and stages/ inside the package. In a checkout they are beside it.
PIPELINE_ROOT = PACKAGE / "pipeline" if (PACKAGE / "pipeline").is_dir() else PACKAGE.parent
STAGES = PIPELINE_ROOT / "stages"


def render_pipeline() -> str:
    """Return this repo's dvc.yaml, with the installed package in place of its code."""
    text = (PIPELINE_ROOT / paths.PIPELINE).read_text()
    text = text.replace("python -m stages.", "tabfit stage ")
    text = text.replace("all the code that it imports", "the record of the installed versions")
    return re.sub(r",\s+stages/[^\]]*\]", f", {paths.VERSIONS}]", text)


def get_installed_versions() -> dict[str, Any]:
    """Return what a project's stages depend on in place of the package's code."""
    digest = hashlib.sha256()  # Two builds may share a version number.
    package_files = {*PACKAGE.rglob("*.*")} - {*(PACKAGE / "pipeline").rglob("*")}
    for path in [*sorted(package_files), *sorted(STAGES.glob("*.py"))]:
        if "__pycache__" not in path.parts:
            digest.update(path.read_bytes())
    libraries = get_library_versions((*LIBRARIES, "lightgbm", "optuna", "pyarrow"))
    return {"format": FORMAT, "tabfit_code": digest.hexdigest()[:16], **libraries}


def is_upgrade_pending() -> bool:
    """Return whether other versions are installed than those that the project records."""
    return paths.VERSIONS.exists() and read_json(paths.VERSIONS) != get_installed_versions()


def require_current_versions() -> None:
    if is_upgrade_pending():
        raise TabfitError(
            f"{paths.VERSIONS} records other versions of tabfit or its libraries than those "
            "installed, so earlier outputs cannot be reused. Run `tabfit run` to upgrade."
        )
