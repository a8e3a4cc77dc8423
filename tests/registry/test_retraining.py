import hashlib
import json
import os
import signal

import pytest

from tabfit.common.errors import TabfitError
from tabfit.registry.loading import read_registry
from tabfit.registry.resolution import resolve_model
from tabfit.registry.retraining import retrain_model
from tabfit.registry.rollback import roll_back_model
from tests.support.downloads import serve_file
from tests.support.lifecycle import NO_FEATURE_SEARCH, remove_report_stages, start_command
from tests.support.tables import make_sales

TABLE = make_sales(1500)


@pytest.fixture
def server():
    with serve_file(TABLE[:1200].to_csv(index=False).encode()) as server:
        yield server


@pytest.mark.slow
def test_retraining_follows_a_url_through_a_kill_a_race_and_a_rollback(
    finished, server, tmp_path, monkeypatch
):
    project = remove_report_stages(finished.copy(tmp_path / "project"), keep=["refit"])
    monkeypatch.chdir(project.directory)
    time_split = {"split.method": "time", "split.time": "sold"}
    project.set({"data.source": server.url, **time_split, **NO_FEATURE_SEARCH})
    assert retrain_model(0.02).production == "v1.0.0"

    checksum = hashlib.sha256(server.content).hexdigest()
    server.content = TABLE.to_csv(index=False).encode()
    project.set({"data.sha256": checksum})
    with pytest.raises(TabfitError, match=f"data.sha256 is {checksum}"):
        retrain_model(0.02)
    project.set({"data.sha256": None})

    with start_command(project, "retrain", start_new_session=True) as process:
        assert any("Running stage 'preprocess'" in line for line in process.stdout)
        os.killpg(process.pid, signal.SIGKILL)
    lock = project.directory / "dvc.lock"
    lock.write_text(lock.read_text().partition("outs:")[0] + "ou")  # As if killed in mid-write.
    assert resolve_model().label == "v1.0.0"

    processes = [start_command(project, "retrain", "--json") for _ in range(2)]
    outputs = [process.communicate() for process in processes]
    assert [process.returncode for process in processes] == [0, 0], outputs
    assert sorted(json.loads(output)["action"] for output, _ in outputs) == ["none", "promoted"]
    specs = (None, "v2", "production+refit", "v2+first", "models/model.joblib")
    row_counts = [resolve_model(spec).model.card["rows"] for spec in specs]
    train_count = project.json("reports/split.json")["train_rows"]
    assert row_counts == [1500, 1500, 1500, train_count, train_count]
    assert not project.run("git", "status", "--porcelain")

    # A kill between the two tags leaves a version that passed but never served.
    project.run("git", "tag", "--delete", read_registry().changes[-1].name)
    assert retrain_model(0.02).action == "promoted"

    roll_back_model()
    assert "Nothing to do" in retrain_model(0.02).message
    assert resolve_model().label == "v1.0.0"
    assert len(read_registry().versions) == 2

    project.run("git", "tag", "--delete", *(tag.name for tag in read_registry().tags))
    assert resolve_model().label == "models/refit/model.joblib"
