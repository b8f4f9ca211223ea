"""The routes that serve the pages. They hold no data, and so need no token."""

from typing import Annotated

from fastapi import APIRouter, Header, HTTPException, Response
from fastapi.responses import HTMLResponse

from evopool_services.dashboard.assets import load_site

NO_SNIFFING = {"X-Content-Type-Options": "nosniff"}
SECURITY_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
)

# The routes are not async, so that reading and compressing happen beside the event loop.
router = APIRouter(include_in_schema=False)


@router.get("/")
def dashboard() -> HTMLResponse:
    return _page(load_site().dashboard)


@router.get("/docs")
def api_reference() -> HTMLResponse:
    """FastAPI's own page runs a script from another site, which could read the token here."""
    return _page(load_site().reference)


@router.get("/static/{version}/{name:path}")
def static_file(
    version: str, name: str, accept_encoding: Annotated[str, Header()] = ""
) -> Response:
    site = load_site()
    if version != site.version or name not in site.files:
        raise HTTPException(404, f"there is no file {version}/{name}")
    file = site.files[name]
    headers = NO_SNIFFING | {
        "Cache-Control": "public, max-age=31536000, immutable",
        "Vary": "Accept-Encoding",
    }
    if "gzip" in accept_encoding:
        return Response(file.gzipped, 200, headers | {"Content-Encoding": "gzip"}, file.media_type)
    return Response(file.content, 200, headers, file.media_type)


def _page(html: str) -> HTMLResponse:
    headers = NO_SNIFFING | {
        "Cache-Control": "no-cache",
        "Content-Security-Policy": SECURITY_POLICY,
        "Referrer-Policy": "no-referrer",
    }
    return HTMLResponse(html, headers=headers)
