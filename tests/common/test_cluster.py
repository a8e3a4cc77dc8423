"""Work on a real cluster gives what it gives on one machine."""

import os
import socket
import sys

import dask
import numpy as np
import pandas as pd
import psutil
import pytest
import xgboost

from tabfit.common import cluster as clusters
from tabfit.common.cluster import map_on_cluster, require_shared_path, use_scheduler
from tabfit.common.errors import TabfitError
from tabfit.features.preparation import prepare_features
from tabfit.features.settings import PreprocessSettings
from tabfit.learners.trees import TreeEnsemble
from tabfit.modeling.candidates import CompareSettings
from tabfit.modeling.cross_validation import evaluate_candidate
from tabfit.modeling.search import tune_candidates
from tabfit.modeling.spaces import TuneSettings
from tests.support.clusters import (
    kill_worker_at,
)
from tests.support.tables import make_random_splitter, make_sales, parse_frame

CUSTOM = """
from sklearn.dummy import DummyRegressor
from sklearn.preprocessing import StandardScaler

class Scaler(StandardScaler): pass
class Mean(DummyRegressor): pass
"""


@pytest.fixture(scope="module")
def address(cluster):
    return cluster.scheduler.address


@pytest.fixture(scope="module")
def table():
    return parse_frame(make_sales(300))


@pytest.fixture(scope="module")
def features(table):
    frame, schema = table
    settings = PreprocessSettings(target="none", steps=[])
    return prepare_features(frame, schema, settings, make_random_splitter(frame))


def make_compare_settings(learner, **arguments):
    return CompareSettings(preset="fast", candidates={"one": {"learner": learner, **arguments}})


def test_jobs_run_in_order_on_both_workers(address):
    with use_scheduler(address):
        results = map_on_cluster(lambda number: (number, os.getpid()), range(20))
    assert [number for number, _ in results] == list(range(20))
    assert len({pid for _, pid in results} - {os.getpid()}) == 2


@pytest.mark.parametrize("learner", ["xgboost", "lightgbm", "network", "kernel", "extra_trees"])
def test_folds_on_workers_predict_as_they_do_here(address, features, learner):
    local = evaluate_candidate("one", features, make_compare_settings(learner))
    with use_scheduler(address):
        remote = evaluate_candidate("one", features, make_compare_settings(learner))
    np.testing.assert_array_equal(remote.oof_predictions, local.oof_predictions)
    assert (remote.error, remote.iteration_count) == (local.error, local.iteration_count)


@pytest.mark.parametrize("method", ["grid", "tpe"])
def test_trials_on_workers_equal_those_here(address, features, table, method):
    space = {"alpha": [0.1, 10, 1000], "preprocess.target": ["none", "log"]}
    settings = TuneSettings(method=method, trials=4, spaces={"one": space})
    [local], local_trials = tune_candidates(
        *table, features, [], make_compare_settings("ridge"), settings
    )
    with use_scheduler(address):
        [remote], remote_trials = tune_candidates(
            *table, features, [], make_compare_settings("ridge"), settings
        )
    pd.testing.assert_frame_equal(remote_trials, local_trials, check_exact=True)
    assert local_trials["error"].nunique() > 1
    assert (remote.candidate, remote.preprocess_changes) == (
        local.candidate,
        local.preprocess_changes,
    )


def test_a_bad_setting_found_on_a_worker_keeps_its_message(address, features):
    with (
        use_scheduler(address),
        pytest.raises(TabfitError, match=r"compare\.candidates\.one.*alpha"),
    ):
        evaluate_candidate("one", features, make_compare_settings("ridge", alpha=-1))


@pytest.mark.parametrize("learner", ["ridge", "custom.own.Mean"])
def test_workers_need_none_of_the_projects_own_code(address, learner, tmp_path, monkeypatch):
    (tmp_path / "custom").mkdir()
    (tmp_path / "custom/__init__.py").touch()
    (tmp_path / "custom/own.py").write_text(CUSTOM)
    monkeypatch.syspath_prepend(tmp_path)
    for name in ("custom", "custom.own"):  # Forget both now, and again after the test.
        monkeypatch.setitem(sys.modules, name, None)
        del sys.modules[name]
    rows, schema = parse_frame(make_sales(100))
    preprocess = PreprocessSettings(steps=[{"use": "custom.own.Scaler", "columns": ["size"]}])
    features = prepare_features(rows, schema, preprocess, make_random_splitter(rows))
    with use_scheduler(address):
        remote = evaluate_candidate("one", features, make_compare_settings(learner))
    assert remote.error == evaluate_candidate("one", features, make_compare_settings(learner)).error


@pytest.mark.slow
def test_a_worker_killed_in_compare_changes_no_metric(cluster, address, finished, tmp_path):
    project = finished.copy(tmp_path / "project")
    project.set({"compute.scheduler": address, "compute.threads": 1})
    assert "up to date" in project.run("dvc", "status")
    stages = ["compare@xgboost", "tune", "train", "evaluate"]
    with kill_worker_at(cluster, xgboost.Booster, "update"):
        project.run("dvc", "repro", "--force", "--single-item", *stages)
    for metrics in ("metrics/cv.json", "metrics/test.json"):
        assert project.json(metrics) == finished.json(metrics)


def test_a_worker_killed_in_predict_loses_no_row(cluster, address, finished, model, tmp_path):
    rows = make_sales(600, seed=1)
    rows.to_parquet(tmp_path / "in", partition_cols=["kind"], index=False)
    command = ["tabfit", "predict", tmp_path / "in", "-o", tmp_path / "out", "--scheduler", address]
    with kill_worker_at(cluster, TreeEnsemble, "predict"):
        assert "600 of 600 rows" in finished.run(*command)
    predicted = pd.read_parquet(tmp_path / "out").sort_values("noise", kind="stable")
    expected = model.predict(rows.sort_values(["noise", "kind"], kind="stable"))
    np.testing.assert_array_equal(predicted["prediction"], expected)
    assert not list((tmp_path / "out").rglob(".*"))


def test_a_directory_that_workers_do_not_see_is_named(address, tmp_path):
    with use_scheduler(address), pytest.raises(TabfitError, match=r"does not see .*elsewhere"):
        require_shared_path(tmp_path / "elsewhere")


def test_a_worker_with_other_packages_is_refused(address, monkeypatch):
    monkeypatch.setattr("distributed.versions._version_cached", lambda name: "0")
    with use_scheduler(address), pytest.raises(TabfitError, match="Install the same packages"):
        map_on_cluster(abs, [1, 2])


def test_a_local_cluster_listens_on_this_machine_only():
    def list_listening_addresses(_=None):
        sockets = psutil.Process().net_connections()
        return {
            connection.laddr for connection in sockets if connection.status == psutil.CONN_LISTEN
        }

    before = list_listening_addresses()
    with use_scheduler("local"):
        opened = set().union(
            *map_on_cluster(list_listening_addresses, range(4)), list_listening_addresses() - before
        )
    assert {address.ip for address in opened} == {"127.0.0.1"}
    assert list_listening_addresses() <= before


def test_a_scheduler_that_does_not_answer_is_named():
    with socket.socket() as closed, dask.config.set({"distributed.comm.timeouts.connect": "0.2s"}):
        closed.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{closed.getsockname()[1]}"
        with use_scheduler(address), pytest.raises(TabfitError, match=f'answers at "{address}"'):
            map_on_cluster(abs, [1, 2])


def test_without_dask_the_message_names_the_extra(monkeypatch):
    monkeypatch.setattr(clusters, "find_spec", lambda name: None)
    with pytest.raises(TabfitError, match="extra `cluster`"), use_scheduler("local"):
        pass


def test_a_run_on_one_machine_never_imports_dask(finished, tmp_path):
    script = (
        "import runpy, sys; from tabfit.project.installation import PIPELINE_ROOT as PIPELINE\n"
        "for stage in ('download', 'split', 'compare', 'train', 'evaluate'):\n"
        "    sys.argv = [stage, 'xgboost']\n"
        "    runpy.run_path(str(PIPELINE / f'stages/{stage}.py'), run_name='__main__')\n"
        "assert not {'dask', 'distributed'} & set(sys.modules)"
    )
    finished.copy(tmp_path / "project").run(sys.executable, "-c", script)
