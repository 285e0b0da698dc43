"""Training a language model: the choice of its base, and runs that stop, go on or are shared."""

import subprocess
import sys
from pathlib import Path

import pytest
import torch

import latentgen
from latentgen import UserError
from latentgen.candidate import Pair
from latentgen.config import Config
from latentgen.corpus.bags import Bag
from latentgen.generators import base_model, causal_lm
from latentgen.generators.base import Workload
from latentgen.generators.causal_defaults import causal_defaults
from latentgen.storage.folder import load_model
from latentgen.text.chinese import Chinese
from latentgen.text.english import English
from latentgen.training.engine.log import read_log
from latentgen.training.run import read_record
from latentgen.training.stages import STAGES
from tests.language_model.runs import BAGS
from tests.toy import same_weights, weights, write_bags
from tests.training.test_distributed import assert_same_training, free_port


class Stop(Exception):
    pass


def stop(*_, **__):
    raise Stop


@pytest.fixture
def defaults(language_models, monkeypatch):
    """Tiny folders in the place of each language's base."""
    bases = {"en": language_models.base("gpt2"), "zh": language_models.base("llama", "zh")}
    monkeypatch.setattr(English, "base_model", bases["en"])
    monkeypatch.setattr(Chinese, "base_model", bases["zh"])
    return bases


@pytest.mark.parametrize(
    "language, settings, has_base",
    [
        ("en", {}, True),
        ("zh", {}, True),
        ("given", {"language": "given"}, False),
        ("en", {"data": None, "language": "en"}, False),  # the demo
        ("en", {"generator.width": 16}, False),
        ("en", {"pretrained": "none"}, False),
    ],
)
def test_the_default_base_is_the_languages(defaults, tmp_path, monkeypatch, language, settings, has_base):
    monkeypatch.setattr("latentgen.training.setup.starting.build_model", stop)
    with pytest.raises(Stop):
        latentgen.train(out=tmp_path, steps=1, quiet=True, **{"data": BAGS[language]()} | settings)
    assert read_record(tmp_path).config.generator.pretrained == (defaults[language] if has_base else "none")


def test_a_base_that_cannot_fit_is_refused_before_its_weights_are_loaded(language_models, tmp_path, monkeypatch):
    loaded, load = [], base_model.load_pretrained
    monkeypatch.setattr(
        base_model, "load_pretrained", lambda kind, *rest, **more: loaded.append(kind) or load(kind, *rest, **more)
    )
    monkeypatch.setattr(base_model, "available_memory", lambda device: 1000)
    with pytest.raises(UserError, match=r"(?s)GB of memory.*configs/fast\.yaml.*--pretrained none"):
        language_models.train(tmp_path)
    assert set(loaded) == {"AutoConfig"}


def test_a_joint_stage_that_the_budget_cannot_serve_is_skipped(language_models, tmp_path, monkeypatch, caplog):
    monkeypatch.setattr(base_model, "count_parameters", lambda config: 10**9)
    monkeypatch.setattr(base_model, "available_memory", lambda device: 1e12)
    responder = language_models.train(tmp_path, steps=None, minutes=0.005)
    assert "Skipping the joint stage" in caplog.text
    assert responder.model.stage == "predictor"
    assert "joint" not in {record["stage"] for record in read_log(tmp_path)}


def test_a_run_that_stops_in_every_stage_resumes_exactly(language_models, tmp_path, monkeypatch):
    more = {"steps": 3, "save_every": 1, "family": "gpt2", "latent": "sentence"}  # GPT-2 has dropout
    language_models.train(tmp_path / "whole", **more)
    for stage in STAGES.values():
        with monkeypatch.context() as patch, pytest.raises(Stop):
            patch.setattr(
                stage,
                "loss",
                lambda self, *part, loss=stage.loss: (stop if self.step_seed[-1] == 2 else loss)(self, *part),
            )
            language_models.train(tmp_path / "stopped", **more)
    language_models.train(tmp_path / "stopped", **more)
    assert same_weights(weights(tmp_path / "stopped"), weights(tmp_path / "whole"))
    last, expected = (read_log(tmp_path / name)[-1] | {"seconds": 0} for name in ("stopped", "whole"))
    assert last == expected


@pytest.mark.parametrize("family, latent", [("qwen2", "pos-sample"), ("gpt2", "sentence")])
def test_gradient_checkpointing_gives_the_same_weights(language_models, tmp_path, monkeypatch, family, latent):
    expected, recomputed = weights(language_models.run(family, latent)[0]), []
    forward = causal_lm.CausalLMGenerator.forward

    def watched(generator, *batch):
        recomputed.append(generator.model.training and generator.model.is_activation_checkpointing)
        return forward(generator, *batch)

    monkeypatch.setattr(causal_lm.CausalLMGenerator, "forward", watched)
    language_models.train(tmp_path, family, latent, **{"generator.gradient_checkpointing": True})
    assert any(recomputed)
    torch.testing.assert_close(weights(tmp_path), expected)


def test_init_and_a_resumed_run_keep_their_generator(language_models, defaults, tmp_path, monkeypatch):
    settings = language_models.settings(latent="none", language="en", **{"decoding.method": "greedy"})
    del settings["generator.pretrained"]
    latentgen.train(out=tmp_path / "first", quiet=True, **settings)
    monkeypatch.setattr(English, "base_model", language_models.base("qwen2"))  # as a later release might
    resumed = latentgen.train(out=tmp_path / "first", quiet=True, **settings | {"steps": 3})
    settings |= {"init": tmp_path / "first", "generator.learning_rate": 1e-9}
    child = latentgen.train(out=tmp_path / "child", quiet=True, **settings)
    assert resumed.model.generator.needed_base == child.model.generator.needed_base == defaults["en"]
    torch.testing.assert_close(weights(tmp_path / "child"), weights(tmp_path / "first"))
    with pytest.raises(UserError, match="cannot change"):
        latentgen.train(out=tmp_path / "other", quiet=True, pretrained="none", **settings)


def test_init_from_a_copy_without_pairs_indexes_the_new_corpus(language_models, tmp_path):
    language_models.run()[1].save_pretrained(tmp_path / "saved")
    child = language_models.train(tmp_path / "child", init=tmp_path / "saved", data=BAGS["given"]()[10:], stage="joint")
    assert len(child.blueprint.pairs) == 14


def test_an_encoder_given_by_a_relative_path_is_found_from_anywhere(language_models, tmp_path, monkeypatch):
    encoder = Path(language_models.encoder)
    monkeypatch.chdir(encoder.parent)
    more = {"predictor.encoder": encoder.name, "stage": "generator", "steps": 1}
    language_models.train(tmp_path / "first", **more)
    expected = language_models.train(tmp_path / "child", init=tmp_path / "first", **more).generate("Tea?")
    monkeypatch.chdir(tmp_path)
    assert latentgen.Responder.from_pretrained("child").generate("Tea?") == expected


def test_in_bf16_the_adapter_is_still_trained_and_stored_in_fp32(language_models, tmp_path):
    language_models.train(tmp_path, precision="bf16")
    adapter = [weight for name, weight in weights(tmp_path).items() if ".lora_" in name]
    assert {(weight.dtype, bool(weight.any())) for weight in adapter} == {(torch.float32, True)}


def test_init_from_a_model_from_scratch_stays_from_scratch(defaults, tmp_path, request):
    parent = request.config.rootpath / "tests" / "fixtures" / "format-4"
    data = {"data": BAGS["en"](), "dev": [("Is there any tea?", "I want tea.")]}
    child = latentgen.train(out=tmp_path, init=parent, steps=1, stage="generator", quiet=True, **data)
    assert child.blueprint.config.generator_kind == "scratch"


def test_two_processes_make_the_updates_of_one(language_models, tmp_path):
    settings = language_models.settings()
    files = [f"--{name}={write_bags(tmp_path / f'{name}.jsonl', settings.pop(name))}" for name in ("data", "dev")]
    launcher = ["-m", "torch.distributed.run", "--nproc-per-node=2", "--master-addr=127.0.0.1"]
    command = [sys.executable, *launcher, f"--master-port={free_port()}", "-m", "latentgen", "train", *files]
    command += ["--out", tmp_path / "run", *(f"--set={name}={value}" for name, value in settings.items())]
    done = subprocess.run(command, capture_output=True, text=True, timeout=300)
    assert done.returncode == 0, done.stderr
    assert_same_training(tmp_path / "run", language_models.run()[0])


@pytest.mark.parametrize("given, weight", [(None, 0.1), (1.0, 1.0), (0.0, 0.0)])
def test_a_chat_model_answers_with_little_of_an_adapter_that_predicts_badly(language_models, given, weight):
    folder, responder = language_models.run("qwen2", "none", "zh", **{"generator.adapter_weight": given})
    assert min(record["dev_loss"] for record in read_log(folder) if "dev_loss" in record) > 3
    generator = responder.model.generator
    pair = [responder.prompt(Bag("你好")).tokens], [[generator.tokenizer.encode_reply(["好的"], {})]], [()]
    answering = generator(*pair)
    scaled = load_model(folder).generator
    for name, matrix in scaled.named_parameters():
        matrix.data *= weight if "lora_B" in name else 1.0
    torch.testing.assert_close(answering, scaled(*pair))
    assert torch.equal(answering, load_model(folder).generator(*pair)) == (weight == 1)


@pytest.mark.parametrize("latent, weight", [("pos-sample", 0.55), ("sentence", 1.0)])
def test_a_large_model_follows_its_dev_loss_unless_it_must_read_its_latent(
    language_models, monkeypatch, latent, weight
):
    generator = load_model(language_models.run(latent=latent)[0]).generator
    generator.calibrate(1.8, [0.5])
    assert generator.adapter_weight == 1
    monkeypatch.setitem(generator.architecture, "parameters", 2e9)
    generator.calibrate(1.8, [0.5])
    assert float(generator.adapter_weight) == pytest.approx(weight)
    generator.calibrate(4.0, [0.9, 0.5, 0.5])  # its posts recur
    assert generator.adapter_weight == 1


@pytest.mark.parametrize("precision, checkpointed", [("bf16", False), ("fp32", True)])
def test_the_chinese_default_checkpoints_its_activations_in_fp32(precision, checkpointed):
    chosen = causal_defaults(Config(precision=precision), 3_075_000_000, Workload(1000, 60, 3, 1, 2, None), None)
    assert chosen.defaults["generator.gradient_checkpointing"] == checkpointed


def test_in_chinese_near_posts_earn_the_adapter_nothing(language_models):
    generator = load_model(language_models.plain("qwen2", "zh")[0]).generator
    generator.calibrate(4.0, [0.9])
    assert float(generator.adapter_weight) == pytest.approx(0.1)


def test_a_budget_that_validation_uses_up_still_changes_the_adapter(language_models, tmp_path):
    language_models.train(tmp_path, "qwen2", "none", steps=None, minutes=1e-5, **{"decoding.method": "greedy"})
    before, after = (record["dev_loss"] for record in read_log(tmp_path) if "dev_loss" in record)
    assert after != before


def test_an_example_that_is_not_near_enough_is_not_read(language_models):
    generator = language_models.plain("qwen2", "zh")[1].model.generator
    far, near = (Pair("喝茶吗", "好", similarity, None) for similarity in (0.8, 0.9))
    assert generator.with_examples([30], [far]) == [30]
    assert len(generator.with_examples([30], [near])) > 1
