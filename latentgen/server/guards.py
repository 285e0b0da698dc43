"""Middleware that checks a request's host, origin, API key and size before any endpoint sees it."""

import asyncio
import hashlib
import hmac
import ipaddress
from urllib.parse import urlsplit

from starlette.datastructures import Headers
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from latentgen.server.errors import ApiError

MOST_BODY_BYTES = 256 * 1024
MOST_OPEN_REQUESTS = 512
BODY_SECONDS = 30.0
_PUBLIC = ("/", "/docs", "/openapi.json", "/health")  # with /static/: they say nothing of the model or its users
_POLICY = (
    b"default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; img-src 'self'; "
    b"base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
)
_RESPONSE_HEADERS = [
    (b"content-security-policy", _POLICY),
    (b"x-content-type-options", b"nosniff"),
    (b"cross-origin-resource-policy", b"same-origin"),
    (b"cache-control", b"no-store"),
]


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


class Guards:
    def __init__(self, app: ASGIApp, api_key: str | None) -> None:
        self._app, self._key = app, None if api_key is None else _digest(api_key)
        self._open = 0

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._app(scope, receive, send)
            return

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                message["headers"] = [*message["headers"], *_RESPONSE_HEADERS]
            await send(message)

        headers, counted = Headers(scope=scope), False
        try:
            # Anyone may make a public request, so it is not counted as open and its body is not read.
            counted = not self._admit(scope, headers)
            self._open += counted
            unread = [await _read_body(headers, receive) if counted else {"type": "http.request"}]
        except ApiError as refusal:
            await refusal.response()(scope, receive, send_with_headers)
        else:

            async def receive_again() -> Message:
                return unread.pop() if unread else await receive()

            await self._app(scope, receive_again, send_with_headers)
        finally:
            self._open -= counted

    def _admit(self, scope: Scope, headers: Headers) -> bool:
        """Raise `ApiError` if the request is not allowed. Otherwise return whether it is for something public."""
        public = scope["method"] in ("GET", "HEAD") and (
            scope["path"] in _PUBLIC or scope["path"].startswith("/static/")
        )
        # DNS rebinding lets a page pass for the same origin, but it cannot know the key.
        if self._key is None and not is_loopback(_host_name(headers)):
            raise ApiError(403, "The Host header must be localhost or a loopback address, unless there is an API key.")
        if _is_cross_origin(headers) and not (public and headers.get("sec-fetch-mode") == "navigate"):
            raise ApiError(403, "Requests from other web pages (another Origin) are refused.")
        if self._key is not None and not public:
            scheme, _, given = headers.get("authorization", "").partition(" ")
            if scheme.lower() != "bearer" or not hmac.compare_digest(_digest(given.strip()), self._key):
                raise ApiError(401, "The API key is missing or wrong. Send it as `Authorization: Bearer KEY`.")
        if self._open >= MOST_OPEN_REQUESTS and not public:
            raise ApiError(503, f"The server is overloaded: {MOST_OPEN_REQUESTS} requests are open. Try again shortly.")
        return public


def _digest(key: str) -> bytes:
    """Hash a key, so that comparing two does not give away the length of either."""
    return hashlib.sha256(key.encode()).digest()


def _host_name(headers: Headers) -> str:
    try:
        return urlsplit("//" + headers.get("host", "")).hostname or ""
    except ValueError:
        return ""


def _is_cross_origin(headers: Headers) -> bool:
    """Whether the request is cross-origin. Sec-Fetch-Site comes first, since a proxy may rewrite Host."""
    if site := headers.get("sec-fetch-site"):
        return site not in ("same-origin", "none")
    return "origin" in headers and headers["origin"].partition("://")[2] != headers.get("host")


async def _read_body(headers: Headers, receive: Receive) -> Message:
    too_large = f"The body is larger than the limit of {MOST_BODY_BYTES:,} bytes."
    if int(headers.get("content-length", 0)) > MOST_BODY_BYTES:
        raise ApiError(413, too_large)
    body, more = bytearray(), True
    try:
        async with asyncio.timeout(BODY_SECONDS):
            while more:
                message = await receive()
                if message["type"] == "http.disconnect":
                    raise ApiError(400, "The body was cut short.")
                body += message.get("body", b"")
                more = message.get("more_body", False)
                if len(body) > MOST_BODY_BYTES:  # a chunked body declares no length
                    raise ApiError(413, too_large)
    except TimeoutError:
        raise ApiError(408, f"The body did not arrive within {BODY_SECONDS:g} seconds.") from None
    # No form can send this type, and no script on another page can without a CORS preflight.
    if body and headers.get("content-type", "").partition(";")[0].strip().lower() != "application/json":
        raise ApiError(415, "Send the body as JSON, with the header `Content-Type: application/json`.")
    return {"type": "http.request", "body": bytes(body)}
