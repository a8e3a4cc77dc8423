"""A model's life cycle, through the real commands."""

import json

import numpy as np
import pandas as pd
import pytest

from tabfit.registry.resolution import resolve_model
from tabfit.serving.app import ServerOptions
from tests.support import servers
from tests.support.lifecycle import NO_FEATURE_SEARCH, call_command, remove_report_stages
from tests.support.projects import Project
from tests.support.tables import make_sales


@pytest.mark.slow
def test_a_model_is_promoted_monitored_replaced_and_restored(
    finished, tmp_path, monkeypatch, capfd
):
    early, later = make_sales(600), make_sales(600, seed=1)
    # Later, homes are larger and villas more expensive.
    later["price"] += 3 * 25 + 90 * (later["kind"] == "villa")
    later["size"] += 25
    later["sold"] = (pd.to_datetime(later["sold"]) + pd.Timedelta(days=1000)).astype(str)
    later.to_csv(tmp_path / "later.csv", index=False)
    project = remove_report_stages(finished.copy(tmp_path / "project"))
    source = project.directory / "data/raw/sales.csv"

    def run_command(*arguments, status=0):
        capfd.readouterr()
        call_command(project, *arguments, status=status)
        return capfd.readouterr()

    def run_json_command(*arguments, status=0):
        return json.loads(run_command(*arguments, "--json", status=status).out)

    def predict_file():
        output = "".join(run_command("predict", "../later.csv", "-o", "../out.csv"))
        return output, pd.read_csv(tmp_path / "out.csv")["prediction"].to_numpy()

    assert "v1.0.0 is in production" in run_command("promote").out
    output, first = predict_file()
    assert "v1.0.0" in output

    monitor_result = run_json_command("monitor", "../later.csv", status=3)
    assert [item["column"] for item in monitor_result["blame"]] == ["size"]
    assert {"rmse", "bias", "coverage"} <= {
        f["code"] for f in monitor_result["findings"] if f["alarm"]
    }

    grown = pd.concat([early, later])
    grown.to_csv(source, index=False)
    project.set({"preprocess.trend": "none", "preprocess.steps": [{"use": "place"}]})
    retrained = run_json_command("retrain")
    assert (retrained["action"], retrained["production"]) == ("promoted", "v2.0.0")

    project.set(NO_FEATURE_SEARCH)
    scrambled = np.random.default_rng(0).permutation(grown["price"])
    grown.assign(price=scrambled).to_csv(source, index=False)
    refused = run_json_command("retrain", status=3)
    assert (refused["version"], refused["production"]) == ("v3.0.0", "v2.0.0")
    assert [c["code"] for c in refused["checks"] if not c["passed"]] == ["baseline", "targets"]

    project.run("dvc", "gc", "--workspace", "--force")
    assert "v1.0.0 is in production again" in run_command("rollback").out
    assert np.array_equal(predict_file()[1], first)
    listing = run_json_command("models")
    assert [version["status"] for version in listing["versions"]] == [
        "production",
        "retired",
        "refused",
    ]

    Project(tmp_path).run("git", "clone", "--quiet", "project", "clone")
    clone = Project(tmp_path / "clone")
    monkeypatch.chdir(project.directory)
    expected = {name: resolve_model(name).model.predict(later) for name in ("v1", "v2", "v3")}
    assert not np.allclose(expected["v1"], expected["v2"])
    monkeypatch.chdir(clone.directory)
    with servers.serve_in_thread(ServerOptions("v2")) as client:
        predictions = servers.request_predictions(client, servers.convert_to_rows(later))
    assert [item["prediction"] for item in predictions] == pytest.approx(expected["v2"])
    for name, values in expected.items():
        assert np.array_equal(resolve_model(name).model.predict(later), values)

    # DVC's and GTO's own tools see the same production.
    assert clone.run("gto", "show", "model#production", "--ref").strip() == "model@v1.0.0"
    clone.run("dvc", "artifacts", "get", ".", "model", "--stage", "production", "-o", "got.joblib")
    assert np.array_equal(resolve_model("got.joblib").model.predict(later), expected["v1"])
