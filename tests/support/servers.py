"""Real servers on a free local port."""

import json
import socket
import subprocess
import threading
import time
from contextlib import contextmanager

import httpx
import uvicorn

from tabfit.serving.app import create_app
from tabfit.serving.connections import BoundedProtocol
from tabfit.serving.server import restrict_access
from tests.support.projects import ENVIRONMENT


def create_client(url):
    return httpx.Client(base_url=url, trust_env=False, timeout=120)


@contextmanager
def serve_in_thread(options, token=""):
    """Yield a client. This saves the seconds that a new process takes to start."""
    app = create_app(restrict_access(options, "127.0.0.1", token))
    server = uvicorn.Server(uvicorn.Config(app, http=BoundedProtocol, log_config=None))
    with socket.socket(proto=socket.IPPROTO_TCP) as listener:
        listener.bind(("127.0.0.1", 0))
        listener.listen()
        url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        thread = threading.Thread(target=server.run, args=[[listener]])
        thread.start()
        try:
            with create_client(url) as client:
                client.get("/health").raise_for_status()
                yield client
        finally:
            server.should_exit = True
            thread.join()


@contextmanager
def serve_in_process(directory, *arguments):
    """Yield the process of `tabfit serve`, and a client."""
    command = ["tabfit", "serve", "--port", "0", *map(str, arguments)]
    pipes = {"stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, cwd=directory, env=ENVIRONMENT, **pipes) as process:
        try:
            with create_client(process.stdout.readline().split()[-1]) as client:
                yield process, client
        finally:
            process.terminate()


def convert_to_rows(frame):
    return json.loads(frame.to_json(orient="records"))


def request_predictions(client, rows, **options):
    response = client.post("/predict", json={"rows": rows, **options})
    assert response.status_code == 200, response.text
    return response.json()["predictions"]


def start_request(client, *headers):
    """Return a connection that has sent a POST's headers, and none of its body."""
    connection = socket.create_connection((client.base_url.host, client.base_url.port), 60)
    lines = ["POST /predict HTTP/1.1", "Host: localhost", "Content-Type: application/json"]
    connection.sendall("\r\n".join([*lines, *headers, "", ""]).encode())
    return connection


def wait_until(condition, timeout_seconds=90):
    deadline = time.monotonic() + timeout_seconds
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)
