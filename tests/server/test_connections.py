import select
import socket
import time
from contextlib import closing, suppress

import pytest

from tests.conversation.policy.scripted import Bot
from tests.server.running import PATIENCE, serving

HEALTH = b"GET /health HTTP/1.1\r\nHost: localhost\r\n"
POST = b"POST /v1/candidates HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\n"
LONG_BODY = b"Content-Length: 100000\r\n\r\n"


@pytest.fixture(autouse=True)
def impatient(monkeypatch):
    monkeypatch.setattr("latentgen.server.connections.HEADER_SECONDS", 0.3)
    monkeypatch.setattr("latentgen.server.guards.BODY_SECONDS", 0.1)


def is_closed_while_sending(connection, trickle):
    end = time.monotonic() + PATIENCE
    with suppress(ConnectionError):
        while time.monotonic() < end:
            connection.sendall(trickle)
            if select.select([connection], [], [], 0.02)[0] and not connection.recv(1 << 16):
                return True
        return False
    return True


@pytest.mark.parametrize(
    "start, trickle",
    [
        (b"", b""),
        (HEALTH, b""),
        (HEALTH + b"X-Slow: ", b"a"),
        (HEALTH + b"\r\n" + HEALTH + b"X-Slow: ", b"a"),
        (POST + LONG_BODY, b" "),
        (HEALTH + LONG_BODY, b" "),
    ],
    ids=["silent", "half the headers", "trickled headers", "second request", "trickled body", "unread body"],
)
def test_a_request_that_never_finishes_loses_its_connection(client, start, trickle):
    with socket.create_connection(("127.0.0.1", client.port), PATIENCE) as connection:
        connection.sendall(start)
        assert is_closed_while_sending(connection, trickle)


def test_a_long_wait_for_events_and_an_idle_connection_outlast_the_limit(responder, tmp_path):
    with (
        serving(responder, Bot().policy, tmp_path / "db") as client,
        closing(client.send("GET", "/v1/events?wait=0.6")) as connection,
    ):
        assert connection.getresponse().read() == b"[]"
        assert not select.select([connection.sock], [], [], 0.6)[0]
        connection.request("GET", "/health")
        assert connection.getresponse().status == 200
