"""A directory of Parquet files, from `tabfit init` to the report, on a real cluster."""

import numpy as np
import pandas as pd
import pytest
import xgboost

from tabfit import load
from tabfit.splitting.holdout import split_table
from tabfit.splitting.settings import SplitSettings
from tests.support.clusters import (
    kill_worker_at,
)
from tests.support.projects import Project
from tests.support.tables import make_sales, parse_frame

TABLE = make_sales(6000)


@pytest.fixture(scope="module")
def project(cluster, tmp_path_factory):
    parent = tmp_path_factory.mktemp("partitions")
    (parent / "sales").mkdir()
    for number in range(4):
        TABLE.iloc[number * 1500 :][:1500].to_parquet(parent / f"sales/{number}.parquet")
    Project(parent).run("tabfit", "init", "project", "--data", "sales", "--target", "price")
    project = Project(parent / "project")
    project.set({"compute.scheduler": cluster.scheduler.address, "compare.preset": "fast"})
    project.set({"split.folds": 2, "preprocess.steps": [{"use": "target_encoding"}]})
    project.set({"compare.candidates.xgboost.n_estimators": 80, "preprocess.target": "log"})
    project.run("tabfit", "run")
    return project


def test_the_test_metrics_are_those_of_every_held_out_row(project):
    test = split_table(*parse_frame(TABLE), SplitSettings()).test
    details = load(project.directory / "models/model.joblib").predict_details(TABLE.loc[test.index])
    rmse = np.sqrt(np.mean((details["prediction"] - test["price"]) ** 2))
    covered = test["price"].between(details["lower"], details["upper"]).mean()
    summary = project.json("reports/evaluation.json")
    assert project.json("metrics/test.json")["rmse"] == pytest.approx(rmse, rel=1e-5)
    assert summary["test_rows"] == project.json("reports/split.json")["test_rows"] == len(test)
    assert summary["coverage"] == covered == pytest.approx(0.9, abs=0.04)
    assert project.json("models/model.json")["rows"] == len(TABLE) - len(test)


def test_the_partitions_lower_the_error_and_validation_matches_the_test_error(project):
    leaderboard = pd.read_csv(project.directory / "reports/leaderboard.csv", index_col="candidate")
    assert (
        leaderboard["validation"]["(all partitions)"] < 0.9 * leaderboard["validation"]["xgboost"]
    )
    test, validation = (project.json(f"metrics/{name}.json")["rmse"] for name in ("test", "cv"))
    assert validation == pytest.approx(test, rel=0.15)


def test_the_effects_add_up_to_its_predictions(project):
    details = load(project.directory / "models/model.joblib").predict_details(
        make_sales(5), explain=True
    )
    total = details["base"] + details.filter(like="effect_").sum(axis=1)
    np.testing.assert_allclose(total, details["prediction"])


def test_the_pages_say_that_they_show_a_sample(project):
    for page in ("explore", "report"):
        assert "from a sample of" in (project.directory / f"reports/{page}.html").read_text()


def test_an_unsupported_setting_stops_the_first_stage_that_would_run(project, tmp_path):
    copy = project.copy(tmp_path / "project")
    copy.set({"split.seed": 1, "refit.enabled": True})
    output = copy.run("dvc", "repro", status=255)
    assert "refit.enabled: Set it to false" in output
    assert "failed to reproduce 'split'" in output


def test_a_worker_lost_in_boosting_gives_a_run_that_resumes(cluster, project, tmp_path):
    copy = project.copy(tmp_path / "project")
    train = ["dvc", "repro", "--no-run-cache", "--single-item", "train"]
    with kill_worker_at(cluster, xgboost.Booster, "update"):
        assert "was lost" in copy.run(*train, "--force", status=255)
    copy.run(*train)
    assert copy.json("metrics/cv.json") == project.json("metrics/cv.json")
