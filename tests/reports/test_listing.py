from latentgen import Candidate
from latentgen.reports.listing import listing
from latentgen.text.languages import get_language


def test_a_listing_marks_sketches_and_replies_of_another_length_than_their_pattern():
    replies = [
        Candidate("the cat", ["DT", "NN"]),
        Candidate("the big cat", ["DT", "NN"]),
        Candidate("the dog", ["DT", "NN"], sketch=True),
        Candidate("a bird", sentence="a fish"),
        Candidate("plain"),
    ]
    assert listing("Pets?", replies, language=get_language("en")).splitlines() == [
        "> Pets?",
        "  the cat   [DT NN]",
        "  the big cat   [DT NN]   (1 word longer than its pattern)",
        "  the dog   (written freely)",
        "  a bird   [a fish]",
        "  plain",
    ]
