"""Links that sign in to the dashboard once, so that no log or browser history holds the token."""

import hmac
import secrets
from http import HTTPStatus
from typing import Annotated

from fastapi import APIRouter, Header, HTTPException, Response

from evopool_core.protocol.access import LINK_MINUTES
from evopool_services.api.context import Store, TheStore

router = APIRouter(prefix="/v1", tags=["signing in"])


@router.post("/sign-in-codes")
async def make_code(store: TheStore) -> dict[str, str]:
    """Make a code for the link `/#code=CODE`. It works once, and only for some minutes."""
    code = secrets.token_urlsafe(16)
    await store.storage.sign_ins.offer(_digest(store, code), 60 * LINK_MINUTES)
    return {"code": code}


@router.post("/sign-in")
async def sign_in(
    store: TheStore, response: Response, code: Annotated[str, Header(alias="Evopool-Code")] = ""
) -> dict[str, str]:
    """Exchange a code for the token."""
    if not await store.storage.sign_ins.redeem(_digest(store, code)):
        raise HTTPException(HTTPStatus.UNAUTHORIZED, "that link has been used, or is too old")
    response.headers["Cache-Control"] = "no-store"
    return {"token": store.token}


def _digest(store: Store, code: str) -> str:
    """Keyed by the token, so that a new token voids the links that are out."""
    return hmac.new(store.token.encode(), code.encode(), "sha256").hexdigest()
