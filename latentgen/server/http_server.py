"""Opening the socket, and running uvicorn on it."""

import errno
import re
import socket
from collections.abc import Callable

import uvicorn
from starlette.types import ASGIApp

from latentgen.errors import UserError
from latentgen.server.connections import KEEP_ALIVE, ConnectionDeadlines
from latentgen.server.guards import is_loopback

_KEY = re.compile(r"[!-~]{16,}")
_GRACE = 30  # seconds that open requests get at shutdown


def listen(host: str, port: int, api_key: str | None) -> socket.socket:
    if api_key is not None and not _KEY.fullmatch(api_key):
        raise UserError("The API key must have at least 16 ASCII characters, and no spaces.")
    try:
        family, *_, address = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)[0]
        if api_key is None and not is_loopback(str(address[0])):
            raise UserError(f"Other machines could reach {host}, so it needs an API key. Set LATENTGEN_API_KEY.")
        listener = socket.create_server(address, family=family)
    except (OSError, UnicodeError) as error:
        if getattr(error, "errno", None) == errno.EADDRINUSE:
            raise UserError(f"Port {port} is in use. Stop what is using it, or give another with --port.") from None
        raise UserError(f"The server cannot listen on '{host}', port {port}: {error}.") from None
    # asyncio does this only for sockets of its own. Without it, each response waits 40 ms for an acknowledgement.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def url_of(listener: socket.socket) -> str:
    host, port, *_ = listener.getsockname()
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


class Server(uvicorn.Server):
    """A uvicorn server that calls `begin_shutdown` before it waits for open requests, so that long polls end."""

    def __init__(self, app: ASGIApp, begin_shutdown: Callable[[], None] | None = None) -> None:
        deadlines = ConnectionDeadlines(app)
        config = uvicorn.Config(
            deadlines,
            http=deadlines.protocol,
            ws="none",
            lifespan="on",
            log_config=None,
            access_log=False,
            proxy_headers=False,
            server_header=False,
            timeout_keep_alive=KEEP_ALIVE,
            timeout_graceful_shutdown=_GRACE,
        )
        super().__init__(config)
        self.app, self._begin_shutdown = app, begin_shutdown

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        if self._begin_shutdown:
            self._begin_shutdown()
        await super().shutdown(sockets)
