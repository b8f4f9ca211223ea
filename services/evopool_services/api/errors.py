"""Every error as JSON with one `detail` that names the cause, and any `field` at fault."""

import re
from http import HTTPStatus

from fastapi import FastAPI
from fastapi.exceptions import RequestValidationError
from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Receive, Scope, Send

from evopool_core.errors import (
    SPELLING_HEADER,
    InputError,
    InvalidResultError,
    Spelling,
    options_spelled_as,
)
from evopool_services.storage.connection import StorageFullError, StorageUnavailableError

LONGEST_DETAIL = 4000
_SPELLINGS: dict[str | None, Spelling] = {"flag": "flag", "keyword": "keyword"}


def in_callers_spelling(app: ASGIApp) -> ASGIApp:
    """Name options as fields, unless the caller is evopool's own command line or Python."""

    async def serve(scope: Scope, receive: Receive, send: Send) -> None:
        wanted = Headers(raw=scope.get("headers", [])).get(SPELLING_HEADER)
        with options_spelled_as(_SPELLINGS.get(wanted, "field")):
            await app(scope, receive, send)

    return serve


def add_error_handlers(app: FastAPI) -> None:
    async def handle(_: Request, error: Exception) -> JSONResponse:
        return error_response(error)

    expected = (RequestValidationError, InputError, InvalidResultError, StorageUnavailableError)
    for kind in (HTTPException, *expected, Exception):
        app.add_exception_handler(kind, handle)


def error_response(error: Exception) -> JSONResponse:
    status: int
    detail, headers, about = str(error), None, {}
    match error:
        case HTTPException():
            status, detail, headers = error.status_code, error.detail, error.headers
        case RequestValidationError():
            status, detail = HTTPStatus.UNPROCESSABLE_ENTITY, _first_problem(error)
            place = error.errors()[0]["loc"]
            about = {"field": str(place[1])} if place[1:] else {}
        case InputError() | InvalidResultError():
            status = HTTPStatus.UNPROCESSABLE_ENTITY
        case StorageFullError():
            status = HTTPStatus.INSUFFICIENT_STORAGE
        case StorageUnavailableError():
            status = HTTPStatus.SERVICE_UNAVAILABLE
        case _:
            status, detail = HTTPStatus.INTERNAL_SERVER_ERROR, "the store failed; see its log"
    return JSONResponse({"detail": detail[:LONGEST_DETAIL]} | about, status, headers)


def no_such(kind: str, name: str) -> HTTPException:
    return HTTPException(HTTPStatus.NOT_FOUND, f"there is no {kind} {name}")


def _first_problem(error: RequestValidationError) -> str:
    problem = error.errors()[0]
    if problem["type"] == "value_error":
        return str(problem["ctx"]["error"])
    place = problem["loc"][1] if len(problem["loc"]) > 1 else "the body"
    if problem["type"] == "extra_forbidden":
        return f"unknown field {place!r}"
    words = re.sub(r"^\w+ should", "it should", problem["msg"]).replace(" after validation", "")
    return f"{place}: {words[0].lower()}{words[1:]}"
