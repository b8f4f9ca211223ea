"""The store as an ASGI application."""

from typing import Any

from fastapi import APIRouter, FastAPI, Request, Response
from prometheus_client import CONTENT_TYPE_LATEST

from evopool_core import __version__
from evopool_core.protocol.messages import Error
from evopool_services.api import formulas, results, runs, sign_in, views, workers
from evopool_services.api.context import Store, TheStore
from evopool_services.api.errors import add_error_handlers, in_callers_spelling
from evopool_services.api.guard import Guard, is_open
from evopool_services.api.metrics import Metrics, Timing
from evopool_services.dashboard import routes as pages
from evopool_services.storage.connection import StorageUnavailableError

operation = APIRouter(tags=["operation"])


class _App(FastAPI):
    def openapi(self) -> dict[str, Any]:
        """Declare the token, which `Guard` checks where FastAPI does not see it."""
        schema = super().openapi()
        schema["components"]["securitySchemes"] = {"token": {"type": "http", "scheme": "bearer"}}
        for path, methods in schema["paths"].items():
            for method in methods.values():
                method["security"] = [] if is_open(path) else [{"token": []}]
        return schema


def create_app(store: Store) -> FastAPI:
    app = _App(
        title="EvoStore",
        version=__version__,
        docs_url=None,
        redoc_url=None,
        redirect_slashes=False,
        responses={"4XX": {"model": Error}, "5XX": {"model": Error}},
    )
    app.state.store, app.state.metrics = store, Metrics()
    for routes in (workers, runs, results, formulas, views, sign_in, pages):  # the busiest first
        app.include_router(routes.router)
    app.include_router(operation)
    add_error_handlers(app)
    app.add_middleware(in_callers_spelling)
    app.add_middleware(Guard, token=store.token)
    app.add_middleware(Timing, metrics=app.state.metrics)
    return app


@operation.get("/healthz")
async def health(store: TheStore) -> dict[str, str]:
    """Ready means that Redis answers. It needs no token, and so names no cause."""
    try:
        await store.storage.runs.census()
    except StorageUnavailableError:
        raise StorageUnavailableError("Redis does not answer") from None
    return {"status": "ok"}


@operation.get("/metrics", response_class=Response)
async def metrics(request: Request, store: TheStore) -> Response:
    """Prometheus metrics."""
    try:
        census = await store.storage.runs.census()
    except StorageUnavailableError:
        census = None
    return Response(request.app.state.metrics.render(census), media_type=CONTENT_TYPE_LATEST)
