import pytest

from latentgen.server.guards import MOST_BODY_BYTES
from tests.server.running import serving

PATH = "/v1/candidates"


def texts(row):
    return [candidate["text"] for candidate in row["candidates"]]


@pytest.mark.parametrize(
    "options",
    [
        {"n": 3, "seed": 7, "context": ["Any more tea?"]},
        {"n": 2, "pattern": "DT NN ."},
        {"pattern": ["DT", "NN"]},
        {"like": "I want rice."},
        {"n": 2, "settings": {"method": "sample", "top_k": 5}, "banned": ["the"]},
    ],
)
def test_a_request_gets_what_the_model_gives(client, responder, options):
    row = client.ok("POST", PATH, {"post": "How about soup?", **options})
    expected = responder.generate("How about soup?", **options)
    assert [(each["text"], each["pattern"]) for each in row["candidates"]] == [(x.text, x.pattern) for x in expected]


def test_a_batch_is_answered_in_order_with_shared_and_own_context(client, responder):
    posts = ["Any more tea?", {"post": "How about 汤?\0", "context": ["rice"]}, ""]
    rows = client.ok("POST", PATH, {"posts": posts, "context": ["cake"]})
    assert [(row["post"], row["context"]) for row in rows] == [
        ("Any more tea?", ["cake"]),
        ("How about 汤?\0", ["cake", "rice"]),
        ("", ["cake"]),
    ]
    assert [texts(row) for row in rows] == [[responder.generate(x["post"], context=x["context"])[0].text] for x in rows]
    assert client.ok("POST", PATH, {"posts": []}) == []


def test_words_come_with_their_tags(client):
    for each in client.ok("POST", PATH, {"post": "tea", "n": 3, "words": True})["candidates"]:
        assert "".join(each["words"]) == each["text"].replace(" ", "")
        assert len(each["tags"]) == len(each["words"])


def test_a_request_may_change_the_servers_settings_but_not_lift_its_bans(responder):
    settings = {"method": "greedy", "max_words": 1}
    favourite = responder.generate("tea", settings=settings)[0].text
    with serving(responder, settings=settings | {"banned": [favourite]}) as client:
        (reply,) = texts(client.ok("POST", PATH, {"post": "tea", "settings": {"banned": "zebra"}}))
        assert reply == responder.generate("tea", settings=settings, banned=[favourite])[0].text != favourite
        assert len(texts(client.ok("POST", PATH, {"post": "tea", "n": 3, "settings": {"max_words": 6}}))) == 3


@pytest.mark.parametrize(
    "body, status, cause",
    [
        (b'{"post": "tea"', 400, "not valid JSON"),
        ('{"post": "汤"}'.encode("gbk"), 400, "UTF-8"),
        pytest.param(b"[" * 100_000, 400, "cannot be read as JSON", id="deep"),
        (b"[]", 400, "The body"),
        (None, 400, "The body"),
        ({}, 400, "either `post` or `posts`"),
        ({"post": "a", "posts": ["b"]}, 400, "either `post` or `posts`"),
        ({"post": 3}, 400, "post: Input should be a valid string"),
        ({"post": "tea \ud83d"}, 400, "post: The text holds half of a character"),
        ({"posts": ["tea", "\ud83d"]}, 400, "posts.1.post: The text holds half"),
        ({"post": "a", "\ud83d": 1}, 400, "half of a character"),
        ({"post": "a", "patern": "NN"}, 400, "patern: There is no such field"),
        ({"post": "a", "n": 101}, 400, "n: Input should be less than or equal to 100"),
        ({"post": "a", "pattern": "XX"}, 400, "no tag 'XX'"),
        ({"post": "a", "settings": {"bean": 2}}, 400, "Did you mean 'beam'"),
        ({"post": "a", "settings": {"beam": [2]}}, 400, "settings.beam: A setting is a number or a word"),
        ({"post": "a", "settings": {"temperature": float("nan")}}, 400, "temperature"),
        ({"post": "a", "settings": {"drafts": 1024, "beam": 64}}, 400, "drafts times beam is 65,536"),
        ({"post": "a", "settings": {"min_words": 6}}, 400, "None of this model's patterns"),
        ({"post": "a", "settings": {"likelihood_weight": 1e308}}, 400, "overflow"),
        ({"posts": ["a"] * 257}, 400, "at most 256"),
        ({"posts": ["a"] * 17, "n": 100}, 413, "may have 16 posts"),
        ({"posts": ["a"] * 200, "context": ["a" * (MOST_BODY_BYTES // 100)]}, 413, "each with its context"),
    ],
)
@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_a_bad_request_is_told_its_cause(client, body, status, cause):
    refused, message = client.refusal("POST", PATH, body)
    assert refused == status
    assert cause in message


def test_a_wrong_address_says_what_to_do(client):
    assert client.refusal("GET", PATH) == (405, f"Method Not Allowed: GET {PATH}. The API is listed at /docs.")
    status, message = client.refusal("POST", "/v1/conversations/a/turns", {"text": "hello"})
    assert status == 404
    assert "--conversations" in message
