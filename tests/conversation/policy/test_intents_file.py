import json

import pytest
import yaml

from latentgen import UserError
from latentgen.conversation.policy.details.extraction import find_values
from latentgen.conversation.policy.intent_rows import intent_rows
from latentgen.conversation.policy.intents_file import EXAMPLE, read_intents
from latentgen.conversation.policy.languages import LANGUAGES
from tests.conversation.policy.scripted import SHOP

GOOD = "intents:\n  pay:\n    examples: [a, b]\n    answer: Paid.\n"


@pytest.fixture
def read(tmp_path):
    def run(text, encoding="utf-8"):
        (path := tmp_path / "bot.yaml").write_bytes(text.encode(encoding))
        return read_intents(path)

    return run


@pytest.mark.parametrize(
    "text, message",
    [
        ("", "line 1: an intents file must be made of `name: value` lines, with intents"),
        ("- a\n- b", "must be made of"),
        ("intents: [a\nb: c", "line 2: not valid YAML"),
        ('{"intents": {"pay": ', "not valid YAML"),
        ("intents: &a {pay: *a}", "contains itself"),
        ("intents: {}", "there are no intents"),
        ("intents:", "has no intents"),
        ("intents:\n  pay: hello", "line 2: intents.pay must be made of"),
        (GOOD + "  pay:\n    answer: x", "line 5: 'pay' is given twice"),
        (GOOD.replace("pay", "out_of_scope"), "a list of its own"),
        (GOOD.replace("answer", "anwser"), "line 4: intents.pay cannot have 'anwser'. Did you mean 'answer'?"),
        (GOOD.replace("Paid.", ""), "line 2: intents.pay has no answer"),
        (GOOD.replace("Paid.", "' '"), "line 4: intents.pay.answer has an empty text"),
        (GOOD.replace("Paid.", "{amount}"), "must be text. Put it in quotes"),
        (GOOD.replace("Paid.", "Paid {amount}."), "line 4: intents.pay.answer uses {amount}. It has no details"),
        (GOOD.replace("Paid.", "{de: Bezahlt.}"), "It takes: en, zh, tr"),
        (GOOD.replace("[a, b]", "[a, a]"), "line 3: intents.pay needs a list of at least 2"),
        (GOOD.replace("[a, b]", "\n    - a\n    - b: c"), "line 5: intents.pay.examples must be text"),
        (GOOD + "  buy:\n    examples: [c, B]\n    answer: x", "line 6: 'B' is an example of both pay and buy"),
        (GOOD + "out_of_scope: [a]", "both pay and out_of_scope"),
        (GOOD + "    hand_over: maybe", "line 5: intents.pay.hand_over must be true or false"),
        (GOOD + "    confirm: [x]", "intents.pay.confirm must be text"),
        (GOOD + "    details: [amount]", "line 5: intents.pay.details must be made of"),
        (GOOD + "    details: {card number: Which}", "one word"),
        (GOOD + "    details: {n: {pattern: x}}", "intents.pay.details.n has no ask"),
        (GOOD + "    details: {n: {ask: x, pattern: (}}", "not a regular expression"),
        (GOOD + "    details: {n: {ask: x, any_answer: false}}", "needs a pattern"),
        (GOOD + "    details: {m: x, n: '{o}?', o: x}", "uses {o}. It can use: m."),
        (GOOD + "    details: {n: {ask: x, type: sum}}", "The types are: amount, person"),
        (GOOD + "phrases: {greting: Hi}", "Did you mean 'greeting'?"),
    ],
)
def test_a_broken_file_is_explained(read, text, message):
    with pytest.raises(UserError, match=r"bot\.yaml") as error:
        read(text)
    assert message in str(error.value)


def test_examples_that_yaml_would_convert_stay_text(read):
    assert read(GOOD.replace("a, b", "no, 007, '10:30', 1.50")).intents["pay"].examples == (
        "no",
        "007",
        "10:30",
        "1.50",
    )


def test_json_and_windows_files_read_the_same(read):
    text = SHOP.read_text().replace("nine.", "nine 😀")
    as_json = json.dumps(yaml.safe_load(text), indent="\t")
    assert read(as_json) == read(text.replace("\n", "\r\n"), "utf-16") == read(text, "utf-8-sig") == read(text)


def test_plain_answers_show_the_bots_language(read):
    assert read(GOOD.replace("Paid.", "已经付款了。")).languages == ("zh",)
    assert read(GOOD.replace("Paid.", "Ödemeniz yapıldı, teşekkür ederiz.")).languages == ("tr",)


def test_one_number_fills_one_detail(read):
    pay = read(GOOD + r"    details: {m: {ask: x, pattern: '\d+'}, n: {ask: x, pattern: '\d+'}}").intents["pay"]
    assert find_values(pay, "nm", "5") == {"n": ["5"]}
    assert find_values(pay, "mn", "5 and 6") == {"m": ["5"], "n": ["6"]}


def test_what_stands_in_for_out_of_scope_is_about_something_else():
    others = [row["text"].lower() for row in intent_rows(read_intents(SHOP)) if row["act"] == "out_of_scope"]
    assert len(others) >= 40
    assert not [text for text in others if {"fee", "hours", "open", "interest"} & set(text.split())]


def test_the_example_speaks_every_language():
    intents = read_intents(EXAMPLE).intents
    assert all(set(intent.answer) == set(LANGUAGES) for intent in intents.values())
