"""Dividing the cores among queued experiments that run at the same time."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

lazy from filelock import FileLock, Timeout

from tabfit.common import paths
from tabfit.common.parallel import get_thread_count


@contextmanager
def claim_cores() -> Iterator[int | None]:
    """Yield this stage's thread count, or None outside a queued experiment.

    Each running stage holds one lock file in the real workspace. A kill releases it.
    """
    directory = paths.get_shared_path(paths.STAGE_LOCKS).resolve()
    if directory.is_relative_to(Path.cwd()):
        yield None
        return
    core_count, free_locks = get_thread_count(), []
    with ExitStack() as stack:
        for index in range(core_count):
            try:
                free_locks.append(stack.enter_context(FileLock(directory / str(index), timeout=0)))
            except Timeout:
                continue
        for lock in free_locks[1:]:
            lock.release()
        yield max(core_count // (1 + core_count - len(free_locks)), 1)
