"""The endpoints, pages and guards as one application."""

import mimetypes
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, nullcontext
from importlib.metadata import version
from pathlib import Path
from typing import Any

from fastapi import FastAPI
from fastapi.responses import FileResponse
from fastapi.staticfiles import StaticFiles

from latentgen.server.candidates_api import candidates_api
from latentgen.server.conversation_service import ConversationService
from latentgen.server.conversations_api import conversations_api, no_conversations_api
from latentgen.server.errors import ErrorResponse, add_error_handlers
from latentgen.server.generation import Generation
from latentgen.server.guards import Guards
from latentgen.server.openai_api import openai_api

_STATIC = Path(__file__).with_name("static")
mimetypes.add_type("text/javascript", ".js")  # Windows may say text/plain, which no browser runs


def create_app(
    generation: Generation, name: str, service: ConversationService | None = None, api_key: str | None = None
) -> FastAPI:
    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        async with generation.batcher.running(), service.running() if service else nullcontext():
            yield

    app = FastAPI(
        title="latentgen",
        version=version("latentgen"),
        lifespan=lifespan,
        responses={"4XX": {"model": ErrorResponse}, 503: {"model": ErrorResponse}},
        docs_url=None,  # FastAPI's own pages load their scripts from elsewhere
        redoc_url=None,
    )
    app.add_middleware(Guards, api_key=api_key)
    add_error_handlers(app)
    app.include_router(candidates_api(generation))
    app.include_router(openai_api(generation, name, service is not None))
    app.include_router(conversations_api(service, generation) if service else no_conversations_api())
    app.mount("/static", StaticFiles(directory=_STATIC))

    @app.get("/health")
    async def health() -> dict[str, Any]:
        """That the server is up, and how many posts are waiting. It needs no key."""
        return {"status": "ok", "waiting": generation.batcher.waiting}

    @app.get("/", include_in_schema=False)
    async def page() -> FileResponse:
        return FileResponse(_STATIC / "index.html")

    @app.get("/docs", include_in_schema=False)
    async def api_page() -> FileResponse:
        return FileResponse(_STATIC / "api.html")

    return app
