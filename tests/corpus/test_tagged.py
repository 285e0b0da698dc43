import os

import numpy as np
import pytest

from latentgen.corpus import examples, parallel, stored
from latentgen.corpus.bags import Bag
from latentgen.corpus.examples import Encoder, Examples
from latentgen.corpus.masked import mask_corpus
from latentgen.corpus.stored import StoredBags, read_stored
from latentgen.corpus.tagged import TaggedCorpus
from latentgen.files import cache as cache_module
from latentgen.text.bpe import BpeTokenizer
from latentgen.text.english import English
from latentgen.text.masking import Masker

BAGS = [Bag("Tea?", ("yes please.", "No."), context=("Hello.", "Hi."))]


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("LATENTGEN_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(parallel, "CACHED_FROM", 1)
    monkeypatch.setattr(stored, "_CACHED_FROM", 1)


def tag(bags):
    return list(TaggedCorpus(StoredBags.of(bags), English(), 64).tagged)


def test_the_post_comes_first_and_then_the_latest_turn():
    (bag,) = tag(BAGS)
    assert bag.turns == [["Tea", "?"], ["Hi", "."], ["Hello", "."]]
    assert bag.replies[0].words == ["Yes", " please", "."]


def test_a_second_run_reads_the_cache(monkeypatch):
    first = tag(BAGS)
    monkeypatch.setattr(English, "tag", None)
    assert tag(BAGS) == first


def test_a_change_to_the_tagging_code_makes_the_cache_again(monkeypatch):
    tag(BAGS)
    monkeypatch.setattr(English, "tidy", lambda _, text: text.upper())
    monkeypatch.setattr(parallel, "code_digest", lambda *_: "edited")
    assert tag(BAGS)[0].turns[0] == ["TEA", "?"]


def test_the_code_digest_follows_the_source(tmp_path, monkeypatch):
    source = tmp_path / "text" / "english.py"
    source.parent.mkdir()
    monkeypatch.setattr(cache_module, "__file__", str(tmp_path / "files" / "cache.py"))
    digests = set()
    for code in ("old", "new"):
        source.write_text(code)
        digests.add(cache_module.code_digest.__wrapped__("text"))
    assert len(digests) == 2


@pytest.mark.skipif(os.name == "nt", reason="Windows has no such modes")
def test_only_its_owner_can_read_the_cache_even_in_an_open_folder(tmp_path):
    (tmp_path / "cache").mkdir(mode=0o755)
    tag(BAGS)
    assert [path.stat().st_mode & 0o077 for path in (tmp_path / "cache").iterdir()] == [0]


def test_a_damaged_cache_is_made_again(tmp_path):
    first = tag(BAGS)
    (path,) = (tmp_path / "cache").iterdir()
    path.write_bytes(path.read_bytes()[:100])
    assert tag(BAGS) == first


def test_long_replies_and_other_rows_are_left_out():
    bags = [Bag("A", ("a b c", "a")), Bag("B", ("b b b b",)), Bag("C", ("c",)), Bag("D", ("d d", "d"))]
    corpus = TaggedCorpus(StoredBags.of(bags).where(np.array([True, True, False, True])), English(), 2)
    assert list(corpus.bags) == [Bag("A", ("a",)), bags[3]]
    assert [[reply.text for reply in bag.replies] for bag in corpus.tagged] == [["A"], ["D d", "D"]]
    assert (list(corpus.reply_words), len(corpus.too_long), corpus.first_too_long()) == ([1, 2, 1], 2, "a b c")


def test_a_file_is_read_once_until_it_changes_and_its_warnings_are_repeated(tmp_path, monkeypatch, caplog):
    path = tmp_path / "pairs.tsv"
    path.write_text("Tea?\tYes.\nSoup?\t\nRice?\tNo.\n")
    first, warned = read_stored([str(path)], None), list(caplog.messages)
    with monkeypatch.context() as patch:
        patch.setattr(stored, "read_corpus", None)
        assert list(read_stored([str(path)], None).bags) == list(first.bags)
    assert warned
    assert caplog.messages == warned * 2
    path.write_text("Tea?\tYes.\nSoup?\t\nRice?\tNo!\n")
    assert read_stored([str(path)], None).bags[1].responses == ("No!",)


def test_a_corpus_too_large_to_hold_gives_the_same_examples(monkeypatch):
    bags = [Bag(f"Post {count}", tuple(f"Reply {i} here" for i in range(count))) for count in (1, 70, 32, 3)]
    corpus = TaggedCorpus(StoredBags.of(bags), English(), 64)
    vocabulary = BpeTokenizer.learn([reply.words for reply in corpus.tagged[1].replies], 60, " ")
    encode = Encoder(vocabulary, 128, lambda reply: reply.tags)
    held = Examples.of(corpus, encode)
    monkeypatch.setattr(examples, "PAIRS_IN_MEMORY", 50)
    lazy = Examples.of(corpus, encode)
    assert (list(lazy.by_post), list(lazy.by_pair)) == (held.by_post, list(held.by_pair))
    assert lazy.sizes.sum() == pytest.approx(held.sizes.sum(), rel=0.05)
    assert len(examples.sample_indices(corpus)) == 2


def test_a_masked_corpus_is_not_taken_from_the_cache_for_other_public_details():
    corpus = StoredBags.of([Bag("Mail jo@shop.example", ("Yes.",))])
    posts = [mask_corpus(corpus, Masker(English(), public))[0].bags[0].post for public in ({"jo@shop.example"}, set())]
    assert posts == ["Mail jo@shop.example", "Mail [email1]"]


def test_a_cache_with_a_damaged_text_is_made_again(tmp_path):
    first = tag(BAGS)
    (path,) = (tmp_path / "cache").iterdir()
    path.write_bytes(path.read_bytes().replace(b"please", b"\xfflease"))
    assert tag(BAGS) == first


def test_a_file_is_read_again_for_other_columns(tmp_path):
    (path := tmp_path / "pairs.csv").write_text("post,first,second\nTea?,Yes.,No.\n")
    read = [read_stored([str(path)], {"post": "post", "response": name}).bags[0] for name in ("first", "second")]
    assert [bag.responses for bag in read] == [("Yes.",), ("No.",)]


def test_each_tagger_has_its_own_cache(monkeypatch):
    tag(BAGS)
    monkeypatch.setattr(English, "tidy", lambda _, text: text.upper())
    monkeypatch.setattr(English, "tagger", "another")
    assert tag(BAGS)[0].turns[0] == ["TEA", "?"]
