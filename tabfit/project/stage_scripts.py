"""Running the stage scripts that the installed package carries."""

import gc
import runpy
import sys

from tabfit.common.errors import TabfitError, suggest_choice
from tabfit.project.installation import STAGES, require_current_versions


def run_stage_script(name: str, *arguments: str) -> None:
    scripts = {path.stem: path for path in STAGES.glob("[a-z]*.py")}
    if name not in scripts:
        raise TabfitError(
            f'dvc.yaml: tabfit has no stage "{name}". {suggest_choice(name, scripts)}'
        )
    gc.disable()  # Imports make many objects and no garbage. `run_stage` turns it on again.
    require_current_versions()
    sys.argv = [str(scripts[name]), *arguments]
    runpy.run_path(sys.argv[0], run_name="__main__")
