import jieba.posseg
import pytest
from hypothesis import given
from hypothesis import strategies as st

from latentgen.corpus.reading import read_bags
from latentgen.errors import UserError
from latentgen.text import tagging
from latentgen.text.english import tagger_lexicon
from latentgen.text.languages import detect_language, get_language
from latentgen.text.spans import apply_outside_spans
from latentgen.training.setup.data import demo_corpus

CHAT = st.text(st.sampled_from("今天好热啊我們，。？!' \tabIn't’3.😀é_$@/:{}\ufffc"), max_size=30)


@pytest.mark.parametrize("name, tagger", [("en", None), ("zh", "jieba"), ("zh", "rjieba")])
@given(text=CHAT)
def test_words_with_their_spacing_rebuild_the_text(name, tagger, text):
    language = get_language(name, tagger)
    words, tags = language.tag(text)
    assert "".join(words) == apply_outside_spans(language.normalize, " ".join(text.split()))
    assert len(words) == len(tags)
    assert all(word.strip() for word in words)


def test_english_contractions_are_words_of_their_own():
    assert get_language("en").words("I don’t think it's Jo's.") == [
        "i",
        "do",
        "n't",
        "think",
        "it",
        "'s",
        "jo",
        "'s",
        ".",
    ]


def test_chinese_tags_are_first_letters_and_the_marks_that_shape_a_reply():
    assert get_language("zh").tag("我买了iPhone，你呢？").tags == ["r", "v", "u", "eng", ",", "r", "y", "?"]


@given(CHAT)
def test_chinese_words_are_jiebas(text):
    language = get_language("zh")
    expected = [pair.word for pair in jieba.posseg.cut(language.normalize(text)) if pair.word != " "]
    assert language.words(text) == [word.lower() for word in expected]


def test_spaces_in_chinese_count_only_between_latin_letters_or_digits():
    assert get_language("zh").normalize("今 天  买了 iPhone 15 ！") == "今天买了iPhone 15！"


@pytest.mark.parametrize(
    "name, text, tidied",
    [
        ("en", "i do n't know , i ’ m new .", "I don't know, I'm new."),
        ("en", "iPhones cost .5 more, i.e. a lot", "iPhones cost .5 more, i.e. a lot"),
        ("zh", "真的??好,1,000块。。.看图.jpg!", "真的？好，1,000块……看图.jpg!"),
    ],
)
def test_text_is_tidied_as_a_person_would_type_it(name, text, tidied):
    assert get_language(name).tidy(text) == tidied


def test_given_tags_count_only_if_every_word_has_one():
    given_words = get_language("given")
    assert given_words.tag("Hava/NOUN 1/2/NUM") == (["Hava", " 1/2"], ["NOUN", "NUM"])
    assert given_words.words("çay ve/veya kahve") == ["çay", "ve/veya", "kahve"]


def test_the_language_is_found_or_refused():
    assert detect_language(["我的iPhone坏了", "OK"]) == "zh"
    assert detect_language(["A café called 好", "Nice."]) == "en"
    assert detect_language(["Hava nasil ?", "Hava/NOUN iyi/ADJ"]) == "given"
    with pytest.raises(UserError, match="given"):
        detect_language(["Сегодня очень жарко, не правда ли?"] * 3)


def test_tagging_on_several_cores_keeps_the_order(monkeypatch):
    monkeypatch.setattr(tagging, "_CHUNK", 2)
    monkeypatch.setattr(tagging, "_TEXTS_FOR_JIEBA_WORKER", 1)
    language, texts = get_language("zh"), [f"今天{number}度" for number in range(13)]
    assert list(tagging.tag_all(language, texts)) == [language.tag(text) for text in texts]


def test_chinese_words_and_tags_are_jiebas_where_its_hmm_has_to_guess():
    texts = [text for bag in read_bags(demo_corpus("zh"))[:60] for text in (bag.post, *bag.responses)]
    for text in [*texts, "他来到了网易杭研大厦", "用c++和C#写了3.5个T恤app_2，蛮酷哒&萌", "李小福买的iPhone15灰常贵"]:
        words, tags = get_language("zh").segment(text)
        expected = [pair for pair in jieba.posseg.cut(get_language("zh").normalize(text)) if pair.word != " "]
        assert [word.strip() for word in words] == [pair.word for pair in expected]
        assert all(pair.flag.startswith(tag) for tag, pair in zip(tags, expected, strict=True) if tag.isalpha())


@given(
    st.text(st.characters(min_codepoint=0x4E00, max_codepoint=0x9FD5) | st.sampled_from("我的了很不李王a1"), max_size=6)
)
def test_rare_characters_get_jiebas_words_and_tags(text):
    expected = [(pair.word, pair.flag[0]) for pair in jieba.posseg.cut(get_language("zh").normalize(text))]
    assert [(word, tag[0]) for word, tag in zip(*get_language("zh").segment(text), strict=True)] == expected


def test_english_tags_are_those_of_textblobs_own_parser():
    from textblob.en import parser

    endings = "ing ly s is ous ss able al ful ible ient ish ive less tic ed ate ify ise ize x".split()
    unknown = [*(f"zorb{ending}" for ending in endings), "Zorblat", "UNKNOWNS", "HELLO", "908172", "12.5", "#tag", "%"]
    texts = [text for bag in read_bags(demo_corpus("en")) for text in (bag.post, *bag.responses)]
    for text in [*texts, *unknown, " ".join(unknown)]:
        words, tags = get_language("en").segment(text)
        assert tags == [tag for _, tag in parser.find_tags([word.strip() for word in words])]
    assert tagger_lexicon() == dict(parser.lexicon.items())
