from itertools import zip_longest

import pytest
from hypothesis import given
from hypothesis import strategies as st
from sacrebleu.metrics import BLEU

from latentgen import Candidate
from latentgen.corpus.bags import Bag
from latentgen.metrics.measures import Scorer
from latentgen.text.languages import get_language

# Few words, some inside others, so that n-grams repeat, overlap and nearly match.
WORD = st.sampled_from(["a", "b", "ab", "A", "."])
REPLY = st.lists(WORD, max_size=9).map(" ".join)
BAG = st.lists(st.lists(WORD, min_size=1, max_size=9).map(" ".join), min_size=1, max_size=4)


def ours(replies, bags, language, unit):
    scorer = Scorer([Bag("", tuple(bag)) for bag in bags], get_language(language), unit)
    return scorer.measure([[Candidate(reply)] for reply in replies])["bleu"]


def sacrebleus(replies, bags, tokenize="none"):
    options = {"tokenize": tokenize, "lowercase": True, "smooth_method": "none", "force": True}
    streams = list(zip_longest(*bags))
    return [BLEU(max_ngram_order=n, **options).corpus_score(replies, streams).score for n in (1, 2, 3, 4)]


@pytest.mark.parametrize(("unit", "tokenize"), [("given", "none"), ("word", "none"), ("char", "char")])
@given(st.lists(st.tuples(REPLY, BAG), min_size=1, max_size=6))
def test_bleu_equals_sacrebleu_on_unequal_bags(unit, tokenize, posts):
    replies, bags = zip(*posts, strict=True)
    assert ours(replies, bags, "en", unit) == pytest.approx(sacrebleus(replies, bags, tokenize), abs=1e-6)


def test_chinese_bleu_equals_sacrebleu_on_jiebas_words():
    replies = ["我 喜欢 吃 苹果 。", "明天 会 下雨 吗 ？"]
    bags = [["我 喜欢 吃 苹果 和 香蕉 。", "我 不 喜欢", "苹果"], ["明天 会 下雨 。"]]
    unspaced = [[reference.replace(" ", "") for reference in bag] for bag in bags]
    scores = ours([reply.replace(" ", "") for reply in replies], unspaced, "zh", "word")
    assert scores == pytest.approx(sacrebleus(replies, bags))
    assert scores[3] > 0


def test_an_ngram_does_not_span_two_references():
    assert ours(["b c"], [["a b", "c d"]], "en", "word")[:2] == [100, 0]
