import shutil
import sys

import numpy as np
import pandas as pd
import pytest
from dvc.utils.hydra import apply_overrides

from tabfit import load
from tabfit.cli.init import init
from tabfit.common.errors import TabfitError
from tabfit.common.settings import load_params
from tabfit.modeling.presets import PRESETS
from tabfit.project.validation import check_params
from tests.support.downloads import serve_file
from tests.support.projects import ENVIRONMENT, ROOT, Project, create_test_project
from tests.support.tables import make_sales

UNUSUAL_NAMES = {
    "sold": "sold on: [day]",
    "size": "${x}",
    "rooms": "2024",
    "kind": 'the "kind" it\'s',
    "latitude": "широта.1",
    "longitude": "経度 <b>",
    "noise": "no",
    "price": "price ($) #1",
}


@pytest.fixture
def workspace(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    make_sales(120).to_csv("sales.csv", index=False)
    return tmp_path


def test_init_commits_a_project_where_git_has_no_identity(workspace):
    table = make_sales(120)
    table.assign(with_tax=table["price"] * 1.2).to_csv("sales.csv", index=False)
    environment = {key: value for key, value in ENVIRONMENT.items() if not key.startswith("GIT_")}
    environment |= {"GIT_CONFIG_GLOBAL": str(workspace / "none"), "GIT_CONFIG_NOSYSTEM": "1"}
    arguments = ["init", "a/b", "--data", "sales.csv", "--target", "Price", "--drop", "noise"]
    output = Project(workspace).run("tabfit", *arguments, env=environment)
    assert '"latitude", "longitude"' in output
    assert '"with_tax" alone gives "price" away' in output
    project = Project(workspace / "a/b")
    assert project.run("git", "status", "--porcelain") == ""
    assert "sales.csv" not in project.run("git", "ls-files")
    assert (project.directory / "data/raw/sales.csv").read_bytes() == (
        workspace / "sales.csv"
    ).read_bytes()
    shutil.rmtree(project.directory / "data/raw")
    project.run("dvc", "checkout", "--allow-missing")
    assert (project.directory / "data/raw/sales.csv").exists()
    params = load_params(project.directory / "params.yaml")
    assert params["data"]["columns"]["ignored"] == ["noise", "with_tax"]


@pytest.mark.parametrize("preset", PRESETS)
def test_the_params_are_complete_and_an_experiment_changes_one_line(workspace, preset):
    table = make_sales(120).rename(columns=UNUSUAL_NAMES)
    table.loc[:9, "${x}"] = -999
    table.to_csv("sales.csv", index=False)
    init(workspace / "p", data="sales.csv", target=UNUSUAL_NAMES["price"], preset=preset)
    path = workspace / "p/params.yaml"
    params, before = load_params(path), path.read_text().splitlines()
    check_params(params)
    assert params["compare"]["candidates"] == PRESETS[preset].candidates
    assert params.keys() == load_params(ROOT / "params.yaml").keys()
    apply_overrides(path, ["compare.metric=mae"])
    assert path.read_text().splitlines() == [line.replace("c: rmse", "c: mae") for line in before]


def test_a_directorys_contents_are_never_overwritten(workspace):
    with pytest.raises(TabfitError, match="overwrites nothing"):
        init(workspace, data="sales.csv", target="price")
    assert [path.name for path in workspace.iterdir()] == ["sales.csv"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"target": "pirce"}, '--target is "pirce", but sales.csv.*Did you mean "price"'),
        ({"target": "kind"}, "not class labels"),
        ({"drop": ["nois"]}, '--drop is "nois"'),
        ({"id": "price"}, "is the target"),
        ({"data": "none.csv"}, "no file none.csv"),
        ({"test_data": "none.csv"}, "no file none.csv"),
    ],
)
def test_an_error_leaves_nothing_behind(workspace, options, message):
    (workspace / "empty").mkdir()
    for directory in ("new/project", "empty"):
        with pytest.raises(TabfitError, match=message):
            init(workspace / directory, **{"data": "sales.csv", "target": "price", **options})
    assert sorted(path.name for path in workspace.rglob("*")) == ["empty", "sales.csv"]


def test_a_test_file_needs_every_input_but_no_leak(workspace):
    table = make_sales(120)
    table.assign(with_tax=table["price"] * 1.2).to_csv("leaky.csv", index=False)
    init(workspace / "p", data="leaky.csv", target="price", test_data="sales.csv")
    table.drop(columns="size").to_csv("short.csv", index=False)
    with pytest.raises(TabfitError, match='lack the column "size"'):
        init(workspace / "q", data="sales.csv", target="price", test_data="short.csv")


def test_a_late_error_leaves_nothing_behind(workspace, monkeypatch):
    monkeypatch.setenv("GIT_AUTHOR_DATE", "never")
    with pytest.raises(TabfitError, match="git failed"):
        init(workspace / "p", data="sales.csv", target="price")
    assert not (workspace / "p").exists()


def test_a_url_is_fetched_once_and_a_test_file_needs_no_target(workspace, monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    make_sales(20, seed=1).drop(columns="price").to_csv(
        "new.csv", index=False, sep=";", decimal=","
    )
    with serve_file((workspace / "sales.csv").read_bytes()) as server:
        init(workspace / "p", data=server.url, target="price", test_data="new.csv")
        # With only Git on the path, as where no environment is activated.
        (workspace / "bin").mkdir()
        (workspace / "bin/git").symlink_to(shutil.which("git"))
        environment = {**ENVIRONMENT, "PATH": str(workspace / "bin")}
        Project(workspace / "p").run(
            sys.executable, "-m", "tabfit", "run", "split", env=environment
        )
    assert server.requests == 1
    test = pd.read_parquet(workspace / "p/data/split/test.parquet")
    assert test["size"].tolist() == make_sales(20, seed=1)["size"].tolist()


@pytest.mark.slow
def test_unusual_names_pass_every_stage_and_a_queued_table_stays_out_of_git(tmp_path):
    table = make_sales(150).rename(columns=UNUSUAL_NAMES)
    project = create_test_project(tmp_path, table, UNUSUAL_NAMES["price"])
    table[:140].to_csv(project.directory / "data/raw/sales.csv", index=False)
    project.set({"preprocess.steps": [{"use": "target_encoding"}, {"use": "date_parts"}]})
    project.run("dvc", "exp", "run", "--queue", "--name", "mae", "-S", "compare.metric=mae")
    project.run("dvc", "exp", "run", "--run-all")
    project.run("dvc", "exp", "apply", "mae")
    assert project.json("data/table/reading.json")["rows_read"] == 140
    model = load(project.directory / "models/model.joblib")
    assert set(model.importance) == set(UNUSUAL_NAMES.values()) - {UNUSUAL_NAMES["price"]}
    assert np.corrcoef(model.predict(table), table[UNUSUAL_NAMES["price"]])[0, 1] > 0.8
    assert (project.directory / "reports/report.html").exists()
    stored = project.run("git", "rev-list", "--all", "--objects")
    assert not [name for name in (".csv", ".parquet", ".joblib", ".html") if name in stored]


@pytest.mark.parametrize(("row_count", "inputs"), [(30, ["size"]), (120, ["kind", "side"])])
@pytest.mark.slow
def test_a_minimal_table_with_negative_targets_passes_every_stage(tmp_path, row_count, inputs):
    table = make_sales(row_count)
    table = table.assign(side=np.where(table["size"] > 80, "big", "small"), price=-table["price"])
    project = create_test_project(tmp_path, table[[*inputs, "price"]])
    output = project.run("tabfit", "run")
    assert all(
        part in output for part in ("95% interval", "always the mean", "reports/report.html")
    )
    assert project.json("metrics/cv.json")["r2"] > 0.3
    assert project.json("reports/audit.json") == []


def test_help_imports_no_heavy_library(tmp_path):
    output = Project(tmp_path).run(sys.executable, "-X", "importtime", "-m", "tabfit", "--help")
    assert "Make a Git and DVC project" in output
    assert not [name for name in ("pandas", "numpy", "pydantic") if f" {name}\n" in output]
