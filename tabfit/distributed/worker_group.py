"""The workers that boost together. Each holds its own rows, so none can be replaced."""

import asyncio
import time
import uuid
from collections.abc import Callable, Coroutine, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import dask.array
import distributed
import numpy as np

from tabfit.common.cluster import RESUME_ADVICE, make_submitter
from tabfit.common.errors import TabfitError

POLL_INTERVAL_SECONDS = 0.5


@dataclass(frozen=True)
class WorkerGroup:
    client: distributed.Client
    workers: list[str]

    async def build_array[T](
        self,
        job: Callable[[T], np.ndarray],
        items: Iterable[T],
        row_counts: Sequence[int],
        *width: int,
    ) -> Any:
        """Return a Dask array of `job`'s results, each on the least loaded worker."""
        submit = make_submitter(self.client, lambda item: np.asarray(job(item), np.float32))
        name, blocks = f"block-{uuid.uuid4().hex}", {}
        assigned_rows = dict.fromkeys(self.workers, 0)
        for index, item in enumerate(items):
            worker = min(assigned_rows, key=assigned_rows.__getitem__)
            assigned_rows[worker] += row_counts[index]
            key = (name, index, *[0] * len(width))
            blocks[key] = submit(item, key=key, workers=[worker])
        await distributed.wait(list(blocks.values()))
        for block in blocks.values():
            if block.status == "error":
                raise await block.exception()
        chunks = (tuple(row_counts), *((size,) for size in width))
        return dask.array.Array(blocks, name, chunks, np.float32)

    async def scatter_array(self, values: np.ndarray) -> Any:
        """Return a Dask array of `values`, divided among the workers."""
        blocks = np.array_split(values, len(self.workers))
        return await self.build_array(np.asarray, blocks, list(map(len, blocks)), *values.shape[1:])

    def run_supervised[R](self, coroutine: Coroutine[Any, Any, R]) -> R:
        """Run `coroutine`. A lost worker raises an error, where Dask would wait indefinitely.

        It is a coroutine so that it can be cancelled: XGBoost then releases its lock on the
        workers, which the next run needs.
        """

        async def start_task() -> asyncio.Task[R]:
            return asyncio.create_task(coroutine)

        async def cancel_task() -> None:
            task.cancel()
            await asyncio.wait([task])

        task: asyncio.Task[R] = self.client.sync(start_task)
        try:
            while True:
                is_done = task.done()
                # Peers detect a lost worker before the scheduler does.
                time.sleep(POLL_INTERVAL_SECONDS)
                if (lost_workers := self._find_lost_workers()) or is_done:
                    break
        finally:
            self.client.sync(cancel_task)
        if task.cancelled() or (task.exception() and lost_workers):
            raise TabfitError(
                f"Boosting stopped: the Dask worker {', '.join(lost_workers)} was lost. "
                f"If it ran out of memory, add workers. {RESUME_ADVICE}"
            )
        return task.result()

    def _find_lost_workers(self) -> list[str]:
        return sorted({*self.workers} - {*self.client.nthreads()})
