from pathlib import Path
from statistics import fmean
from types import SimpleNamespace

import pytest
import torch

import latentgen
from latentgen import Responder, UserError
from latentgen.candidate import Reply
from latentgen.config import Config, DecodingConfig, configure
from latentgen.decoding.required_words import RequiredWords
from latentgen.decoding.strategies import Beam
from latentgen.latents.base import Inventory
from latentgen.latents.word import Word
from latentgen.text.chinese import Chinese
from latentgen.text.english import English
from latentgen.text.tokenizer import END, START
from latentgen.training.engine.log import read_log
from tests.toy import FOODS, THINGS, TINY, decode, random_responder

REPLIES = ["I want tea.", "I want the rice.", "We want tea in London.", "Of course!"]


def learn(texts, language, count=50):
    replies, config = list(map(language.tag, texts)), configure(Config(), {"predictor.candidates": count})
    kind = Word(Word.learn(replies, config), language)
    return kind, [word for (word,) in map(kind.labeller(replies, [], config), replies)]


def test_candidates_are_the_commonest_content_words_and_a_label_is_a_replys_rarest():
    kind, labels = learn(REPLIES[:3], English())
    assert kind.candidates == [("want",), ("tea",), ("rice",), ("London",)]
    assert labels == ["tea", "rice", "London"]
    assert learn(["我喜欢咖啡。", "我也喜欢！"], Chinese())[1] == ["咖啡", "喜欢"]


def test_a_reply_without_a_candidate_trains_the_generator_under_its_longest_word_and_not_the_predictor():
    assert learn(REPLIES, English(), count=2)[1] == ["tea", "want", "tea", "course"]
    responder = random_responder("word")
    posts = responder.model.generator.encode([[1, 30]])
    known, unknown = responder.model.predictor.loss(posts, [[("tea",), ("course",)]])
    assert known > unknown == 0


def test_a_corpus_without_content_words_is_refused():
    with pytest.raises(UserError, match="No training reply has a noun"):
        learn(["Oh!", "No."], English())


@pytest.mark.parametrize(
    "language, word, text, accepted",
    [
        (English(), "tea", "Tea, please.", True),
        (English(), "tea", "A teapot.", False),
        (Chinese(), "喜欢", "不喜欢", True),
    ],
)
def test_a_reply_has_its_word_only_if_that_is_whole_where_a_script_has_spaces(language, word, text, accepted):
    assert Word(Inventory(), language).accepts((word,), Reply(text, [], None)) == accepted


def terse():
    """A model that writes a full stop, and then wants to end."""
    responder = random_responder("word")
    generator, stop = responder.model.generator, responder.blueprint.tokenizer.encode_reply(["Hi", "."], {})[-1]
    generator.write_bias.data.fill_(30.0)
    generator.softmax.bias.data[[stop, END]] += torch.tensor([20.0, 30.0])
    return responder


@pytest.mark.parametrize("width, requests", [(1, 1), (3, 1), (1, 20)], ids=["greedy", "beam", "sparing rare tokens"])
def test_a_model_that_would_end_without_its_word_writes_it_first(width, requests):
    responder, words = terse(), ["want", "teacake"] * requests  # of one token, and of several
    found = decode(responder, ["Hi"], len(words), [(word,) for word in words], Beam(width), DecodingConfig())
    for word, hypotheses in zip(words, found, strict=True):
        written = [responder.blueprint.tokenizer.decode_words(tokens, {}) for tokens, _ in hypotheses]
        assert all({f" {word}", f" {word.title()}", f" {word.upper()}"} & set(each) for each in written)
        assert width > 1 or written == [[".", f" {word}"]]


def test_a_reply_may_end_only_after_its_word_and_must_finish_it_once_begun():
    histories = torch.tensor([[START, 25, 26], [START, 25, 30], [START, 30, 31]])
    beams, probs = SimpleNamespace(request=torch.zeros(3, dtype=torch.long), history=histories), torch.ones(3, 40) / 40
    RequiredWords([[(30, 31)]], probs.device)(probs, beams)
    absent, begun, written = (set(row.nonzero()[:, 0].tolist()) for row in probs)
    assert (absent, begun, written) == (set(range(40)) - {END}, {31}, set(range(40)))


def test_a_draft_that_lacks_its_word_all_the_same_is_not_shown(monkeypatch):
    monkeypatch.setattr(Word, "constraints", lambda *_: [])
    responder = terse()
    (((tokens, _),),) = decode(responder, ["Hi"], 1, [("tower",)], Beam(1))
    assert responder.writer.read(tokens, {}).text == "."
    assert "." not in [reply.text for reply in responder.generate("Hi", like="tower", settings={"method": "greedy"})]


@pytest.fixture(scope="module")
def run(toy_file, tmp_path_factory):
    folder = tmp_path_factory.mktemp("word")
    latentgen.train(data=toy_file, out=folder, latent="word", steps=120, quiet=True, **TINY)
    return folder


def test_reinforce_teaches_the_predictor_the_word_that_earns_most(run):
    log = [record for record in read_log(run) if "reward" in record]
    assert fmean(record["reward"] for record in log[-3:]) > log[0]["reward"] + 0.1
    assert {record.get("missing_word", 0) for record in log} == {0}
    best = Responder.from_pretrained(run).generate_many([f"Do you eat {food}?" for food in FOODS])
    assert sum(reply.text == f"I want {food}." for food, (reply,) in zip(FOODS, best, strict=True)) >= 6  # 1 by chance


@pytest.mark.parametrize("method", ["mbr", "greedy", "beam", "sample"])
def test_every_candidate_has_its_word_and_like_gives_one(run, method):
    responder, settings = Responder.from_pretrained(run), {"method": method}
    replies = responder.generate("Do you like tea?", n=4, settings=settings)
    assert len(replies) == 4
    assert all(reply.sentence in responder.language.words(reply.text) for reply in replies)
    for thing in THINGS[:3]:
        (reply,) = responder.generate("Do you like tea?", like=f"the {thing}", settings=settings)
        assert reply.sentence == thing and thing in reply.text
    with pytest.raises(UserError, match="Give one with --like"):
        responder.generate("Tea?", pattern="NN")


def test_a_ban_wins_over_the_word(run):
    assert Responder.from_pretrained(run).generate("Tea?", like="tea", banned=["tea"]) == []


def test_a_model_of_format_4_still_answers():
    responder = Responder.from_pretrained(Path(__file__).parents[1] / "fixtures" / "format-4")
    assert responder.generate("Do you like tea?")[0].text == "I want tea."
    assert "tower" in responder.generate("Do you like tea?", like="tower")[0].text
