"""Cached results must equal those of a run from nothing, byte for byte."""

import pytest

from tabfit.common.lockfile import read_output_hashes
from tests.support.tables import make_sales

CANDIDATES = {"xgboost": {"learner": "xgboost"}, "network": {"learner": "network"}}


def read_hashes(project):
    return read_output_hashes((project.directory / "dvc.lock").read_text())


@pytest.mark.slow
def test_cached_runs_equal_a_run_from_nothing(finished, tmp_path):
    project = finished.copy(tmp_path / "project")
    make_sales(300, seed=2).to_csv(project.directory / "data/raw/sales.csv", index=False)
    project.set({"compare.candidates": CANDIDATES, "preprocess.steps": [{"use": "place"}]})
    project.run("tabfit", "run", "evaluate")
    project.set({"compare.candidates.xgboost.max_depth": 2})
    output = project.run("tabfit", "run", "evaluate")
    assert "Running stage 'compare@network'" not in output
    assert "WARNING" not in output
    assert any((project.directory / ".cache/members").iterdir())
    cached = read_hashes(project)
    project.run("rm", "-rf", "dvc.lock", ".dvc/cache/runs", ".cache", "models")
    project.run("tabfit", "run", "evaluate")
    fresh = read_hashes(project)
    assert {"data/features.joblib", "models/model.joblib"} <= set(fresh)
    assert fresh == {path: cached[path] for path in fresh}
