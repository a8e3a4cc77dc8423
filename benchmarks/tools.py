"""Running one tool on given rows, in a process and an environment of its own."""

import json
import shutil
import subprocess
import sys
from pathlib import Path
from typing import Any

import pandas as pd

from benchmarks.process import measure_command

ROOT = Path(__file__).parents[1]
RESULTS = Path("benchmarks/results")
TOOL_SCRIPT = Path(__file__).with_name("fit_tool.py")
TABFIT = [sys.executable, "-m", "tabfit"]
RELEASED_COMMIT = "88248f0"
# Each peer's Python version and package.
PEERS = {
    "autogluon": ("3.12", "autogluon.tabular[lightgbm,catboost,xgboost,fastai]"),
    "flaml": ("3.14", "flaml[automl]"),
    "catboost": ("3.14", "catboost"),
    "released": ("3.15", f"tabfit @ git+{ROOT.as_uri()}@{RELEASED_COMMIT}"),
    "committed": ("3.15", f"tabfit @ git+{ROOT.as_uri()}"),
}


def prepare_interpreter(tool: str) -> Path:
    if tool not in PEERS:
        return Path(sys.executable)
    version, package = PEERS[tool]
    environment = ROOT / RESULTS / "environments" / tool
    if not environment.exists():
        subprocess.run(["uv", "venv", "-q", "--python", version, environment], check=True)
    options = [
        "-q",
        "--compile-bytecode",
        "--upgrade-package",
        "tabfit",
        "--python",
        str(environment),
    ]
    subprocess.run(["uv", "pip", "install", *options, package, "pandas"], check=True)
    return environment / "bin/python"


def recreate_directory(directory: Path) -> Path:
    shutil.rmtree(directory, ignore_errors=True)
    directory.mkdir(parents=True)
    return directory.resolve()


def run_tool(
    tool: str,
    train: pd.DataFrame,
    test: pd.DataFrame,
    target: str,
    directory: Path,
    time_limit: float = 0,
) -> dict[str, Any]:
    """Return the measurements of benchmarks/fit_tool.py. Only AutoML peers have a time limit."""
    directory = recreate_directory(directory)
    train.to_csv(directory / "train.csv", index=False)
    test.to_csv(directory / "test.csv", index=False)
    command: list[str | Path] = [
        prepare_interpreter(tool),
        "-P",
        TOOL_SCRIPT,
        tool,
        target,
        str(time_limit),
    ]
    _, peak_megabytes = measure_command(command, directory)
    return json.loads((directory / "result.json").read_text()) | {"peak_mb": peak_megabytes}
