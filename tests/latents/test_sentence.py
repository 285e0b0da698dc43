import zlib
from collections import Counter

import numpy as np
import pytest

import latentgen
from latentgen import UserError
from latentgen.config import Config, configure
from latentgen.latents import sentence
from latentgen.latents.base import Inventory
from latentgen.latents.sentence import Sentence
from latentgen.nn import embedding
from latentgen.text.english import English
from tests.toy import FOODS, THINGS, TINY, same_weights, weights


@pytest.fixture
def by_words(monkeypatch):
    """Texts are near when they share words, and above all a food."""

    def embed(texts, *_):
        vectors = np.zeros((len(texts), 512), np.float32)
        for row, text in enumerate(texts):
            for word in text.lower().strip(".!").split():
                vectors[row, zlib.crc32(word.encode()) % 512] += 5 if word in FOODS else 1
        return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)

    monkeypatch.setattr(sentence, "embed", embed)


def choose(texts, count):
    replies, config = list(map(English().tag, texts)), configure(Config(), {"predictor.candidates": count})
    return Sentence.learn(replies, config).candidates, replies, config


def test_candidates_are_spread_over_what_the_corpus_talks_about(by_words):
    meals = [f"I really want some {food} and {other}" for food in FOODS for other in FOODS[:4]]
    places = [f"The old {thing} is over there" for thing in THINGS]
    openings = Counter(words[0] for words in choose(meals + places, 16)[0])
    assert openings["I"] > openings["The"] > 0
    assert openings.total() == 16


def test_k_is_cut_to_the_replies_that_differ_in_more_than_marks_and_case(by_words):
    assert len(choose(["Yes please.", "yes please!", "No thanks."], 50)[0]) == 2


def test_a_label_is_the_nearest_candidate_but_never_the_reply_or_a_near_copy(by_words):
    texts = ["I want green tea.", "I want green teas!", "Green tea is all I ever drink.", "The door is shut."]
    candidates, replies, config = choose(texts, 50)
    label = Sentence(Inventory(candidates=candidates), English()).labeller(
        replies, [English().tag("That door stays shut.")], config
    )
    assert "".join(label(replies[0])) == texts[2]
    assert "".join(label(English().tag("That door stays shut."))) == texts[3]


def test_an_embedding_does_not_depend_on_its_batch_and_is_made_once(pretrained, monkeypatch):
    texts = ["Tea.", "The door window table chair garden", "I want rice."]
    together = embedding.embed(texts, pretrained("bert"), "cpu")
    np.testing.assert_allclose(embedding.embed(texts[:1], pretrained("bert"), "cpu")[0], together[0], atol=2e-3)
    monkeypatch.setattr(embedding, "load_pretrained", None)
    assert (embedding.embed(texts, pretrained("bert"), "cpu") == together).all()


def test_the_generator_learns_to_take_from_the_sentence_what_the_post_does_not_give(by_words, tmp_path):
    frames = ["I want {} now.", "Some {} would be nice.", "Please bring {} here."]
    pairs = [
        (f"Order {i} {thing}?", frame.format(food))
        for i, thing in enumerate(THINGS)
        for food in FOODS
        for frame in frames
    ]
    settings = {**TINY, "predictor.candidates": 48, "stage": "generator"}
    responder = latentgen.train(data=pairs, out=tmp_path, latent="sentence", steps=200, quiet=True, **settings)
    replies = [responder.generate("Order?", like=f"I want {food} now.")[0] for food in FOODS]
    assert sum(food in reply.text for food, reply in zip(FOODS, replies, strict=True)) >= 14
    assert (replies[0].pattern, replies[0].sentence) == (None, "I want pizza now.")
    assert "48 training sentences" in (tmp_path / "README.md").read_text()
    with pytest.raises(UserError, match="Give one with --like"):
        responder.generate("Order?", pattern="NN")


def test_the_cache_makes_no_difference_to_a_seeded_run(toy_file, pretrained, tmp_path, monkeypatch):
    monkeypatch.setenv("LATENTGEN_CACHE", str(tmp_path / "cache"))
    settings = {**TINY, "predictor.encoder": pretrained("bert"), "latent": "sentence", "steps": 3}
    for name in ("cold", "warm"):
        latentgen.train(data=toy_file, out=tmp_path / name, quiet=True, **settings)
    assert same_weights(weights(tmp_path / "cold"), weights(tmp_path / "warm"))


def test_an_encoder_that_is_not_there_is_named(toy_file, tmp_path):
    with pytest.raises(UserError, match=r"predictor\.encoder=no/such"):
        latentgen.train(
            pretrained="none",
            data=toy_file,
            out=tmp_path,
            latent="sentence",
            predictor={"encoder": "no/such"},
            quiet=True,
        )
