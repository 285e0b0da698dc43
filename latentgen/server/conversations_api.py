"""The endpoints of managed conversations."""

import asyncio
from contextlib import suppress
from itertools import chain, repeat
from typing import Annotated

from fastapi import APIRouter, Path, Query, Request
from pydantic import AfterValidator, BaseModel, ConfigDict, Field

from latentgen.candidate import Candidate
from latentgen.conversation.policy import transitions
from latentgen.conversation.policy.answers import EARLIER_TURNS
from latentgen.conversation.policy.state import Action, Conversation, Message, Reason
from latentgen.corpus.bags import Bag
from latentgen.corpus.turns import legible
from latentgen.server.conversation_service import ConversationService
from latentgen.server.errors import ApiError
from latentgen.server.generation import MOST_BATCHES, Generation, Options

_NAME = r"^[\w@:+-][\w@:+.-]{0,127}$"
_LARGEST_NUMBER = 2**63 - 1  # SQLite's
_NOTHING_TO_ANSWER = ("FI", "FW", None)  # complaints, and what the bot has not read

Name = Annotated[str, Path(pattern=_NAME, description="Your own name for the conversation.")]


def _not_blank(text: str) -> str:
    if not legible(text):
        raise ValueError("The message is blank")
    return text


class Turn(BaseModel):
    model_config = ConfigDict(extra="forbid", json_schema_extra={"examples": [{"text": "Hello"}]})

    text: Annotated[str, Field(max_length=2000, description="The user's message."), AfterValidator(_not_blank)]
    seen: int | None = Field(
        None, ge=0, le=_LARGEST_NUMBER, description="The last event `id` that the user had seen when they wrote it."
    )


class Event(BaseModel):
    """A message, a time-out or a release, and what it led to."""

    id: int
    conversation: str
    time: float
    text: str | None
    act: str | None
    confidence: float | None
    event: transitions.Event
    action: Action
    replies: list[str]
    state: transitions.State
    intent: str | None
    details: dict[str, str]
    reason: Reason | None


class TurnResponse(Event):
    overdue: list[Event] = Field(description="A time-out that fired just before this message was read.")


class Handover(BaseModel):
    conversation: str
    since: float
    reason: Reason | None
    transcript: list[Message]
    suggestions: list[Candidate]


def conversations_api(service: ConversationService, generation: Generation) -> APIRouter:
    router = APIRouter(prefix="/v1")

    @router.post("/conversations/{name}/turns")
    async def send_turn(name: Name, body: Turn) -> TurnResponse:
        """Give the bot a user's message, and get its action and any replies. The first turn starts the conversation."""
        *overdue, own = await service.hear(name, body.text, body.seen)
        return TurnResponse.model_validate(own | {"overdue": overdue})

    @router.get("/events")
    async def events(
        after: Annotated[int, Query(ge=0, le=_LARGEST_NUMBER, description="The last event `id` that you have.")] = 0,
        conversation: Annotated[str | None, Query(pattern=_NAME, description="Only this conversation's.")] = None,
        wait: Annotated[float, Query(ge=0, le=60, description="Seconds to wait, if there is none yet.")] = 0,
    ) -> list[Event]:
        """All that has happened, oldest first. This is how to collect the replies that time-outs make."""
        return list(map(Event.model_validate, await service.events(after, conversation, wait)))

    @router.get("/handovers")
    async def handovers(
        request: Request,
        n: Annotated[int, Query(ge=0, le=10, description="Suggested replies for each.")] = 3,
        limit: Annotated[int, Query(ge=1, le=100, description="The most to list.")] = 20,
        offset: Annotated[int, Query(ge=0, le=_LARGEST_NUMBER, description="How many to skip.")] = 0,
    ) -> list[Handover]:
        """The conversations that await a person, longest wait first, with transcripts and suggested replies."""
        waiting = await asyncio.to_thread(service.store.waiting, limit, offset)
        bags, options = [_unanswered(conversation.transcript) for _, _, conversation in waiting], Options(n=n + 1)
        size, suggested = MOST_BATCHES * generation.plan(options).posts_at_once, []
        with suppress(ApiError):  # under overload, staff must still see who is waiting
            for start in range(0, len(bags) if n else 0, size):
                suggested += await generation.answer_while_connected(request, bags[start : start + size], options)

        def describe(name: str, since: float, conversation: Conversation, replies: list[Candidate]) -> Handover:
            reason, transcript = conversation.hand_over_reason, conversation.transcript
            said = {message.text for message in transcript}  # what the bot answered has already failed to help
            replies = [reply for reply in replies if reply.text not in said][:n]
            return Handover(conversation=name, since=since, reason=reason, transcript=transcript, suggestions=replies)

        return [describe(*each, replies) for each, replies in zip(waiting, chain(suggested, repeat([])), strict=False)]

    @router.post("/conversations/{name}/release")
    async def release(name: Name) -> Event:
        """Give a conversation back to the bot."""
        return Event.model_validate((await service.release(name))[-1])

    @router.get("/conversations/{name}")
    async def read_conversation(name: Name) -> Conversation:
        """A conversation's state and transcript."""
        return await service.read(name)

    @router.delete("/conversations/{name}", status_code=204)
    async def delete_conversation(name: Name) -> None:
        """Erase a conversation and its events."""
        await service.delete(name)

    return router


def no_conversations_api() -> APIRouter:
    router = APIRouter(prefix="/v1", include_in_schema=False)

    async def refuse() -> None:
        raise ApiError(404, "This server holds no conversations. Start it with --conversations, --acts or --intents.")

    for path in ("/conversations/{rest:path}", "/events", "/handovers"):
        router.add_api_route(path, refuse, methods=["GET", "POST", "DELETE"])
    return router


def _unanswered(transcript: list[Message]) -> Bag:
    """Return the user's last message that is not a complaint about the bot, with its context."""
    users = [place for place, message in enumerate(transcript) if message.speaker == "user"]
    place = max((place for place in users if transcript[place].act not in _NOTHING_TO_ANSWER), default=users[-1])
    return Bag(transcript[place].text, context=tuple(message.text for message in transcript[:place][-EARLIER_TURNS:]))
