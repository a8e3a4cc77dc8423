"""The one DVC runner."""

import os
import subprocess
import sys
import sysconfig
from pathlib import Path
from typing import Any

from tabfit.common.errors import TabfitError
from tabfit.project.git import get_fallback_identity


def run_dvc(*arguments: str | Path, directory: Path = Path()) -> str:
    """Run a DVC command, and return its output."""
    process = _start_dvc("dvc", arguments, directory, capture_output=True, text=True)
    if process.returncode:
        raise TabfitError(f"dvc failed: {process.stderr.strip() or process.stdout.strip()}")
    return str(process.stdout)


def reproduce_pipeline(*arguments: str) -> None:
    """Run `dvc repro`, with its progress on the terminal."""
    if _start_dvc("tabfit.project.forking_dvc", ("repro", *arguments), Path()).returncode:
        raise TabfitError("The run stopped at the error above. Finished stages are kept.")


def _start_dvc(
    module: str, arguments: tuple[str | Path, ...], directory: Path, **options: Any
) -> subprocess.CompletedProcess[Any]:
    # Stages must find this interpreter's commands, even where its environment is not activated.
    search_path = [sysconfig.get_path("scripts"), str(Path(sys.executable).parent)]
    environment = os.environ | get_fallback_identity(directory)
    environment["PATH"] = os.pathsep.join([*search_path, environment.get("PATH", "")])
    command = [sys.executable, "-m", module, *arguments]
    return subprocess.run(command, cwd=directory, env=environment, check=False, **options)
