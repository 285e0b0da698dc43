import socket

import pytest

from latentgen.errors import UserError
from latentgen.server.guards import MOST_BODY_BYTES
from latentgen.server.http_server import listen
from tests.server.running import KEY, serving

ASK = "POST", "/v1/candidates", {"post": "tea"}


@pytest.mark.parametrize(
    "headers, status",
    [
        ({"Host": "localhost:8000", "Origin": "http://localhost:8000"}, 200),
        ({"Host": "[::1]:8000"}, 200),
        ({"Origin": "https://proxy.example", "Sec-Fetch-Site": "same-origin"}, 200),
        ({"Content-Type": "Application/JSON; charset=utf-8"}, 200),
        ({"Host": "rebound.example", "Origin": "http://rebound.example", "Sec-Fetch-Site": "same-origin"}, 403),
        ({"Host": "localhost.example"}, 403),
        ({"Host": "[bad"}, 403),
        ({"Origin": "https://other.example"}, 403),
        ({"Origin": "null"}, 403),
        ({"Host": "localhost:8000", "Origin": "http://localhost:3000"}, 403),
        ({"Sec-Fetch-Site": "same-site"}, 403),
        ({"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Mode": "navigate"}, 403),
        ({"Content-Type": "text/plain"}, 415),
        ({"Content-Type": "application/x-www-form-urlencoded"}, 415),
    ],
)
def test_other_pages_are_refused(client, headers, status):
    assert client.call(*ASK, headers=headers)[0] == status


def test_another_page_may_link_to_the_page_and_to_nothing_else(client):
    link = {"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Mode": "navigate"}
    page = client.send("GET", "/", headers=link).getresponse()
    assert page.status == 200
    assert "default-src 'none'" in page.headers["Content-Security-Policy"]
    assert client.call("GET", "/v1/models", headers=link)[0] == 403
    assert client.call("OPTIONS", "/v1/candidates", headers={"Origin": "https://other.example"})[0] == 403


def test_a_key_is_needed_for_all_but_the_pages_and_the_health_check(responder):
    with serving(responder, api_key=KEY) as client:
        for wrong in ("", "Bearer", f"Bearer {KEY}x", f"Basic {KEY}", "Bearer é"):
            assert client.call(*ASK, headers={"Authorization": wrong})[0] == 401
        assert client.call("GET", "/v1/models")[0] == 401
        assert client.call("GET", "/static/../app.py")[0] == 404
        client.ok("GET", "/health")
        client.ok(*ASK, headers={"Authorization": f"bearer {KEY}", "Host": "replies.example"})


def test_a_body_is_limited_whether_or_not_it_declares_its_length(client):
    fitting = b'{"post": "tea"}'.ljust(MOST_BODY_BYTES)
    client.ok("POST", "/v1/candidates", iter([fitting[:9], fitting[9:]]))
    for body in (fitting + b" ", iter([fitting, b" "])):
        assert client.refusal("POST", "/v1/candidates", body) == (
            413,
            "The body is larger than the limit of 262,144 bytes.",
        )


def test_a_body_that_never_comes_is_given_up(client, monkeypatch):
    monkeypatch.setattr("latentgen.server.guards.BODY_SECONDS", 0.01)
    assert client.call("POST", "/v1/candidates", b"{", {"Content-Length": "9"})[0] == 408


@pytest.mark.parametrize(
    "host, key, cause", [("0.0.0.0", None, "needs an API key"), ("0.0.0.0", "", "16"), ("127.0.0.1", "short", "16")]
)
def test_nothing_listens_beyond_loopback_without_a_real_key(monkeypatch, host, key, cause):
    monkeypatch.setattr(socket, "create_server", lambda *_, **__: pytest.fail("it went on to listen"))
    with pytest.raises(UserError, match=cause):
        listen(host, 0, key)


def test_a_port_in_use_is_named(client):
    with pytest.raises(UserError, match=f"Port {client.port} is in use"):
        listen("127.0.0.1", client.port, None)


def test_a_public_request_is_answered_without_waiting_for_its_body(client):
    assert client.call("GET", "/health", b"", {"Content-Length": "9"})[0] == 200


def test_another_page_may_not_fetch_the_public_pages(client):
    assert client.call("GET", "/health", headers={"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Mode": "cors"})[0] == 403


def test_a_public_path_is_public_only_for_reading(responder):
    with serving(responder, api_key=KEY) as client:
        assert client.call("POST", "/health", {})[0] == 401
