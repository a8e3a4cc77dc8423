import json
from datetime import UTC, datetime, timedelta

import pytest

from tabfit.cli import lifecycle
from tabfit.common import paths
from tabfit.common.errors import TabfitError
from tabfit.monitoring.monitor import HISTORY, PAGE, RESULT, run_monitor
from tabfit.registry.resolution import resolve_model
from tests.support.accessibility import list_serious_violations
from tests.support.pages import open_page
from tests.support.stages import run_stages
from tests.support.tables import make_sales

NEW = make_sales(400, seed=1)


@pytest.fixture
def project(finished, tmp_path, monkeypatch):
    copy = finished.copy(tmp_path / "project")
    monkeypatch.chdir(copy.directory)
    return copy


def test_each_run_writes_a_result_a_page_and_a_line_of_history(browser, project, tmp_path, capsys):
    file = tmp_path / "new.csv"
    NEW.to_csv(file, index=False, sep=";", decimal=",")
    lifecycle.monitor(file)
    assert "No alarm" in capsys.readouterr().out

    NEW.assign(kind="<script>alert(1)</script>", **{"<b>": 1}).to_csv(file, index=False)
    with pytest.raises(SystemExit, match="3"):
        lifecycle.monitor(file)
    output = capsys.readouterr().out
    assert 'most important first: "kind"' in output
    assert "If labels were renamed" in output
    assert project.json(RESULT)["model"] == "models/model.joblib"
    assert [json.loads(line)["alarm"] for line in HISTORY.read_text().splitlines()] == [False, True]
    assert "&lt;script&gt;" in PAGE.read_text()
    assert "<script" not in PAGE.read_text()
    page = open_page(browser, project, PAGE.name)
    assert "If labels were renamed" in page.inner_text("main")
    assert list_serious_violations(page) == []
    assert not project.run("git", "status", "--porcelain")


def test_the_servers_log_is_checked_by_its_last_days(project, tmp_path):
    def format_log(frame, days):
        time = (datetime.now(UTC) - timedelta(days)).isoformat()
        log_columns = {"tabfit_prediction": 1.0, "tabfit_model": "v1.0.0", "tabfit_time": time}
        return (
            frame.drop(columns="price").assign(**log_columns).to_json(orient="records", lines=True)
        )

    log = tmp_path / "log.jsonl"
    log.write_text(format_log(NEW.assign(noise=NEW["noise"] + 2), 30) + format_log(NEW[:300], 1))
    with pytest.raises(SystemExit, match="3"):
        lifecycle.monitor(log)
    lifecycle.monitor(log, ignore=["noise"])
    lifecycle.monitor(log, days=7, json=True)
    assert project.json(RESULT)["rows"] == 300
    assert "tabfit_" not in " ".join(project.json(RESULT)["notes"])
    with pytest.raises(TabfitError, match=r"no row from the last 0\.5 days"):
        lifecycle.monitor(log, days=0.5)
    with pytest.raises(TabfitError, match='Did you mean "noise"'):
        lifecycle.monitor(log, ignore=["nose"])


def test_one_row_is_checked_without_an_alarm(project, tmp_path):
    NEW[:1].to_csv(tmp_path / "one.csv", index=False)
    lifecycle.monitor(tmp_path / "one.csv")
    assert "too few" in project.json(RESULT)["notes"][0]


def test_a_users_metric_is_tested_only_if_params_yaml_names_it(tmp_path, monkeypatch):
    metric = "tests.support.objectives.compute_normalized_error"
    table = make_sales(200)[["size", "kind", "price"]]
    project = run_stages(tmp_path, table, changes={"compare.metric": metric})
    monkeypatch.chdir(tmp_path)
    NEW.to_csv(file := tmp_path / "new.csv", index=False)
    for current_metric in (metric, "rmse"):
        project.set({"compare.metric": current_metric})
        result = run_monitor(resolve_model(str(paths.MODEL)), file, None, [])
        codes = [finding["code"] for finding in result["findings"]]
        assert (metric in codes) == (current_metric == metric)
