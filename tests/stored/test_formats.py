"""Every release must open what earlier ones stored. If this fails, write a migration."""

import json
from pathlib import Path

import pandas as pd
import pytest
from ruamel.yaml import YAML

import tabfit
from tabfit.cli import lifecycle
from tabfit.modeling.serialization.model_file import save_model
from tabfit.project.params_migration import CORRECTED_COMMENTS
from tabfit.registry.resolution import resolve_model
from tests.stored.archives import extract_archive
from tests.stored.make_models import CASES
from tests.support.projects import Project

RELEASED_FORMATS = [1]
OWN_STAGE = """  count:
    # A comment of the user's.
    cmd: wc -l reports/predictions.csv > count.txt
    deps: [reports/predictions.csv]
    outs: [count.txt]

plots:"""


@pytest.fixture(params=RELEASED_FORMATS)
def project(request, tmp_path, monkeypatch):
    extract_archive(f"format_{request.param}", tmp_path)
    monkeypatch.chdir(tmp_path / "project")
    return Project(tmp_path / "project")


@pytest.fixture(scope="module", params=RELEASED_FORMATS)
def models_directory(request, tmp_path_factory):
    directory = tmp_path_factory.mktemp("models")
    extract_archive(f"format_{request.param}_models", directory)
    return directory


def assert_same_details(model, frame, expected):
    details = model.predict_details(frame, explain=True)
    expected = expected[details.columns].reset_index(drop=True)
    assert details.pop("warnings").tolist() == expected.pop("warnings").tolist()
    pd.testing.assert_frame_equal(details, expected, rtol=1e-4, atol=1e-3, check_dtype=False)


@pytest.mark.parametrize("name", CASES)
def test_a_stored_model_predicts_what_it_did(models_directory, name, tmp_path):
    directory, has_code = models_directory / name, name.startswith("code")
    if has_code:
        with pytest.raises(tabfit.TabfitError, match="holds code"):
            tabfit.load(directory / "model.joblib")
    model = tabfit.load(directory / "model.joblib", trust_code=has_code)
    assert bool(model.card["code"]) == has_code
    frame = pd.read_csv(directory / "rows.csv", dtype=str)
    expected = pd.read_csv(directory / "expected.csv", keep_default_na=False)
    assert (expected["warnings"] != "").any()
    assert_same_details(model, frame, expected)
    save_model(model, tmp_path / "again.joblib", {})
    assert_same_details(tabfit.load(tmp_path / "again.joblib", has_code), frame, expected)


def test_the_files_and_versions_of_a_stored_project_predict_what_they_did(project):
    frame = pd.read_csv("../rows.csv")
    stored = pd.read_csv("../expected.csv", index_col=["model", "row"], keep_default_na=False)
    names = stored.index.unique("model")
    assert len(names) > 2
    for name in names:
        assert_same_details(resolve_model(name).model, frame, stored.loc[name])


def test_a_stored_project_is_upgraded_rerun_promoted_and_rolled_back(project, capsys):
    lifecycle.models(on="production")
    assert "cannot be scored" not in capsys.readouterr().out
    lifecycle.monitor(Path("../rows.csv"))
    test_rows = resolve_model("v1").read_table(Path("data/split/test.parquet")).index
    rmse = project.json("metrics/test.json")["rmse"]
    pipeline = Path("dvc.yaml")
    pipeline.write_text(pipeline.read_text().replace("plots:", OWN_STAGE))
    params = Path("params.yaml").read_text() + "# A comment of the user's.\n"
    Path("params.yaml").write_text(params)
    versions = Path("versions.json").read_text()

    assert "Run `tabfit run`" in project.run("dvc", "repro", status=None)
    assert Path("versions.json").read_text() == versions
    output = project.run("tabfit", "run")
    assert "Upgraded the project" in output
    assert "dvc.yaml: changed stages.preprocess.desc" in output
    assert "# A comment of the user's." in pipeline.read_text()
    assert "count" in YAML().load(pipeline)["stages"]
    assert Path("count.txt").exists()
    removed_lines = set(params.splitlines()) - set(Path("params.yaml").read_text().splitlines())
    assert removed_lines <= set(CORRECTED_COMMENTS)
    assert pd.read_parquet("data/split/test.parquet").index.equals(test_rows)
    assert project.json("metrics/test.json")["rmse"] == pytest.approx(rmse, rel=0.3)
    assert json.loads(project.run("dvc", "status", "--json")) == {}

    project.run("tabfit", "promote", "--force", "--reason", "upgraded")
    assert resolve_model().model.card["format"] > 1
    project.run("tabfit", "rollback")
    project.run("tabfit", "predict", "../rows.csv", "-o", "../out.csv")
    expected = pd.read_csv("../expected.csv", index_col="model").loc["production", "prediction"]
    assert pd.read_csv("../out.csv")["prediction"].tolist() == pytest.approx(expected.tolist())
