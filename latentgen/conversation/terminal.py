"""A conversation held over standard input and output."""

import json
import sys
from dataclasses import dataclass, field
from pathlib import Path

from latentgen.conversation.line_reader import LineReader
from latentgen.conversation.policy.manager import Outcome, Policy
from latentgen.conversation.policy.state import Action, Conversation
from latentgen.conversation.policy.transitions import PENDING, Event, State
from latentgen.errors import UserError
from latentgen.files.atomic import write_json
from latentgen.files.permissions import make_private
from latentgen.files.text import read_text
from latentgen.reports.console import open_console, plain

RELEASE, QUIT = "/release", "/quit"
_REASONS = {
    "feedback": "the user was not helped, or asked for a person",
    "clarifications": "too many clarifications",
    "problems": "too many problem turns",
    "intent": "this intent needs a person",
}


def open_conversation(path: Path | None) -> Conversation:
    """The saved conversation, or a new one. A file that holds anything else is refused, and so never overwritten."""
    if path is None:
        return Conversation()
    if not path.exists():
        if not path.parent.is_dir():
            raise UserError(f"There is no folder {path.parent} to save the conversation in.")
        return Conversation()
    try:
        content = json.loads(read_text(path))
    except (json.JSONDecodeError, RecursionError):
        raise UserError(f"{path} is not a saved conversation, or is cut short. Give a new file name.") from None
    conversation = Conversation.from_json(content, str(path))
    make_private(path)
    return conversation


@dataclass
class Chat:
    policy: Policy
    conversation: Conversation
    reader: LineReader
    state_file: Path | None = None
    show: bool = False
    as_json: bool = False
    _crossed: int = field(default=0, init=False)  # waiting lines that were typed before the last reply was shown

    def run(self) -> None:
        policy, conversation = self.policy, self.conversation
        if conversation.state is State.HANDED_OVER:
            self._note(f"A person has this conversation. Type {RELEASE} to give it back to the bot.")
        if outcomes := policy.tick(conversation):
            self._report(outcomes)
        elif conversation.state in PENDING and conversation.transcript and self.reader.is_terminal:
            self._crossed = self.reader.typed_ahead
            self._note(f"The bot had asked: {conversation.transcript[-1].text}")
        try:
            while (line := self._next_line()) != QUIT:
                self._report(self._handle_line(line))
        except EOFError:
            self._end_prompt()
        self._report(policy.flush(conversation))

    def _next_line(self) -> str | None:
        if self.reader.is_terminal:
            print("you> ", end="", file=sys.stderr, flush=True)
        deadline = self.conversation.deadline
        line = self.reader.line(None if deadline is None else deadline - self.policy.clock())
        return line if line is None else line.strip()

    def _handle_line(self, line: str | None) -> list[Outcome]:
        if line is None:
            self._end_prompt()
            return self.policy.tick(self.conversation)
        crossed, self._crossed = self._crossed > 0, max(self._crossed - 1, 0)
        if line != RELEASE:
            if line and not (self.reader.is_terminal or self.as_json):
                _print(f"you> {line}")
            return self.policy.hear(self.conversation, line, crossed=crossed)
        try:
            return self.policy.release(self.conversation)
        except UserError as error:
            self._note(str(error))
            return []

    def _report(self, outcomes: list[Outcome]) -> None:
        if outcomes and self.state_file:
            write_json(self.state_file, self.conversation.to_json(), private=True)
        if any(outcome.replies for outcome in outcomes):
            self._crossed = self.reader.typed_ahead
        for outcome in outcomes:
            if self.as_json:
                print(json.dumps(self._row(outcome), ensure_ascii=False), flush=True)
            else:
                self._print_outcome(outcome)

    def _row(self, outcome: Outcome) -> dict[str, object]:
        row = outcome.to_json()
        if outcome.action is Action.HAND_OVER:
            row["reason"] = self.conversation.hand_over_reason
            row["transcript"] = self.conversation.to_json()["transcript"]
        return row

    def _print_outcome(self, outcome: Outcome) -> None:
        if self.show:
            heard = f"{outcome.tagged.act} {outcome.tagged.confidence:.2f}, " if outcome.tagged else ""
            about = f" {outcome.intent}" if outcome.intent else ""
            _print(f"     [{heard}{outcome.event}: {outcome.action}{about} -> {outcome.state}]")
        for reply in outcome.replies:
            _print(f"bot> {reply}")
        if outcome.action is Action.HAND_OVER:
            _print(f"--- Handed over: {_REASONS[self.conversation.hand_over_reason or 'feedback']}. The person gets:")
            for message in self.conversation.transcript:
                _print(f"  | {message.speaker}: {message.text}")
        if outcome.action is Action.HAND_OVER or (outcome.event is Event.MESSAGE and self.reader.is_terminal):
            self._note(f"The bot is silent until you type {RELEASE}.")
        elif outcome.action is Action.LISTEN and self.reader.is_terminal:
            self._note(f"(listening: go on, or wait {self.policy.settings.timeout:g} s)")

    def _end_prompt(self) -> None:
        if self.reader.is_terminal:
            print(file=sys.stderr)

    def _note(self, text: str) -> None:
        open_console(stderr=True).print(plain(text, "dim"), soft_wrap=True)


def _print(text: str) -> None:
    print("\n     ".join(plain(line).plain for line in text.split("\n")), flush=True)
