import pytest

from latentgen.config import DecodingConfig
from latentgen.decoding.ranking import Draft, Reply, rank
from latentgen.text.lexicon import Lexicon, gist

KNOWN = Lexicon.learn(
    [["i", "love", "like", "tea", "it", "so", "much", "no", "thanks", "(", ")", "."]], [["ok", "then"]]
)


def draft(text, log_prob=-3.0):
    return Draft(Reply(text, text.split(), None), log_prob, None, 0.0)


def texts(drafts, n, post=frozenset()):
    return [candidate.text for candidate in rank(drafts, post, set(), KNOWN, n, DecodingConfig())]


@pytest.mark.parametrize("flawed", ["i love teaa", "i love i love", "i love ( tea"])
def test_a_likelier_draft_loses_if_it_is_misspelt_stutters_or_leaves_a_bracket_open(flawed):
    assert texts([draft(flawed, -1.0), draft("i like it")], 1) == ["i like it"]


def test_a_word_from_the_post_is_not_misspelt():
    assert texts([draft("i love rooibos", -1.0), draft("i like it")], 1, post={"rooibos"}) == ["i love rooibos"]


def test_a_reply_that_would_fit_any_post_loses():
    assert texts([draft("ok then", -2.0), draft("i like tea")], 1) == ["i like tea"]


def test_repeating_the_post_loses():
    assert texts([draft("i love tea", -2.0), draft("no thanks .")], 1, post={"i", "love", "tea"}) == ["no thanks ."]


def test_a_stock_reply_loses_to_one_that_the_corpus_seldom_has():
    replies = [["thanks"]] * 300 + [["many", "thanks"]] + [["many"]] * 2
    drafts = [draft("thanks"), draft("many thanks", -6.5)]
    assert (
        rank(drafts, set(), set(), Lexicon.learn([], replies), 1, DecodingConfig(generic_weight=0))[0].text
        == "many thanks"
    )


def test_a_reply_of_worn_phrases_loses_to_the_same_words_in_a_fresh_order():
    lexicon = Lexicon.learn([], [["not", "sure", "about", "it", str(number)] for number in range(300)])
    drafts = [draft("not sure about it"), draft("about sure it not", -3.5)]
    assert rank(drafts, set(), set(), lexicon, 1, DecodingConfig())[0].text == "about sure it not"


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


def test_a_contraction_is_part_of_what_a_reply_says_and_a_mark_is_not():
    assert gist(["i", "do", "!"]) == gist(["i", "do", "."]) != gist(["i", "do", "n't", "."])
