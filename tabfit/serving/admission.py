"""Bounding the memory and the work that requests can claim. Past a bound the status is 503."""

import asyncio
import ctypes
import sys
from collections.abc import AsyncIterator, Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager
from dataclasses import dataclass

from fastapi import Request
from starlette.requests import ClientDisconnect

from tabfit.serving.messages import JSON_TYPE, MAX_BODY_BYTES, RequestError

SMALL_BODY_BYTES = 16_000  # These are exempt from the budget, so large uploads never block them.
MAX_BUFFERED_BYTES = 50_000_000
IDLE_TIMEOUT_SECONDS = 10  # Between two chunks of a body.
BODY_TIMEOUT_SECONDS = 60
TRIM_DELAY_SECONDS = 1


@dataclass
class BodyBudget:
    """Counts the bytes of the large bodies that are arriving, queued or being processed."""

    reserved_bytes: int = 0
    trim_timer: asyncio.TimerHandle | None = None

    @asynccontextmanager
    async def read_body(self, request: Request) -> AsyncIterator[bytearray]:
        """Yield the request's body, which counts against the budget until the block ends."""
        _check_content_type(request)
        body, reserved_bytes = bytearray(), 0

        def reserve_bytes(byte_count: int) -> None:
            nonlocal reserved_bytes
            _check_size(byte_count)
            if byte_count > max(SMALL_BODY_BYTES, reserved_bytes):
                if self.reserved_bytes + byte_count - reserved_bytes > MAX_BUFFERED_BYTES:
                    raise RequestError.make_overload_error()
                self.reserved_bytes += byte_count - reserved_bytes
                reserved_bytes = byte_count

        try:
            reserve_bytes(int(request.headers.get("content-length", 0)))
            async for chunk in _stream_with_timeouts(request):
                body += chunk
                reserve_bytes(len(body))  # A chunked body declares no length.
            yield body
        finally:
            self.reserved_bytes -= reserved_bytes
            body.clear()  # A traceback may keep this frame alive until the next garbage collection.
            if reserved_bytes:
                self._schedule_trim()

    def _schedule_trim(self) -> None:
        if self.trim_timer:
            self.trim_timer.cancel()
        self.trim_timer = asyncio.get_running_loop().call_later(TRIM_DELAY_SECONDS, _trim_heap)


class WorkQueue:
    """Runs jobs in order on one thread, off the event loop. More would contend for the GIL."""

    def __init__(self, capacity: int) -> None:
        self.capacity, self.job_count = capacity, 0
        self.executor, self.lock = ThreadPoolExecutor(1), asyncio.Lock()

    async def run_job[T](self, job: Callable[[], T], request: Request) -> T:
        if self.job_count >= self.capacity:
            raise RequestError.make_overload_error()
        self.job_count += 1
        try:
            async with self.lock:
                if await request.is_disconnected():
                    raise RequestError.from_message(400, "The client has disconnected.")
                return await asyncio.wrap_future(self.executor.submit(job))
        finally:
            self.job_count -= 1


def _trim_heap() -> None:
    """Return freed memory to the system, which glibc does unasked only at the top of its heap."""
    if sys.platform == "linux" and (malloc_trim := getattr(ctypes.CDLL(None), "malloc_trim", None)):
        malloc_trim(0)


async def _stream_with_timeouts(request: Request) -> AsyncIterator[bytes]:
    loop, chunks = asyncio.get_running_loop(), request.stream()
    deadline = loop.time() + BODY_TIMEOUT_SECONDS
    while True:
        try:
            async with asyncio.timeout_at(min(deadline, loop.time() + IDLE_TIMEOUT_SECONDS)):
                chunk = await anext(chunks, None)
        except TimeoutError:
            message = (
                f"The body timed out. Send it within {BODY_TIMEOUT_SECONDS} s, with no pause of "
                f"{IDLE_TIMEOUT_SECONDS} s."
            )
            raise RequestError.from_message(408, message) from None
        except ClientDisconnect:
            raise RequestError.from_message(400, "The body is incomplete.") from None
        if chunk is None:
            return
        yield chunk


def _check_content_type(request: Request) -> None:
    # A page of another site can make a browser send other types here, but not this one.
    if request.headers.get("content-type", "").partition(";")[0].strip().lower() != JSON_TYPE:
        raise RequestError.from_message(415, f"Send the header `Content-Type: {JSON_TYPE}`.")


def _check_size(byte_count: int) -> None:
    if byte_count > MAX_BODY_BYTES:
        raise RequestError.from_message(
            413,
            f"The body is above the limit of {MAX_BODY_BYTES:,} bytes. Send fewer rows at a time.",
        )
