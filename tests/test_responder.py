import pytest

from latentgen import Responder, UserError
from latentgen.candidate import FREE
from latentgen.decoding.strategies import Beam
from tests.toy import KINDS, RIGHT_PATTERN, decode, random_responder

ODD_POSTS = [
    "Do you like tea?",
    "",
    "  ",
    "😀👍🏽",
    "今天天氣很好 isn't it",
    "tea " * 50_000,
    "Do you like tea?",
    "x" * 9000,
]


@pytest.fixture(scope="module")
def responder(toy_run):
    return Responder.from_pretrained(toy_run)


@pytest.mark.parametrize("kind", KINDS)
def test_a_batch_equals_its_posts_one_at_a_time(kind):
    model = random_responder(**KINDS[kind])
    for post, together in zip(ODD_POSTS, model.generate_many(ODD_POSTS, n=3, seed=7), strict=True):
        alone = model.generate(post, n=3, seed=7)
        assert [(reply.text, reply.pattern) for reply in together] == [(reply.text, reply.pattern) for reply in alone]
        assert [reply.score for reply in together] == pytest.approx([reply.score for reply in alone], abs=1e-3)


def test_the_seed_changes_what_a_plain_model_samples():
    model = random_responder("none")
    assert model.generate("Tea?", seed=1) == model.generate("Tea?", seed=1) != model.generate("Tea?", seed=2)


@pytest.mark.parametrize("n", [1, 5, 40])
def test_every_post_gets_n_different_replies_best_first(responder, n):
    for replies in responder.generate_many(ODD_POSTS, n):
        assert len({reply.text for reply in replies if reply.text}) == n
        assert replies == sorted(replies, key=lambda reply: -reply.score)


def test_a_pattern_or_an_example_is_followed(responder):
    by_pattern = responder.generate("Do you like tea?", n=3, pattern="DT NN NN NN")
    assert by_pattern == responder.generate("Do you like tea?", n=3, like="the door window table")
    assert [responder.language.tag(reply.text).tags for reply in by_pattern] == [["DT", "NN", "NN", "NN"]] * 3
    assert responder.generate("Do you like tea?", pattern=RIGHT_PATTERN)[0].text == "I want tea."


def test_context_is_ignored_by_a_model_that_never_saw_any(responder):
    assert responder.generate("Any more tea?", context=["Do you like soup?"]) == responder.generate("Any more tea?")


@pytest.mark.parametrize(
    "request_, message",
    [
        ({"pattern": "PRP verb"}, r"no tag 'verb'. Its tags are:\n.*PRP"),
        ({"like": "very good"}, r"no tag 'RB', which the example has"),
        ({"pattern": ""}, "from 1 to 64 words"),
        ({"like": "tea " * 65}, "from 1 to 64 words"),
        ({"pattern": "NN", "like": "tea"}, "not both"),
        ({"n": 0}, "from 1 to 100"),
        ({"settings": {"decoding.bean": 3}}, "Did you mean 'beam'"),
    ],
)
def test_a_bad_request_is_explained(responder, request_, message):
    with pytest.raises(UserError, match=message):
        responder.generate("Tea?", **request_)


def test_sketches_reach_patterns_that_the_predictor_does_not_have():
    model = random_responder(unguided=0.4)
    known = list(map(list, model.blueprint.latent.candidates))
    sketches = [reply for reply in model.generate("Tea?", n=12) if reply.pattern not in known]
    assert sketches
    assert all(reply.sketch for reply in sketches)
    assert all(reply.pattern == model.language.tag(reply.text).tags for reply in sketches)
    assert all(reply.pattern in known for reply in model.generate("Tea?", n=12, settings={"sketches": 0}))


def test_a_trained_model_also_writes_well_without_a_pattern(responder):
    (found,) = decode(responder, ["Do you like tea?"], 1, [FREE], Beam(4))
    assert "I want tea." in [responder.writer.read(tokens, {}).text for tokens, _ in found]
