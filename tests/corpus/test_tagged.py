import pytest

from latentgen.corpus import tagged
from latentgen.corpus.bags import Bag
from latentgen.text.english import English

BAGS = [Bag("Tea?", ("yes please.", "No."), context=("Hello.", "Hi."))]


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("LATENTGEN_CACHE", str(tmp_path))
    monkeypatch.setattr(tagged, "_CACHED_FROM", 1)


def test_the_post_comes_first_and_then_the_latest_turn():
    (bag,) = tagged.tag_bags(BAGS, English())
    assert bag.turns == [["Tea", "?"], ["Hi", "."], ["Hello", "."]]
    assert bag.replies[0].words == ["Yes", " please", "."]


def test_a_second_run_reads_the_cache(monkeypatch):
    first = tagged.tag_bags(BAGS, English())
    monkeypatch.setattr(English, "tag", None)
    assert tagged.tag_bags(BAGS, English()) == first


def test_a_damaged_cache_is_made_again(tmp_path):
    first = tagged.tag_bags(BAGS, English())
    (path,) = tmp_path.iterdir()
    path.write_bytes(path.read_bytes()[:100])
    assert tagged.tag_bags(BAGS, English()) == first
