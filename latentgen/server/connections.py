"""Closing connections that hold a socket without making a request.

uvicorn times only the silence after a response, and any byte stops that timer. This adds a deadline that bytes do not
extend, using only asyncio's protocol methods and the ASGI scope.
"""

import asyncio
from typing import Any

from starlette.types import ASGIApp, Receive, Scope, Send
from uvicorn.protocols.http.h11_impl import H11Protocol

HEADER_SECONDS = 30.0  # for a request's headers, and for a client to take more of its response
KEEP_ALIVE = 75  # seconds; longer than clients and proxies keep a connection, so that they are the ones to close it


class _Deadline:
    """A timer that aborts a connection."""

    def __init__(self, transport: asyncio.Transport) -> None:
        self._transport = transport
        self._timer: asyncio.TimerHandle | None = None

    def within(self, seconds: float) -> None:
        """Start the timer, or bring it forward. It is never extended."""
        loop = asyncio.get_running_loop()
        if self._timer is None or loop.time() + seconds < self._timer.when():
            self.cancel()
            self._timer = loop.call_later(seconds, self._transport.abort)  # `close` would wait for the client to read

    def cancel(self) -> None:
        if self._timer:
            self._timer.cancel()
        self._timer = None


class _Connection:
    def __init__(self, transport: asyncio.Transport) -> None:
        self.request, self.reading = _Deadline(transport), _Deadline(transport)
        self.open_requests = 0


class ConnectionDeadlines:
    """Wraps an application. Give uvicorn this as its app, and `protocol` as its `http`."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app
        connections: dict[Any, _Connection] = {}
        self._connections = connections

        class Protocol(H11Protocol):
            def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
                self._endpoints = _endpoints(transport.get_extra_info("peername"), transport.get_extra_info("sockname"))
                self._connection = connections[self._endpoints] = _Connection(transport)
                self._connection.request.within(HEADER_SECONDS)
                super().connection_made(transport)

            def data_received(self, data: bytes) -> None:
                if not self._connection.open_requests:  # the next headers, or a body that nothing reads
                    self._connection.request.within(HEADER_SECONDS)
                super().data_received(data)

            def pause_writing(self) -> None:
                self._connection.reading.within(HEADER_SECONDS)
                super().pause_writing()

            def resume_writing(self) -> None:
                self._connection.reading.cancel()
                super().resume_writing()

            def connection_lost(self, exc: Exception | None) -> None:
                connections.pop(self._endpoints, None)
                self._connection.request.cancel()
                self._connection.reading.cancel()
                super().connection_lost(exc)

        self.protocol = Protocol

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        endpoints = _endpoints(scope.get("client"), scope.get("server"))
        if scope["type"] != "http" or (connection := self._connections.get(endpoints)) is None:
            await self._app(scope, receive, send)
            return
        connection.open_requests += 1
        connection.request.cancel()
        try:
            await self._app(scope, receive, send)
        finally:
            connection.open_requests -= 1
            if not connection.open_requests and endpoints in self._connections:
                connection.request.within(KEEP_ALIVE + HEADER_SECONDS)


def _endpoints(client: Any, server: Any) -> tuple[Any, ...]:
    """A connection's two hosts and ports."""
    return (*(client or ())[:2], *(server or ())[:2])
