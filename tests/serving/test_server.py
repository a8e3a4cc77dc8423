import http.client
import json
import socket
import subprocess
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from tabfit import TabfitError
from tabfit.serving.app import ServerOptions
from tabfit.serving.server import run_server
from tests.support.servers import (
    convert_to_rows,
    request_predictions,
    serve_in_process,
    start_request,
)
from tests.support.tables import make_sales


@pytest.mark.parametrize("workers", [1, 2])
def test_workers_keep_requests_apart_and_finish_an_open_request_on_sigterm(
    finished, model, tmp_path, workers
):
    rows, log = convert_to_rows(make_sales(2000, seed=2)), tmp_path / "logs/requests.jsonl"
    path = finished.directory / "models/model.joblib"
    with serve_in_process(tmp_path, "--model", path, "--workers", workers, "--log", log) as server:
        process, client = server
        chunks = [rows[start : start + 50] for start in range(0, 2000, 50)]
        with ThreadPoolExecutor(8) as pool:
            responses = list(pool.map(lambda chunk: request_predictions(client, chunk), chunks))
        predictions = [item["prediction"] for chunk in responses for item in chunk]
        np.testing.assert_allclose(predictions, model.predict(rows), rtol=1e-6)

        body = json.dumps({"rows": rows[:1]}).encode()
        with start_request(
            client, f"Content-Length: {len(body)}", "Expect: 100-continue"
        ) as connection:
            assert b"100 Continue" in connection.recv(100)
            process.terminate()
            with pytest.raises(subprocess.TimeoutExpired):
                process.wait(1.5)
            connection.sendall(body)
            response = http.client.HTTPResponse(connection)
            response.begin()
            assert json.load(response)["predictions"][0]["prediction"] == pytest.approx(
                predictions[0]
            )
        assert process.wait(60) == 0
    logged = [json.loads(line) for line in log.read_text().splitlines()]
    assert len(logged) == 2001
    np.testing.assert_allclose([row["tabfit_prediction"] for row in logged], model.predict(logged))


def test_a_port_in_use_is_named(finished):
    options = ServerOptions(str(finished.directory / "models/model.joblib"))
    with socket.create_server(("127.0.0.1", 0)) as occupied_socket:
        port = occupied_socket.getsockname()[1]
        with pytest.raises(TabfitError, match=f"port {port}: .* Choose another --port"):
            run_server(options, "127.0.0.1", port, 1)
