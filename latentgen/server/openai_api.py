"""The endpoints that OpenAI's clients call."""

import asyncio
import json
import secrets
import time
import uuid
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Request, Response
from fastapi.responses import JSONResponse
from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from latentgen.candidate import Candidate
from latentgen.corpus.bags import Bag
from latentgen.errors import UserError
from latentgen.server.cutting import cut
from latentgen.server.generation import Generation, Options, Text
from latentgen.text.language import Language

_LOWEST_TEMPERATURE, _LOWEST_TOP_P = 0.05, 1e-9
_COUNTED_CHARACTERS = 4000  # at the end of a dialogue; tagging a whole large request would hold up the server
_PATTERNS_SHOWN = 100


def _text_of(content: Any) -> Any:
    if not isinstance(content, list):
        return "" if content is None else content
    if not all(isinstance(part, dict) and isinstance(part.get("text"), str) for part in content):
        raise ValueError("This model reads only text")
    return " ".join(part["text"] for part in content)


def _as_list(stop: Any) -> Any:
    return [stop] if isinstance(stop, str) else stop


class StreamOptions(BaseModel):
    include_usage: bool | None = Field(False, description="Send `usage` in a last chunk.")


class ChatMessage(BaseModel):
    role: Literal["user", "assistant", "system", "developer", "tool", "function"]
    content: Annotated[Text, BeforeValidator(_text_of, json_schema_input_type=str | list[dict] | None)] = ""


class ChatRequest(Options):
    # Clients send many fields that mean nothing to this kind of model.
    model_config = ConfigDict(
        extra="ignore", json_schema_extra={"examples": [{"messages": [{"role": "user", "content": "Any tea?"}]}]}
    )

    messages: list[ChatMessage] = Field(description="The last is the post, and the others its context.")
    stream: bool = Field(False, description="Send each finished reply as a server-sent event.")
    stream_options: StreamOptions = StreamOptions()
    seed: int = Field(
        default_factory=lambda: secrets.randbits(63), ge=-(2**63), lt=2**64, description="By default, a new one."
    )
    stop: Annotated[list[Text], BeforeValidator(_as_list, json_schema_input_type=str | list[str])] = Field(
        [], max_length=4, description="A reply is cut before the first of these."
    )
    temperature: float | None = Field(None, ge=0, le=2, description="The decoding setting.")
    top_p: float | None = Field(None, ge=0, le=1, description="The decoding setting.")
    max_tokens: int | None = Field(None, ge=1, description="A reply is cut after so many words.")
    max_completion_tokens: int | None = Field(None, ge=1, description="The same.")

    @model_validator(mode="before")
    @classmethod
    def _null_is_absent(cls, body: Any) -> Any:
        return {name: value for name, value in body.items() if value is not None} if isinstance(body, dict) else body

    def bag(self) -> Bag:
        spoken = [message for message in self.messages if message.role in ("user", "assistant")]
        if not spoken or spoken[-1].role != "user":
            raise UserError("messages: The last message must be the user's.")
        return Bag(spoken[-1].content, context=tuple(message.content for message in spoken[:-1] if message.content))

    def options(self) -> Options:
        settings = {
            "temperature": None if self.temperature is None else max(self.temperature, _LOWEST_TEMPERATURE),
            "top_p": None if self.top_p is None else max(self.top_p, _LOWEST_TOP_P),
        }
        given = {name: value for name, value in settings.items() if value is not None}
        repeats = 0 in (self.temperature, self.top_p) and "seed" not in self.model_fields_set
        return self.model_copy(update={"settings": given | self.settings, "seed": 0 if repeats else self.seed})

    def completion(self, candidates: Sequence[Candidate], language: Language) -> dict[str, Any]:
        """The `choices` and the `usage`."""
        most, stops = self.max_completion_tokens or self.max_tokens, list(filter(None, self.stop))
        choices, written, bag = [], 0, self.bag()
        for index, fields in enumerate(map(asdict, candidates)):
            text, reason, words = cut(fields.pop("text"), language, most, stops)
            message = {"role": "assistant", "content": text, "refusal": None}
            choices.append({"index": index, "message": message, "logprobs": None, "finish_reason": reason, **fields})
            written += words
        read = len(language.split(" ".join([*bag.context, bag.post])[-_COUNTED_CHARACTERS:]))
        usage = {"prompt_tokens": read, "completion_tokens": written, "total_tokens": read + written}
        return {"choices": choices, "usage": usage}


def openai_api(generation: Generation, name: str, has_conversations: bool) -> APIRouter:
    router, responder = APIRouter(), generation.responder
    blueprint, latent = responder.blueprint, responder.blueprint.latent
    description = {
        "id": name,
        "object": "model",
        "created": int(time.time()),
        "owned_by": "latentgen",
        "language": blueprint.config.language,
        "follows": latent.form,
        "reads_context": blueprint.config.reads_context,
        "tags": {tag: responder.language.tag_meanings.get(tag) for tag in latent.tags},
        "patterns": [each["tags"] for each in latent.summary().get("patterns", [])[:_PATTERNS_SHOWN]],
        "conversations": has_conversations,
    }

    @router.get("/v1/models")
    async def models() -> dict[str, Any]:
        """The one model that is served, with its language, tags and commonest patterns."""
        return {"object": "list", "data": [description]}

    @router.get("/v1/models/{any_name:path}")
    async def model(any_name: str) -> dict[str, Any]:
        """The same model, under any name."""
        return description

    @router.post("/v1/chat/completions")
    async def chat_completions(body: ChatRequest, request: Request) -> Response:
        """OpenAI's chat API. Each choice is a candidate, and also has its `pattern`, `sentence` and `score`."""
        (candidates,) = await generation.answer_while_connected(request, [body.bag()], body.options())
        if not candidates:  # clients take the first choice for granted
            raise UserError("No reply was found within the bans and limits.")
        head = {"id": f"chatcmpl-{uuid.uuid4().hex}", "created": int(time.time()), "model": name}
        completion = await asyncio.to_thread(body.completion, candidates, responder.language)
        if not body.stream:
            return JSONResponse(head | {"object": "chat.completion"} | completion)
        usage = completion["usage"] if body.stream_options.include_usage else None
        chunks = (head | {"object": "chat.completion.chunk"} | each for each in _chunks(completion["choices"], usage))
        events = [*map(json.dumps, chunks), "[DONE]"]
        return Response("".join(f"data: {event}\n\n" for event in events), media_type="text/event-stream")

    return router


def _chunks(choices: list[dict[str, Any]], usage: dict[str, int] | None) -> Iterator[dict[str, Any]]:
    for choice in choices:
        text = {"delta": choice.pop("message"), **choice, "finish_reason": None}
        end = {"index": choice["index"], "delta": {}, "logprobs": None, "finish_reason": choice["finish_reason"]}
        yield from ({"choices": [part]} | ({"usage": None} if usage else {}) for part in (text, end))
    if usage:
        yield {"choices": [], "usage": usage}
