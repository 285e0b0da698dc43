import pytest

from tests.server.running import Gate, serving
from tests.toy import random_responder


@pytest.fixture(scope="package")
def responder():
    return random_responder(unguided=0.4)  # its sketches are sampled, so the seed matters


@pytest.fixture(scope="module")
def client(responder):
    with serving(responder) as client:
        yield client


@pytest.fixture
def gate(responder, monkeypatch):
    gate = Gate(responder, monkeypatch)
    yield gate
    gate.open()


@pytest.fixture(scope="module")
def one_worker():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("latentgen.nn.hardware._MOST_WORKERS", 1)
        yield
