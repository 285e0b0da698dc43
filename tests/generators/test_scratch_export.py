"""A from-scratch model under onnxruntime."""

import logging
import shutil

import pytest
import torch

from latentgen import Responder, UserError
from latentgen.corpus.bags import Bag
from latentgen.generators import scratch_export
from latentgen.runtimes import checking
from latentgen.runtimes.base import follow
from tests.toy import KINDS, random_responder, toy_bags

POSTS = [bag["post"] for bag in toy_bags()[:60:3]]
METHODS = ["greedy", "beam", "sample", "mbr"]


def exported(runtime, **kind):
    responder = random_responder(**kind)
    responder.model.use_runtime(runtime)
    assert responder.model.generator.graphs
    return responder


def replies(responder, posts, method):
    return [[each.text for each in own] for own in responder.generate_many(posts, 3, settings={"method": method})]


@torch.inference_mode()
def probabilities(responder, posts):
    """[posts, steps, V], for one reply to each."""
    generator, latent = responder.model.generator, responder.blueprint.latent.candidates[0]
    reply = responder.blueprint.tokenizer.encode_reply(responder.language.split("I want tea."), {})
    encoded = generator.encode([responder.prompt(Bag(post)).tokens for post in posts])
    state = generator.start(generator.prefill_inputs(encoded, [1] * len(posts), [latent] * len(posts)))
    return torch.stack(list(follow(state, [reply] * len(posts), generator.ends_word)), dim=1)


@pytest.mark.parametrize("kind", ["sketching", "appended", "sentence"])
def test_in_fp32_every_method_writes_the_eager_replies(kind):
    eager, fp32 = random_responder(**KINDS[kind]), exported("fp32", **KINDS[kind])
    for method in METHODS:
        assert replies(fp32, POSTS, method) == replies(eager, POSTS, method)
        assert replies(fp32, ["Hi"], method) == replies(eager, ["Hi"], method)


def test_in_8_bits_it_is_near_the_eager_model_and_a_post_does_not_depend_on_its_batch():
    int8 = exported("int8")
    together = probabilities(int8, POSTS)
    assert 1e-5 < (together - probabilities(random_responder(), POSTS)).abs().sum(-1).mean() < 0.1
    torch.testing.assert_close(together, torch.cat([probabilities(int8, [post]) for post in POSTS]), atol=2e-6, rtol=0)


def test_a_wide_model_is_exported_once_by_default_and_its_folder_is_left_alone(toy_run, tmp_path, monkeypatch, caplog):
    assert not Responder.from_pretrained(toy_run).model.generator.graphs
    monkeypatch.setattr(scratch_export, "_LEAST_WIDTH", 32)
    monkeypatch.setenv("LATENTGEN_CACHE", str(tmp_path / "cache"))
    folder = shutil.copytree(toy_run, tmp_path / "run")
    with caplog.at_level(logging.WARNING, "latentgen"):
        first, second = Responder.from_pretrained(folder), Responder.from_pretrained(folder)
    assert caplog.text.count("Exporting") == 1 and first.model.generator.graphs and second.model.generator.graphs
    assert sorted(each.name for each in folder.iterdir()) == sorted(each.name for each in toy_run.iterdir())
    shutil.rmtree(tmp_path / "cache")
    assert replies(second, POSTS, "mbr") == replies(Responder.from_pretrained(toy_run, runtime="eager"), POSTS, "mbr")


def test_an_export_that_loses_too_much_is_refused(tmp_path, monkeypatch, caplog):
    monkeypatch.setenv("LATENTGEN_CACHE", str(tmp_path))
    monkeypatch.setattr(checking, "_MOST_LOSS", 1e-9)
    monkeypatch.setattr(scratch_export, "_LEAST_WIDTH", 16)
    monkeypatch.setattr(scratch_export, "_LEAST_WIDTH_IN_INT8", 16)
    model = random_responder().model
    with pytest.raises(UserError, match="cannot run as int8: it would raise the loss"):
        model.use_runtime("int8")
    model.use_runtime("auto")
    assert not model.generator.graphs and "Running in PyTorch" in caplog.text
