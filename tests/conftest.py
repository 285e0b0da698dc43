import os
import subprocess
import sys
import tempfile
from functools import cache

import pytest
import torch
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")

# The Hub's client reads these when it is imported, which may be while tests are collected.
_HUB = tempfile.TemporaryDirectory()
os.environ.update(HF_HOME=_HUB.name, HF_HUB_CACHE=_HUB.name, HF_HUB_OFFLINE="1")

# Every test and subprocess trains in fp32 on a CPU, unless it asks for bf16. Torch reads these at its first use.
os.environ.setdefault("CUDA_VISIBLE_DEVICES", "")
if torch.cpu.get_capabilities().get("avx2"):
    os.environ.update(ATEN_CPU_CAPABILITY="avx2", ONEDNN_MAX_CPU_ISA="AVX2")


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("LATENTGEN_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture(scope="session")
def cli():
    """Run the real command in a process of its own."""

    def run(*arguments, stdin=None, env=None, cwd=None):
        return subprocess.run(
            [sys.executable, "-m", "latentgen", *map(str, arguments)],
            input=stdin,
            capture_output=True,
            encoding="utf-8",
            env=os.environ | (env or {}),
            cwd=cwd,
            timeout=200,
        )

    return run


@pytest.fixture(scope="session")
def toy_file(tmp_path_factory):
    from tests.toy import toy_bags, write_bags

    return write_bags(tmp_path_factory.mktemp("data") / "toy.jsonl", toy_bags())


@pytest.fixture(scope="session")
def toy_run(tmp_path_factory, toy_file):
    """The folder of a finished run on the toy task. Tests must not change it."""
    import latentgen
    from tests.toy import TINY

    folder = tmp_path_factory.mktemp("runs") / "toy"
    latentgen.train(data=toy_file, out=folder, steps=120, quiet=True, **TINY)
    return folder


@pytest.fixture(scope="session")
def language_models(tmp_path_factory, pretrained):
    from tests.language_model.runs import LanguageModels

    return LanguageModels(tmp_path_factory, pretrained("bert"))


@pytest.fixture(scope="session")
def pretrained(tmp_path_factory):
    """The folder of a tiny Hugging Face model of the given family."""
    from tests.toy import tiny_pretrained

    return cache(lambda family: tiny_pretrained(tmp_path_factory.mktemp(family), family))
