"""The token and the limits on bodies, checked before any route sees a request."""

import hmac
import logging
from http import HTTPStatus

import msgspec
from starlette.datastructures import Headers, MutableHeaders
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from evopool_core.process import event
from evopool_core.regression.model.layout import MAX_MODEL_BYTES
from evopool_core.tables.table import MAX_FILE_BYTES
from evopool_services.api.errors import error_response

OPEN_PATHS = frozenset({"/", "/healthz", "/docs", "/openapi.json", "/v1/sign-in"})
MAX_RESULT_BYTES = 2**26
MAX_JSON_BYTES = 2**20
MAX_JSON_DEPTH = 16

log = logging.getLogger(__name__)


def is_open(path: str) -> bool:
    return path in OPEN_PATHS or path.startswith("/static/")


class Guard:
    """A stranger's body is never read, and nobody's is read past its limit."""

    def __init__(self, app: ASGIApp, token: str) -> None:
        self._app, self._token = app, token.encode()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "http" and not is_open(scope["path"]):
            try:
                self._check_token(scope)
                if scope["method"] == "POST":
                    receive = _replaying(await _checked_body(scope, receive), receive)
            except HTTPException as refusal:
                return await error_response(refusal)(scope, receive, send)
            except ClientDisconnect:
                return None
        return await self._app(scope, receive, send)

    def _check_token(self, scope: Scope) -> None:
        scheme, _, shown = Headers(scope=scope).get("authorization", "").partition(" ")
        is_right = hmac.compare_digest(shown.strip().encode("latin-1"), self._token)
        if not (is_right and scheme.lower() == "bearer"):
            log.warning(event("token_refused", client=(scope.get("client") or ["unknown"])[0]))
            raise HTTPException(
                HTTPStatus.UNAUTHORIZED,
                "the token is missing or wrong: `evopool-store token` prints it where the store "
                "runs; set EVOPOOL_TOKEN to it, or send `Authorization: Bearer TOKEN`",
                {"WWW-Authenticate": "Bearer"},
            )


async def _checked_body(scope: Scope, receive: Receive) -> bytes:
    request = Request(scope, receive)
    if scope["path"] == "/v1/datasets":
        return await _read_at_most(MAX_FILE_BYTES, request)
    if scope["path"].endswith("/result"):
        return await _read_at_most(MAX_RESULT_BYTES, request)
    if scope["path"].endswith(("/export", "/report")):
        return await _read_at_most(MAX_MODEL_BYTES, request)
    body = await _read_at_most(MAX_JSON_BYTES, request)
    if body:
        _check_json(body)
        MutableHeaders(scope=scope)["content-type"] = "application/json"  # `curl -d` says "form"
    return body


async def _read_at_most(limit: int, request: Request) -> bytes:
    chunks, size = [], 0
    if int(request.headers.get("content-length", 0)) <= limit:
        async for chunk in request.stream():
            chunks.append(chunk)
            size += len(chunk)
            if size > limit:
                break
        else:
            return b"".join(chunks)
    detail = f"the body is larger than the limit of {limit >> 20:,} MiB"
    raise HTTPException(HTTPStatus.REQUEST_ENTITY_TOO_LARGE, detail)


def _check_json(body: bytes) -> None:
    too_deep = f"the body is nested deeper than the limit of {MAX_JSON_DEPTH} levels"
    try:
        level = [msgspec.json.decode(body)]  # unlike `json`, it refuses NaN and broken Unicode
    except RecursionError:
        raise HTTPException(HTTPStatus.UNPROCESSABLE_ENTITY, too_deep) from None
    except (ValueError, msgspec.DecodeError) as error:
        detail = f"the body is not JSON: {error}"
        raise HTTPException(HTTPStatus.UNPROCESSABLE_ENTITY, detail) from None
    for _ in range(MAX_JSON_DEPTH + 1):
        level = [
            child
            for node in level
            if isinstance(node, dict | list)
            for child in (node.values() if isinstance(node, dict) else node)
        ]
    if level:
        raise HTTPException(HTTPStatus.UNPROCESSABLE_ENTITY, too_deep)


def _replaying(body: bytes, receive: Receive) -> Receive:
    unread: list[Message] = [{"type": "http.request", "body": body}]

    async def replay() -> Message:
        return unread.pop() if unread else await receive()

    return replay
