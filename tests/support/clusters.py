"""A real Dask scheduler with two worker processes, and a way to lose one in mid-job."""

import logging
import os
import signal
import tempfile
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest
lazy import distributed


@pytest.fixture(scope="module")
def cluster():
    """A client of the cluster. A worker that ends is replaced, as `dask worker` does it."""
    with (
        distributed.LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            host="127.0.0.1",
            dashboard_address=None,
            scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},
            silence_logs=logging.CRITICAL,
        ) as local_cluster,
        distributed.Client(local_cluster, set_as_default=False) as client,
    ):
        yield client


@contextmanager
def kill_worker_at(client, owner, method):
    """The first worker to call this method of the class `owner` is killed."""

    def install_kill_hook(token):
        original = getattr(owner, method)

        def call_or_exit(*arguments, **options):
            with suppress(FileNotFoundError):
                token.unlink()
                os.kill(os.getpid(), signal.SIGKILL)
            return original(*arguments, **options)

        setattr(owner, method, call_or_exit)

    client.wait_for_workers(2, timeout=60)
    before = set(client.nthreads())
    with tempfile.NamedTemporaryFile(delete_on_close=False) as token:
        client.run(install_kill_hook, Path(token.name))
        yield
    assert before - set(client.nthreads()), "No worker was given a job."
    client.wait_for_workers(2, timeout=60)
