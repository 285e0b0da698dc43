"""What each step of the table does to a conversation, and what the bot says."""

from dataclasses import dataclass, field, replace

from latentgen.conversation.policy.answers import Answers, listing
from latentgen.conversation.policy.details.reading import Reading, read_details
from latentgen.conversation.policy.details.times import find_times
from latentgen.conversation.policy.intents import Intent, Wording, word
from latentgen.conversation.policy.languages import Language
from latentgen.conversation.policy.settings import PolicySettings
from latentgen.conversation.policy.state import Action, Conversation, Reason
from latentgen.conversation.policy.transitions import Event, State

_MOST_CONTEXT = 8  # statements
_QUESTIONS = (Action.ASK, Action.CONFIRM)


@dataclass(frozen=True)
class Move:
    action: Action
    replies: tuple[str, ...] = ()
    intent: str | None = None
    details: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Steps:
    """The handlers for one event in one conversation, with a method for each `Step`."""

    answers: Answers
    settings: PolicySettings
    conversation: Conversation
    event: Event
    text: str = ""
    given: Reading = field(default_factory=Reading)  # what the text says of the details

    def greet(self) -> Move:
        return self._settle(State.LISTENING, Action.GREET, "greeting")

    def invite(self) -> Move:
        return self._settle(State.LISTENING, Action.GREET, "invitation")

    def welcome(self) -> Move:
        return self._settle(State.OFFERING, Action.OFFER, "welcome")

    def offer_more(self) -> Move:
        return self._settle(State.OFFERING, Action.OFFER, "anything_else")

    def cancel(self) -> Move:
        return self._settle(State.OFFERING, Action.CANCEL, "cancelled")

    def close(self) -> Move:
        return self._afresh(State.CLOSED, Action.CLOSE, "goodbye")

    def expire(self) -> Move:
        return self._afresh(State.CLOSED, Action.CLOSE, "expired")

    def resume(self) -> Move:
        return self._afresh(State.OFFERING, Action.OFFER, "resumed")

    def collect(self) -> Move:
        context = [*self.conversation.context, self.text][-_MOST_CONTEXT:]
        self._enter(State.COLLECTING)
        self.conversation.context = context
        return Move(Action.LISTEN)

    def answer(self) -> Move:
        return self._answer([*self.conversation.context, self.text])

    def answer_context(self) -> Move:
        return self._answer(self.conversation.context or [self.text])

    def digress(self) -> Move:
        name = self.answers.find_intent([self.text], self.settings.intent_threshold)
        if name is None or name == self.conversation.intent:
            return self.ask_again()
        intent = self.answers.file.intents[name]
        if intent.is_immediate:  # a question on the side, after which the pending one still stands
            return Move(Action.INFORM, (self._word(intent.answer), *self.remind().replies), name)
        return self._begin(name, [self.text])

    def fill(self) -> Move:
        conversation, was_confirming = self.conversation, self.conversation.state is State.CONFIRMING
        conversation.details = self.given.apply(conversation.details)
        if self.given.values:
            conversation.clarifications = 0
        elif hand_over := self._give_up():
            return hand_over
        move = self._advance()
        if was_confirming and move.action is Action.CONFIRM:  # a file's question may leave out what has changed
            unseen = {name: value for name, value in self.given.values.items() if value not in move.replies[-1]}
            move = replace(move, replies=(move.replies[-1] + listing(unseen),))
        return replace(move, replies=(*self._notices(self.given, [self.text]), *move.replies))

    def carry_out(self) -> Move:
        self.conversation.clarifications = 0
        return self._advance(confirmed=True)

    def remind(self) -> Move:
        conversation, intent = self.conversation, self._intent
        if missing := intent.missing(conversation.details):
            conversation.state = State.ASKING
            return self._about_intent(Action.ASK, self._word(intent.details[missing[0]].ask))
        conversation.state = State.CONFIRMING
        question = self.answers.confirmation(intent, conversation.details, self._language)
        return self._about_intent(Action.CONFIRM, question)

    def ask_again(self) -> Move:
        notices = self._notices(Reading(), [self.text]) or [self._phrase("missed")]
        return self._give_up() or self._about_intent(Action.CLARIFY, *notices, *self.remind().replies)

    def clarify(self) -> Move:
        if self.event is Event.INCORRECT and self.conversation.state is State.ANSWERED:
            self.conversation.wrong_intent = self.conversation.intent
        return self._give_up() or self._settle(State.LISTENING, Action.CLARIFY, "misunderstood")

    def hand_over(self, reason: Reason = "feedback") -> Move:
        self.conversation.hand_over_reason = reason
        return self._settle(State.HANDED_OVER, Action.HAND_OVER, "hand_over")

    def stay_silent(self) -> Move:
        return Move(Action.SILENT)

    def _answer(self, texts: list[str]) -> Move:
        conversation = self.conversation
        name = self.answers.find_intent(texts, self.settings.intent_threshold)
        wrong, conversation.wrong_intent = conversation.wrong_intent, None
        if name is not None and name != wrong:
            return self._begin(name, texts)
        said = [message.text for message in conversation.transcript]
        unanswered = len(conversation.context) + bool(self.text)
        if reply := self.answers.generate(" ".join(texts), said[: len(said) - unanswered]):
            self._enter(State.ANSWERED)
            return Move(Action.INFORM, (reply,))
        return self._give_up() or self._settle(State.LISTENING, Action.CLARIFY, "not_understood")

    def _begin(self, name: str, texts: list[str]) -> Move:
        self._enter(State.ASKING)
        self.conversation.intent = name
        reading = Reading()
        for text in texts:  # a later value replaces an earlier one
            reading = read_details(self._intent, self.conversation.details, text) or replace(reading, doubted=())
            self.conversation.details = reading.apply(self.conversation.details)
        notices, move = self._notices(replace(reading, doubted=()), texts), self._advance()
        return replace(move, replies=(*notices, *move.replies)) if move.action in _QUESTIONS else move

    def _notices(self, reading: Reading, texts: list[str]) -> list[str]:
        """Return the phrases that tell the user, before the next question, what the bot will not act on."""
        names = ["one_at_a_time"] if reading.several else ["unclear_change"] if reading.doubted else []
        if self._intent.takes_no_time and any(map(find_times, texts)):
            names.append("only_now")
        return list(map(self._phrase, names))

    def _advance(self, *, confirmed: bool = False) -> Move:
        intent = self._intent
        if intent.missing(self.conversation.details) or (intent.confirm and not confirmed):
            return self.remind()
        self.conversation.state = State.ANSWERED
        move = self._about_intent(Action.INFORM, self._word(intent.answer))
        if intent.hand_over:
            return Move(Action.HAND_OVER, move.replies + self.hand_over("intent").replies, move.intent, move.details)
        return move

    def _give_up(self) -> Move | None:
        """Count one more clarification, and hand over if that is too many."""
        self.conversation.clarifications += 1
        if self.conversation.problems > self.settings.max_problems:
            return self.hand_over("problems")
        if self.conversation.clarifications > self.settings.max_clarifications:
            return self.hand_over("clarifications")
        return None

    def _afresh(self, state: State, action: Action, phrase: str) -> Move:
        self.conversation.clarifications = self.conversation.problems = 0
        self.conversation.wrong_intent = self.conversation.hand_over_reason = None
        return self._settle(state, action, phrase)

    def _settle(self, state: State, action: Action, phrase: str) -> Move:
        self._enter(state)
        return Move(action, (self._phrase(phrase),))

    def _enter(self, state: State) -> None:
        """Change state, and clear the collected statements, the intent and its details."""
        conversation = self.conversation
        conversation.state, conversation.context, conversation.intent, conversation.details = state, [], None, {}

    def _about_intent(self, action: Action, *replies: str) -> Move:
        return Move(action, replies, self.conversation.intent, dict(self.conversation.details))

    def _word(self, wording: Wording) -> str:
        return word(wording, self._language, self.conversation.details)

    def _phrase(self, name: str) -> str:
        return self.answers.phrase(name, self._language)

    @property
    def _language(self) -> Language:
        return self.settings.language or self.conversation.language or self.answers.file.languages[0]

    @property
    def _intent(self) -> Intent:
        return self.answers.file.intents[self.conversation.intent or ""]
