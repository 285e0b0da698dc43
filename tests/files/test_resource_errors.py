"""Only a damaged file is called damaged."""

import errno
from pathlib import Path

import pytest
import torch
import transformers

from latentgen import Responder, UserError
from latentgen.files.versioned import building, reading
from latentgen.generators.scratch import ScratchGenerator
from latentgen.nn.pretrained import load_pretrained
from latentgen.training.engine.folder import explaining_lack_of_room

MODEL = Path(__file__).parents[1] / "fixtures" / "format-2-pos-sample"


def raising(error):
    def fail(*_, **__):
        raise error

    return fail


LACKS_OF_MEMORY = {
    "python": raising(MemoryError()),
    "cpu allocator": lambda *_, **__: torch.empty(2**60, dtype=torch.uint8),
    "cuda": raising(torch.OutOfMemoryError("Tried to allocate 2.00 GiB")),
    "mps": raising(RuntimeError("MPS backend out of memory (MPS allocated: 9.00 GB)")),
    "system": raising(OSError(errno.ENOMEM, "Nicht genügend Hauptspeicher")),
}
SHORTAGES = [pytest.param(fail, "not enough memory", id=name) for name, fail in LACKS_OF_MEMORY.items()]
SHORTAGES += [pytest.param(raising(ImportError("No module named 'absent'")), "package.*\n.*'absent'", id="package")]


@pytest.mark.parametrize("fail, message", SHORTAGES)
def test_a_shortage_while_a_model_is_built_is_named(monkeypatch, fail, message):
    monkeypatch.setattr(ScratchGenerator, "__init__", fail)
    with pytest.raises(UserError, match=message):
        Responder.from_pretrained(MODEL)


@pytest.mark.parametrize("fail, message", SHORTAGES)
def test_a_shortage_while_a_pretrained_model_is_opened_is_named(monkeypatch, fail, message):
    monkeypatch.setattr(transformers.AutoConfig, "from_pretrained", fail)
    with pytest.raises(UserError, match=message):
        load_pretrained("AutoConfig", "team/model", "encoder")


@pytest.mark.parametrize("fail", LACKS_OF_MEMORY.values(), ids=LACKS_OF_MEMORY)
def test_a_lack_of_memory_while_training_comes_with_advice(fail):
    with pytest.raises(UserError, match=r"ran out of memory\. Use passes"), explaining_lack_of_room("Use passes."):
        fail()


@pytest.mark.parametrize(
    "error",
    [
        RuntimeError("can't start new thread"),
        OSError(errno.EMFILE, "Too many open files"),
        FileNotFoundError(errno.ENOENT, "No such file", "dictionary.txt"),
    ],
)
def test_another_fault_of_the_machine_is_not_blamed_on_the_file(error):
    with pytest.raises(type(error)) as raised, reading(MODEL / "config.json"):
        raise error
    assert raised.value is error


def test_a_failure_to_build_is_reported_as_what_it_is():
    with pytest.raises(UserError, match=r"could not be built \(TypeError: new argument\)"), building(MODEL):
        raise TypeError("new argument")


def test_weights_of_another_shape_are_damage():
    with pytest.raises(UserError, match="is damaged"), reading(MODEL):
        torch.nn.Linear(2, 2).load_state_dict(torch.nn.Linear(3, 3).state_dict())
