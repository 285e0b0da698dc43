import pytest
from hypothesis import given
from hypothesis import strategies as st

from latentgen import Candidate, UserError
from latentgen.corpus.bags import Bag
from latentgen.metrics.diversity import stutters
from latentgen.metrics.measures import Scorer
from latentgen.metrics.overlap import draw_other_posts, f1
from latentgen.text.languages import get_language

ENGLISH, CHINESE = get_language("en"), get_language("zh")
WORDS = st.lists(st.sampled_from(["i", "like", "tea", "you", "cats", "!"]), min_size=1, max_size=6)
TEXT = WORDS.map(" ".join)
BAG = st.builds(Bag, TEXT, st.lists(TEXT, min_size=1, max_size=3).map(tuple))
POSTS = st.lists(st.tuples(BAG, st.lists(TEXT, max_size=3)), min_size=2, max_size=8)


def measure(posts, language=ENGLISH, unit="word"):
    """The scores for (bag, candidates) pairs, without the signature."""
    candidates = [[c if isinstance(c, Candidate) else Candidate(c) for c in group] for _, group in posts]
    scores = Scorer([bag for bag, _ in posts], language, unit).measure(candidates)
    del scores["signature"]
    return scores


def approximately(scores):
    return {name: pytest.approx(value, abs=1e-9) for name, value in scores.items()}


def test_every_measure_on_a_case_worked_by_hand():
    scores = measure(
        [
            (Bag("Tea?", ("I like tea", "no")), [Candidate("I like TEA I like", sentence="I like cats"), "no"]),
            (Bag("Cats?", ("I like cats!",)), ["dogs!"]),
        ]
    )
    del scores["bleu"]
    assert scores == approximately(
        {
            "max_f1": (1 + 1 / 3) / 2,
            "lift": ((1 - 4 / 7) + (1 / 3 - 0)) / 2,
            "echo": (1 / 5 + 0) / 2,
            "stutter": 1 / 2,
            "distinct": [5 / 7, 4 / 5],
            "top_share": 1 / 2,
            "coverage": (1 + 1 / 3) / 2,
            "self_f1": 0,
            "latent_overlap": (4 + 2) / (5 + 4 + 3 + 2),
        }
    )


@given(WORDS.map(set), WORDS.map(set))
def test_f1_is_symmetric_and_full_only_for_equal_sets(a, b):
    assert 0 <= f1(a, b) == f1(b, a) <= 1
    assert (f1(a, b) == 1) == (a == b)
    assert f1(a, set()) == f1(set(), set()) == 0


@given(POSTS)
def test_measures_stay_within_their_bounds(posts):
    scores = measure(posts)
    assert all(0 <= bleu <= 100 for bleu in scores.pop("bleu"))
    assert -1 <= scores.pop("lift") <= scores["max_f1"]
    assert all(0 <= share <= 1 for share in [*scores.pop("distinct"), *scores.values()])


@given(POSTS)
def test_case_spacing_and_the_order_of_posts_and_references_change_nothing(posts):
    changed = [
        (Bag(bag.post.upper(), bag.responses[::-1]), [f" {text.title().replace(' ', '  ')}\t" for text in group])
        for bag, group in reversed(posts)
    ]
    assert measure(changed) == approximately(measure(posts))


@given(POSTS)
def test_only_coverage_and_self_f1_look_past_the_best_candidate(posts):
    scores = {name: value for name, value in measure(posts).items() if name not in ("coverage", "self_f1")}
    assert scores == measure([(bag, group[:1]) for bag, group in posts])


@given(POSTS, TEXT)
def test_another_reference_never_lowers_max_f1(posts, extra):
    more = [(Bag(bag.post, (*bag.responses, extra)), group) for bag, group in posts]
    assert measure(more)["max_f1"] >= measure(posts)["max_f1"]


@given(st.lists(BAG, min_size=2, max_size=30), TEXT)
def test_a_constant_reply_has_no_lift(bags, reply):
    scores = measure([(bag, [reply]) for bag in bags])
    assert (scores["lift"], scores["top_share"]) == (0, 1)


@given(st.lists(BAG, min_size=1, max_size=5))
def test_references_score_in_full_and_posts_echo_in_full(bags):
    scores = measure([(bag, [*bag.responses, "other"]) for bag in bags])
    assert (scores["bleu"][0], scores["max_f1"], scores["coverage"]) == (100, 1, 1)
    assert measure([(bag, [bag.post]) for bag in bags])["echo"] == 1


@pytest.mark.parametrize("posts", [1, 2, 11, 40])
def test_lift_draws_ten_different_other_posts(posts):
    for post, others in enumerate(draw_other_posts(posts)):
        assert len(set(others) - {post}) == len(others) == min(10, posts - 1)


@pytest.mark.parametrize("unit", ["word", "char"])
@given(st.lists(st.sampled_from(["", " ", "\u3000", "\t"]), min_size=8, max_size=8))
def test_spacing_does_not_change_a_chinese_score(unit, gaps):
    def scores(write):
        return measure(
            [(Bag(write("你喜欢吃什么呢？"), (write("我也喜欢吃香蕉。"),)), [write("我很喜欢吃苹果。")])], CHINESE, unit
        )

    assert scores(lambda text: "".join(map(str.__add__, text, gaps))) == scores(str)


def test_the_unit_decides_what_is_counted():
    posts = [(Bag("", ("我 喜欢 苹果",)), ["我喜欢 香蕉"])]
    scores = {unit: measure(posts, CHINESE, unit)["max_f1"] for unit in ("word", "char", "given")}
    assert scores == approximately({"word": 2 / 3, "char": 3 / 5, "given": 0})


@pytest.mark.parametrize("empty", [[], [""], ["  "]])
def test_an_empty_reply_is_scored_not_dropped(empty):
    bag = Bag("tea?", ("I like tea",))
    scores = measure([(bag, ["I like tea"]), (bag, empty)])
    assert scores["max_f1"] == 0.5
    assert scores["bleu"][0] == pytest.approx(36.79, abs=0.01)  # the brevity penalty for half the length


def test_pos_edit_distance_tags_the_text_afresh():
    bag = Bag("", ("yes",))
    posts = [
        (bag, [Candidate("the cat", ["DT", "NN"])]),
        (bag, [Candidate("the cat", ["DT", "JJ", "NN", "."])]),
        (bag, [Candidate("", ["DT"])]),
        (bag, ["a reply with no pattern"]),
        (bag, [Candidate("the cat", ["DT", "NN"], sketch=True)]),  # it was asked for nothing
    ]
    assert measure(posts)["pos_edit_distance"] == (0 + 2 / 4 + 1) / 3
    assert "pos_edit_distance" not in measure(posts, get_language("given"))


def test_stutter_is_a_repeated_pair_not_a_repeated_word():
    assert stutters(["ha", "ha", "ha"])
    assert not stutters(["no", ",", "no"])


def test_the_signature_changes_with_whatever_changes_scores():
    bags = [Bag("", ("好啊", "不好")), Bag("", ("可以",))]
    scorers = [
        Scorer(bags, CHINESE),
        Scorer(bags, CHINESE, "char"),
        Scorer(bags, get_language("zh", "rjieba")),
        Scorer([bags[0], Bag("", ("不行",))], CHINESE),
    ]
    assert len({scorer.signature for scorer in scorers}) == len(scorers)
    for part in ("unit:word", "tagger:jieba-", "case:lower", "nrefs:1-2", "sacrebleu:", "latentgen:"):
        assert part in scorers[0].signature


@pytest.mark.parametrize(
    ("replies", "expected"),
    [
        ([f"r{n}" for n in range(200)], False),
        (["same"] * 10 + [f"r{n}" for n in range(190)], False),
        (["same"] * 11 + [f"r{n}" for n in range(189)], True),
        ([f"r{n % 25}" for n in range(200)], True),  # no reply is over 5%, but there are only 25
        (["same"] * 3 + [f"r{n}" for n in range(12)], False),  # 20%, of too few posts to tell
        (["same"] * 4, True),
        ([""] * 20, True),
        (["alone"], False),
    ],
)
def test_collapse(replies, expected):
    scorer = Scorer([Bag("", (f"reference{n}",)) for n in range(len(replies))], ENGLISH)
    assert scorer.collapsed([[Candidate(reply)] for reply in replies]) is expected


def test_few_replies_are_no_collapse_where_people_give_as_few():
    answers = ["yes", "no"] * 50
    scorer = Scorer([Bag("", (answer,)) for answer in answers], ENGLISH)
    assert not scorer.collapsed([[Candidate(answer)] for answer in answers])
    assert scorer.collapsed([[Candidate("yes")]] * 100)


def test_replies_are_never_cut_to_fit_the_references():
    with pytest.raises(UserError, match=r"replies to 2 posts, and references for 1"):
        Scorer([Bag("", ("a",))], ENGLISH).measure([[], []])
