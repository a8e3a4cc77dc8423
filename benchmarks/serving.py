"""What files and HTTP add to the cost of predicting, and how the server behaves under load.

    python -m benchmarks.serving BENCHMARK... [--model PATH] [--workers N]

The benchmarks are latency, rate, memory, load and overload. The model must be one of the census,
from which rows are sampled and perturbed.
"""

import argparse
import asyncio
import http.client
import json
import resource
import socket
import subprocess
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import psutil
import pyarrow as pa
import pyarrow.csv

import tabfit
from benchmarks.process import measure_command
from benchmarks.tables import CENSUS
from benchmarks.tools import TABFIT
from tabfit.common import paths
from tabfit.serving.messages import MAX_BODY_BYTES, MAX_DETAILED_ROWS

CLIENT_COUNT, LOAD_SECONDS = 32, 60
STALLED_UPLOADS, EXPLAINING_CLIENTS = 200, 12
WARM_UP_SECONDS = 15
MEMORY_LIMIT_BYTES = 10**9
TRUNCATED_REQUEST = (
    "POST /predict HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\n"
    f"Content-Length: {MAX_BODY_BYTES}\r\n\r\n{' ' * (MAX_BODY_BYTES - 1)}"
).encode()
JSON_HEADERS = {"Content-Type": "application/json"}


def generate_frame(count: int) -> pd.DataFrame:
    random = np.random.default_rng(0)
    rows = pd.read_csv(CENSUS).sample(count, replace=True, random_state=0, ignore_index=True)
    for name in ("longitude", "latitude", "median_income"):
        rows[name] = (rows[name] + random.normal(0, 0.01, count)).round(4)
    return rows.drop(columns="median_house_value")


def generate_records(count: int) -> list[dict[str, Any]]:
    return json.loads(generate_frame(count).to_json(orient="records"))


def time_call(job: Callable[[], object]) -> float:
    start = time.perf_counter()
    job()
    return time.perf_counter() - start


def predict_file(model: Path, rows: pd.DataFrame, suffix: str) -> tuple[float, float]:
    """Return the seconds and peak megabytes of the whole command, from its start."""
    with tempfile.TemporaryDirectory() as directory:
        source = Path(directory, f"in.{suffix}")
        if suffix == "csv":
            pyarrow.csv.write_csv(pa.Table.from_pandas(rows), source)
        else:
            rows.to_parquet(source)
        command = [*TABFIT, "predict", source, "-o", f"out.{suffix}", "--model", model]
        return measure_command(list(map(str, command)), Path(directory))


@contextmanager
def start_server(model: Path, workers: int, **options: Any) -> Iterator[tuple[psutil.Process, int]]:
    command = [*TABFIT, "serve", "--port=0", f"--model={model}", f"--workers={workers}"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, **options) as process:
        try:
            assert process.stdout
            yield psutil.Process(process.pid), int(process.stdout.readline().rpartition(":")[2])
        finally:
            process.terminate()


def request_prediction(connection: http.client.HTTPConnection, row: dict[str, Any]) -> float:
    """Return the prediction, or NaN for a failure."""
    body = json.dumps({"rows": [row]}).encode()
    try:
        connection.request("POST", "/predict", body, JSON_HEADERS)
        return json.load(connection.getresponse())["predictions"][0]["prediction"]
    except OSError, http.client.HTTPException, ValueError, KeyError:
        connection.close()
        return np.nan


def measure_latency(path: Path, workers: int) -> None:
    model, seconds = tabfit.load(path), []
    with (
        start_server(path, workers) as (_, port),
        closing(http.client.HTTPConnection("127.0.0.1", port)) as connection,
    ):
        for row in generate_records(1100):
            calls = partial(model.predict, [row]), partial(model.predict_details, [row])
            seconds.append(
                [*map(time_call, calls), time_call(partial(request_prediction, connection, row))]
            )
        assert np.isclose(request_prediction(connection, row), model.predict([row])[0], rtol=1e-6)
    predict_ms, details, http_ms = 1000 * np.median(seconds[100:], axis=0)
    print(
        f"One row, median: predict {predict_ms:.2f} ms, predict_details {details:.2f} ms, ", end=""
    )
    print(f"HTTP {http_ms:.2f} ms ({http_ms - details:+.2f} ms)")


def measure_rate(path: Path, _: int) -> None:
    model, rows = tabfit.load(path), generate_frame(1_000_000)
    model.predict_details(rows.head(1000))
    in_memory = time_call(lambda: model.predict_details(rows))
    print(f"A million rows in memory: {len(rows) / in_memory:,.0f} rows/s")
    for suffix in ("csv", "parquet"):
        seconds = predict_file(path, rows, suffix)[0]
        print(
            f"  {suffix} to {suffix}: {len(rows) / seconds:,.0f} rows/s ({in_memory / seconds:.0%})"
        )


def measure_memory(path: Path, _: int) -> None:
    for suffix in ("csv", "parquet"):
        small_peak, large_peak = (
            predict_file(path, generate_frame(n), suffix)[1] for n in (500_000, 5_000_000)
        )
        print(f"Peak memory, {suffix}: {small_peak:.0f} MB at 500,000 rows, ", end="")
        print(f"{large_peak:.0f} MB at 5,000,000 ({large_peak / small_peak - 1:+.0%})")


def measure_load(path: Path, workers: int) -> None:
    rows = generate_records(5000)
    expected = tabfit.load(path).predict(rows)

    def run_client(seed: int, end: float) -> list[tuple[float, float]]:
        """Return each request's seconds, and its relative deviation from the expected value."""
        random, outcomes = np.random.default_rng(seed), []
        with closing(http.client.HTTPConnection("127.0.0.1", port, timeout=30)) as connection:
            while (start := time.perf_counter()) < end:
                index = random.integers(len(rows))
                deviation = abs(request_prediction(connection, rows[index]) / expected[index] - 1)
                outcomes.append((time.perf_counter() - start, deviation))
        return outcomes

    with start_server(path, workers) as (server, port), ThreadPoolExecutor(CLIENT_COUNT) as pool:
        list(
            pool.map(partial(run_client, end=time.perf_counter() + 5), range(CLIENT_COUNT))
        )  # Warm up.
        jobs = pool.map(
            partial(run_client, end=time.perf_counter() + LOAD_SECONDS), range(CLIENT_COUNT)
        )
        megabytes = []
        for _ in range(6):
            time.sleep(LOAD_SECONDS / 6)
            megabytes.append(read_megabytes(server))
        seconds, deviations = np.vstack(list(jobs)).T
    median, p99 = 1000 * np.quantile(seconds, [0.5, 0.99])
    print(
        f"{CLIENT_COUNT} clients, {LOAD_SECONDS} s, {workers} worker(s): {len(seconds):,} requests"
    )
    print(f"  {len(seconds) / LOAD_SECONDS:.0f}/s, median {median:.0f} ms, 99% within {p99:.0f} ms")
    print(f"  {np.isnan(deviations).sum()} failed, {(deviations > 1e-6).sum()} wrong")
    print(f"  MB every {LOAD_SECONDS // 6} s: {megabytes}")


def measure_overload(path: Path, workers: int) -> None:
    """Time one-row requests beside stalled uploads and continuous explanations."""
    records = generate_records(MAX_DETAILED_ROWS)
    explain_body = json.dumps({"rows": records, "explain": True}).encode()
    with (
        tempfile.TemporaryFile("w+") as log,
        start_server(path, workers, stderr=log, preexec_fn=limit_memory) as (server, port),
        closing(http.client.HTTPConnection("127.0.0.1", port, timeout=30)) as connection,
        ThreadPoolExecutor(1 + EXPLAINING_CLIENTS) as pool,
    ):
        # Enough rows make the server load LLVM, once, to compile its trees.
        post_until(port, explain_body, end=time.perf_counter() + WARM_UP_SECONDS)
        idle_seconds = [time_call(partial(request_prediction, connection, r)) for r in records]
        start_megabytes = peak_megabytes = read_megabytes(server)
        end = time.perf_counter() + LOAD_SECONDS
        uploads = [pool.submit(asyncio.run, stall_uploads(port, end))]
        explanations = [
            pool.submit(post_until, port, explain_body, end) for _ in range(EXPLAINING_CLIENTS)
        ]
        seconds, predictions = [], []
        while (start := time.perf_counter()) < end:
            predictions.append(request_prediction(connection, records[0]))
            seconds.append(time.perf_counter() - start)
            peak_megabytes = max(peak_megabytes, read_megabytes(server))
            time.sleep(0.02)
        upload_statuses, explain_statuses = (
            dict(Counter(chain.from_iterable(future.result() for future in futures)))
            for futures in (uploads, explanations)
        )
        time.sleep(2)
        end_megabytes = read_megabytes(server)
        log.seek(0)
        traceback_count = log.read().count("Traceback")
    median, p99 = 1000 * np.quantile(seconds, [0.5, 0.99])
    print(f"{STALLED_UPLOADS} stalled uploads, {EXPLAINING_CLIENTS} explaining clients:")
    print(f"  statuses of uploads {upload_statuses}, of explanations {explain_statuses}")
    print(f"  one row: {len(seconds):,} requests, {np.isnan(predictions).sum()} failed, ", end="")
    print(f"median {median:.0f} ms, 99% within {p99:.0f} ms ", end="")
    print(f"({1000 * np.quantile(idle_seconds, 0.99):.0f} ms when idle)")
    print(f"  MB: {start_megabytes} at the start, {peak_megabytes} at the peak, ", end="")
    print(f"{end_megabytes} at the end; {traceback_count} tracebacks")


def limit_memory() -> None:
    resource.setrlimit(resource.RLIMIT_DATA, (MEMORY_LIMIT_BYTES, MEMORY_LIMIT_BYTES))


def read_megabytes(server: psutil.Process) -> int:
    processes = [server, *server.children(recursive=True)]
    return round(sum(process.memory_info().rss for process in processes) / 1e6)


async def stall_uploads(port: int, end: float) -> list[int]:
    """Keep uploads open until `end`, and return their statuses.

    They share one thread, since a thread for each would take the cores from the server.
    """
    statuses: list[int] = []

    async def repeat_upload() -> None:
        """Send all but one byte of the largest body, and wait for the server to disconnect."""
        loop = asyncio.get_running_loop()
        while time.perf_counter() < end:
            with socket.socket() as client, suppress(ConnectionError):
                client.setblocking(False)
                await loop.sock_connect(client, ("127.0.0.1", port))
                await loop.sock_sendall(client, TRUNCATED_REQUEST)
                statuses.append(int((await loop.sock_recv(client, 4096)).split()[1]))
                while await loop.sock_recv(client, 4096):
                    pass

    await asyncio.gather(*(repeat_upload() for _ in range(STALLED_UPLOADS)))
    return statuses


def post_until(port: int, body: bytes, end: float) -> list[int]:
    """Post `body` at least once, and again until `end`. Return the statuses."""
    statuses: list[int] = []
    while not statuses or time.perf_counter() < end:
        with closing(http.client.HTTPConnection("127.0.0.1", port, timeout=600)) as connection:
            connection.request("POST", "/predict", body, JSON_HEADERS)
            response = connection.getresponse()
            response.read()
        statuses.append(response.status)
        time.sleep(int(response.getheader("Retry-After", "0")))
    return statuses


BENCHMARKS = {
    "latency": measure_latency,
    "rate": measure_rate,
    "memory": measure_memory,
    "load": measure_load,
    "overload": measure_overload,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("benchmarks", nargs="+", choices=BENCHMARKS)
    parser.add_argument("--model", type=Path, default=paths.MODEL)
    parser.add_argument("--workers", type=int, default=1)
    arguments = parser.parse_args()
    print(tabfit.load(arguments.model))
    for name in arguments.benchmarks:
        BENCHMARKS[name](arguments.model.resolve(), arguments.workers)


if __name__ == "__main__":
    main()
