import numpy as np
import pytest

from latentgen.candidate import Draft, Reply
from latentgen.config import DecodingConfig
from latentgen.corpus.bags import Bag
from latentgen.latents.base import Inventory
from latentgen.latents.pos import PosSample
from latentgen.metrics.judge import Judgement
from latentgen.prompts import Prompt
from latentgen.ranking.ranker import Ranker
from latentgen.ranking.scorers import SCORERS
from latentgen.text.english import English
from latentgen.text.lexicon import Lexicon, without_punctuation

KNOWN = Lexicon.learn(
    [["i", "love", "like", "tea", "it", "so", "much", "no", "thanks", "(", ")", "."]], [["ok", "then"]]
)
PATTERNS = PosSample(Inventory(), English())


def draft(text, log_prob=-3.0, tags=None, **fields):
    return Draft(Reply(text, text.split(), tags), log_prob, **fields)


def prompt(post=""):
    return Prompt(Bag(post), [], {}, set(post.split()), set(), set(), {}, 0)


def texts(drafts, n, post="", lexicon=KNOWN, **settings):
    (ranked,) = Ranker(lexicon, PATTERNS).rank([prompt(post)], [drafts], n, DecodingConfig(**settings))
    return [candidate.text for candidate in ranked]


@pytest.mark.parametrize("flawed", ["i love teaa", "i love i love", "i love ( tea"])
def test_a_likelier_draft_loses_if_it_is_misspelt_stutters_or_leaves_a_bracket_open(flawed):
    assert texts([draft(flawed, -1.0), draft("i like it")], 1) == ["i like it"]


def test_a_word_from_the_post_is_not_misspelt():
    assert texts([draft("i love rooibos", -1.0), draft("i like it")], 1, post="rooibos") == ["i love rooibos"]


STOCK = Lexicon.learn([["no", "thanks"]], [["thanks", "."]] * 300)
PHRASES = Lexicon.learn([["i", "love", "green", "tea"]], [["not", "sure", "about", "it", str(i)] for i in range(300)])
# For each scorer: drafts of which it alone prefers the last, and what they are ranked with.
CASES = {
    "consensus": ([draft("no thanks", -1.9), draft("i love it", -3.1), draft("i love tea")], {}),
    "pattern": ([draft("i like it", -2.9, latent_log_prob=-5.0), draft("i love tea")], {}),
    "likelihood": ([draft("i like it", -9.0), draft("i love tea", latent_log_prob=-0.1)], {}),
    "generic": ([draft("ok then", -1.0), draft("i like tea")], {}),
    "phrase": ([draft("not sure about it", -2.9), draft("i love green tea")], {"lexicon": PHRASES}),
    "stock": ([draft("thanks .", -1.9), draft("no thanks", -2.0)], {"lexicon": STOCK}),
    "echo": ([draft("i love tea", -2.0), draft("no thanks .")], {"post": "i love tea"}),
}


@pytest.mark.parametrize("name", sorted(SCORERS.keys() - {"relevance"}))  # which is off by default
def test_each_scorer_changes_the_best_draft_unless_its_weight_is_0(name):
    drafts, setting = CASES[name]
    others_off = {f"{other}_weight": 0 for other in ("generic", "phrase", "stock") if other != name}
    assert texts(drafts, 1, **setting, **others_off) == [drafts[-1].reply.text]
    assert texts(drafts, 1, **setting, **others_off, **{f"{name}_weight": 0}) == [drafts[0].reply.text]


def test_a_likelier_draft_loses_if_it_leaves_its_pattern():
    pattern = ("PRP", "VBP", "NN")
    drafts = [
        draft("i like it", -1.0, ["PRP", "IN", "PRP"], latent=pattern),
        draft("i love tea", -3.0, list(pattern), latent=pattern),
    ]
    assert texts(drafts, 1) == ["i love tea"]


def test_a_judge_can_be_a_scorer_and_is_called_once_for_a_batch():
    calls = []

    def judge(bags, replies):
        calls.append([bag.post for bag in bags])
        return [
            [Judgement(float(bag.post in text), 1.0) for text in own] for bag, own in zip(bags, replies, strict=True)
        ]

    def sense(pools):
        judged = judge(
            [pool.prompt.bag for pool in pools], [[each.reply.text for each in pool.drafts] for pool in pools]
        )
        return [[each.sense for each in own] for own in judged]

    ranker, drafts = Ranker(KNOWN, PATTERNS, SCORERS | {"sense": sense}), [draft("no thanks"), draft("i like tea")]
    ranked = ranker.rank(list(map(prompt, ["tea", "empty", "thanks"])), [drafts, [], drafts], 1, DecodingConfig())
    assert [[each.text for each in own] for own in ranked] == [["i like tea"], [], ["no thanks"]]
    assert calls == [["tea", "thanks"]]


def test_a_reply_far_down_its_beam_loses_however_well_it_agrees_with_the_rest():
    also_rans = [draft(f"i like {word}", -9.0)._replace(behind=8.0) for word in ("it", "tea", "much")]
    assert texts([draft("no thanks", -1.0), *also_rans], 1) == ["no thanks"]


def test_a_further_candidate_stands_for_the_most_drafts_that_the_first_does_not():
    drafts = [draft("i love tea", -1.0)] * 5 + [
        draft("so much", -1.0),
        draft("no thanks", -6.0),
        draft("no thanks .", -9.0),
    ]
    assert texts(drafts, 2) == ["i love tea", "no thanks"]


def test_candidates_are_different_and_unlike_each_other():
    drafts = [draft("i love tea so much", -1.0)] * 2 + [draft("i love tea so much .", -2.0), draft("no thanks", -1.0)]
    assert texts(drafts, 2) == ["i love tea so much", "no thanks"]
    assert len(texts(drafts, 9)) == 3


def test_a_chosen_reply_with_other_marks_loses_to_one_with_other_words():
    drafts = [draft("no thanks", -1.0), draft("no thanks .", -3.0), draft("no thanks tea", -6.0)]
    assert texts(drafts, 2) == ["no thanks", "no thanks tea"]


def test_a_contraction_is_part_of_what_a_reply_says_and_a_mark_is_not():
    exclaimed, stated, denied = (without_punctuation(text.split()) for text in ("i do !", "i do .", "i do n't ."))
    assert exclaimed == stated != denied


ALONE = {f"{name}_weight": 0.0 for name in SCORERS}


def test_a_copy_of_the_post_earns_no_relevance():
    drafts = [draft("i love tea", prior=-30.0), draft("no thanks", prior=-5.0)]
    assert texts(drafts, 1, "tea", **ALONE | {"relevance_weight": 1.0}) == ["i love tea"]
    assert texts(drafts, 1, "i love tea", **ALONE | {"relevance_weight": 1.0}) == ["no thanks"]


@pytest.mark.parametrize("twin", ["meaning", "shape"])
def test_a_second_candidate_differs_from_the_first(twin):
    shape = ["PRP", "VBP"] if twin == "shape" else ["RB", "JJ"]
    drafts = [
        draft("i love", -1.0, ["PRP", "VBP"]),
        draft("so much", -1.1, shape),
        draft("no thanks", -1.4, ["DT", "NNS"]),
    ]
    vectors = np.eye(3)[[0, 0 if twin == "meaning" else 1, 2]]
    ranker, settings = Ranker(KNOWN, PATTERNS, embed=lambda _: vectors), ALONE | {"likelihood_weight": 1.0}
    for variety, second in (1.0, "no thanks"), (0.0, "so much"):
        config = DecodingConfig(selection="difference", variety_weight=variety, **settings)
        assert [each.text for each in ranker.rank([prompt()], [drafts], 2, config)[0]] == ["i love", second]


def test_the_same_words_with_other_marks_are_chosen_last_however_they_score():
    drafts = [draft("i love tea !", -2.0, prior=-30.0), draft("i love tea .", -1.0), draft("no thanks", -9.0)]
    settings = ALONE | {"selection": "difference", "relevance_weight": 1.0}
    assert texts(drafts, 2, "hi", **settings) == ["i love tea .", "no thanks"]
    assert len(texts(drafts, 3, "hi", **settings)) == 3
