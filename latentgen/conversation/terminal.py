"""A conversation held over standard input and output."""

import json
import os
import queue
import sys
import threading
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from latentgen.conversation.policy.manager import Outcome, Policy
from latentgen.conversation.policy.state import Action, Conversation
from latentgen.conversation.policy.transitions import Event, State
from latentgen.errors import UserError
from latentgen.files.atomic import write_json
from latentgen.files.text import decode, iter_lines, read_text
from latentgen.reports.terminal import open_console, plain

RELEASE, QUIT = "/release", "/quit"
_CHUNK = 1 << 20
_LONGEST_WAIT = 3600.0  # seconds; a lock cannot wait for any time at all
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
    return Conversation.from_json(content, str(path))


class Keyboard:
    """Lines of input, read by a thread so that waiting for one can time out, on any system."""

    def __init__(self, descriptor: int) -> None:
        self.is_terminal = os.isatty(descriptor)
        self._descriptor = descriptor
        self._lines: queue.SimpleQueue[str | Exception] = queue.SimpleQueue()
        threading.Thread(target=self._read, daemon=True).start()

    def line(self, timeout: float | None) -> str | None:
        """None if the time ran out first. Raises EOFError at the end."""
        try:
            line = self._lines.get(timeout=None if timeout is None else min(max(timeout, 0), _LONGEST_WAIT))
        except queue.Empty:
            return None
        if isinstance(line, Exception):
            raise line
        return line

    def _read(self) -> None:
        try:
            for block in self._blocks():
                for line in iter_lines(self._decode(block).replace("\r\n", "\n").replace("\r", "\n")):
                    self._lines.put(line)
            self._lines.put(EOFError())
        except Exception as error:  # for the main thread to raise, or it would wait for ever
            self._lines.put(error)

    def _blocks(self) -> Iterator[bytes]:
        # Not sys.stdin: a thread that holds its lock at exit aborts Python.
        block = b""
        while chunk := os.read(self._descriptor, _CHUNK):
            block += chunk
            if block.endswith((b"\n", b"\n\0")):
                yield block
                block = b""
        yield block

    def _decode(self, block: bytes) -> str:
        if self.is_terminal:
            return block.decode(os.device_encoding(self._descriptor) or "utf-8", "replace")
        text = block.decode("utf-8-sig", "replace")
        # One short line is too little to detect an encoding from, so UTF-8 is taken at its word.
        return decode(block, "standard input") if "\ufffd" in text or "\0" in text else text


@dataclass
class Chat:
    policy: Policy
    conversation: Conversation
    keyboard: Keyboard
    state_file: Path | None = None
    show: bool = False
    as_json: bool = False

    def run(self) -> None:
        policy, conversation = self.policy, self.conversation
        if conversation.state is State.HANDED_OVER:
            self._note(f"A person has this conversation. Type {RELEASE} to give it back to the bot.")
        self._report(policy.tick(conversation))
        try:
            while (line := self._next_line()) != QUIT:
                self._report(self._take(line))
        except EOFError:
            self._end_prompt()
        self._report(policy.flush(conversation))

    def _next_line(self) -> str | None:
        if self.keyboard.is_terminal:
            print("you> ", end="", file=sys.stderr, flush=True)
        deadline = self.conversation.deadline
        line = self.keyboard.line(None if deadline is None else deadline - self.policy.clock())
        return line if line is None else line.strip()

    def _take(self, line: str | None) -> list[Outcome]:
        if line is None:
            self._end_prompt()
            return self.policy.tick(self.conversation)
        if line != RELEASE:
            if line and not (self.keyboard.is_terminal or self.as_json):
                _print(f"you> {line}")
            return self.policy.hear(self.conversation, line)
        try:
            return self.policy.release(self.conversation)
        except UserError as error:
            self._note(str(error))
            return []

    def _report(self, outcomes: list[Outcome]) -> None:
        if outcomes and self.state_file:
            write_json(self.state_file, self.conversation.to_json())
        for outcome in outcomes:
            if self.as_json:
                print(json.dumps(self._row(outcome), ensure_ascii=False), flush=True)
            else:
                self._tell(outcome)

    def _row(self, outcome: Outcome) -> dict[str, object]:
        row = outcome.to_json()
        if outcome.action is Action.HAND_OVER:
            row |= {
                "reason": self.conversation.hand_over_reason,
                "transcript": self.conversation.to_json()["transcript"],
            }
        return row

    def _tell(self, outcome: Outcome) -> None:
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
        if outcome.action is Action.HAND_OVER or (outcome.event is Event.MESSAGE and self.keyboard.is_terminal):
            self._note(f"The bot is silent until you type {RELEASE}.")
        elif outcome.action is Action.LISTEN and self.keyboard.is_terminal:
            self._note(f"(listening: go on, or wait {self.policy.settings.timeout:g} s)")

    def _end_prompt(self) -> None:
        if self.keyboard.is_terminal:
            print(file=sys.stderr)

    def _note(self, text: str) -> None:
        open_console(stderr=True).print(plain(text, "dim"), soft_wrap=True)


def _print(text: str) -> None:
    print("\n     ".join(plain(line).plain for line in text.split("\n")), flush=True)
