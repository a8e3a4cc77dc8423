"""Dividing the allowed cores among jobs, so that threads are never oversubscribed."""

import os
import threading
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager
from functools import cache

lazy import joblib
lazy from threadpoolctl import ThreadpoolController

# OpenMP threads that spin while they wait make a booster many times slower on shared cores.
# OpenMP reads this when a booster is imported, which is always after this module.
os.environ.setdefault("OMP_WAIT_POLICY", "passive")

_thread_state = threading.local()


@cache
def _count_cores() -> int:
    return int(joblib.cpu_count())  # This respects a container's quota and the CPU affinity.


@cache
def _get_controller() -> ThreadpoolController:
    return ThreadpoolController()


def set_thread_count(count: int | None) -> None:
    """Let the calling thread's work use `count` threads. None means every allowed core."""
    _thread_state.count = count


def get_thread_count() -> int:
    return getattr(_thread_state, "count", None) or _count_cores()


def limit_threads(count: int | None) -> None:
    """Call `set_thread_count`, and make BLAS single-threaded for the whole process."""
    set_thread_count(count)
    ThreadpoolController().limit(limits=1, user_api="blas")


def use_serial_blas() -> AbstractContextManager[object]:
    """Make BLAS single-threaded in a block, since its rounding depends on the thread count."""
    return _get_controller().limit(limits=1, user_api="blas")


def map_in_threads[T, R](job: Callable[[T], R], items: Iterable[T]) -> list[R]:
    """Map `job` over `items` in order. Jobs should spend their time with the GIL released."""
    items = list(items)
    worker_count = min(get_thread_count(), len(items))
    with use_serial_blas():
        if worker_count <= 1:
            return [job(item) for item in items]
        threads_per_worker = get_thread_count() // worker_count
        with ThreadPoolExecutor(
            worker_count, initializer=set_thread_count, initargs=(threads_per_worker,)
        ) as pool:
            return list(pool.map(job, items))
