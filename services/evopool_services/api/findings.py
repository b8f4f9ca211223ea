"""The routes that show what a run has found."""

from typing import Annotated, Literal

from fastapi import APIRouter, Query, Response
from fastapi.responses import PlainTextResponse
from msgspec import msgpack

from evopool_core.pool.pool import HISTORY_PART
from evopool_core.pool.problem import Progress
from evopool_core.protocol.messages import HistoryPoint
from evopool_core.regression.export import EXPORTS, export
from evopool_core.regression.model import Model
from evopool_core.regression.result import FitResult
from evopool_services.api.context import RunId, Store, TheStore
from evopool_services.api.errors import no_such

router = APIRouter(prefix="/v1/runs/{id}", tags=["findings"])


@router.get("/result", response_model=FitResult)
async def get_result(run: RunId, store: TheStore) -> Response:
    """The object that `evopool fit --json` prints: the best so far while the run goes on."""
    return Response(await _document(store, run, "result"), media_type="application/json")


@router.get("/model")
async def get_model(run: RunId, store: TheStore) -> Response:
    """The model file, for `evopool predict`."""
    return Response(await _document(store, run, "model"), media_type="application/json")


@router.get("/export", response_class=PlainTextResponse)
async def get_export(
    run: RunId,
    store: TheStore,
    to: Annotated[str, Query(description=f"One of {', '.join(EXPORTS)}.")],
    size: Annotated[int | None, Query(description="By default the chosen formula.")] = None,
) -> PlainTextResponse:
    """One formula of the front, written for another tool."""
    model = Model.from_json(await _document(store, run, "model"))
    text = await store.off_loop(export, model, to, size)
    return PlainTextResponse(
        text.rstrip("\n") + "\n", headers={"X-Content-Type-Options": "nosniff"}
    )


@router.get("/history")
async def get_history(run: RunId, store: TheStore) -> list[HistoryPoint]:
    """Best error, mean size and species count against evaluations."""
    await store.record(run)
    stored = (await store.storage.runs.parts(run, [HISTORY_PART])).get(HISTORY_PART)
    history = msgpack.decode(stored, type=list[Progress]) if stored else []
    return [HistoryPoint.of(progress) for progress in history]


async def _document(store: Store, run: str, name: Literal["result", "model"]) -> bytes:
    document = await store.storage.runs.document(run, name)
    if document is None:
        raise no_such("run", run)
    return document
