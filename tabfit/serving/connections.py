"""Bounding the number of connections, and closing those that stall outside a request's handler.

uvicorn has no timeout for a request's headers, for the rest of a rejected body, or for a response
that the client does not read.
"""

import asyncio
from typing import ClassVar

from uvicorn.protocols.http.h11_impl import H11Protocol

from tabfit.serving.messages import RETRY_AFTER_SECONDS

MAX_CONNECTIONS = 900  # Below the usual limit of 1,024 open files.
STALL_TIMEOUT_SECONDS = 30
DISCARD_INTERVAL_SECONDS = 0.002  # Between two reads of rejected bodies, over all connections.
OVERLOAD_RESPONSE = (
    f"HTTP/1.1 503 Service Unavailable\r\nRetry-After: {RETRY_AFTER_SECONDS}\r\n"
    "Connection: close\r\nContent-Length: 0\r\n\r\n"
).encode()


class BoundedProtocol(H11Protocol):
    next_discard_time: ClassVar[float] = 0
    stall_timer: asyncio.TimerHandle | None = None

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._restart_stall_timer()
        if len(self.connections) > MAX_CONNECTIONS:
            transport.write(OVERLOAD_RESPONSE)
            transport.close()

    def data_received(self, data: bytes) -> None:
        super().data_received(data)
        # Most clients read no response until they have sent their body, so a rejected one must be
        # drained. At full speed, many of those would occupy the event loop.
        if self.cycle and self.cycle.response_complete and self.cycle.more_body:
            resume_time = max(self.loop.time(), self.next_discard_time)
            BoundedProtocol.next_discard_time = resume_time + DISCARD_INTERVAL_SECONDS
            self.flow.pause_reading()
            self.loop.call_at(resume_time, self.flow.resume_reading)

    def on_response_complete(self) -> None:
        self.cycle.body = bytearray()  # What a rejected request had sent, and was never read.
        self._restart_stall_timer()
        super().on_response_complete()

    def connection_lost(self, exc: Exception | None) -> None:
        if self.stall_timer:
            self.stall_timer.cancel()
        super().connection_lost(exc)

    def _restart_stall_timer(self) -> None:
        if self.stall_timer:
            self.stall_timer.cancel()
        self.stall_timer = self.loop.call_later(STALL_TIMEOUT_SECONDS, self._abort_if_stalled)

    def _abort_if_stalled(self) -> None:
        is_handling = self.cycle and not self.cycle.response_complete
        if is_handling and not self.flow.write_paused:
            self._restart_stall_timer()
        else:
            self.transport.abort()
