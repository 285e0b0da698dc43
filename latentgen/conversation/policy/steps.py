"""What each step of the table does to a conversation, and what the bot says."""

from dataclasses import dataclass, field, replace

from latentgen.conversation.policy.answers import Answers, format_details
from latentgen.conversation.policy.details.times import find_times
from latentgen.conversation.policy.details.updates import DetailUpdate, parse_update
from latentgen.conversation.policy.intents import Intent, Wording, render
from latentgen.conversation.policy.languages import Language
from latentgen.conversation.policy.settings import PolicySettings
from latentgen.conversation.policy.state import Action, Conversation, Reason
from latentgen.conversation.policy.transitions import Event, State

_MOST_CONTEXT = 8  # statements
_QUESTIONS = (Action.ASK, Action.CONFIRM)


@dataclass(frozen=True)
class StepResult:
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
    update: DetailUpdate = field(default_factory=DetailUpdate)  # what the text says of the details

    def greet(self) -> StepResult:
        return self._enter_and_say(State.LISTENING, Action.GREET, "greeting")

    def invite(self) -> StepResult:
        return self._enter_and_say(State.LISTENING, Action.GREET, "invitation")

    def welcome(self) -> StepResult:
        return self._enter_and_say(State.OFFERING, Action.OFFER, "welcome")

    def offer_more(self) -> StepResult:
        return self._enter_and_say(State.OFFERING, Action.OFFER, "anything_else")

    def cancel(self) -> StepResult:
        return self._enter_and_say(State.OFFERING, Action.CANCEL, "cancelled")

    def close(self) -> StepResult:
        return self._reset_and_say(State.CLOSED, Action.CLOSE, "goodbye")

    def expire(self) -> StepResult:
        return self._reset_and_say(State.CLOSED, Action.CLOSE, "expired")

    def resume(self) -> StepResult:
        return self._reset_and_say(State.OFFERING, Action.OFFER, "resumed")

    def collect(self) -> StepResult:
        context = [*self.conversation.context, self.text][-_MOST_CONTEXT:]
        self._enter(State.COLLECTING)
        self.conversation.context = context
        return StepResult(Action.LISTEN)

    def answer(self) -> StepResult:
        return self._answer([*self.conversation.context, self.text])

    def answer_context(self) -> StepResult:
        return self._answer(self.conversation.context or [self.text])

    def digress(self) -> StepResult:
        name = self.answers.find_intent([self.text], self.settings.intent_threshold)
        if name is None or name == self.conversation.intent:
            return self.ask_again()
        intent = self.answers.file.intents[name]
        if intent.is_immediate:  # a question on the side, after which the pending one still stands
            return StepResult(Action.INFORM, (self._render(intent.answer), *self.remind().replies), name)
        return self._begin(name, [self.text])

    def fill(self) -> StepResult:
        conversation, was_confirming = self.conversation, self.conversation.state is State.CONFIRMING
        conversation.details = self.update.apply(conversation.details)
        if self.update.values:
            conversation.clarifications = 0
        elif hand_over := self._count_clarification():
            return hand_over
        result = self._advance()
        if was_confirming and result.action is Action.CONFIRM:  # a file's question may leave out what has changed
            unseen = {name: value for name, value in self.update.values.items() if value not in result.replies[-1]}
            result = replace(result, replies=(result.replies[-1] + format_details(unseen),))
        return replace(result, replies=(*self._notices(self.update, [self.text]), *result.replies))

    def carry_out(self) -> StepResult:
        self.conversation.clarifications = 0
        return self._advance(confirmed=True)

    def remind(self) -> StepResult:
        conversation, intent = self.conversation, self._intent
        if missing := intent.missing(conversation.details):
            conversation.state = State.ASKING
            return self._about_intent(Action.ASK, self._render(intent.details[missing[0]].ask))
        conversation.state = State.CONFIRMING
        question = self.answers.confirmation(intent, conversation.details, self._language)
        return self._about_intent(Action.CONFIRM, question)

    def ask_again(self) -> StepResult:
        notices = self._notices(DetailUpdate(), [self.text]) or [self._phrase("missed")]
        return self._count_clarification() or self._about_intent(Action.CLARIFY, *notices, *self.remind().replies)

    def clarify(self) -> StepResult:
        if self.event is Event.INCORRECT and self.conversation.state is State.ANSWERED:
            self.conversation.wrong_intent = self.conversation.intent
        return self._count_clarification() or self._enter_and_say(State.LISTENING, Action.CLARIFY, "misunderstood")

    def hand_over(self, reason: Reason = "feedback") -> StepResult:
        self.conversation.hand_over_reason = reason
        return self._enter_and_say(State.HANDED_OVER, Action.HAND_OVER, "hand_over")

    def stay_silent(self) -> StepResult:
        return StepResult(Action.SILENT)

    def _answer(self, texts: list[str]) -> StepResult:
        conversation = self.conversation
        name = self.answers.find_intent(texts, self.settings.intent_threshold)
        wrong, conversation.wrong_intent = conversation.wrong_intent, None
        if name is not None and name != wrong:
            return self._begin(name, texts)
        said = [message.text for message in conversation.transcript]
        unanswered = len(conversation.context) + bool(self.text)
        if reply := self.answers.generate(" ".join(texts), said[: len(said) - unanswered]):
            self._enter(State.ANSWERED)
            return StepResult(Action.INFORM, (reply,))
        return self._count_clarification() or self._enter_and_say(State.LISTENING, Action.CLARIFY, "not_understood")

    def _begin(self, name: str, texts: list[str]) -> StepResult:
        self._enter(State.ASKING)
        self.conversation.intent = name
        update = DetailUpdate()
        for text in texts:  # a later value replaces an earlier one
            update = parse_update(self._intent, self.conversation.details, text) or replace(update, doubted=())
            self.conversation.details = update.apply(self.conversation.details)
        notices, result = self._notices(replace(update, doubted=()), texts), self._advance()
        return replace(result, replies=(*notices, *result.replies)) if result.action in _QUESTIONS else result

    def _notices(self, update: DetailUpdate, texts: list[str]) -> list[str]:
        """Return the phrases that tell the user, before the next question, what the bot will not act on."""
        names = ["one_at_a_time"] if update.several else ["unclear_change"] if update.doubted else []
        if self._intent.cannot_be_scheduled and any(map(find_times, texts)):
            names.append("only_now")
        return list(map(self._phrase, names))

    def _advance(self, *, confirmed: bool = False) -> StepResult:
        intent = self._intent
        if intent.missing(self.conversation.details) or (intent.confirm and not confirmed):
            return self.remind()
        self.conversation.state = State.ANSWERED
        result = self._about_intent(Action.INFORM, self._render(intent.answer))
        if intent.hand_over:
            return replace(result, action=Action.HAND_OVER, replies=result.replies + self.hand_over("intent").replies)
        return result

    def _count_clarification(self) -> StepResult | None:
        """Count one more clarification, and hand over if that is too many."""
        self.conversation.clarifications += 1
        if self.conversation.problems > self.settings.max_problems:
            return self.hand_over("problems")
        if self.conversation.clarifications > self.settings.max_clarifications:
            return self.hand_over("clarifications")
        return None

    def _reset_and_say(self, state: State, action: Action, phrase: str) -> StepResult:
        self.conversation.clarifications = self.conversation.problems = 0
        self.conversation.wrong_intent = self.conversation.hand_over_reason = None
        return self._enter_and_say(state, action, phrase)

    def _enter_and_say(self, state: State, action: Action, phrase: str) -> StepResult:
        self._enter(state)
        return StepResult(action, (self._phrase(phrase),))

    def _enter(self, state: State) -> None:
        """Change state, and clear the collected statements, the intent and its details."""
        conversation = self.conversation
        conversation.state, conversation.context, conversation.intent, conversation.details = state, [], None, {}

    def _about_intent(self, action: Action, *replies: str) -> StepResult:
        return StepResult(action, replies, self.conversation.intent, dict(self.conversation.details))

    def _render(self, wording: Wording) -> str:
        return render(wording, self._language, self.conversation.details)

    def _phrase(self, name: str) -> str:
        return self.answers.phrase(name, self._language)

    @property
    def _language(self) -> Language:
        return self.settings.language or self.conversation.language or self.answers.file.languages[0]

    @property
    def _intent(self) -> Intent:
        return self.answers.file.intents[self.conversation.intent or ""]
