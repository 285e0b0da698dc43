"""The dialogue state of one conversation, as plain data."""

from enum import StrEnum, auto
from typing import Any, Literal, Self

from pydantic import BaseModel, ConfigDict, ValidationError

from latentgen.conversation.policy.languages import Language
from latentgen.conversation.policy.transitions import State
from latentgen.errors import UserError
from latentgen.files.versioned import check_version

FORMAT_VERSION = 1
Reason = Literal["feedback", "clarifications", "problems", "intent"]


class Action(StrEnum):
    """What the bot did."""

    GREET = auto()
    LISTEN = auto()  # it collected the text, and says nothing yet
    INFORM = auto()  # it answered; for an intent, every detail and any confirmation have been given
    ASK = auto()
    CONFIRM = auto()
    CANCEL = auto()
    OFFER = auto()
    CLARIFY = auto()
    CLOSE = auto()
    HAND_OVER = auto()
    SILENT = auto()


class _Stored(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)


class Message(_Stored):
    speaker: Literal["user", "bot"]
    text: str
    time: float
    act: str | None = None  # the user's
    confidence: float | None = None
    action: Action | None = None  # the bot's


class Conversation(_Stored):
    state: State = State.LISTENING
    deadline: float | None = None  # by the policy's clock: when `Policy.tick` has something to do
    language: Language | None = None
    context: list[str] = []  # statements not yet acted on
    intent: str | None = None  # pending, or just answered
    details: dict[str, str] = {}
    wrong_intent: str | None = None  # which the user has just said was not what they meant
    clarifications: int = 0  # since the last progress
    problems: int = 0  # turns that the trouble detector found
    hand_over_reason: Reason | None = None
    transcript: list[Message] = []

    def to_json(self) -> dict[str, Any]:
        return {"format_version": FORMAT_VERSION, **self.model_dump(mode="json", exclude_none=True)}

    @classmethod
    def from_json(cls, content: Any, origin: str = "The JSON") -> Self:
        version = content.get("format_version") if isinstance(content, dict) else None
        if not isinstance(version, int) or "transcript" not in content:
            raise UserError(f"{origin} is not a saved conversation.")
        check_version(origin, version, FORMAT_VERSION)
        try:
            return cls.model_validate({name: value for name, value in content.items() if name != "format_version"})
        except ValidationError as error:
            fault = error.errors()[0]
            raise UserError(f"{origin} is damaged ({'.'.join(map(str, fault['loc']))}: {fault['msg']}).") from None
