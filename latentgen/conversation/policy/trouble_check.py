"""Running the trouble detector on a live conversation."""

from collections.abc import Sequence
from typing import Any, Protocol

from latentgen.conversation.policy.state import Action, Message
from latentgen.conversation.trouble.turns import Turn

_QUESTIONS = {Action.INFORM: "I", Action.CONFIRM: "E", Action.OFFER: "Y", Action.CANCEL: "Y", Action.CLARIFY: "M"}
_INTERPRETATIONS = (Action.INFORM, Action.ASK, Action.CONFIRM)
_TURNS_IN_VIEW = 7  # the six of the longest history of questions, and the next


class Detector(Protocol):
    def detect(self, turns: Sequence[Turn]) -> Sequence[Any]: ...


def as_turns(transcript: Sequence[Message]) -> list[Turn]:
    """A turn for each of the user's messages, with what the bot had said since the one before."""
    turns: list[Turn] = []
    prompts: list[Message] = []
    for message in transcript:
        if message.speaker == "bot":
            prompts.append(message)
            continue
        system = " ".join(prompt.text for prompt in prompts)
        question = _QUESTIONS.get(prompts[-1].action or Action.GREET, "O") if prompts else "O"
        repeated = prompts and turns and turns[-1].system.endswith(prompts[-1].text)
        turns.append(Turn("live", len(turns), question + ("R" if repeated else ""), system, (message.text,)))
        prompts = []
    return turns


def previous_turn_went_wrong(detector: Detector, transcript: Sequence[Message]) -> bool:
    """Whether the bot misread the turn before the user's latest, judged by its reply and the user's reaction.

    A turn that the bot has already asked about, or has not acted on, is not judged.
    """
    if len(transcript) < 3 or transcript[-2].action not in _INTERPRETATIONS:
        return False
    return bool(detector.detect(as_turns(transcript)[-_TURNS_IN_VIEW:])[-2].problem)
