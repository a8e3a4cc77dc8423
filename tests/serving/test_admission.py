"""The server's memory, queues and connections stay bounded, and small requests stay served."""

import http.client
import socket
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest

from tabfit import Model
from tabfit.serving import admission, app, connections
from tabfit.serving.app import ServerOptions
from tests.support.servers import request_predictions, serve_in_thread, start_request, wait_until


@pytest.fixture
def options(finished):
    return ServerOptions(str(finished.directory / "models/model.joblib"))


def read_response(connection):
    response = http.client.HTTPResponse(connection)
    response.begin()
    response.read()
    return response


def test_stalled_uploads_hold_a_bounded_budget_and_release_it(options, model, monkeypatch):
    monkeypatch.setattr(admission, "MAX_BUFFERED_BYTES", 250_000)
    batch = {"rows": [model.typical] * 800}  # About 100 kB.
    with serve_in_thread(options) as client:
        with ExitStack() as stack:
            for _ in range(20):
                connection = stack.enter_context(start_request(client, "Content-Length: 100001"))
                connection.sendall(b" " * 100_000)
            assert read_response(connection).status == 503  # The first two hold the budget.
            assert client.post("/predict", json=batch).status_code == 503
            assert len(request_predictions(client, [model.typical])) == 1
        wait_until(lambda: client.post("/predict", json=batch).status_code == 200)


@pytest.mark.parametrize("limit", ["IDLE_TIMEOUT_SECONDS", "BODY_TIMEOUT_SECONDS"])
def test_a_stalled_body_gets_status_408_and_is_closed(options, monkeypatch, limit):
    monkeypatch.setattr(admission, limit, 0.1)
    with (
        serve_in_thread(options) as client,
        start_request(client, "Content-Length: 100") as connection,
    ):
        assert read_response(connection).status == 408
        assert connection.recv(1) == b""


def test_connections_that_stall_outside_a_handler_are_closed(options, monkeypatch):
    with serve_in_thread(options) as client:
        monkeypatch.setattr(connections, "STALL_TIMEOUT_SECONDS", 1)
        address = (client.base_url.host, client.base_url.port)
        with (
            socket.create_connection(address, 60) as in_headers,
            start_request(client, "Content-Length: 20000000") as in_rejected_body,
        ):
            in_headers.sendall(b"POST /predict HTTP/1.1\r\n")
            assert read_response(in_rejected_body).status == 413
            in_rejected_body.sendall(b" ")  # This cancels uvicorn's keep-alive timeout.
            assert in_headers.recv(1) == in_rejected_body.recv(1) == b""


def test_a_client_that_sends_all_of_a_rejected_body_can_reuse_its_connection(options, model):
    with serve_in_thread(options) as client:
        for _ in range(2):
            assert client.post("/predict", content=b" " * 3_000_000).status_code == 415
        assert len(request_predictions(client, [model.typical])) == 1


def test_a_connection_past_the_limit_gets_status_503(options, monkeypatch):
    with serve_in_thread(options) as client:
        monkeypatch.setattr(connections, "MAX_CONNECTIONS", 0)
        with socket.create_connection((client.base_url.host, client.base_url.port), 60) as extra:
            response = read_response(extra)
        assert (response.status, response.getheader("Retry-After")) == (503, "2")


@pytest.mark.parametrize(("row_count", "explain"), [(800, False), (2, True), (1, True)])
def test_a_full_queue_gives_status_503_and_blocks_no_small_request(
    options, model, monkeypatch, row_count, explain
):
    has_started, may_finish = threading.Event(), threading.Event()
    predict_details = Model.predict_details

    def block_expensive_prediction(model, frame, explain):
        if explain or len(frame) > 1:
            has_started.set()
            may_finish.wait(60)
        return predict_details(model, frame, explain)

    monkeypatch.setattr(app, "QUEUE_CAPACITIES", dict.fromkeys(app.QUEUE_CAPACITIES, 1))
    body = {"rows": [model.typical] * row_count, "explain": explain}
    with serve_in_thread(options) as client, ThreadPoolExecutor() as pool:
        monkeypatch.setattr(Model, "predict_details", block_expensive_prediction)
        future = pool.submit(client.post, "/predict", json=body)
        assert has_started.wait(60)
        rejection = client.post("/predict", json=body)
        assert (rejection.status_code, rejection.headers["Retry-After"]) == (503, "2")
        assert client.get("/health").json() == {"status": "ok"}
        assert len(request_predictions(client, [model.typical])) == 1
        assert not future.done()
        may_finish.set()
        assert len(future.result().json()["predictions"]) == row_count
        assert client.post("/predict", json=body).status_code == 200
