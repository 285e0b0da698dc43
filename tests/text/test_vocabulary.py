from hypothesis import given
from hypothesis import strategies as st

from latentgen.text.english import English
from latentgen.text.vocabulary import SLOTS, START, UNKNOWN, Vocabulary

CORPUS = [English().split(text) for text in ["The cat sat, didn't it?", "The Cat is part-time."] * 3]
VOCABULARY = Vocabulary.learn(CORPUS, 60, " ")


@given(st.text(max_size=len(SLOTS)))
def test_any_post_can_be_copied_exactly(text):
    words = English().split(text)
    _, rare = VOCABULARY.encode_post([words], 128)
    ids = VOCABULARY.encode_reply(words, rare)
    assert VOCABULARY.decode(ids, rare) == English().normalize(text)
    assert sum(VOCABULARY.ends_word()[i] for i in ids) == len(words)


def test_a_rare_character_that_is_not_in_the_post_is_unknown():
    assert UNKNOWN in VOCABULARY.encode_reply(["猫"], rare=["狗"])


def test_a_word_has_the_same_pieces_at_the_start_as_further_in():
    cat = VOCABULARY.encode_reply(["Cat"], [])
    assert VOCABULARY.encode_reply(["The", " Cat"], [])[-len(cat) :] == cat


def test_posts_are_cut_to_the_limit_and_never_empty():
    assert len(VOCABULARY.encode_post([[" cat"] * 99, [" sat"]], 10)[0]) == 10
    assert VOCABULARY.encode_post([[]], 10)[0] == [START]


def test_learning_is_repeatable():
    assert Vocabulary.learn(CORPUS, 60, " ").to_json() == VOCABULARY.to_json()
