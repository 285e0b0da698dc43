"""What a request may ask of the model, and how much of it."""

import asyncio
import math
from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import Annotated, Any

from fastapi import Request
from pydantic import BaseModel, BeforeValidator, ConfigDict, Field

from latentgen.candidate import Candidate
from latentgen.corpus.bags import Bag
from latentgen.errors import UserError
from latentgen.responder import MOST_CANDIDATES, Plan, Responder
from latentgen.server.batching import Batcher
from latentgen.server.errors import ApiError

MOST_DRAFTS = 1024  # drafts times beam, for one post
MOST_BATCHES = 16  # for one request
_LONGEST_WORD = 100
_REMEMBERED_PLANS = 256

Text = Annotated[str, Field(min_length=0)]  # any constraint makes pydantic refuse a lone surrogate
_Word = Annotated[str, Field(max_length=_LONGEST_WORD)]
_Line = Annotated[str, Field(max_length=1000)]


def _joined(tags: Any) -> Any:
    return " ".join(map(str, tags)) if isinstance(tags, list) else tags


def _plain(value: Any) -> Any:
    if isinstance(value, list | dict) or len(str(value)) > _LONGEST_WORD:
        raise ValueError("A setting is a number or a word. Give banned words in `banned`")
    return value


class Options(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True, allow_inf_nan=False)

    n: int = Field(1, ge=1, le=MOST_CANDIDATES, description="Different replies for each post.")
    pattern: Annotated[_Line | None, BeforeValidator(_joined, json_schema_input_type=str | list[str] | None)] = Field(
        None, description="Tags to follow, as a list or with spaces between them."
    )
    like: Text | None = Field(None, max_length=400, description="An example reply: its tags are followed, or itself.")
    banned: list[_Word] = Field([], max_length=100, description="Words or phrases that must not appear.")
    seed: int = Field(0, ge=-(2**63), lt=2**64, description="The same seed and post give the same replies.")
    settings: dict[_Word, Annotated[Any, BeforeValidator(_plain)]] = Field(
        {}, max_length=50, description='Decoding settings, as in {"method": "greedy"}.'
    )


class Generation:
    """A model with the server's own settings, which a request may change, and its bans, which it may only add to."""

    def __init__(
        self, responder: Responder, settings: Mapping[str, Any] | None = None, banned: Sequence[str] = ()
    ) -> None:
        self.responder, self.batcher = responder, Batcher(responder)
        self._settings = dict(settings or {})
        self._banned = responder.plan(banned=banned, settings=settings).method.config.banned
        self._plan = lru_cache(_REMEMBERED_PLANS)(self._make_plan)

    def warm_up(self) -> None:
        """Load the tagger now, and find out whether the server's settings can be met."""
        self.responder.answer([self.responder.prompt(Bag("Hello"))], self.plan(Options()))

    def plan(self, options: Options) -> Plan:
        settings = tuple(options.settings.items())
        return self._plan(options.n, options.pattern, options.like, tuple(options.banned), settings)

    async def answer(self, bags: Sequence[Bag], options: Options) -> list[list[Candidate]]:
        tags_text = options.like or options.banned  # which can take a Chinese tagger a while
        plan = await asyncio.to_thread(self.plan, options) if tags_text else self.plan(options)
        if len(bags) > (most := MOST_BATCHES * plan.posts_at_once):
            raise ApiError(413, f"With this n and these settings, a request may have {most} posts, not {len(bags)}.")
        answers = await self.batcher.answer(bags, plan, options.seed)
        if not all(math.isfinite(candidate.score) for candidates in answers for candidate in candidates):
            raise UserError("These settings make the scores overflow. Use smaller weights.")
        return answers

    async def answer_while_connected(
        self, request: Request, bags: Sequence[Bag], options: Options
    ) -> list[list[Candidate]]:
        await request.body()  # after which all that can be received is the news that the client has left
        answers, left = asyncio.ensure_future(self.answer(bags, options)), asyncio.ensure_future(request.receive())
        try:
            await asyncio.wait([answers, left], return_when=asyncio.FIRST_COMPLETED)
            if not answers.done():
                raise ApiError(408, "The client left before its answer was ready.")
            return answers.result()
        finally:
            answers.cancel()
            left.cancel()

    def _make_plan(
        self, n: int, pattern: str | None, like: str | None, banned: Sequence[str], settings: Sequence[tuple[str, Any]]
    ) -> Plan:
        plan = self.responder.plan(
            n, pattern=pattern, like=like, banned=[*self._banned, *banned], settings=self._settings | dict(settings)
        )
        if (drafts := plan.method.drafts * plan.method.config.beam) > MOST_DRAFTS:
            raise UserError(f"drafts times beam is {drafts:,}, above the limit of {MOST_DRAFTS:,}. Lower one, or n.")
        return plan
