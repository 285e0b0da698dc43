from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from latentgen.conversation.acts.taxonomy import Tagged
from latentgen.conversation.policy import affirmations
from latentgen.conversation.policy.consent import is_plain_yes
from latentgen.conversation.policy.intents_file import EXAMPLE, read_intents
from tests.conversation.policy.scripted import SHOP, Acts, Bot
from tests.conversation.policy.test_transitions import SAY

TRANSFER = read_intents(EXAMPLE).intents["transfer"]


def consents(text):
    return is_plain_yes(text, TRANSFER, {"amount": "$40", "payee": "Jake"}, "Shall I send $40 to Jake?")


def shop(tmp_path, old, new):
    (path := tmp_path / "own.yaml").write_text(SHOP.read_text().replace(old, new), encoding="utf-8")
    return Bot(path)


@pytest.mark.parametrize(
    "text",
    "that's right, thanks|yep go ahead|好的，谢谢|EVET, TEŞEKKÜRLER|yesss!! 😊|👍🏽|ｏｋ|yes thanks bye|send it"
    "|可以，转吧|evet gönderin|yes, $40|yes, forty dollars|yes, send it to jake|sure, why not".split("|"),
)
def test_a_plain_yes(text):
    assert consents(text)


@pytest.mark.parametrize(
    "text",
    "yes?|好吗|对吧|evet mi|yes...|yes 🤔|👎|thanks|please|Jake|$40|ok bye|yeah right|of course not|要是可以"
    "|yes, on Friday|可以，转一半吧|tamam gönderme|yes, block it|yes, 40 euros|yes, $40k|yes 40 k|yes, -40"
    "|yes, $4|yes, $40.50|yes, Jake too|yes, from Jake|yes, Jake Smith|yes, not Jake"
    "|yes, \0|that's ok, thanks".split("|"),
)
def test_anything_else_is_no_consent(text):
    assert not consents(text)


@given(
    st.lists(st.sampled_from(affirmations.YES + affirmations.COURTESY), min_size=1, max_size=4),
    st.sampled_from(["if", "Tuesday", "41", "Tom", "blorp", "?", "🙄", "慢", "sonra"]),
    st.integers(0, 4),
)
def test_one_other_word_anywhere_spoils_a_yes(phrases, other, place):
    assert not consents(", ".join([*phrases[:place], other, *phrases[place:]]))


@pytest.mark.parametrize("text, action", [("yes, from savings to current", True), ("yes, from current", False)])
def test_details_may_be_repeated_only_in_their_own_roles(text, action):
    details = {"source": "savings", "target": "current"}
    intent = read_intents(SHOP).intents["shut"]
    assert is_plain_yes(text, intent, details, "Shall I move it from savings to current?") == action


@pytest.mark.parametrize("text", ["yep, thanks", "yes, send it", "yes, 5 to Ann", "好的，谢谢"])
def test_a_plain_yes_confirms_whatever_its_act(text):
    assert Bot().says("send 5 to Ann", text) == "Ann has got 5."


def test_the_classifier_can_be_given_a_veto():
    assert Bot(confirm_threshold=0.8).play("send 5 to Ann", "yep, thanks").state == "confirming"
    assert Bot(confirm_threshold=0.8).play("send 5 to Ann", "yes").state == "answered"


@pytest.mark.parametrize(
    "script, reply",
    [
        (["send 5 to Ann", "yes, forty-five"], "Send 45 to Ann?"),
        (["send 5 to Ann", "actually make it Tom"], "Send 5 to Tom?"),
        (["send 5 to Ann", "to tom, not Ann"], "Send 5 to tom?"),
        (["send 5 to Ann", "half of that"], f"{SAY['unclear_change']} How much?"),
        (["send 5 to Ann", "to her sister"], f"{SAY['unclear_change']} Who gets 5?"),
        (["send 5 to Ann", "and also 7 to Tom"], f"{SAY['one_at_a_time']} Send 5 to Ann?"),
        (["on 3 May send 40 to Ann", 5], "Send 40 to Ann?"),
        (["send 40 to jake and 20 to Ann", 5], f"{SAY['one_at_a_time']} How much?"),
        (["send 40 to Ann", "actually make it Tom", 5], "Send 40 to Tom?"),
        (["send 5", "actually make it 70"], "Who gets 70?"),
        (["send 5", "yep go ahead"], f"{SAY['missed']} Who gets 5?"),
        (["shut my account", "Too dear", "yes, bad service"], f"{SAY['unclear_change']} Why is that?"),
    ],
)
def test_a_file_with_only_patterns_follows_corrections_or_asks(script, reply):
    assert Bot().says(*script) == reply


def test_a_change_that_the_files_question_leaves_out_is_shown(tmp_path):
    bot = shop(tmp_path, "Send {amount} to {payee}?", "Are you sure?")
    assert bot.says("send 5 to Ann", "yes but 7") == "Are you sure? (amount: 7)"
    assert bot.says("yes") == "Ann has got 7."


def test_a_file_adds_its_own_words_for_yes(tmp_path):
    bot = shop(tmp_path, "intents:", "yes_words: [ja, ja bitte]\nintents:")
    assert bot.play("send 5 to Ann", "ja?").state == "confirming"
    assert bot.says("Ja bitte!") == "Ann has got 5."


def test_a_yes_does_not_carry_over_to_a_question_that_the_file_has_changed(tmp_path):
    before, after = Bot(), shop(tmp_path, "Send {amount} to {payee}?", "Send {amount} to {payee} every week?")
    before.play("send 5 to Ann")
    after.conversation = before.conversation
    assert after.says("yes") == "Send 5 to Ann every week?"
    assert after.play("yes").action == "inform"


def test_thanks_for_a_side_answer_is_no_consent():
    assert Bot().play("send 5 to Ann", "what fee?", "ok thanks").state == "confirming"
    assert Bot().play("send 5 to Ann", "what fee?", "yes").state == "answered"


def test_a_crossed_correction_counts_and_a_crossed_yes_does_not():
    bot = Bot()
    bot.play("send 5 to Ann")
    for text in ("yes but 7", "yes"):
        assert bot.policy.hear(bot.conversation, text, crossed=True)[0].replies == ("Send 7 to Ann?",)


def test_the_user_is_told_that_a_payment_cannot_wait(tmp_path):
    (path := tmp_path / "typed.yaml").write_text(
        SHOP.read_text().replace(r"pattern: '\d+'", "type: amount").replace(r"pattern: 'to ([A-Z]\w+)'", "type: person")
    )
    assert Bot(path).says("send 5 to Ann", "sure, tomorrow") == f"{SAY['only_now']} Send 5 to Ann?"
    assert Bot(path).says("on 3 May send 5 to ann", 5) == f"{SAY['only_now']} Send 5 to ann?"


@pytest.mark.parametrize(
    "text, expected",
    [("yes, $40 to Jake Smith", True), ("yes, $40 to", False), ("yes, $40 to Jake Smith?", False)],
)
def test_a_repeated_part_of_the_question_must_end_at_a_detail_and_ask_nothing(text, expected):
    details = {"amount": "$40", "payee": "Jake Smith"}
    assert is_plain_yes(text, TRANSFER, details, "Shall I send $40 to Jake Smith?") == expected


def test_a_repeated_part_of_the_question_cannot_start_inside_a_detail():
    details, question = {"source": "joint savings", "target": "current"}, "Move it from joint savings to current?"
    assert not is_plain_yes("yes, savings to current", read_intents(SHOP).intents["shut"], details, question)


def test_one_of_two_amounts_alone_could_be_a_correction_of_the_other():
    intent = replace(TRANSFER, details=dict.fromkeys(["amount", "tip"], TRANSFER.details["amount"]))
    assert not is_plain_yes("yes, forty dollars", intent, {"amount": "$40", "tip": "$5"}, "Send $40 with a $5 tip?")


def test_the_questions_verb_may_be_repeated_only_if_the_intents_examples_have_it():
    intent = read_intents(SHOP).intents["shut"]
    assert is_plain_yes("yes, shut it", intent, {}, "Shall I shut your account?")
    assert not is_plain_yes("yes, keep it", intent, {}, "Shall I keep your card and shut your account?")


def test_a_refusal_with_a_correction_never_completes_an_intent_that_has_no_confirmation(tmp_path, monkeypatch):
    bot = shop(tmp_path, "confirm: Send {amount} to {payee}?", "confirm: false")
    bot.play("send 5")
    monkeypatch.setattr(Acts, "tag", lambda _, texts: [Tagged(text, "AR", 0.99) for text in texts])
    assert bot.play("no, actually 7 to Tom").action == "cancel"
