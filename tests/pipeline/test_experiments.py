"""This repo's own pipeline on a small table, under real DVC and Git."""

import json
import re
import shutil

import pandas as pd
import pytest

from tabfit import load
from tests.support.lifecycle import remove_report_stages
from tests.support.projects import QUICK, ROOT, Project
from tests.support.tables import make_sales

DEPTH = "compare.candidates.xgboost.max_depth"
COPIED = ["dvc.yaml", "params.yaml", "uv.lock", ".gitignore", ".dvcignore", ".dvc/config"]


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("checkout"))
    for name in ("tabfit", "stages", "custom"):
        shutil.copytree(ROOT / name, project.directory / name)
    for directory in (".dvc", "data/raw"):
        (project.directory / directory).mkdir(parents=True)
    for name in COPIED:
        shutil.copy(ROOT / name, project.directory / name)
    make_sales(300).to_csv(project.directory / "data/raw/housing.csv.gz", index=False)
    data = {"source": "data/raw/housing.csv.gz", "target": "price"}
    project.set({"data": data, "split": {"method": "hash"}, "preprocess.steps": [], **QUICK})
    project.run("git", "init", "--quiet")
    remove_report_stages(project).run("dvc", "repro")
    project.commit("First run")
    return project


@pytest.fixture
def project(original, tmp_path):
    return original.copy(tmp_path / "checkout")


def list_stages_run(output):
    return re.findall(r"Running stage '([^']+)'", output)


def replace_text(project, path, old, new):
    file = project.directory / path
    assert old in file.read_text()
    file.write_text(file.read_text().replace(old, new))


def test_a_second_run_does_nothing_and_leaves_git_clean(project):
    project.set({"compute.threads": 1})
    project.commit()
    assert not list_stages_run(project.run("dvc", "repro", "evaluate"))
    assert not project.run("git", "status", "--porcelain")


def test_the_test_metrics_are_the_stored_models_on_the_test_rows(original):
    test = pd.read_parquet(original.directory / "data/split/test.parquet")
    residuals = load(original.directory / "models/model.joblib").predict(test) - test["price"]
    assert original.json("metrics/test.json")["mae"] == pytest.approx(
        residuals.abs().mean(), rel=1e-5
    )


@pytest.mark.slow
def test_a_learner_setting_reruns_from_compare_and_shows_in_the_diffs(project):
    output = project.run("dvc", "exp", "run", "evaluate", "-S", f"{DEPTH}=1")
    assert list_stages_run(output) == ["compare@xgboost", "tune", "train", "evaluate"]
    assert project.run("git", "diff", "--numstat", "params.yaml").split()[:2] == ["1", "1"]
    project.commit("Shallower")
    params = json.loads(project.run("dvc", "params", "diff", "HEAD~", "HEAD", "--json"))
    assert params == {"params.yaml": {DEPTH: {"old": 3, "new": 1, "diff": -2}}}
    metrics = json.loads(project.run("dvc", "metrics", "diff", "HEAD~", "HEAD", "--json"))
    assert metrics["metrics/cv.json"]["rmse"]["new"] == project.json("metrics/cv.json")["rmse"]
    assert metrics["metrics/test.json"]["rmse"]["diff"]
    project.run("dvc", "plots", "diff", "HEAD~", "HEAD")
    assert "Predicted against actual" in (project.directory / "dvc_plots/index.html").read_text()


def test_an_edited_helper_makes_the_stages_that_import_it_stale(project):
    replace_text(
        project, "tabfit/modeling/ensembling.py", "import numpy", "# An edit.\nimport numpy"
    )
    stale = json.loads(project.run("dvc", "status", "--json"))
    assert {"compare@xgboost", "tune", "train", "evaluate"} <= set(stale)
    assert not {"download", "split"} & set(stale)


@pytest.mark.slow
def test_a_queued_sweep_is_ranked_alike_in_a_teammates_clone(project, tmp_path):
    project.run("dvc", "remote", "add", "--default", "store", tmp_path / "store")
    project.commit()
    project.run("git", "clone", "--quiet", "--bare", ".", tmp_path / "origin.git")
    project.run("git", "remote", "add", "origin", tmp_path / "origin.git")
    project.run("dvc", "exp", "run", "train", "--queue", "-S", f"{DEPTH}=1,-5")
    broken_import = "raise SystemExit(1)\nimport numpy"  # The queue keeps the earlier code.
    replace_text(project, "tabfit/modeling/ensembling.py", "import numpy", broken_import)
    project.run("dvc", "exp", "run", "--run-all")
    project.run("git", "checkout", "tabfit")
    ranking = json.loads(project.run("tabfit", "experiments", "--json"))
    (swept,) = [entry for entry in ranking["experiments"] if entry["changes"] == {DEPTH: 1}]
    assert "max_depth is -5" in ranking["failed"][0]["cause"]

    project.run("dvc", "push", "train")
    project.run("dvc", "exp", "push", "origin")
    project.run("git", "clone", "--quiet", tmp_path / "origin.git", tmp_path / "clone")
    clone = Project(tmp_path / "clone")
    clone.run("dvc", "exp", "pull", "origin")
    clone.run("dvc", "pull", "train")
    cloned_ranking = json.loads(clone.run("tabfit", "experiments", "--json"))
    assert cloned_ranking["experiments"] == ranking["experiments"]
    clone.run("dvc", "exp", "apply", swept["name"])
    card = load(clone.directory / "models/model.joblib").card
    assert card["cv"]["rmse"] == pytest.approx(swept["error"], rel=1e-5)


def test_scrambled_test_targets_change_no_prediction(project):
    before = pd.read_csv(project.directory / "reports/predictions.csv")
    model = (project.directory / "models/model.joblib").read_bytes()
    table = make_sales(300)
    table.loc[before["row"], "price"] = before["actual"].to_numpy()[::-1] * 3
    table.to_csv(project.directory / "data/raw/housing.csv.gz", index=False)
    project.run("dvc", "repro", "--force", "evaluate")
    after = pd.read_csv(project.directory / "reports/predictions.csv")
    assert not after["actual"].equals(before["actual"])
    assert after["prediction"].equals(before["prediction"])
    assert (project.directory / "models/model.joblib").read_bytes() == model
