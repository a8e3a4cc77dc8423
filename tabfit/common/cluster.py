"""Running jobs on a Dask cluster. Dask is imported, and the cluster reached, at the first job."""

import logging
import pickle
import warnings
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from functools import cached_property
from importlib.util import find_spec
from pathlib import Path
from typing import Any

lazy import dask
lazy import distributed

from tabfit.common.errors import TabfitError
from tabfit.common.parallel import get_thread_count, limit_threads, map_in_threads
lazy from tabfit.common.pickling import pickle_by_value

LOCAL = "local"
WORKER_TIMEOUT_SECONDS = 60  # For a first worker to join.
# Other versions of these would give other results.
MATCHING_PACKAGES = (
    "tabfit",
    "numpy",
    "pandas",
    "scikit-learn",
    "lightgbm",
    "xgboost",
)
RESUME_ADVICE = "Finished stages are kept, so the same command resumes the run."


@dataclass
class _ClusterConnection:
    scheduler: str
    exit_stack: ExitStack

    @cached_property
    def client(self) -> distributed.Client:
        # Jobs carry their data, so that the scheduler can repeat those of a lost worker.
        self.exit_stack.enter_context(
            dask.config.set({"distributed.admin.large-graph-warning-threshold": "1TB"})
        )
        self.exit_stack.enter_context(_translate_cluster_errors())
        if self.scheduler == LOCAL:
            cluster = self.exit_stack.enter_context(_start_local_cluster())
            return self.exit_stack.enter_context(distributed.Client(cluster))
        client = self.exit_stack.enter_context(_connect_to_scheduler(self.scheduler))
        _require_matching_workers(client, self.scheduler)
        return client


_active_cluster: ContextVar[_ClusterConnection | None] = ContextVar("cluster", default=None)


@contextmanager
def use_scheduler(scheduler: str | None) -> Iterator[None]:
    """Within the block, `map_on_cluster` uses this cluster: an address, `local`, or none."""
    if scheduler:
        require_dask(f'The scheduler "{scheduler}"')
    with (
        ExitStack() as exit_stack,
        _active_cluster.set(_ClusterConnection(scheduler, exit_stack) if scheduler else None),
    ):
        yield


def require_dask(subject: str) -> None:
    if not find_spec("distributed"):
        raise TabfitError(
            f"{subject} needs Dask. Install tabfit's extra `cluster`: in a clone of tabfit, "
            'run `uv sync --extra cluster` or `pip install ".[cluster]"`.'
        )


@contextmanager
def open_client() -> Iterator[distributed.Client]:
    """Yield a client of the active cluster, or else of a new local one."""
    if cluster := _active_cluster.get():
        yield cluster.client
    else:
        with use_scheduler(LOCAL), open_client() as client:
            yield client


def require_shared_path(path: Path) -> None:
    """Workers open files themselves, so each must find `path` where this machine does."""
    if cluster := _active_cluster.get():
        for worker, exists in cluster.client.run(path.absolute().exists).items():
            if not exists:
                raise TabfitError(
                    f"The Dask worker {worker} does not see {path.absolute()}. Keep it on a file "
                    "system that every machine mounts at the same path."
                )


def count_worker_threads() -> int:
    """Return the number of jobs that the cluster runs at once, or 0 without a cluster."""
    cluster = _active_cluster.get()
    return sum(cluster.client.nthreads().values()) if cluster else 0


def map_on_cluster[T, R](job: Callable[[T], R], items: Iterable[T]) -> list[R]:
    """Map `job` over `items` in order: on the cluster if there is one, else on this machine.

    A job may run twice, so it must change nothing but its own files. A single job runs here, where
    it can distribute its own subtasks.
    """
    items, cluster = list(items), _active_cluster.get()
    if cluster is None or len(items) <= 1:
        return map_in_threads(job, items)
    submit = make_submitter(cluster.client, job)
    return cluster.client.gather([submit(item) for item in items])


def make_submitter(client: distributed.Client, job: Callable[..., Any]) -> Callable[..., Any]:
    """Return a function that submits `job` on an item, with any options of Dask's `submit`."""
    # Unlike scattered data, a task's result is made again when its worker is lost.
    job_future = client.submit(bytes, pickle_by_value(job), pure=False)

    def submit_item(item: Any, **options: Any) -> Any:
        return client.submit(_run_job, job_future, pickle_by_value(item), pure=False, **options)

    return submit_item


def _run_job(pickled_job: bytes, pickled_item: bytes) -> Any:
    job, item = pickle.loads(pickled_job), pickle.loads(pickled_item)
    limit_threads(1)  # A worker runs as many jobs at once as it has threads.
    return job(item)


def _start_local_cluster() -> distributed.LocalCluster:
    return distributed.LocalCluster(
        n_workers=get_thread_count(),
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address=None,
        # The scheduler serves its health page even so, by default on a port that may be taken.
        scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},
        silence_logs=logging.CRITICAL,
    )


def _connect_to_scheduler(address: str) -> distributed.Client:
    try:
        with warnings.catch_warnings(action="ignore"):  # Of versions, which are checked next.
            return distributed.Client(address)
    except (OSError, ValueError) as error:
        raise TabfitError(
            f'No Dask scheduler answers at "{address}" ({error}). Start one with `dask scheduler`, '
            f"or set compute.scheduler in params.yaml to another address or to {LOCAL}."
        ) from None


def _require_matching_workers(client: distributed.Client, address: str) -> None:
    try:
        client.wait_for_workers(1, timeout=WORKER_TIMEOUT_SECONDS)
    except TimeoutError:
        raise TabfitError(
            f'The Dask scheduler at "{address}" has no workers. Start some: dask worker {address}'
        ) from None
    versions: Any = client.get_versions(packages=MATCHING_PACKAGES)
    local_versions = versions["client"]["packages"]
    for worker, report in versions["workers"].items():
        for name in MATCHING_PACKAGES:
            if (worker_version := report["packages"][name]) != local_versions[name]:
                raise TabfitError(
                    f"The Dask worker {worker} has {name} {worker_version or 'missing'}, and this "
                    f"machine {local_versions[name] or 'has none'}. Install the same packages on "
                    "every machine."
                )


@contextmanager
def _translate_cluster_errors() -> Iterator[None]:
    try:
        yield
    except distributed.KilledWorker:
        raise TabfitError(
            "One job killed every Dask worker that ran it, most likely by exhausting memory. "
            f"Give each worker more, or fewer threads. {RESUME_ADVICE}"
        ) from None
    except CancelledError, distributed.comm.core.CommClosedError:
        raise TabfitError(f"The Dask scheduler was lost. Start it again. {RESUME_ADVICE}") from None
