import pytest
import uvicorn

from tests.server.running import answer_on, serving

pytestmark = pytest.mark.usefixtures("one_worker")
PATH = "/v1/candidates"


def queue(client, gate, bodies):
    """The answers to requests that were all waiting at once."""
    first = gate.occupy(client)
    connections = [client.send("POST", PATH, body) for body in bodies]
    client.until_waiting(len(bodies))
    gate.open()
    answer_on(first)
    return list(map(answer_on, connections))


def test_concurrent_requests_share_a_batch_and_get_what_they_would_alone(client, gate):
    bodies = [
        {"post": post, "n": 3, "seed": seed} for post in ("tea", "Would you eat 汤 or rice?") for seed in range(4)
    ]
    bodies += [{"post": "tea", "pattern": "DT NN"}, {"post": "cake", "pattern": ["DT", "NN"]}]
    together = [row["candidates"] for _, row in queue(client, gate, bodies)]
    assert sorted(gate.sizes) == [2, 8]

    for body, candidates in zip(bodies, together, strict=True):
        alone = client.ok("POST", PATH, body)["candidates"]
        assert candidates == [each | {"score": pytest.approx(each["score"], abs=1e-4)} for each in alone]
    assert len({str([each["text"] for each in candidates]) for candidates in together[:4]}) > 1


def test_a_post_that_fails_does_so_alone(client, gate):
    answers = queue(client, gate, [{"post": post} for post in ("tea", "poison", "rice")])
    assert gate.sizes[0] == 3
    assert [status for status, _ in answers] == [200, 500, 200]
    assert "secret" not in str(answers)


def test_a_client_that_leaves_costs_no_work(client, gate):
    first = gate.occupy(client)
    leaving = client.send("POST", PATH, {"posts": ["a", "b", "c"]})
    staying = client.send("POST", PATH, {"post": "tea"})
    client.until_waiting(4)
    first.close()
    leaving.close()
    client.until_waiting(1)
    gate.open()
    assert (answer_on(staying)[0], gate.sizes) == (200, [1])


@pytest.mark.parametrize("limit, value", [("batching.MOST_WAITING_BATCHES", 1e-6), ("guards.MOST_OPEN_REQUESTS", 2)])
def test_overload_is_refused_and_passes(client, gate, monkeypatch, limit, value):
    admitted = [gate.occupy(client), client.send("POST", PATH, {"post": "tea"})]
    client.until_waiting(1)
    with monkeypatch.context() as patch:
        patch.setattr(f"latentgen.server.{limit}", value)
        response = client.send("POST", PATH, {"post": "rice"}).getresponse()
        assert (response.status, response.headers["Retry-After"]) == (503, "1")
        assert b"overloaded" in response.read()
        assert client.ok("GET", "/health")["waiting"] == 1
        gate.open()
        assert [answer_on(each)[0] for each in admitted] == [200, 200]
        client.ok("POST", PATH, {"post": "rice"})


def test_shutdown_answers_the_requests_that_are_open(responder, gate, monkeypatch):
    async def shutdown(server, sockets):
        gate.open()
        await stop(server, sockets)

    stop = uvicorn.Server.shutdown
    monkeypatch.setattr(uvicorn.Server, "shutdown", shutdown)
    with serving(responder) as client:
        connections = [gate.occupy(client), client.send("POST", PATH, {"post": "tea"})]
        client.until_waiting(1)
    assert [answer_on(each)[0] for each in connections] == [200, 200]
