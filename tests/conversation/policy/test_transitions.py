import pytest

from latentgen.conversation.policy.phrases import PHRASES
from latentgen.conversation.policy.transitions import TRANSITIONS, Event, State
from tests.conversation.policy.scripted import Bot, Suspicious

REACHED_BY = {
    "listening": ["hello"],
    "collecting": ["there is a fee"],
    "asking": ["send money"],
    "confirming": ["send 5 to Ann"],
    "answered": ["what interest?"],
    "offering": ["thanks"],
    "closed": ["bye"],
    "handed_over": ["useless"],
}
CAUSED_BY = {
    "greeting": "hello",
    "thanks": "thanks",
    "goodbye": "bye",
    "statement": "it rains",
    "request": "what hours?",
    "accept": "yes",
    "half_accept": "yes-ish",
    "reject": "no",
    "incorrect": "not that",
    "weak": "useless",
    "unsure": "hours maybe",
    "detail": "7",
    "trouble": "mumble",
    "message": "hello",
    "timeout": 3600,
    "release": "/release",
}
SAY = {name: wording["en"] for name, wording in PHRASES.items()}
IDLE = "listening answered offering closed"
WITH_BOT = f"{IDLE} collecting asking confirming"
HOURS, FEE, ASK, CONFIRM = "We open at nine.", "The fee is one coin a year.", "How much?", "Send 5 to Ann?"

EXPECTED = [  # from these states, these events lead to this state, with these replies
    (IDLE, "greeting", "listening", [SAY["greeting"]]),
    ("listening answered", "thanks", "offering", [SAY["welcome"]]),
    ("offering closed", "thanks reject", "closed", [SAY["goodbye"]]),
    (f"{IDLE} asking confirming", "goodbye", "closed", [SAY["goodbye"]]),
    (f"{IDLE} collecting", "statement", "collecting", []),
    (f"{IDLE} collecting", "request unsure", "answered", [HOURS]),
    ("collecting", "greeting thanks goodbye accept timeout", "answered", [FEE]),
    ("asking", "greeting thanks", "asking", [ASK]),
    ("asking", "statement accept", "asking", [SAY["missed"], ASK]),
    ("asking", "request unsure", "asking", [HOURS, ASK]),
    ("asking", "detail", "asking", ["Who gets 7?"]),
    ("confirming", "greeting thanks", "confirming", [CONFIRM]),
    ("confirming", "statement half_accept", "confirming", [SAY["missed"], CONFIRM]),
    ("confirming", "request unsure", "confirming", [HOURS, CONFIRM]),
    ("confirming", "detail", "confirming", ["Send 7 to Ann?"]),
    ("confirming", "accept", "answered", ["Ann has got 5."]),
    ("collecting asking confirming", "reject", "offering", [SAY["cancelled"]]),
    ("asking confirming", "timeout", "closed", [SAY["expired"]]),
    ("answered", "accept reject", "offering", [SAY["anything_else"]]),
    ("listening", "reject", "offering", [SAY["anything_else"]]),
    ("listening offering closed", "accept", "listening", [SAY["invitation"]]),
    (WITH_BOT, "incorrect", "listening", [SAY["misunderstood"]]),
    ("answered asking confirming", "trouble", "listening", [SAY["misunderstood"]]),
    (WITH_BOT, "weak", "handed_over", [SAY["hand_over"]]),
    ("handed_over", "message", "handed_over", []),
    ("handed_over", "release", "offering", [SAY["resumed"]]),
]
CASES = [
    (s, e, after, said) for states, events, after, said in EXPECTED for s in states.split() for e in events.split()
]
CROSSINGS = [("asking", "crossed", "I must send it", "7"), ("confirming", "crossed", "I must send 5 to Ann", "yes")]


def test_the_cases_cover_the_whole_table():
    assert sorted((state, event) for state, event, *_ in CASES + CROSSINGS) == sorted(TRANSITIONS)
    assert set(REACHED_BY) == set(State)
    assert {*CAUSED_BY, "crossed"} == set(Event)


@pytest.mark.parametrize("state, event, after, replies", CASES, ids=[f"{case[0]}-{case[1]}" for case in CASES])
def test_transition(state, event, after, replies):
    bot = Bot(trouble=Suspicious(), intent_threshold=0.6)
    assert bot.play(*REACHED_BY[state]).state == state
    outcome = bot.play(CAUSED_BY[event])
    assert (outcome.event, outcome.state, list(outcome.replies)) == (event, after, replies)
    assert (bot.conversation.deadline is not None) == ((after, Event.TIMEOUT) in TRANSITIONS)


@pytest.mark.parametrize("state, event, statement, message", CROSSINGS)
def test_a_message_does_not_answer_a_question_that_the_user_has_not_seen(state, event, statement, message):
    bot = Bot()
    bot.play(statement)
    bot.now += 60
    asked, crossed = bot.policy.hear(bot.conversation, message)
    assert (crossed.event, crossed.state, crossed.replies) == (event, state, asked.replies)


def test_a_hand_over_at_an_overdue_time_out_reaches_the_caller():
    bot = Bot()
    bot.play("I complain")
    bot.now += 60
    assert [outcome.action for outcome in bot.policy.hear(bot.conversation, "hello")] == ["hand_over", "silent"]


@pytest.mark.parametrize("refusal, state", [("no, back in 10", "offering"), ("bye, see you at 5", "closed")])
def test_a_refusal_supplies_no_detail(refusal, state):
    assert Bot().play("send money", refusal).state == state


@pytest.mark.parametrize("hedge", ["yes, but make it seventy", "yes 5, I mean 70", "evet ama yarın", "好，不过改一下"])
def test_a_qualified_yes_does_not_confirm(hedge):
    assert Bot().play("send 5 to Ann", hedge).state in ("confirming", "asking")


def test_a_statement_about_another_intent_is_not_taken_for_a_detail():
    outcome = Bot().play("send 5", "there is a fee")
    assert (outcome.intent, outcome.replies) == ("fee", (FEE, "Who gets 5?"))
