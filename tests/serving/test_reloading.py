import itertools
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest

from tabfit import load
from tabfit.common import paths
from tabfit.registry.loading import read_registry
from tabfit.registry.location import require_project
from tabfit.registry.promotion import promote_model
from tabfit.registry.rollback import roll_back_model
from tabfit.registry.version_files import VersionFiles
from tabfit.serving import reloading
from tabfit.serving.app import ServerOptions
from tests.support.servers import convert_to_rows, serve_in_thread, wait_until
from tests.support.tables import make_sales


@contextmanager
def run_clients(client, rows, models):
    """Yield the versions that each client has seen. Each response must be its named model's."""
    expected = {name: model.predict_details(rows)["upper"] for name, model in models.items()}
    assert all(expected["v1.0.0"] != expected["v2.0.0"])
    seen, stop = [[] for _ in rows], threading.Event()

    def send_requests(index):
        while not stop.wait(0.1):
            response = client.post("/predict", json={"rows": [rows[index]]}).json()
            expected_upper = expected[response["model"]][index]
            assert response["predictions"][0]["upper"] == pytest.approx(expected_upper, rel=1e-6)
            seen[index].append(response["model"])

    with ThreadPoolExecutor(len(rows)) as pool:
        jobs = pool.map(send_requests, range(len(rows)))
        try:
            yield seen
        finally:
            stop.set()
            list(jobs)


@contextmanager
def hide_model_file(version, directory):
    md5 = VersionFiles(version).hashes[paths.MODEL.as_posix()]
    copies = [*directory.glob(f"**/md5/{md5[:2]}/{md5[2:]}")]
    hidden = [copy.rename(copy.with_suffix(".hidden")) for copy in copies]
    yield
    for path, copy in zip(hidden, copies, strict=True):
        path.rename(copy)


def test_a_server_under_load_follows_production_to_any_model_that_loads(
    promoted_project, model, monkeypatch, caplog
):
    project = promoted_project
    monkeypatch.setattr(reloading, "RETRY_INTERVAL_SECONDS", 0)
    models = {"v1.0.0": model, "v2.0.0": load(paths.MODEL)}

    def have_all_seen(version):
        return lambda: all(names[-1:] == [version] for names in seen)

    with (
        serve_in_thread(ServerOptions()) as client,
        serve_in_thread(ServerOptions("v1")) as pinned_client,
        run_clients(client, convert_to_rows(make_sales(4, seed=3)), models) as seen,
    ):
        wait_until(have_all_seen("v1.0.0"))
        promote_model(0.02, "Narrower intervals")
        wait_until(have_all_seen("v2.0.0"))
        test_metrics = client.get("/model").json()["metrics"]["test"]
        assert test_metrics["rmse"] == project.json(paths.TEST_METRICS)["rmse"]
        assert pinned_client.get("/model").json()["model"] == "v1.0.0"

        roll_back_model()
        wait_until(have_all_seen("v1.0.0"))

        with hide_model_file(second := read_registry().find_version("v2"), project.directory):
            read_registry().assign_production(require_project(), second, {})
            wait_until(lambda: "Still serving v1.0.0" in caplog.text)
            assert client.get("/model").json()["model"] == "v1.0.0"
        wait_until(have_all_seen("v2.0.0"))
    for names in seen:
        assert [name for name, _ in itertools.groupby(names)] == ["v1.0.0", "v2.0.0"] * 2
