"""The time of a sweep, of the pipeline's overhead and of one prediction, beside the release's."""

import json
import os
import statistics
import subprocess
import time
from pathlib import Path

import pandas as pd

from benchmarks.process import run_cli
from benchmarks.summary import format_markdown_table
from benchmarks.tables import TABLES, read_table
from benchmarks.tools import RESULTS, prepare_interpreter, recreate_directory

SMALL_TABLE_ROWS = 800
SWEEP = "compare.candidates.xgboost.max_depth=3,5,7"
FIT_SCRIPT = """
import sys, time, pandas
from tabfit import AutoRegressor
X = pandas.read_parquet("data/split/train.parquet")
y, start = X.pop(sys.argv[1]), time.perf_counter()
AutoRegressor().fit(X, y)
print(time.perf_counter() - start)
"""


def time_project(tool: str, frame: pd.DataFrame, target: str, directory: Path) -> dict[str, float]:
    scripts, directory = prepare_interpreter(tool).parent, recreate_directory(directory)
    environment = os.environ | {"PATH": f"{scripts}{os.pathsep}{os.environ['PATH']}"}
    for role in ("AUTHOR", "COMMITTER"):
        environment |= {f"GIT_{role}_NAME": "tabfit", f"GIT_{role}_EMAIL": "tabfit@localhost"}
    project = directory / "project"

    def run_command(*command: str, cwd: Path = project) -> str:
        return subprocess.check_output(command, cwd=cwd, env=environment, text=True)

    def time_command(*command: str) -> float:
        start = time.perf_counter()
        # A pipe would stay open until DVC's idle queue worker exits, long after the command.
        subprocess.run(command, cwd=project, env=environment, stdout=subprocess.DEVNULL, check=True)
        return time.perf_counter() - start

    frame.to_csv(directory / "table.csv", index=False)
    frame[:1].to_csv(directory / "row.csv", index=False)
    run_command(
        "tabfit", "init", "project", "--data", "table.csv", "--target", target, cwd=directory
    )
    seconds = {"run evaluate": time_command("tabfit", "run", "evaluate")}
    seconds["fit"] = float(run_command("python", "-c", FIT_SCRIPT, target))
    seconds["overhead"] = seconds["run evaluate"] - seconds["fit"]
    seconds["predict"] = statistics.median(
        time_command("tabfit", "predict", "../row.csv") for _ in range(5)
    )
    run_command("tabfit", "run")
    run_command("git", "add", "--all")
    run_command("git", "commit", "--message", "Run")
    seconds["sweep"] = time_command("dvc", "exp", "run", "--queue", "-S", SWEEP)
    seconds["sweep"] += time_command("dvc", "exp", "run", "--run-all")
    experiments = json.loads(run_command("dvc", "exp", "show", "--json"))[1]["experiments"]
    assert len(experiments) == 3 and "Failed" not in run_command("dvc", "queue", "status")
    return seconds


def main(data: Path, *, out: Path = RESULTS / "sweeps") -> None:
    """Time both versions on a sample of the diamonds in the directory `data`, and on the census."""
    small = read_table("diamonds", data).sample(SMALL_TABLE_ROWS, random_state=0)
    for name, frame in {"diamonds": small, "census": read_table("census", data)}.items():
        times = pd.DataFrame(
            {
                tool: time_project(tool, frame, TABLES[name].target, out / name / tool)
                for tool in ("committed", "released")
            }
        )
        times["ratio"] = times["committed"] / times["released"]
        print(format_markdown_table(times.rename_axis(name)), flush=True)


if __name__ == "__main__":
    run_cli(main)
