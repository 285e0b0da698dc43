import re

import pytest

from latentgen import Responder, UserError
from latentgen.decoding.bans import Bans
from latentgen.text.bpe import BpeTokenizer
from latentgen.text.chinese import Chinese
from latentgen.text.english import English
from latentgen.text.tokenizer import END
from tests.toy import KINDS, random_responder

METHODS = ["mbr", "greedy", "beam", "sample"]


@pytest.fixture(scope="module")
def responder(toy_run):
    return Responder.from_pretrained(toy_run)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("kind", KINDS)
def test_every_method_gives_different_replies_within_the_limits(kind, method):
    model = random_responder(**KINDS[kind])
    model.model.generator.softmax.bias.data[END] += 3.0  # a reply that never ends is dropped
    replies = model.generate("Do you like tea?", n=3, settings={"method": method, "min_words": 2, "max_words": 5})
    assert replies
    assert len({reply.text for reply in replies}) == len(replies)
    assert len(replies) == 3 or method == "greedy"
    assert all(2 <= len(model.language.words(reply.text)) <= 5 for reply in replies)
    assert replies == sorted(replies, key=lambda reply: -reply.score)


def test_only_sampling_depends_on_the_seed_and_top_k_of_1_is_greedy():
    model = random_responder("none")

    def best(seed, **settings):
        return model.generate("Tea?", seed=seed, settings=settings)[0].text

    assert best(1, method="beam") == best(2, method="beam")
    assert best(1, method="sample") != best(2, method="sample")
    assert best(1, method="sample", top_k=1) == best(2, method="sample", top_p=1e-6) == best(3, method="greedy")


@pytest.mark.parametrize("method", METHODS)
def test_a_banned_word_never_appears_and_the_replies_still_come(responder, method):
    settings = {"method": method, "banned": ["WANT"]}
    replies = responder.generate("Do you like tea?", n=4, banned=["tea", "the door"], settings=settings)
    assert len(replies) == 4
    assert not any(re.search(r"\b(want|tea|the door)\b", reply.text.lower()) for reply in replies)


@pytest.mark.parametrize(
    "language, word, text, found",
    [
        (English(), "ass", "A class act.", False),
        (English(), "ass", "You ASS!", True),
        (English(), "don’t", "I don't.", True),
        (English(), "te\u200ba", "Some tea?", True),
        (English(), "c++", "I like C++.", True),
        (English(), "a.b", "axb", False),
        (Chinese(), "笨蛋", "你这个大笨蛋啊", True),
        (Chinese(), "sb", "你是ＳＢ吧", True),
        (Chinese(), "笨 蛋", "笨蛋", True),
    ],
)
def test_a_ban_is_on_whole_words_where_a_script_has_them(language, word, text, found):
    vocabulary = BpeTokenizer.learn([language.split(text)], 50, language.word_gap)
    assert Bans([word, " "], language, vocabulary).found_in(text) == found


def test_a_pattern_of_the_greatest_length_gets_that_many_words(responder):
    pattern = ["DT", "NN", "NN", "NN"] * 16
    assert len(responder.language.words(responder.generate("Tea?", pattern=pattern)[0].text)) == 64


@pytest.mark.parametrize(
    "request_, message",
    [
        ({"settings": {"min_words": 9, "max_words": 3}}, "above max_words"),
        ({"settings": {"min_words": 65}}, "at most 64 words"),
        ({"settings": {"min_words": 30}}, "None of this model's patterns has from 30 to 64 words"),
        ({"settings": {"max_words": 2}, "pattern": "DT NN NN"}, "from 1 to 2 words, not 3"),
        ({"settings": {"method": "nucleus"}}, "'mbr', 'greedy', 'beam' or 'sample'"),
    ],
)
def test_limits_that_cannot_be_met_are_explained(responder, request_, message):
    with pytest.raises(UserError, match=message):
        responder.generate("Tea?", **request_)


def test_a_sampling_setting_that_would_do_nothing_is_pointed_out(responder, caplog):
    responder.generate("Tea?", settings={"top_p": 0.9, "method": "beam"})
    assert "top_p has no effect without method=sample" in caplog.text


def test_samples_are_spread_over_the_patterns():
    replies = random_responder().generate("Tea?", n=4, settings={"method": "sample", "beam": 4})
    assert len({tuple(reply.pattern) for reply in replies}) == 4


def test_too_few_replies_are_pointed_out(caplog):
    model = random_responder()
    model.model.rules.allowed.zero_()
    assert model.generate("Tea?", n=2, settings={"method": "sample"}) == []
    assert "Only 0 of 2 replies" in caplog.text
