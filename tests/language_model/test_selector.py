"""The selector, and its index of training pairs."""

import shutil

import numpy as np
import pytest
import torch

from latentgen import Responder, UserError
from latentgen.corpus.bags import Bag
from latentgen.predictors import selector
from latentgen.predictors.pair_index import Chunk, PairIndex
from latentgen.predictors.selector import Selector, index_pairs
from latentgen.text.dialogue_tokenizer import DialogueTokenizer

CPU = torch.device("cpu")
BAGS = [
    Bag("Do you like tea?", ("Any more rice?", "I want tea.")),
    Bag("do you like  tea?", ("The door",), ("How about soup?",)),
    Bag("Any more rice?", ("I want rice.",), ("Do you like tea?",)),
    Bag("Any more rice or cake?", ("I want cake.",), ("Shall we get bread?",)),
    Bag("Any more rice or cake?", ("I want honey.",), ("Would you eat honey?",)),
]


@pytest.fixture
def small(pretrained, tmp_path, monkeypatch):
    monkeypatch.setattr(selector, "_POSTS_IN_CHUNK", 2)
    return Selector(pretrained("bert"), index_pairs(tmp_path / "pairs", BAGS, pretrained("bert"), "cpu", True))


def test_the_nearest_posts_are_those_of_a_brute_force_search(tmp_path):
    vectors = np.random.default_rng(0).normal(size=(307, 24)).astype(np.float32)
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    keys, queries, bags = vectors[:300], vectors[300:], [Bag(str(i), (f"reply {i}",)) for i in range(300)]
    cuts = [slice(0, 120), slice(120, 123), slice(123, 300)]
    index = PairIndex.write(tmp_path / "pairs", (Chunk(bags[cut], keys[cut], None) for cut in cuts))
    assert list(index.bags()) == bags
    for cosines, found in zip(queries @ keys.T, index.nearest(queries, 10), strict=True):
        rows = [int(each.post) for each in found]
        assert len(set(rows)) == 10
        assert [each.replies for each in found] == [[f"reply {row}"] for row in rows]
        # Vectors are 8-bit, so posts that are all but equally near may change places.
        assert cosines[rows] == pytest.approx(np.sort(cosines)[:-11:-1], abs=0.01)
        assert cosines[rows] == pytest.approx([each.similarity for each in found], abs=0.01)


def test_a_post_that_is_trained_on_is_shown_neither_its_replies_nor_what_follows_them(small):
    trained_on, asked = small.select([BAGS[0], Bag(BAGS[0].post)], CPU)[1]
    assert {pair.reply for pair in trained_on} == {"I want cake.", "I want honey."}
    assert asked[0].reply == "Any more rice?"


def test_the_context_decides_between_equal_posts(small):
    shortlists = small.select([Bag(bag.post, context=bag.context) for bag in BAGS[3:]], CPU)[1]
    assert [pairs[0].reply for pairs in shortlists] == ["I want cake.", "I want honey."]


@pytest.mark.parametrize("latent", ["pos-sample", "sentence"])
def test_no_prompt_of_a_run_shows_a_post_its_own_replies(language_models, tmp_path, monkeypatch, latent):
    prompts, prompt = [], DialogueTokenizer.prompt

    def recording(tokenizer, *request):
        ids = prompt(tokenizer, *request)
        prompts.append(tokenizer._tokenizer.decode(ids))
        return ids

    monkeypatch.setattr(DialogueTokenizer, "prompt", recording)
    bags = [{"post": f"Any {word}?", "responses": [f"The/DT {word}/NN"]} for word in "tea rice soup cake milk".split()]
    language_models.train(tmp_path, latent=latent, data=bags[1:], dev=bags[:1])
    own = [(text.rpartition("A: Any ")[2].partition("?")[0], text) for text in prompts if "A: Any" in text]
    assert any(word != "tea" and text.count("A: ") == 3 for word, text in own)
    assert not [text for word, text in own if word != "tea" and f"The {word}" in text]


@pytest.mark.parametrize("damage", ["missing", "empty", "cut short", "another shape"])
def test_damaged_pairs_are_named(language_models, tmp_path, damage):
    path = shutil.copytree(language_models.run()[0] / "two-stage", tmp_path / "model") / "pairs.arrow"
    content = path.read_bytes()
    path.unlink()
    if damage != "missing":
        path.write_bytes({"empty": b"", "cut short": content[:-100], "another shape": b"[7]" * 9}[damage])
    with pytest.raises(UserError, match=r"pairs\.arrow is (missing|damaged)"):
        Responder.from_pretrained(path.parent)
