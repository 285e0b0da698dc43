"""Error responses. All have one shape, which is also the one that OpenAI's clients read."""

import json
from http import HTTPStatus

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel
from starlette.exceptions import HTTPException

from latentgen.errors import UserError

_LONGEST_MESSAGE = 1000  # it may quote the request
_HEADERS = {401: {"WWW-Authenticate": "Bearer"}, 503: {"Retry-After": "1"}}


class ErrorDetail(BaseModel):
    message: str
    type: str


class ErrorResponse(BaseModel):
    error: ErrorDetail


class ApiError(Exception):
    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status

    def response(self) -> Response:
        kind = HTTPStatus(self.status).name.lower()
        # Escaped to ASCII, since a quotation may hold half a character.
        body = json.dumps({"error": {"message": str(self)[:_LONGEST_MESSAGE], "type": kind}})
        return Response(body, self.status, _HEADERS.get(self.status), "application/json")


def add_error_handlers(app: FastAPI) -> None:
    for kind in (ApiError, UserError, RequestValidationError, HTTPException, Exception):
        app.add_exception_handler(kind, _respond)


async def _respond(request: Request, error: Exception) -> Response:
    match error:
        case ApiError():
            return error.response()
        case UserError():
            return ApiError(400, str(error)).response()
        case RequestValidationError():
            return ApiError(400, _invalid(error)).response()
        case HTTPException(status_code=400):
            return ApiError(400, f"The body cannot be read as JSON in UTF-8: {error.__cause__}.").response()
        case HTTPException():
            asked = f"{request.method} {request.url.path}"
            response = ApiError(error.status_code, f"{error.detail}: {asked}. The API is listed at /docs.").response()
            response.headers.update(error.headers or {})
            return response
    return ApiError(500, "The server failed. Its log has the cause.").response()


def _invalid(error: RequestValidationError) -> str:
    fault = error.errors()[0]
    if fault["type"] == "json_invalid":
        return f"The body is not valid JSON: {fault['ctx']['error']} (character {fault['loc'][1]})."
    reason = {
        "extra_forbidden": "There is no such field",
        "string_unicode": "The text holds half of a character (a lone surrogate)",
    }.get(fault["type"], fault["msg"].removeprefix("Value error, "))
    return f"{'.'.join(map(str, fault['loc'][1:])) or 'The body'}: {reason}."
