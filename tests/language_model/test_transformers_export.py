"""An exported folder gives latentgen's greedy replies in plain transformers."""

import json
import re

import pytest
import torch
import transformers

from latentgen import Responder, UserError
from latentgen.cli.app import app
from latentgen.corpus.bags import Bag
from latentgen.decoding.strategies import Beam
from latentgen.text.tokenizer import RESERVED
from tests.language_model.runs import BAGS
from tests.toy import decode, random_responder, same_weights, tagged_bags

MODELS = {
    "qwen2": ("qwen2", "given", {}),
    "llama": ("llama", "given", {}),
    "gpt2": ("gpt2", "given", {}),
    "bloom": ("bloom", "given", {}),
    "chinese": ("llama", "zh", {"generator.lora_rank": 0, "steps": 24}),
    "in full": ("llama", "given", {"generator.lora_rank": 0}),
}


def run_readme(folder):
    """The names that its code defines."""
    names = {}
    for code in re.findall(r"```python\n(.*?)```", (folder / "README.md").read_text(), re.DOTALL):
        exec(code.replace('"path/to/this/folder"', repr(str(folder))), names)
    return names


def chat_ids(tokenizer, *turns, **options):
    roles = ["user", "assistant"]
    messages = [{"role": roles[place % 2], "content": turn} for place, turn in enumerate(turns[::-1])][::-1]
    messages.insert(0, {"role": "system", "content": "Be brief."})
    return tokenizer.apply_chat_template(messages, add_generation_prompt=True, return_dict=False, **options)


@pytest.mark.parametrize("name", MODELS)
def test_the_readme_gives_the_same_greedy_replies_and_the_live_model_is_unchanged(language_models, tmp_path, name):
    family, language, more = MODELS[name]
    responder = language_models.plain(family, language, **more)[1]
    before = {key: weight.clone() for key, weight in responder.model.named_parameters()}
    responder.export(tmp_path / "out")
    assert same_weights(before, dict(responder.model.named_parameters()))
    names = run_readme(tmp_path / "out")
    model, tokenizer = names["model"], names["tokenizer"]
    assert not any("lora" in key for key in model.state_dict())

    posts, ended = [bag["post"] for bag in BAGS[language]()[::5]], 0
    for post, (own,) in zip(posts, decode(responder, posts, 1, [()] * len(posts), Beam(1)), strict=True):
        ids = chat_ids(tokenizer, post)
        assert ids == responder.blueprint.tokenizer.prompt(responder.prompt(Bag(post)).tokens)
        written = model.generate(torch.tensor([ids]), logits_processor=[names["add_up_ends"]])[0, len(ids) :].tolist()
        expected = [token - RESERVED for token in own.tokens]
        if (
            responder.model.rules.count_words(own.tokens) <= responder.blueprint.most_words
        ):  # or else the word limit has steered it
            assert [token for token in written if token not in names["ends"]] == expected
            ended += 1
    assert ended > len(posts) / 2


def test_a_token_that_closes_the_line_ends_the_reply_and_may_be_its_first(language_models, tmp_path):
    language_models.plain()[1].export(tmp_path)
    config = transformers.GenerationConfig.from_pretrained(tmp_path)
    tokenizer = transformers.AutoTokenizer.from_pretrained(tmp_path)
    (closing,), (line_break,) = tokenizer.encode(".\n"), tokenizer.encode("\n")
    assert {closing, line_break} <= set(config.eos_token_id) - set(config.suppress_tokens)
    assert line_break in config.begin_suppress_tokens
    assert closing not in config.begin_suppress_tokens


@pytest.mark.parametrize("reads_context", [False, True])
@pytest.mark.parametrize("family, language", [("qwen2", "given"), ("llama", "given"), ("llama", "zh"), ("qwen2", "zh")])
def test_the_chat_template_is_the_prompt(language_models, tmp_path, family, language, reads_context):
    generator = language_models.plain(family, language)[1].model.generator
    generator.standalone(reads_context).save(tmp_path)
    turns = ["Any tea?", "", "Do you like {{ rice }}?", "I want soup.", "How about cake?"]
    post = generator.tokenizer.encode_post([[turn] for turn in turns[::-1][: 9 if reads_context else 1]], 128)[0]
    tokenizer = transformers.AutoTokenizer.from_pretrained(tmp_path)
    assert chat_ids(tokenizer, *turns) == generator.tokenizer.prompt(post)
    assert chat_ids(tokenizer, *turns, latent="Word: tea") == generator.tokenizer.prompt(post, " Word: tea")


@pytest.mark.parametrize("family", ["t5", "bart"])
def test_an_encoder_decoder_is_exported_too(language_models, pretrained, tmp_path, family):
    more = {"generator.pretrained": pretrained(family), "decoding.method": "greedy", "steps": 12}
    responder = language_models.train(tmp_path / "run", "qwen2", "none", "en", **more)
    responder.export(tmp_path / "out")
    names = run_readme(tmp_path / "out")
    ((own,),) = decode(responder, ["Do you like tea?"], 1, [()], Beam(1))
    expected = [*responder.model.generator.opening, *(token - RESERVED for token in own.tokens[:4])]
    assert names["output"].tolist()[: len(expected)] == expected


def test_the_weights_are_in_the_precision_that_the_model_runs_in(language_models, tmp_path):
    responder = Responder.from_pretrained(language_models.plain()[0])
    responder.model.place(torch.device("cpu"), "bf16")
    responder.export(tmp_path)
    assert transformers.AutoModelForCausalLM.from_pretrained(tmp_path).dtype == torch.bfloat16


def test_the_command_leaves_the_pairs_out_unless_asked_and_says_so(language_models, tmp_path, caplog):
    run = str(language_models.run()[0])
    app(["export", run, str(tmp_path / "without")], standalone_mode=False)
    assert "pairs are left out" in caplog.text
    assert not any(b"Do you like rice" in path.read_bytes() for path in (tmp_path / "without").iterdir())
    assert "pairs are not in this folder" in (tmp_path / "without" / "README.md").read_text()

    app(["export", run, str(tmp_path / "with"), "--with-pairs"], standalone_mode=False)
    rows = [json.loads(line) for line in (tmp_path / "with" / "pairs.jsonl").read_text().splitlines()]
    assert {row["post"] for row in rows} == {bag["post"] for bag in tagged_bags()[2:]}
    assert {"post": "Do you like rice?", "responses": ["I want rice", "The window", "rice"]} in rows
    assert "pairs.jsonl" in (tmp_path / "with" / "README.md").read_text()


def test_a_model_from_scratch_is_refused(tmp_path):
    with pytest.raises(UserError, match="trained from scratch"):
        random_responder().export(tmp_path / "out")
    assert not any(tmp_path.iterdir())


def test_nothing_is_overwritten(language_models, tmp_path):
    (tmp_path / "notes").write_text("mine")
    for target, message in [(tmp_path, "already holds files"), (tmp_path / "notes", "is a file")]:
        with pytest.raises(UserError, match=message):
            language_models.plain()[1].export(target)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]


@pytest.mark.parametrize("name", ["new", ""])
def test_a_failure_leaves_nothing(language_models, tmp_path, monkeypatch, name):
    monkeypatch.setattr("latentgen.storage.export.export_card", lambda *_: 1 / 0)  # after the weights are written
    with pytest.raises(ZeroDivisionError):
        language_models.plain()[1].export(tmp_path / name)
    assert not any(tmp_path.iterdir())
