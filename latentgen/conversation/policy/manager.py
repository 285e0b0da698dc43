"""The dialogue manager, which turns messages and timeouts into events and looks each up in the transition table."""

import time
from collections.abc import Callable
from dataclasses import asdict, dataclass, field
from typing import Any

from latentgen.conversation.acts.taxonomy import Tagged
from latentgen.conversation.policy.answers import Answers, Tagger
from latentgen.conversation.policy.consent import is_plain_yes
from latentgen.conversation.policy.courtesies import classify_courtesy
from latentgen.conversation.policy.details.times import find_times
from latentgen.conversation.policy.details.updates import DetailUpdate, parse_update
from latentgen.conversation.policy.languages import LANGUAGES, guess_language
from latentgen.conversation.policy.settings import PolicySettings
from latentgen.conversation.policy.state import Action, Conversation, Message
from latentgen.conversation.policy.steps import Steps
from latentgen.conversation.policy.transitions import PENDING, TRANSITIONS, Event, State
from latentgen.conversation.policy.trouble_check import Detector, previous_turn_went_wrong
from latentgen.corpus.turns import legible
from latentgen.errors import UserError

_EVENTS = {
    "SD": Event.STATEMENT,
    "SR": Event.REQUEST,
    "QY": Event.REQUEST,
    "QW": Event.REQUEST,
    "FI": Event.INCORRECT,
    "FW": Event.WEAK,
    "AA": Event.ACCEPT,
    "AR": Event.REJECT,
}
# In these events the user says how the last turn went, so the trouble detector is not asked.
_EXPLICIT_FEEDBACK = (Event.ACCEPT, Event.HALF_ACCEPT, Event.DETAIL, Event.THANKS, Event.GOODBYE, Event.WEAK)
_WITHDRAWING = (Event.REJECT, Event.INCORRECT, Event.GOODBYE, Event.WEAK)
_LONGEST_NAME = 2  # words, of about two characters in Chinese
_INTERRUPTING = 0.8  # the confidence that another intent needs, to be found in a statement that could be an answer


@dataclass(frozen=True)
class Outcome:
    """What one event led to."""

    event: Event
    action: Action
    replies: tuple[str, ...]
    state: State
    intent: str | None  # which the action is about
    details: dict[str, str]
    tagged: Tagged | None  # the user's message, if one was the event and the bot read it

    def to_json(self) -> dict[str, Any]:
        heard = {name: getattr(self.tagged, name, None) for name in Tagged._fields}
        return heard | {name: value for name, value in asdict(self).items() if name != "tagged"}


@dataclass(frozen=True)
class Policy:
    """A stateless dialogue manager, so one serves many conversations. Each call changes the one that it is given."""

    acts: Tagger
    answers: Answers
    trouble: Detector | None = None
    settings: PolicySettings = field(default_factory=PolicySettings)
    clock: Callable[[], float] = time.time  # not a monotonic clock, since deadlines outlive the process

    def __post_init__(self) -> None:
        if unknown := [label for label in self.acts.labels if label not in (*_EVENTS, "OC")]:
            raise UserError(
                f"The acts model has the label '{unknown[0]}', and the policy knows only {', '.join(_EVENTS)} and OC."
            )

    def hear(self, conversation: Conversation, text: str, *, crossed: bool = False) -> list[Outcome]:
        """Handle a user's message and return the outcomes: any overdue time-out's, then its own. A blank has none.

        A `crossed` message was sent before the user saw the bot's last reply, so it does not answer that.
        """
        outcomes = self.tick(conversation)
        if not (text := legible(text)):
            return outcomes
        message = Message(speaker="user", text=text, time=self.clock())
        if conversation.state is State.HANDED_OVER:
            conversation.transcript.append(message)
            return [*outcomes, self._fire(conversation, Event.MESSAGE)]

        (tagged,) = self.acts.tag([text])
        message.act, message.confidence = tagged.act, float(tagged.confidence)
        conversation.transcript.append(message)
        event = self._event(conversation, tagged)
        if self._misses_question(conversation, event, crossed or bool(outcomes)):
            return [*outcomes, self._fire(conversation, Event.CROSSED, tagged)]
        if update := self._details(conversation, event, tagged):
            event = Event.DETAIL
        else:  # a name or a number says nothing of the language
            self._follow_language(conversation, text)
        settled = event in _EXPLICIT_FEEDBACK or (event is Event.REJECT and conversation.state in PENDING)
        if self.trouble and not settled and previous_turn_went_wrong(self.trouble, conversation.transcript):
            conversation.problems += 1
            if event is not Event.INCORRECT and (conversation.state, Event.TROUBLE) in TRANSITIONS:
                event = Event.TROUBLE
        if conversation.state is State.ANSWERED and event not in (Event.INCORRECT, Event.TROUBLE):
            conversation.clarifications = 0  # only now is the answer known to have been of use
        return [*outcomes, self._fire(conversation, event, tagged, update)]

    def tick(self, conversation: Conversation) -> list[Outcome]:
        """Fire the time-out, if `conversation.deadline` has come. It is safe to call at any time."""
        if conversation.state in PENDING and conversation.intent not in self.answers.file.intents:
            return [self._fire(conversation, Event.TIMEOUT)]  # it was saved under another intents file
        due = conversation.deadline is not None and self.clock() >= conversation.deadline
        if due and (conversation.state, Event.TIMEOUT) in TRANSITIONS:
            return [self._fire(conversation, Event.TIMEOUT)]
        return []

    def flush(self, conversation: Conversation) -> list[Outcome]:
        """Act on collected statements now, since no more will come."""
        return [self._fire(conversation, Event.TIMEOUT)] if conversation.state is State.COLLECTING else []

    def release(self, conversation: Conversation) -> list[Outcome]:
        """Take the conversation back from a person."""
        if conversation.state is not State.HANDED_OVER:
            raise UserError("This conversation has not been handed over, so there is nothing to release.")
        return [self._fire(conversation, Event.RELEASE)]

    def _event(self, conversation: Conversation, tagged: Tagged) -> Event:
        if conversation.state is State.CONFIRMING and self._consents(conversation, tagged):
            return Event.ACCEPT
        if tagged.confidence < self.settings.threshold:
            return Event.UNSURE
        if tagged.act == "AA" and conversation.state is State.CONFIRMING:
            return Event.HALF_ACCEPT
        if tagged.act != "OC":
            return _EVENTS[tagged.act]
        replies = (message.action for message in reversed(conversation.transcript) if message.action)
        under_way = next(replies, Action.GREET) not in (Action.GREET, Action.CLOSE)
        return classify_courtesy(tagged.text, under_way=under_way) or (Event.THANKS if under_way else Event.GREETING)

    def _consents(self, conversation: Conversation, tagged: Tagged) -> bool:
        if (tagged.confidence if tagged.act == "AA" else 0) < self.settings.confirm_threshold:
            return False
        said = [message for message in conversation.transcript if message.speaker == "bot"]
        question, after_answer = (said[-1].text, said[-1].action is Action.INFORM) if said else ("", False)
        file = self.answers.file
        intent = file.intents[conversation.intent or ""]
        return is_plain_yes(tagged.text, intent, conversation.details, question, file.yes_words, after_answer)

    def _misses_question(self, conversation: Conversation, event: Event, crossed: bool) -> bool:
        """Whether the message would answer a question that the user has not seen. A correction still counts."""
        if conversation.state is State.ASKING:
            return crossed and event not in _WITHDRAWING
        if conversation.state is not State.CONFIRMING or event is not Event.ACCEPT:
            return False
        # The intents file may have changed since the question was asked.
        asked = next((message.text for message in reversed(conversation.transcript) if message.speaker == "bot"), "")
        intent = self.answers.file.intents[conversation.intent or ""]
        questions = (self.answers.confirmation(intent, conversation.details, language) for language in LANGUAGES)
        return crossed or not asked.startswith(tuple(questions))

    def _details(self, conversation: Conversation, event: Event, tagged: Tagged) -> DetailUpdate:
        """Return the message's update to the details of the pending intent."""
        confirming = conversation.state is State.CONFIRMING
        if conversation.state not in PENDING or (confirming and event is Event.ACCEPT):
            return DetailUpdate()
        text, intent = tagged.text, self.answers.file.intents[conversation.intent or ""]
        update = parse_update(intent, conversation.details, text, answering=True)
        if event in _WITHDRAWING:
            # "No, 70" is a correction only where the bot will ask again. Elsewhere it could carry the intent out.
            corrects = update.corrects or (confirming and event in (Event.REJECT, Event.INCORRECT))
            return update if intent.confirm and update.values and corrects else DetailUpdate()
        asked_for = self._intent_asked_for(event, text)
        if asked_for not in (None, conversation.intent) and not (update.corrects and update.values):
            return DetailUpdate()
        missing, whole = intent.missing(conversation.details), text.rstrip(".!。！ ")
        if not missing or missing[0] in update.values or (update.corrects and update.values):
            return update
        detail = intent.details[missing[0]]
        if not (whole and detail.any_answer) or is_plain_yes(text, intent, {}, "", self.answers.file.yes_words):
            return update
        if detail.type and (update or find_times(text)):
            return update
        # "12 High Street" is the address asked for, not a new amount; and a bare name is easily taken for a greeting.
        may_be_name = tagged.act == "OC" and not classify_courtesy(text, under_way=True)
        if event in (Event.STATEMENT, Event.UNSURE) or may_be_name:
            return DetailUpdate({missing[0]: whole})
        if tagged.act == "SR" and not (update.values or asked_for):  # "I want a cheaper plan" may be the reason
            return DetailUpdate({missing[0]: whole})
        return update

    def _intent_asked_for(self, event: Event, text: str) -> str | None:
        # A name says nothing of an intent, though a classifier may find one in it.
        sentence = len(text.split()) > _LONGEST_NAME or (guess_language(text) == "zh" and len(text) > 2 * _LONGEST_NAME)
        if event is Event.REQUEST:
            return self.answers.find_intent([text], self.settings.intent_threshold)
        if event in (Event.STATEMENT, Event.UNSURE) and sentence:
            return self.answers.find_intent([text], _INTERRUPTING)
        return None

    def _follow_language(self, conversation: Conversation, text: str) -> None:
        language = guess_language(text) if conversation.language else guess_language(text, least_evidence=1)
        if language in self.answers.file.languages:
            conversation.language = language

    def _fire(
        self, conversation: Conversation, event: Event, tagged: Tagged | None = None, update: DetailUpdate | None = None
    ) -> Outcome:
        text = tagged.text if tagged else ""
        steps = Steps(self.answers, self.settings, conversation, event, text, update or DetailUpdate())
        result = getattr(steps, TRANSITIONS[conversation.state, event])()
        now = self.clock()
        for reply in result.replies:
            conversation.transcript.append(Message(speaker="bot", text=reply, time=now, action=result.action))
        waits = {State.COLLECTING: self.settings.timeout} | dict.fromkeys(PENDING, self.settings.expiry)
        conversation.deadline = now + waits[conversation.state] if conversation.state in waits else None
        return Outcome(event, result.action, result.replies, conversation.state, result.intent, result.details, tagged)
