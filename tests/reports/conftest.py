import pytest

from latentgen.corpus.bags import Bag


@pytest.fixture(scope="session")
def bags():
    """Posts about one thing each, whose references share a word that the post lacks."""
    return [Bag(f"thing{n} today ?", (f"i like kind{n} .", f"kind{n} is fine .", "not for me .")) for n in range(40)]


@pytest.fixture(scope="session")
def good_replies(bags):
    return [f"we like kind{n} ." for n in range(len(bags))]
