"""A Mac's GPU lacks some operations, and float64. What a CPU runs is checked against torch's own table of kernels."""

import inspect
from functools import cache
from importlib.resources import files
from pathlib import Path

import pytest
import torch
import yaml
from torch.utils._python_dispatch import TorchDispatchMode

import latentgen
from tests.toy import TINY, encoder_for, toy_bags

PACKAGE = Path(latentgen.__file__).parent
ALWAYS_ON_CPU = {"predictors/sentence_selector.py:set_embeddings"}


@cache
def lacking_on_mps():
    table = (files("torchgen") / "packaged/ATen/native/native_functions.yaml").read_text(encoding="utf-8")
    entries = {
        entry["func"].partition("(")[0]: entry
        for entry in yaml.load(table, getattr(yaml, "CSafeLoader", yaml.SafeLoader))
    }

    def runs(entry):
        backends = {name.strip() for names in entry.get("dispatch", {}) for name in names.split(",")}
        if "MPS" in backends or any(name.startswith("Composite") for name in backends):
            return True
        if delegate := entry.get("structured_delegate"):
            return runs(entries[delegate])
        return not backends  # made of other operations

    return {name for name, entry in entries.items() if not runs(entry) and "_for_cpu" not in name}


class Watch(TorchDispatchMode):
    """Collects each operation that MPS could not run, with the function that called it."""

    def __init__(self):
        super().__init__()
        self.faults = set()

    def __torch_dispatch__(self, operation, types, args=(), kwargs=None):
        result = operation(*args, **kwargs or {})
        name = operation.__name__.removesuffix(".default")
        if name in lacking_on_mps():
            self.faults.add((caller(), name))
        elif getattr(result, "dtype", None) == torch.float64:
            self.faults.add((caller(), "float64"))
        return result


def caller():
    frame = inspect.currentframe()
    while frame and not frame.f_code.co_filename.startswith(str(PACKAGE)):
        frame = frame.f_back
    return frame and f"{Path(frame.f_code.co_filename).relative_to(PACKAGE).as_posix()}:{frame.f_code.co_name}"


@pytest.mark.parametrize("latent", ["pos-sample", "pos-generate", "sentence"])
def test_training_and_decoding_use_only_what_mps_has(pretrained, tmp_path, latent):
    settings = TINY | {"latent": latent, **encoder_for(latent, pretrained)}
    with Watch() as watch:
        responder = latentgen.train(data=toy_bags()[:24], out=tmp_path, steps=1, quiet=True, **settings)
        for options in ({"method": "sample", "top_p": 0.9}, {"method": "beam"}):
            responder.generate("Tea?", 2, banned=["want soup"], settings=options)
    assert {fault for fault in watch.faults if fault[0] not in ALWAYS_ON_CPU} == set()


def test_the_watch_sees_what_mps_lacks():
    with Watch() as watch:
        torch.ones(2).double()
        torch.ones(2).take(torch.tensor([0]))
    assert {name for _, name in watch.faults} == {"float64", "take"}


def test_gradients_are_clipped_on_a_device_without_foreach_kernels(tmp_path, monkeypatch):
    for name in ("_has_foreach_support", "_device_has_foreach_support"):
        monkeypatch.setattr(torch.nn.utils.clip_grad, name, lambda *_: False)
    assert latentgen.train(data=toy_bags(), out=tmp_path, steps=1, quiet=True, **TINY).model.stage == "joint"
