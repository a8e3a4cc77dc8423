"""Projects and commands whose source is a database."""

import contextlib
import json
from pathlib import Path

import pandas as pd
import pytest
import sqlalchemy as sa

from tabfit import TabfitError
from tabfit.cli.init import init
from tabfit.cli.predict import predict
from tabfit.common.settings import read_settings
from tabfit.io.sql.results import SNAPSHOT
from tabfit.project.sources import resolve_source, take_missing_snapshot
from tabfit.schema.settings import DataSettings
from tests.support.databases import PASSWORD, write_table
from tests.support.projects import QUICK, Project
from tests.support.stages import run_stage
from tests.support.tables import make_sales

QUERY = "SELECT * FROM sales"
STAGES = ["download", "split", "preprocess", "compare", "tune", "train", "evaluate"]


def make_typed_sales(seed):
    """Return the same rows, in an order that depends on `seed`."""
    sales = make_sales(150).assign(has_garden=lambda frame: frame["noise"] > 0)
    sales["sold"] = pd.to_datetime(sales["sold"]).dt.date
    sales.loc[::11, "size"], sales.loc[::13, "kind"] = None, None
    return sales.sample(frac=1, random_state=seed)


def compute_metrics(directory, source, query=None):
    init(directory, data=source, query=query, target="price")
    project = Project(directory)
    project.set(QUICK)
    for name in STAGES:
        run_stage(project, name, "xgboost")
    return project.json("metrics/cv.json"), project.json("metrics/test.json")


@pytest.fixture(scope="module")
def csv_metrics(tmp_path_factory):
    directory = tmp_path_factory.mktemp("csv")
    make_typed_sales(seed=0).to_csv(directory / "sales.csv", index=False)
    return compute_metrics(directory / "project", str(directory / "sales.csv"))


def test_a_database_gives_the_metrics_of_a_file_in_another_row_order(
    database_url, csv_metrics, tmp_path, monkeypatch, capsys
):
    types = {"price": sa.Numeric(9, 2), "size": sa.Numeric(6, 1)}
    write_table(database_url, "sales", make_typed_sales(seed=1), types)
    assert compute_metrics(tmp_path / "project", database_url, QUERY) == csv_metrics

    monkeypatch.chdir(tmp_path / "project")
    predict(query=f"{QUERY} WHERE rooms = 3", output=Path("values.csv"))
    assert set(pd.read_csv("values.csv").dropna(subset="prediction")["rooms"]) == {3}

    Project(Path()).set({"data.query": f"{QUERY} WHERE rooms = 4"})
    with pytest.raises(TabfitError, match="Run `tabfit run`"):
        run_stage(Project(Path()), "download")
    take_missing_snapshot()
    assert set(pd.read_parquet(SNAPSHOT)["rooms"]) == {4}

    files = [path for path in Path().rglob("*") if path.is_file()]
    secret_files = [path for path in files if PASSWORD.encode() in path.read_bytes()]
    assert secret_files == ([Path(".dvc/config.local")] if PASSWORD in database_url else [])
    assert PASSWORD not in json.dumps(capsys.readouterr())


def test_params_yaml_holds_a_long_query_unchanged(sqlite_url, tmp_path):
    write_table(sqlite_url, "sales", make_sales(40))
    query = f"{QUERY} WHERE kind NOT IN ('${{kind}}', '{'a  ' * 60}') -- # comment: 100%"
    init(tmp_path / "project", data=sqlite_url, query=query, target="price")
    with contextlib.chdir(tmp_path / "project"):
        assert read_settings("data", DataSettings).query == query
        snapshot_inode = SNAPSHOT.stat().st_ino
        take_missing_snapshot()
        assert SNAPSHOT.stat().st_ino == snapshot_inode


def test_a_failed_query_leaves_no_project(sqlite_url, tmp_path):
    write_table(sqlite_url, "sales", make_sales(20))
    with pytest.raises(TabfitError, match="no such table: sale"):
        init(tmp_path / "project", data=sqlite_url, query="SELECT * FROM sale", target="price")
    assert not (tmp_path / "project").exists()


def test_predictions_never_overwrite_the_database(sqlite_url, tmp_path):
    with pytest.raises(TabfitError, match="is the database"):
        predict(sqlite_url, query=QUERY, output=tmp_path / "county.db", format="csv")


@pytest.mark.parametrize(("query", "message"), [(None, "Name the file"), (QUERY, "needs a data")])
def test_a_command_needs_a_source_outside_a_project(query, message, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(TabfitError, match=message):
        resolve_source(None, query)
