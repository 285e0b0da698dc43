"""A generator that is registered from outside, and trains a small adapter on a frozen base."""

import pytest
import torch
from torch import nn

import latentgen
from latentgen import UserError
from latentgen.generators import GENERATORS
from latentgen.generators.scratch import ScratchGenerator
from latentgen.storage.weights import read_tensors
from latentgen.training.engine.log import read_log
from latentgen.training.stages import GeneratorStage
from tests.toy import TINY, same_weights, toy_bags, weights


class Adapted(ScratchGenerator):
    """Its base comes from a fixed seed, as a real one would from its name."""

    def __init__(self, *arguments):
        with torch.random.fork_rng():
            torch.manual_seed(7)
            super().__init__(*arguments)
        self.requires_grad_(False)
        self.adapter = nn.Linear(self.width, self.width)
        self.decoder_norm.register_forward_hook(lambda norm, given, states: states + self.adapter(states))

    def unstored_weights(self):
        return {name for name, weight in self.named_parameters() if not weight.requires_grad}


def train(out):
    settings = TINY | {"generator.optimizer": "adamw", "generator.max_reply_words": 5, "decoding.method": "greedy"}
    return latentgen.train(data=toy_bags(), out=out, latent="none", steps=10, quiet=True, **settings)


def test_the_folder_and_its_checkpoint_hold_only_the_adapter_and_resume_exactly(tmp_path, monkeypatch):
    monkeypatch.setattr(Adapted, "accepts", lambda settings: True)
    monkeypatch.setattr(ScratchGenerator, "accepts", lambda settings: False)
    monkeypatch.setitem(GENERATORS, "adapted", Adapted)
    train(tmp_path / "whole")
    assert weights(tmp_path / "whole").keys() == {"generator.adapter.weight", "generator.adapter.bias"}
    losses = [record["dev_loss"] for record in read_log(tmp_path / "whole") if "dev_loss" in record]
    assert losses[-1] < losses[0]

    loss, factors = GeneratorStage.loss, iter([1.0] * 5 + [float("nan")])
    with monkeypatch.context() as patch, pytest.raises(UserError, match="finite"):
        patch.setattr(GeneratorStage, "loss", lambda *step: (loss(*step)[0] * next(factors), {}))
        train(tmp_path / "stopped")
    checkpoint = read_tensors(tmp_path / "stopped" / "checkpoint" / "generator.safetensors")[0]
    assert {name.partition(".adapter.")[0] for name in checkpoint if "optimizer" not in name} == {"now/model.generator"}
    train(tmp_path / "stopped")
    assert same_weights(weights(tmp_path / "stopped"), weights(tmp_path / "whole"))
