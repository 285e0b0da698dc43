"""The policy: it turns messages and time into events, and looks each up in the table."""

import time
from collections.abc import Callable
from dataclasses import asdict, dataclass, field
from typing import Any

from latentgen.conversation.acts.taxonomy import Tagged
from latentgen.conversation.policy.answers import Answers, Tagger
from latentgen.conversation.policy.courtesies import courtesy, qualified
from latentgen.conversation.policy.languages import guess_language
from latentgen.conversation.policy.problems import Detector, previous_turn_went_wrong
from latentgen.conversation.policy.settings import PolicySettings
from latentgen.conversation.policy.state import Action, Conversation, Message
from latentgen.conversation.policy.steps import Steps
from latentgen.conversation.policy.transitions import PENDING, TRANSITIONS, Event, State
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
# The user's own word on how it went outranks a detector's.
_SETTLING = (Event.ACCEPT, Event.HALF_ACCEPT, Event.DETAIL, Event.THANKS, Event.GOODBYE, Event.WEAK)
_WITHDRAWING = (Event.REJECT, Event.INCORRECT, Event.GOODBYE, Event.WEAK)
_LONGEST_NAME = 2  # words, of about two characters in Chinese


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
    """It keeps nothing between calls, so one serves many conversations. A call changes the one that it is given."""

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

    def hear(self, conversation: Conversation, text: str) -> list[Outcome]:
        """Take a user's message. Its outcome is last, after that of a time-out that was overdue. A blank has none."""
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
        if outcomes and conversation.state in PENDING and event not in _WITHDRAWING:
            return [*outcomes, self._fire(conversation, Event.CROSSED, tagged)]
        if given := self._details(conversation, event, tagged):
            event = Event.DETAIL
        else:  # a name or a number says nothing of the language
            self._follow_language(conversation, text)
        settled = event in _SETTLING or (event is Event.REJECT and conversation.state in PENDING)
        if self.trouble and not settled and previous_turn_went_wrong(self.trouble, conversation.transcript):
            conversation.problems += 1
            if event is not Event.INCORRECT and (conversation.state, Event.TROUBLE) in TRANSITIONS:
                event = Event.TROUBLE
        if conversation.state is State.ANSWERED and event not in (Event.INCORRECT, Event.TROUBLE):
            conversation.clarifications = 0  # only now is the answer known to have been of use
        return [*outcomes, self._fire(conversation, event, tagged, given)]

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
        if tagged.confidence < self.settings.threshold:
            return Event.UNSURE
        if tagged.act == "AA" and conversation.state is State.CONFIRMING:  # what follows may not be undone
            hedged = qualified(tagged.text, conversation.details.values())
            return Event.HALF_ACCEPT if hedged or tagged.confidence < self.settings.confirm_threshold else Event.ACCEPT
        if tagged.act != "OC":
            return _EVENTS[tagged.act]
        replies = (message.action for message in reversed(conversation.transcript) if message.action)
        under_way = next(replies, Action.GREET) not in (Action.GREET, Action.CLOSE)
        return courtesy(tagged.text, under_way=under_way) or (Event.THANKS if under_way else Event.GREETING)

    def _details(self, conversation: Conversation, event: Event, tagged: Tagged) -> dict[str, str]:
        """What the text gives or corrects of the pending intent. "Yes, but make it 70" is not a yes."""
        if conversation.state not in PENDING:
            return {}
        # "No, 70" is a correction only where the bot will ask again. Elsewhere it could carry the intent out.
        corrects = conversation.state is State.CONFIRMING and event in (Event.REJECT, Event.INCORRECT)
        if event in _WITHDRAWING and not corrects:
            return {}
        text, intent = tagged.text, self.answers.file.intents[conversation.intent or ""]
        # A name says nothing of an intent, though a classifier may find one in it.
        sentence = len(text.split()) > _LONGEST_NAME or (guess_language(text) == "zh" and len(text) > 2 * _LONGEST_NAME)
        may_digress = event is Event.REQUEST or (event in (Event.STATEMENT, Event.UNSURE) and sentence)
        threshold = self.settings.intent_threshold if event is Event.REQUEST else self.settings.confirm_threshold
        asked_for = self.answers.find_intent([text], threshold) if may_digress else None
        if asked_for not in (None, conversation.intent):
            return {}
        missing = intent.missing(conversation.details)
        found = intent.find([*missing, *(name for name in intent.details if name not in missing)], text)
        changed = {name: value for name, value in found.items() if conversation.details.get(name) != value}
        whole = text.rstrip(".!。！ ")
        if not missing or missing[0] in found or not intent.details[missing[0]].any_answer or not whole:
            return changed
        # "12 High Street" is the address asked for, not a new amount; and a bare name is easily taken for a greeting.
        if event in (Event.STATEMENT, Event.UNSURE) or (tagged.act == "OC" and not courtesy(text, under_way=True)):
            return {missing[0]: whole}
        if tagged.act == "SR" and not (changed or asked_for):  # "I want a cheaper plan" may be the reason asked for
            return {missing[0]: whole}
        return changed

    def _follow_language(self, conversation: Conversation, text: str) -> None:
        language = guess_language(text) if conversation.language else guess_language(text, least_evidence=1)
        if language in self.answers.file.languages:
            conversation.language = language

    def _fire(
        self,
        conversation: Conversation,
        event: Event,
        tagged: Tagged | None = None,
        given: dict[str, str] | None = None,
    ) -> Outcome:
        steps = Steps(self.answers, self.settings, conversation, event, tagged.text if tagged else "", given or {})
        move = getattr(steps, TRANSITIONS[conversation.state, event])()
        now = self.clock()
        conversation.transcript += [Message(speaker="bot", text=x, time=now, action=move.action) for x in move.replies]
        waits = {State.COLLECTING: self.settings.timeout} | dict.fromkeys(PENDING, self.settings.expiry)
        conversation.deadline = now + waits[conversation.state] if conversation.state in waits else None
        return Outcome(event, move.action, move.replies, conversation.state, move.intent, move.details, tagged)
