from itertools import zip_longest
from statistics import fmean
from types import SimpleNamespace

import pytest
import sacrebleu
from hypothesis import given
from hypothesis import strategies as st
from rouge_score.rouge_scorer import RougeScorer

from latentgen import score
from latentgen.metrics.chrf import chrf_counts, chrf_scores

POSTS = st.lists(
    st.tuples(
        st.text("abA 好😀", max_size=12), st.lists(st.text("abA 好😀", min_size=1, max_size=12), min_size=1, max_size=3)
    ),
    min_size=1,
    max_size=6,
)
ENGLISH = [
    ("I don't like the Café's tea.", ["I do not like tea, I don't!", "The cafe's tea is 2nd best."]),
    ("", ["Nothing to say."]),
    ("?!", ["...", "What?"]),
    ("the cat the cat sat", ["The cat sat on the mat.", "cat", "Sat, the cat."]),
]
CHINESE = [
    ("今天 天气 真 好", ["今天天气很好", "好天气"]),
    ("", ["不知道"]),
    ("我想你了", ["我也想你", "你想我了吗", "想"]),
]


@given(POSTS)
def test_chrf_is_sacrebleus_for_each_reply(posts):
    expected = [sacrebleu.sentence_chrf(reply, bag).score for reply, bag in posts]
    assert chrf_scores(chrf_counts(*zip(*posts, strict=True))) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("posts", "tokenizer"),
    [(ENGLISH * 70, None), (CHINESE, SimpleNamespace(tokenize=lambda text: list(text.replace(" ", ""))))],
    ids=["en", "zh"],
)
def test_chrf_and_rouge_l_equal_their_reference_implementations(posts, tokenizer):
    replies, bags = map(list, zip(*posts, strict=True))
    row = score(replies, bags, unit="char", no_judge=True).rows[0]
    rouge = RougeScorer(["rougeL"], tokenizer=tokenizer)
    assert row["chrf"] == pytest.approx(sacrebleu.corpus_chrf(replies, list(zip_longest(*bags))).score)
    assert row["rouge_l"] == pytest.approx(
        fmean(rouge.score_multi(bag, reply)["rougeL"].fmeasure for reply, bag in posts)
    )
    assert 0 < row["rouge_l"] < 1
