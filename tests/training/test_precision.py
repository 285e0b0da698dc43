"""bf16 trains as fp32 does. A processor without it emulates it, so these run on every machine."""

import subprocess
import sys

import pytest
import torch

import latentgen
from latentgen.config import Config, configure
from latentgen.conversation.acts import task
from latentgen.conversation.acts.evaluation import evaluate_acts
from latentgen.conversation.acts.training import train_acts
from latentgen.training.engine.log import read_log
from latentgen.training.run import read_record
from latentgen.training.setup import settings as run_settings
from tests.conversation.acts.toy_acts import SMALL, TRAIN, UNSEEN
from tests.toy import TINY, encoder_for, same_weights, toy_bags, weights


def train(out, **settings):
    return latentgen.train(data=toy_bags(), out=out, quiet=True, **settings)


def dev_losses(folder):
    return [record["dev_loss"] for record in read_log(folder) if "dev_loss" in record]


def test_other_tests_and_their_subprocesses_get_fp32(toy_run):
    assert read_record(toy_run).config.precision == "fp32"
    program = "from latentgen.nn.hardware import *; print(has_fast_bf16(choose_device()))"
    assert subprocess.check_output([sys.executable, "-c", program], text=True, timeout=200).strip() == "False"


@pytest.mark.parametrize(
    ("device", "settings", "precision"),
    [
        ("cpu", {"generator.width": 128}, "fp32"),
        ("cpu", {"generator.width": 128, "precision": "bf16"}, "bf16"),
        ("cpu", {"generator.width": 256}, "bf16"),
        ("cpu", {"generator.pretrained": "t5-small"}, "bf16"),
        ("cuda", {"generator.width": 128}, "bf16"),
    ],
)
def test_bf16_is_chosen_where_it_is_faster(monkeypatch, device, settings, precision):
    monkeypatch.setattr(run_settings, "has_fast_bf16", lambda device: True)
    assert run_settings.for_device(configure(Config(), settings), torch.device(device)).precision == precision


def test_bf16_learns_what_fp32_does(toy_run, tmp_path):
    responder = train(tmp_path, steps=120, precision="bf16", **TINY)
    assert read_record(tmp_path).config.precision == "bf16"
    assert not same_weights(weights(tmp_path), weights(toy_run))
    assert {tensor.dtype for tensor in weights(tmp_path).values()} == {torch.float32}
    assert dev_losses(tmp_path) == pytest.approx(dev_losses(toy_run), abs=0.05)
    assert responder.generate("Do you eat soup?")[0].text == "I want soup."


@pytest.mark.parametrize("latent", ["pos-generate", "sentence"])
def test_bf16_trains_a_pretrained_generator_and_every_predictor_as_fp32_does(pretrained, tmp_path, latent):
    settings = {"generator.pretrained": pretrained("t5"), **encoder_for(latent, pretrained), "latent": latent}
    settings |= {"steps": 6, "generator.learning_rate": 0.01, "generator.max_reply_words": 8, "decoding.drafts": 2}
    for precision in ("fp32", "bf16"):
        assert train(tmp_path / precision, precision=precision, **settings).model.stage == "joint"
    assert not same_weights(weights(tmp_path / "bf16"), weights(tmp_path / "fp32"))
    assert dev_losses(tmp_path / "bf16") == pytest.approx(dev_losses(tmp_path / "fp32"), abs=0.05)


def test_bf16_tunes_an_act_classifiers_encoder(pretrained, tmp_path, monkeypatch):
    settings = SMALL | {"encoder": pretrained("bert"), "ngrams": False, "learning_rate": 0.08}
    settings["architecture"] = "cnn"  # oneDNN does not emulate an LSTM in bf16
    train_acts(TRAIN, dev=UNSEEN, out=tmp_path / "fp32", **settings)
    monkeypatch.setattr(task, "has_fast_bf16", lambda device: True)
    tagger = train_acts(TRAIN, dev=UNSEEN, out=tmp_path / "bf16", **settings)
    assert not same_weights(weights(tmp_path / "bf16"), weights(tmp_path / "fp32"))
    assert evaluate_acts(tagger, UNSEEN)["accuracy"] > 0.9
