"""What a language model's folder holds, and what it needs beside it."""

import json
import re
import shutil
from pathlib import Path

import pytest

import latentgen
from latentgen import Responder, UserError
from latentgen.latents import LATENTS
from tests.toy import tagged_bags, tiny_language_model, toy_bags, weights
from tests.training.test_exact_text import PLANTED

FORMAT_5 = Path(__file__).parents[1] / "fixtures" / "format-5"
POST = "Do you like tea?"


def contents(folder):
    return b"".join(path.read_bytes() for path in folder.rglob("*") if path.is_file())


def with_base(run, folder, base):
    config = json.loads((shutil.copytree(run, folder) / "config.json").read_text())
    config["architecture"]["base"] = str(base)
    (folder / "config.json").write_text(json.dumps(config))
    return folder


def test_the_folder_holds_only_the_adapter_and_names_the_base(language_models):
    folder = language_models.plain()[0]
    assert all(".lora_" in name for name in weights(folder))
    assert all(weight.any() for weight in weights(folder).values())
    assert json.loads((folder / "config.json").read_text())["architecture"]["base"] == language_models.base()
    assert Path(language_models.base()).name in (folder / "README.md").read_text()


def test_a_model_that_is_tuned_in_full_needs_no_base(language_models, tmp_path):
    folder, responder = language_models.plain("llama", **{"generator.lora_rank": 0})
    assert not any(".lora_" in name for name in weights(folder))
    moved = Responder.from_pretrained(with_base(folder, tmp_path / "model", tmp_path / "gone"))
    assert moved.generate(POST) == responder.generate(POST)


@pytest.mark.parametrize("relative", [False, True])
def test_a_missing_or_changed_base_is_named_and_a_moved_one_is_found(language_models, tmp_path, relative):
    run, responder = language_models.plain()
    folder = with_base(run, tmp_path / "model", "../base" if relative else tmp_path / "base")
    with pytest.raises(UserError, match=re.escape(f"{tmp_path / 'base'}, which is missing")):
        Responder.from_pretrained(folder)
    tiny_language_model(tmp_path / "base", "qwen2", "closing", seed=1)
    with pytest.raises(UserError, match="not those that this model's adapter was trained on"):
        Responder.from_pretrained(folder)
    shutil.copytree(language_models.base(), tmp_path / "base", dirs_exist_ok=True)
    assert Responder.from_pretrained(folder).generate(POST) == responder.generate(POST)


@pytest.mark.parametrize(
    "latent, more", [*((latent, {}) for latent in LATENTS), ("pos-sample", {"generator.examples": 0})]
)
def test_a_saved_copy_has_no_training_text_and_still_answers(language_models, tmp_path, caplog, latent, more):
    responder = language_models.run(latent=latent, **more)[1]
    responder.save_pretrained(tmp_path)
    assert ("pairs are left out" in caplog.text) == (responder.blueprint.pairs is not None)
    texts = {re.sub("/[A-Z]+", "", text) for bag in tagged_bags() for text in (bag["post"], *bag["responses"][:2])}
    saved = contents(tmp_path)
    assert not [text for text in texts if text.encode() in saved]
    assert len(Responder.from_pretrained(tmp_path).generate(POST, 2)) == 2


def test_a_copy_with_its_pairs_answers_the_same_and_its_card_says_what_it_holds(language_models, tmp_path):
    responder = language_models.run(latent="sentence")[1]
    responder.save_pretrained(tmp_path, with_pairs=True)
    assert Responder.from_pretrained(tmp_path).generate(POST, 3) == responder.generate(POST, 3)
    assert "22 training posts with their replies, word for word" in (tmp_path / "README.md").read_text()


def test_private_details_are_in_no_file_of_the_run(language_models, tmp_path):
    data = toy_bags()[2:8] + [{"post": post, "responses": [reply]} for post, reply, _ in PLANTED["en"]]
    settings = language_models.settings("qwen2", "sentence", "en", data=data, **{"generator.max_reply_words": 14})
    latentgen.train(out=tmp_path, quiet=True, **settings)
    stored = contents(tmp_path).lower()
    assert b"sorry about card" in stored
    secrets = [secret for *_, planted in PLANTED["en"] for secret in planted.lower().split()]
    # Four digits may be part of a checksum or a measure.
    assert not [secret for secret in secrets if re.search(rf"(?<![\w.]){secret}(?![\da-f]{{2}})".encode(), stored)]


def test_a_model_of_format_5_still_answers_from_any_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    responder = Responder.from_pretrained(FORMAT_5 / "model")
    replies = responder.generate("How about soup?", 3, settings={"method": "greedy"})
    assert [reply.text for reply in replies] == ["I want cheese", "The table", "road"]  # all that its size allows
    responder.save_pretrained("copy", with_pairs=True)
    assert Responder.from_pretrained("copy").generate("How about soup?", 3, settings={"method": "greedy"}) == replies
