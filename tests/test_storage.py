import json
import os
import re
import shutil
from pathlib import Path

import huggingface_hub
import pytest
import safetensors.torch
import torch

import latentgen
from latentgen import Responder, UserError
from latentgen.storage.weights import read_tensors, with_prefix, write_tensors
from latentgen.training.engine.log import read_log
from latentgen.training.engine.loop import Loop
from latentgen.training.run import read_record
from tests.toy import TINY, same_weights, toy_bags, weights

FIXTURES = Path(__file__).parent / "fixtures"
STATUS = Path("/proc/self/status")
FORMAT_1 = FIXTURES / "format-1"
MODEL_FILES = [
    "config.json",
    "lexicon.json",
    "model.safetensors",
    "patterns.json",
    "training-posts.json",
    "vocabulary.json",
]


@pytest.fixture
def model(toy_run, tmp_path):
    return shutil.copytree(toy_run / "two-stage", tmp_path / "moved")


def test_a_model_is_json_and_safetensors_with_a_card_and_works_after_a_move(model, toy_run):
    assert sorted(path.name for path in model.iterdir()) == ["README.md", *MODEL_FILES]
    assert json.loads((model / "config.json").read_text())["format_version"] == 5
    here, there = (Responder.from_pretrained(folder) for folder in (toy_run / "two-stage", model))
    assert here.generate("Any more tea?", n=3) == there.generate("Any more tea?", n=3)


def test_a_model_of_format_1_still_answers():
    (reply,) = Responder.from_pretrained(FORMAT_1).generate("Do you like tea?")
    assert (reply.text, reply.pattern) == ("I want tea.", ["PRP", "VBP", "NN", "."])


def test_a_run_folder_of_format_1_is_still_the_same_run(tmp_path):
    run = shutil.copytree(FORMAT_1, tmp_path / "run")
    latentgen.train(data=toy_bags(), out=run, steps=120, quiet=True, **TINY)
    assert same_weights(weights(run), weights(FORMAT_1))


def test_saving_never_overwrites(model, tmp_path):
    responder = Responder.from_pretrained(model)
    responder.save_pretrained(tmp_path / "copy")
    assert Responder.from_pretrained(tmp_path / "copy").generate("Tea?") == responder.generate("Tea?")
    with pytest.raises(UserError, match="already holds files"):
        responder.save_pretrained(tmp_path / "copy")


@pytest.mark.parametrize("name", MODEL_FILES)
@pytest.mark.parametrize("damage", ["missing", "cut short", "another shape"])
def test_a_damaged_file_is_named(model, name, damage):
    content = (model / name).read_bytes()
    (model / name).unlink()
    if damage != "missing":
        (model / name).write_bytes(content[: len(content) // 2] if damage == "cut short" else b"7")
    with pytest.raises(UserError, match=name):
        Responder.from_pretrained(model)


def test_a_flipped_bit_in_the_weights_is_noticed(model):
    content = bytearray((model / "model.safetensors").read_bytes())
    content[-9] ^= 1
    (model / "model.safetensors").write_bytes(content)
    with pytest.raises(UserError, match="checksum"):
        Responder.from_pretrained(model)


def test_a_newer_format_asks_for_an_upgrade(model):
    (model / "config.json").write_text('{"format_version": 99}')
    with pytest.raises(UserError, match=r"format 99.*Upgrade"):
        Responder.from_pretrained(model)


def test_a_hub_id_is_downloaded_but_a_mistyped_folder_is_not(model, tmp_path, monkeypatch):
    asked = []
    monkeypatch.setattr(huggingface_hub, "snapshot_download", lambda name, **_: asked.append(name) or model)
    monkeypatch.chdir(tmp_path)
    assert Responder.from_pretrained("team/replies").generate("Tea?")
    for typo in ("moved/typo", "runs/typo", "typo"):
        with pytest.raises(UserError, match="no model folder"):
            Responder.from_pretrained(typo)
    assert asked == ["team/replies"]


def test_a_run_of_format_1_that_stopped_in_its_joint_stage_goes_on_with_the_same_reward(tmp_path):
    run = shutil.copytree(FIXTURES / "format-1-stopped", tmp_path / "run")
    sizes = {"width": 8, "layers": 1, "max_post_pieces": 16, "max_reply_words": 8}
    latentgen.train(data=toy_bags(), out=run, steps=9, quiet=True, generator=sizes, decoding={"drafts": 4})
    last = read_log(run)[-1]
    assert (last["stage"], last["step"]) == ("joint", 9)
    assert last["dev_reward"] == pytest.approx(last["dev_max_f1"], abs=1e-4)


@pytest.mark.parametrize("latent", ["pos-sample", "sentence"])
def test_a_model_of_format_2_still_answers(latent):
    (reply,) = Responder.from_pretrained(FIXTURES / f"format-2-{latent}").generate("Do you like tea?")
    assert reply.text == "I want tea."


def test_a_model_of_format_3_still_copies_codes_and_keeps_its_prices():
    responder = Responder.from_pretrained(FIXTURES / "format-3")
    answers = responder.generate_many(["Where is my tea order XK-770012?", "What is the limit for tea?"])
    assert [reply.text for (reply,) in answers] == ["Order XK-770012 is on its way.", "The limit is $1,000,000."]


def test_tensors_of_any_type_are_written_as_the_library_reads_them(tmp_path):
    tensors = {
        "flags": torch.tensor([True, False, True]),
        "half": torch.randn(3, 5).bfloat16(),
        "scalar": torch.tensor(4.0),
        "transposed": torch.arange(6).view(2, 3).T,
        "empty": torch.zeros(0, 2),
    }
    write_tensors(tmp_path / "file", tensors, "a note")
    torch.testing.assert_close(safetensors.torch.load_file(tmp_path / "file"), tensors, atol=0, rtol=0)
    assert read_tensors(tmp_path / "file")[1] == "a note"


def anonymous_megabytes():
    return int(re.search(r"RssAnon:\s+(\d+)", STATUS.read_text())[1]) / 1024


@pytest.mark.skipif(not STATUS.exists(), reason="needs Linux to tell a mapped file from a copy")
def test_weights_are_written_and_read_without_a_copy_in_memory(tmp_path, monkeypatch):
    tensors, used = {str(i): torch.ones(10_000_000) for i in range(4)}, []  # 160 MB
    before = anonymous_megabytes()
    monkeypatch.setattr(os, "fsync", lambda _: used.append(anonymous_megabytes()))
    write_tensors(tmp_path / "file", tensors, "")
    read = read_tensors(tmp_path / "file")[0]
    assert max(*used, anonymous_megabytes()) < before + 20
    assert same_weights(read, tensors)


def test_a_checkpoint_of_an_older_format_restores_best_weights_that_were_never_published(tmp_path, monkeypatch):
    run = shutil.copytree(FIXTURES / "format-1-stopped", tmp_path / "run")
    best = with_prefix(read_tensors(FIXTURES / "format-1-stopped/checkpoint/joint.safetensors")[0], "best/")
    write_tensors(run / "model.safetensors", {name: tensor * 0 for name, tensor in best.items()}, "predictor")
    monkeypatch.setattr(Loop, "train", lambda loop: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        latentgen.train(**read_record(run).asked | {"data": toy_bags(), "out": run}, quiet=True)
    assert same_weights(weights(run), best)
