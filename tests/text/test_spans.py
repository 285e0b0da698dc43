import pytest
from hypothesis import given
from hypothesis import strategies as st

from latentgen.text.languages import get_language
from latentgen.text.sentences import split_sentences
from latentgen.text.spans import amount_of, blank_out, find_spans, kind_of, span_texts

SPANS = {
    "price": [
        "$1,000,000",
        "£4.50",
        "US$20",
        "€ 1.299,00",
        "1,299.50元",
        "一百一十一元",
        "-$5.00",
        "$10-20",
        "10~20元",
        "１，０００．５元",
        "USD 20",
        "$.99",
    ],
    "number": [
        "15%",
        "3-5",
        "30-day",
        "21st",
        "2019-2020",
        "24/7",
        "PS5",
        "1,000,000",
        "2024",
        "-5",
        "−3.5°C",
        "10–20%",
        "1920x1080",
        "２０１０",
    ],
    "date": [
        "9:00 a.m.",
        "17:30",
        "5 May 2024",
        "March 3rd",
        "2024-05-06",
        "06/05/24",
        "2024年5月3日",
        "9:00-17:30",
        "１２：３０",
    ],
    "code": [
        "48213",
        "AB-123456",
        "10.0.0.1",
        "4111 1111 1111 1111",
        "GB29 NWBK 6016 1331 9268 19",
        "Tr0ub4dor77",
        "00:1A:2B:3C:4D:5E",
    ],
    "phone": ["(555) 010-4477", "+44 20 7946 0958", "0800 100 200", "13812345678", "400-820-8820"],
    "email": ["help@shop.example", "jo.roe+1@mail.co.uk", "josé@shop.example"],
    "link": ["https://shop.example/help/faq/help/new", "www.shop.example", "shop.com/a?b=1&c=i", "app://reset/abc"],
    "handle": ["@shop_help"],
    "address": ["12 Oak Street, Springfield, IL 62704", "Flat 3, 221B Baker St", "北京市朝阳区建国路88号502室"],
    "placeholder": ["{{first_name}}", "{{ first name }}", "{order_id}", "${total}", "[CUSTOMER NAME]"],
}
EVERY_SPAN = [(kind, span) for kind, spans in SPANS.items() for span in spans]


@pytest.mark.parametrize("kind, span", EVERY_SPAN)
@pytest.mark.parametrize("name, frame", [("en", "{} is it, or ({})."), ("zh", "{}，还是{}？")])
def test_a_span_is_one_word_that_tidying_leaves_alone(name, frame, kind, span):
    language, text = get_language(name), frame.format(span, span)
    assert kind_of(span) == kind
    assert language.tidy(text) == text
    assert [word.strip() for word in language.split(text)].count(span) == 2


@given(st.text(st.sampled_from("0123４ab好.,-/:$@ {}()+%"), max_size=30))
def test_every_digit_is_in_a_span_and_no_spans_overlap(text):
    spans = find_spans(text)
    assert not any(map(str.isdigit, blank_out(text, spans)))
    assert blank_out(text, spans).count("\0") == sum(end - start for start, end, _ in spans)


@pytest.mark.parametrize("text", ["I see.It is fine", "ok.so what", "e.g. this, i.e. that", "[哈哈]一点也不好"])
def test_ordinary_text_has_no_span(text):
    assert span_texts(text) == []


@pytest.mark.parametrize("text", ["选1, 2, 3都行", "是100 .5还是5 -3", "见www.shop.example/a ?b=1"])
def test_tidying_chinese_joins_no_two_spans(text):
    assert get_language("zh").tidy(text) == text


@pytest.mark.parametrize("text, words", [("24/7", ["24/7"]), ("https://a.com/x", ["https://a.com/x"]), ("5/m", ["5"])])
def test_a_spans_own_slash_is_not_read_as_a_given_tag(text, words):
    assert get_language("given").split(text) == words


def test_the_measures_still_count_the_taggers_own_words():
    assert get_language("en").words("It is $1,000.") == ["it", "is", "$", "1", ",", "000", "."]


@pytest.mark.parametrize(
    "text, sentences, rest",
    [
        ("Ask Dr. Roe. It is $4.50! And", ["Ask Dr. Roe.", " It is $4.50!"], " And"),
        ('He said "no." See a.com/x?y=1 at 9 a.m. today', ['He said "no."'], " See a.com/x?y=1 at 9 a.m. today"),
        ("好的。共8.8元，行吗？不行", ["好的。", "共8.8元，行吗？"], "不行"),
    ],
)
def test_sentences_end_at_their_marks_and_not_inside_a_span_or_an_abbreviation(text, sentences, rest):
    assert split_sentences(text) == (sentences, rest)


def test_only_a_whole_word_has_a_kind_and_only_a_single_price_an_amount():
    assert [kind_of(word) for word in ("$5", "$5 each", "about $5")] == ["price", None, None]
    assert [amount_of(span) for span in ("$5.50", "$5-10", "5.50")] == ["5.50", None, None]


def test_a_local_phone_number_of_seven_digits_is_one_span():
    assert span_texts("Call 555 0142 now") == ["555 0142"]


def test_a_link_too_long_to_parse_is_protected_whole():
    link = "(https://a.example/" + "x" * 5000 + ")"
    assert span_texts(f"See {link} now") == [link]
