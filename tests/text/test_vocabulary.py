from hypothesis import given
from hypothesis import strategies as st

from latentgen.text.bpe import BpeTokenizer
from latentgen.text.english import English
from latentgen.text.tokenizer import SLOTS, START, UNKNOWN

CORPUS = [English().split(text) for text in ["The cat sat, didn't it?", "The Cat is part-time."] * 3]
VOCABULARY = BpeTokenizer.learn(CORPUS, 60, " ")


@given(st.text(max_size=len(SLOTS)))
def test_any_post_can_be_copied_exactly(text):
    words = English().split(text)
    vocabulary = VOCABULARY.with_spans_of([([words], [words])])
    _, slots = vocabulary.encode_post([words], 128)
    ids = vocabulary.encode_reply(words, slots)
    assert vocabulary.decode(ids, slots) == "".join(words)
    assert sum(vocabulary.ends_word()[i] for i in ids) == len(words)


def test_a_rare_character_that_is_not_in_the_post_is_unknown():
    assert UNKNOWN in VOCABULARY.encode_reply(["猫"], {SLOTS[0]: "狗"})


def test_a_word_has_the_same_pieces_at_the_start_as_further_in():
    cat = VOCABULARY.encode_reply(["Cat"], {})
    assert VOCABULARY.encode_reply(["The", " Cat"], {})[-len(cat) :] == cat


def test_posts_are_cut_to_the_limit_and_never_empty():
    assert len(VOCABULARY.encode_post([[" cat"] * 99, [" sat"]], 10)[0]) == 10
    assert VOCABULARY.encode_post([[]], 10)[0] == [START]


def test_a_span_of_the_post_is_one_slot_whatever_its_text():
    vocabulary = VOCABULARY.with_spans_of([([["XK-770012", " $5"]], [])])
    posts = [English().split(text) for text in ("The cat 48213 sat $5", "The cat XY-900112 sat $1,200.50")]
    (first, _), (second, slots) = (vocabulary.encode_post([words], 128) for words in posts)
    assert first == second
    assert vocabulary.decode(vocabulary.encode_reply(["[price1]", " [code1]"], {}), slots) == "$1,200.50 XY-900112"


def test_a_span_past_the_end_of_a_cut_post_can_still_be_copied():
    vocabulary = VOCABULARY.with_spans_of([([["XK-770012"]], [])])
    ids, slots = vocabulary.encode_post([[" cat"] * 99, [" sat", " 48213"]], 10)
    assert len(ids) == 10
    assert vocabulary.decode(ids[-1:], slots) == "48213"


def test_learning_is_repeatable():
    assert BpeTokenizer.learn(CORPUS, 60, " ").to_json() == VOCABULARY.to_json()
