"""The endpoints that OpenAI's clients call."""

import json
import time
import uuid
from collections.abc import Iterator
from dataclasses import asdict
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Request, Response
from fastapi.responses import JSONResponse
from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from latentgen.corpus.bags import Bag
from latentgen.errors import UserError
from latentgen.server.generation import Generation, Options, Text

_LOWEST_TEMPERATURE = 0.05
_PATTERNS_SHOWN = 100


def _text_of(content: Any) -> Any:
    if not isinstance(content, list):
        return "" if content is None else content
    if not all(isinstance(part, dict) and isinstance(part.get("text"), str) for part in content):
        raise ValueError("This model reads only text")
    return " ".join(part["text"] for part in content)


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
    temperature: float | None = Field(None, ge=0, le=2, description="The decoding setting.")
    top_p: float | None = Field(None, gt=0, le=1, description="The decoding setting.")
    max_tokens: int | None = Field(None, ge=1, description="The `max_words` setting.")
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
            "top_p": self.top_p,
            "max_words": self.max_completion_tokens or self.max_tokens,
        }
        given = {name: value for name, value in settings.items() if value is not None}
        return self.model_copy(update={"settings": given | self.settings})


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
        choices = []
        for index, fields in enumerate(map(asdict, candidates)):
            message = {"role": "assistant", "content": fields.pop("text")}
            choices.append({"index": index, "message": message, "finish_reason": "stop", **fields})
        if body.stream:
            return Response("".join(_events(head, choices)), media_type="text/event-stream")
        return JSONResponse(head | {"object": "chat.completion", "choices": choices})

    return router


def _events(head: dict[str, Any], choices: list[dict[str, Any]]) -> Iterator[str]:
    for choice in choices:
        text = {"delta": choice.pop("message"), **choice, "finish_reason": None}
        end = {"index": choice["index"], "delta": {}, "finish_reason": "stop"}
        for part in (text, end):
            yield f"data: {json.dumps(head | {'object': 'chat.completion.chunk', 'choices': [part]})}\n\n"
    yield "data: [DONE]\n\n"
