"""Running the stage scripts in this process, which avoids a process start for each."""

import contextlib
import importlib
from unittest.mock import patch

from ruamel.yaml import YAML

from tests.support.projects import ROOT, Project


def run_stages(directory, table, target="price", changes=None, test=None):
    """Run every stage on `table`, and return the project. `changes` apply to its params.yaml."""
    (directory / "data/raw").mkdir(parents=True)
    table.to_csv(directory / "data/raw/table.csv", index=False)
    params = {
        "data": {"source": "data/raw/table.csv", "target": target},
        "split": {"method": "random", "folds": 3},
        "preprocess": {"trend": "none"},  # Choosing one takes most of a small table's run.
        "compare": {"preset": "fast", "candidates": {"trees": {"learner": "xgboost"}}},
    }
    if test is not None:
        test.to_csv(directory / "data/raw/test.csv", index=False)
        params["data"]["test_source"], params["split"]["method"] = "data/raw/test.csv", "file"
    YAML().dump(params, directory / "params.yaml")
    project = Project(directory)
    project.set(changes or {})
    candidates = YAML().load(directory / "params.yaml")["compare"]["candidates"]
    for name in YAML().load(ROOT / "dvc.yaml")["stages"]:
        for candidate in candidates if name == "compare" else [None]:
            run_stage(project, name, candidate)
    return project


def run_stage(project, name, argument=None):
    with contextlib.chdir(project.directory), patch("sys.argv", [name, argument]):
        importlib.import_module(f"stages.{name}").main()
