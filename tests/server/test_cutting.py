import pytest

from latentgen.server.cutting import cut
from latentgen.text.languages import get_language

ENGLISH, CHINESE = get_language("en"), get_language("zh")
PRICE = "It costs $3.50 today. See https://a.example/b for more."


@pytest.mark.parametrize(
    ("most", "stops", "expected"),
    [
        (None, [], (PRICE, "stop", 10)),
        (10, [], (PRICE, "stop", 10)),
        (3, [], ("It costs $3.50", "length", 3)),
        (None, ["."], ("It costs $3.50 today", "stop", 4)),
        (None, ["more", "$3"], ("It costs ", "stop", 2)),
        (None, ["50"], (PRICE, "stop", 10)),
        (2, ["today"], ("It costs", "length", 2)),
        (5, [" costs"], ("It", "stop", 1)),
        (1, ["It"], ("", "stop", 0)),
    ],
)
def test_the_first_limit_wins_and_a_span_stays_whole(most, stops, expected):
    assert cut(PRICE, ENGLISH, most, stops) == expected


def test_a_span_stays_whole_for_an_old_model_that_counts_its_parts_as_words():
    texts = {cut(PRICE, ENGLISH.with_split_spans(), most, []).text for most in range(1, 7)}
    assert {text for text in texts if "$" in text} <= {
        "It costs $3.50",
        "It costs $3.50 today",
        "It costs $3.50 today.",
    }


def test_chinese_is_cut_between_words():
    assert cut("订单AB-12345已经发货。", CHINESE, 2, []) == ("订单AB-12345", "length", 2)
