import json
from pathlib import Path
from types import SimpleNamespace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from latentgen import Candidate, UserError
from latentgen.conversation.policy.answers import Answers
from latentgen.conversation.policy.courtesies import classify_courtesy
from latentgen.conversation.policy.intents_file import EXAMPLE, read_intents
from latentgen.conversation.policy.languages import LANGUAGES, guess_language
from latentgen.conversation.policy.manager import Policy
from latentgen.conversation.policy.phrases import PHRASES
from latentgen.conversation.policy.state import Conversation
from latentgen.conversation.policy.trouble_check import as_turns
from tests.conversation.policy.scripted import SHOP, Bot, Keywords, Suspicious
from tests.conversation.policy.test_transitions import CAUSED_BY, SAY

FIXTURE = Path(__file__).parents[2] / "fixtures" / "conversation-1.json"


class Echo:
    def __init__(self, reads_context=False):
        self.blueprint = SimpleNamespace(config=SimpleNamespace(reads_context=reads_context))

    def generate(self, post, context):
        return [Candidate(" / ".join([*context, post]))]


def test_a_statement_a_question_a_wrong_answer_and_a_correction():
    bot = Bot()
    assert bot.play("some fee turns up on my bill all the time").replies == ()
    assert bot.says("why?") == "The fee is one coin a year."
    assert bot.says("not that") == SAY["misunderstood"]
    assert bot.says("I mean the interest", "why?") == "Interest runs on what is unpaid."
    acts = [message.act for message in bot.conversation.transcript]
    assert acts == ["SD", "QW", None, "FI", None, "SD", "QW", None]


def test_an_answer_that_was_called_wrong_is_not_given_straight_back():
    bot = Bot()
    assert bot.says("what fee?", "not that", "what fee?") == SAY["not_understood"]
    assert bot.play("what fee?").intent == "fee"


def test_each_statement_puts_the_deadline_back():
    bot = Bot(timeout=4)
    assert bot.play("about the fee", 3, "on my card", 3) is None
    assert bot.conversation.deadline == 1007
    assert bot.play(1).intent == "fee"
    assert bot.play(100) is None


def test_a_doubtful_statement_is_answered_at_once_with_its_context():
    assert Bot().play("about the fee", "mumble").intent == "fee"


def test_below_the_threshold_the_act_is_ignored():
    assert Bot(threshold=1).says("useless") == SAY["not_understood"]


def test_a_yes_that_comes_after_the_expiry_confirms_nothing_even_if_no_timer_ran():
    bot = Bot()
    bot.play("send 5 to Ann")
    bot.now += 601
    assert [outcome.action for outcome in bot.policy.hear(bot.conversation, "yes")] == ["close", "greet"]


def test_details_come_from_the_context_the_request_and_answers():
    bot = Bot()
    assert bot.says("it goes to Ann", "send money") == "How much?"
    assert bot.says("plenty") == f"{SAY['missed']} How much?"
    done = bot.play("say 12", "yes")
    assert (done.action, done.intent, done.details) == ("inform", "send", {"amount": "12", "payee": "Ann"})


@pytest.mark.parametrize(
    "script, reply",
    [
        (["send 5 to Ann", "yes but 7"], "Send 7 to Ann?"),
        (["send 5 to Ann", "any fee on 900?"], "The fee is one coin a year. Send 5 to Ann?"),
        (["send 5 to Ann", "shut my account"], "Why is that?"),
        (["send money", "tried 3 times, useless"], SAY["hand_over"]),
        (["send 5", "Hal"], "Send 5 to Hal?"),
        (["send 5", "Flat 2"], "Send 5 to Flat 2?"),
        (["send 5", "yes but 7"], "Who gets 7?"),
        (["send 5", "send money"], f"{SAY['missed']} Who gets 5?"),
        (["shut my account", "Too dear."], "Shall I go ahead? (reason: Too dear)"),
        (["send 5", r"{amount} \g<amount> %s", "yes"], r"{amount} \g<amount> %s has got 5."),
    ],
)
def test_what_counts_as_a_detail(script, reply):
    assert Bot().says(*script) == reply


@pytest.mark.parametrize(
    "script, reason",
    [
        (["sing", "sing", "sing"], "clarifications"),
        (["what fee?", "not that", "what hours?", "not that", "what interest?", "not that"], "clarifications"),
        (["send money", "lots", "heaps", "plenty"], "clarifications"),
        (["what fee?", "mumble", "what fee?", "thanks"] * 2 + ["what fee?", "mumble"], "problems"),
        (["complain"], "intent"),
        (["useless"], "feedback"),
    ],
)
def test_hand_over_comes_at_the_last_of_these_and_release_starts_afresh(script, reason):
    bot = Bot(trouble=Suspicious())
    assert [bot.play(line).action == "hand_over" for line in script] == [False] * (len(script) - 1) + [True]
    assert bot.conversation.hand_over_reason == reason
    assert bot.play("what hours?").replies == ()
    assert [m.text for m in bot.conversation.transcript if m.speaker == "user"] == [*script, "what hours?"]
    assert bot.play("/release", "sing").action == "clarify"


def test_clarifications_with_progress_between_them_do_not_add_up():
    assert Bot().play(*["sing", "sing", "what hours?"] * 3, "sing").action == "clarify"


def test_only_a_handed_over_conversation_is_released():
    with pytest.raises(UserError, match="nothing to release"):
        Bot().play("/release")


def test_the_detector_sees_the_bots_questions_and_is_not_asked_about_a_clarification():
    bot = Bot(trouble=Suspicious())
    assert bot.play("sing", "mumble").event == "unsure"
    bot.play("send 5 to Ann", "hello", "yes", "thanks", "no")
    turns = as_turns(bot.conversation.transcript)
    assert [turn.question for turn in turns] == ["O", "M", "MR", "E", "ER", "I", "Y"]
    assert (turns[3].system, turns[3].user) == ("Send 5 to Ann?", ("hello",))


@pytest.mark.parametrize("answer, action", [("yes", "inform"), ("no", "cancel"), ("7", "confirm"), ("why?", "clarify")])
def test_an_answer_to_the_bots_question_outranks_the_detector(answer, action):
    bot = Bot(trouble=SimpleNamespace(detect=lambda turns: [SimpleNamespace(problem=True)] * len(turns)))
    assert bot.play("send 5 to Ann", answer).action == action
    assert bot.conversation.problems == (action == "clarify")


def test_a_model_answers_alone_or_when_no_intent_does():
    assert Bot(None, Echo()).says("it rains", "what hours?") == "it rains what hours?"
    both = Bot(responder=Echo(reads_context=True))
    assert both.says("what hours?") == "We open at nine."
    assert both.says("it rains", "why?") == "what hours? / We open at nine. / it rains why?"


def test_a_model_with_no_reply_leads_to_a_clarification():
    silent = Echo()
    silent.generate = lambda post, context: []
    assert Bot(None, silent).says("why?") == SAY["not_understood"]


def test_an_intents_own_example_is_recognised_even_if_the_classifier_misses_it():
    assert Bot(threshold=1).play("When do you open?").intent == "hours"


def test_unfit_parts_are_refused():
    with pytest.raises(UserError, match="intents, a model or both"):
        Answers()
    with pytest.raises(UserError, match="not trained on 'help'"):
        Answers(read_intents(EXAMPLE), Keywords())
    with pytest.raises(UserError, match="label 'hours'"):
        Policy(Keywords(), Bot().policy.answers)


@pytest.mark.parametrize(
    "texts, at_first, later",
    [
        (["Hi!", "MERHABA", "您好", "merhaba iyi günler"], "greeting", "greeting"),
        (["thank you", "TEŞEKKÜRLER", "sagol", "谢谢你"], "thanks", "thanks"),
        (["thanks, bye", "Hoşça kalın", "谢谢，再见", "that’s all"], "goodbye", "goodbye"),
        (["İYİ GÜNLER", "iyi aksamlar", "good day"], "greeting", "goodbye"),
        (["this", "Sam"], None, None),
    ],
)
def test_courtesies(texts, at_first, later):
    assert {(classify_courtesy(text, under_way=False), classify_courtesy(text, under_way=True)) for text in texts} == {
        (at_first, later)
    }


def test_guessing_the_language():
    texts = ["where is my money", "param nerede kaldi", "我的VISA卡丢了", "ok", "250", "send 20 to Ayşe please"]
    assert list(map(guess_language, texts)) == ["en", "tr", "zh", None, None, "en"]


def test_the_bot_follows_the_user_among_the_languages_it_can_answer_in():
    assert all(set(wording) == set(LANGUAGES) for wording in PHRASES.values())
    bot = Bot(None, Echo())
    assert bot.says("merhaba") == PHRASES["greeting"]["tr"]
    assert bot.says("no") == PHRASES["anything_else"]["tr"]
    assert bot.says("iyi günler") == PHRASES["goodbye"]["tr"]
    assert bot.says("你好") == PHRASES["greeting"]["zh"]
    assert Bot().says("你好") == SAY["greeting"]
    assert Bot(language="tr").says("hello") == PHRASES["greeting"]["tr"]


def test_a_file_replaces_phrases(tmp_path):
    (path := tmp_path / "own.yaml").write_text(SHOP.read_text() + "phrases: {greeting: Ahoy!}")
    assert Bot(path).says("hello") == "Ahoy!"


_LINES = [line for line in CAUSED_BY.values() if line != "/release"] + ["send 5 to Ann", "send money", "sing", " ", 3]


@settings(max_examples=30)
@given(st.lists(st.sampled_from(_LINES), max_size=12))
def test_saving_after_every_event_changes_nothing_and_money_moves_only_on_a_yes(script):
    kept, saved = Bot(trouble=Suspicious()), Bot(trouble=Suspicious())
    for line in script:
        before = kept.conversation.state
        outcome = kept.play(line)
        assert outcome == saved.play(line)
        saved.conversation = Conversation.from_json(json.loads(json.dumps(saved.conversation.to_json())))
        if outcome and (outcome.action, outcome.intent) == ("inform", "send"):
            assert (before, line) == ("confirming", "yes")
    assert kept.conversation == saved.conversation


def test_a_conversation_saved_in_format_1_goes_on():
    bot = Bot()
    bot.conversation = Conversation.from_json(json.loads(FIXTURE.read_bytes()))
    assert bot.says("yes") == "Ann has got 5."


def test_a_pending_intent_that_the_file_no_longer_has_is_dropped():
    bot = Bot()
    bot.conversation = Conversation(state="confirming", intent="gone")
    assert [outcome.action for outcome in bot.policy.hear(bot.conversation, "yes")] == ["close", "greet"]
