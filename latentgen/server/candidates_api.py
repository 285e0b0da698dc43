"""`POST /v1/candidates`."""

import asyncio
from collections.abc import Sequence
from typing import Annotated, Any, Self

from fastapi import APIRouter, Request
from fastapi.responses import JSONResponse
from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from latentgen.candidate import Candidate
from latentgen.corpus.bags import Bag
from latentgen.reports.listing import json_row
from latentgen.reports.patterns import align, asked_pattern, pattern_note
from latentgen.server.errors import ApiError
from latentgen.server.generation import Generation, Options, Text
from latentgen.server.guards import MOST_BODY_BYTES
from latentgen.text.language import Language

MOST_POSTS = 256


class Post(BaseModel):
    model_config = Options.model_config

    post: Text
    context: list[Text] = []


def _as_post(value: Any) -> Any:
    return {"post": value} if isinstance(value, str) else value


class CandidatesRequest(Options):
    model_config = ConfigDict(json_schema_extra={"examples": [{"post": "Do you like tea?", "n": 3}]})

    post: Text | None = Field(None, description="The post to answer.")
    posts: list[Annotated[Post, BeforeValidator(_as_post, json_schema_input_type=str | Post)]] | None = Field(
        None, max_length=MOST_POSTS, description="A batch, in place of `post`: texts, or posts with their context."
    )
    context: list[Text] = Field([], max_length=100, description="Earlier turns, oldest first, for every post.")
    words: bool = Field(
        False,
        description="Also give each reply's `words` and `tags`, and its `slots` and `note` on how it fits its pattern.",
    )

    @model_validator(mode="after")
    def _post_or_posts(self) -> Self:
        if (self.post is None) == (self.posts is None):
            raise ValueError("Give either `post` or `posts`")
        return self

    def bags(self) -> list[Bag]:
        posts = self.posts or [] if self.post is None else [Post(post=self.post)]
        return [Bag(each.post, context=(*self.context, *each.context)) for each in posts]


class Answer(Post):
    candidates: list[Candidate]


def candidates_api(generation: Generation) -> APIRouter:
    router = APIRouter()

    @router.post("/v1/candidates", response_model=Answer | list[Answer])
    async def candidates(body: CandidatesRequest, request: Request) -> JSONResponse:
        """Replies to a post, best first, as `generate --json` prints them. For `posts`, a list of those."""
        bags = body.bags()
        if sum(len(text) + 1 for bag in bags for text in (bag.post, *bag.context)) > MOST_BODY_BYTES:
            raise ApiError(413, f"The posts, each with its context, have more than {MOST_BODY_BYTES:,} characters.")
        answers = await generation.answer_while_connected(request, bags, body)
        rows = list(map(json_row, bags, answers))
        if body.words:
            await asyncio.to_thread(_add_words, rows, answers, generation.responder.language)
        return JSONResponse(rows if body.post is None else rows[0])

    return router


def _add_words(rows: Sequence[dict[str, Any]], answers: Sequence[Sequence[Candidate]], language: Language) -> None:
    for row, candidates in zip(rows, answers, strict=True):
        for fields, candidate in zip(row["candidates"], candidates, strict=True):
            words, tags = tagged = language.tag(candidate.text)
            fields |= {
                "words": [word.strip() for word in words],
                "tags": tags if all(tags) else None,
                "slots": align(tagged, asked_pattern(candidate)) if all(tags) else None,
                "note": pattern_note(candidate, words),
            }
