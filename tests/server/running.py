"""A real server on a loopback port, in a thread of this process."""

import http.client
import json
import threading
import time
from contextlib import closing, contextmanager, nullcontext
from dataclasses import dataclass

from latentgen.server.app import create_app
from latentgen.server.conversation_service import ConversationService
from latentgen.server.generation import Generation
from latentgen.server.http_server import Server, listen
from latentgen.server.store import Store

KEY = "a-key-for-tests-only"
PATIENCE = 60  # seconds; only a broken server takes this long


@dataclass
class Client:
    port: int

    @property
    def url(self):
        return f"http://127.0.0.1:{self.port}"

    def send(self, method, path, body=None, headers=None):
        """The connection, with its response still to be read. Anything but a dict is sent as it is."""
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=PATIENCE)
        body = json.dumps(body) if isinstance(body, dict) else body
        connection.request(method, path, body, {"Content-Type": "application/json"} | (headers or {}))
        return connection

    def call(self, *request, **named):
        return answer_on(self.send(*request, **named))

    def ok(self, *request, **named):
        status, content = self.call(*request, **named)
        assert status == 200, content
        return content

    def refusal(self, *request, **named):
        status, content = self.call(*request, **named)
        return status, content["error"]["message"]

    def until_waiting(self, posts):
        until(lambda: self.ok("GET", "/health")["waiting"] == posts)


def answer_on(connection):
    with closing(connection):
        response = connection.getresponse()
        return response.status, json.loads(response.read() or "null")


def until(condition):
    end = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < end, "it never happened"
        time.sleep(0.01)


@contextmanager
def serving(responder, policy=None, database=None, api_key=None, **options):
    generation = Generation(responder, **options)
    with listen("127.0.0.1", 0, api_key) as listener, closing(Store(database)) if policy else nullcontext() as store:
        service = ConversationService(policy, store, generation) if policy else None
        server = Server(create_app(generation, "toy", service, api_key), service and service.begin_shutdown)
        thread = threading.Thread(target=server.run, args=[[listener]])
        client = Client(listener.getsockname()[1])
        thread.start()
        try:
            until(lambda: server.started)
            yield client
        finally:
            server.should_exit = True
            thread.join()


class Gate:
    """Holds the model's batches back until it is opened, and records their sizes."""

    def __init__(self, responder, monkeypatch):
        self.sizes, self._open, answer = [], threading.Event(), responder.answer

        def held(prompts, plan):
            self.sizes.append(len(prompts))
            assert self._open.wait(PATIENCE)
            if any("poison" in prompt.words for prompt in prompts):
                raise RuntimeError("a secret detail")
            return answer(prompts, plan)

        monkeypatch.setattr(responder, "answer", held)

    def occupy(self, client):
        """Give the only worker a batch, so that whatever comes next has to queue."""
        connection = client.send("POST", "/v1/candidates", {"post": "first"})
        until(lambda: self.sizes)
        self.sizes.clear()
        return connection

    def open(self):
        self._open.set()
