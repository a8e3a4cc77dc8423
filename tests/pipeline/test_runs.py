"""Whole runs of a user's project."""

import contextlib
import os
import signal
import subprocess
import sys
import time

import pandas as pd
import pytest
import yaml

from tabfit import TabfitError, load
from tests.support.projects import ENVIRONMENT, Project
from tests.support.tables import make_sales

CUSTOM = """
from sklearn.base import BaseEstimator, TransformerMixin

FACTOR = 2


class Scaled(TransformerMixin, BaseEstimator):
    def fit(self, X, y=None):
        return self

    def transform(self, X):
        return FACTOR * X
"""


@pytest.mark.slow
def test_a_run_killed_in_each_stage_resumes_to_the_same_metrics(finished, tmp_path):
    project = finished.copy(tmp_path / "project")
    project.run("rm", "-rf", "dvc.lock", ".dvc/cache/runs", "metrics", "models")
    killed = set()
    while True:
        with subprocess.Popen(
            ["dvc", "repro"],
            cwd=project.directory,
            env={**ENVIRONMENT, "PYTHONUNBUFFERED": "1"},
            stdout=subprocess.PIPE,
            text=True,
            start_new_session=True,
        ) as run:
            started = (line for line in run.stdout if line.startswith("Running stage"))
            if not (stage := next((line for line in started if line not in killed), None)):
                break
            time.sleep(0.05)  # Later, a short stage would be done, and DVC writing its lock file.
            os.killpg(run.pid, signal.SIGKILL)
            killed.add(stage)
    assert run.returncode == 0
    assert len(killed) == len(
        yaml.safe_load((project.directory / "dvc.yaml").read_text())["stages"]
    )
    for path in ("metrics/cv.json", "metrics/test.json"):
        assert project.json(path) == finished.json(path)


@pytest.mark.slow
def test_a_time_split_refits_and_both_models_carry_the_users_code_by_value(finished, tmp_path):
    project = finished.copy(tmp_path / "project")
    (project.directory / "custom/scaled.py").write_text(CUSTOM)
    steps = [{"use": "custom.scaled.Scaled", "columns": ["size"]}]
    project.set({"split.method": "time", "split.time": "sold", "preprocess.steps": steps})
    project.run("tabfit", "run", "refit")
    cards = [project.json(f"{directory}/model.json") for directory in ("models", "models/refit")]
    assert cards[0]["rows"] == pytest.approx(480, abs=3)
    assert cards[1]["rows"] == 600

    expected = pd.read_csv(project.directory / "reports/predictions.csv")
    (project.directory / "custom/scaled.py").write_text(CUSTOM.replace("= 2", "= 100"))
    script = (
        "import pandas, tabfit;"
        "rows = pandas.read_parquet('project/data/split/test.parquet');"
        "print(*tabfit.load('project/models/model.joblib', trust_code=True).predict(rows))"
    )
    elsewhere = Project(tmp_path).run(sys.executable, "-c", script)
    assert list(map(float, elsewhere.split())) == pytest.approx(expected["prediction"].tolist())
    test = make_sales(600).loc[expected["row"]]
    with pytest.raises(TabfitError, match=r"holds code \(\"custom\.scaled\.Scaled\"\)"):
        load(project.directory / "models/refit/model.joblib")
    with contextlib.chdir(project.directory / "custom"):  # Inside its project it needs no trust.
        assert load("../models/model.joblib").card["rows"] == cards[0]["rows"]
        refitted = load("../models/refit/model.joblib").predict(test)
    assert (refitted - test["price"]).abs().mean() < expected["error"].abs().mean()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"train.levle": 0.8}, 'train has no setting "levle". Did you mean "level"?'),
        ({"data.target": "pirce"}, 'no such column. Did you mean "price"?'),
    ],
)
def test_a_typo_stops_the_run_with_its_remedy(finished, tmp_path, change, message):
    project = finished.copy(tmp_path / "project")
    project.set(change)
    assert message in project.run("tabfit", "run", status=2)
