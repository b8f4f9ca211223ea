"""The routes that start, list, stop, extend and delete runs."""

import asyncio
import logging
import secrets
import time
from http import HTTPStatus
from typing import Annotated, Any, Literal, TypeAlias

from fastapi import APIRouter, Header, HTTPException, Path, Request, Response
from msgspec import msgpack
from pydantic import BaseModel, ConfigDict, WrapValidator

from evopool_core.kinds import formulas
from evopool_core.kinds.kind import Arrival, Fetch
from evopool_core.kinds.registry import KINDS
from evopool_core.process import event
from evopool_core.protocol.messages import (
    HASH_PATTERN,
    IDEMPOTENCY_HEADER,
    MSGPACK,
    DatasetInfo,
    Extension,
    RunStatus,
    content_hash,
)
from evopool_core.regression.data.dataset import TableOptions
from evopool_core.regression.data.preview import Preview, preview
from evopool_core.tables.table import ReadOptions
from evopool_services.api.context import (
    BYTES_BODY,
    Offset,
    PageSize,
    RunId,
    Store,
    TheStore,
    any_of,
)
from evopool_services.api.errors import no_such
from evopool_services.api.status import run_status
from evopool_services.storage.offers import Need
from evopool_services.storage.runs import Outcome

MAX_LIVE_RUNS = 256
CANCEL_WAIT_SECONDS = 3.0
ERASE_WAIT_SECONDS = 1.0

router = APIRouter(prefix="/v1", tags=["runs"])
log = logging.getLogger(__name__)

RequestKey = Annotated[
    str | None,
    Header(alias=IDEMPOTENCY_HEADER, max_length=200, description="Makes a repeat change nothing."),
]


class PreviewRequest(TableOptions):
    model_config = ConfigDict(defer_build=False)  # FastAPI warns of a deferred body


def _by_kind(body: Any, _: object) -> BaseModel:
    """Check the body as one kind of request, so that a mistake gets only that kind's complaint."""
    fields = set(body) if isinstance(body, dict) else set()
    kind = next(kind for kind in KINDS.values() if not kind.marks or fields & {*kind.marks})
    return kind.request.model_validate(body)


_KIND_OF_REQUEST = {kind.request: kind for kind in KINDS.values()}
AnyRunRequest: TypeAlias = Annotated[any_of(_KIND_OF_REQUEST), WrapValidator(_by_kind)]  # type: ignore[valid-type]


@router.post("/datasets", openapi_extra=BYTES_BODY)
async def upload_dataset(
    request: Request,
    store: TheStore,
    sheet: str | None = None,
    decimal: Literal[".", ","] | None = None,
    delimiter: Literal[",", ";", "|", "tab", "space"] | None = None,
) -> DatasetInfo:
    """Upload a table as the body. It is kept while a run uses it, and for a day until one does."""
    content = await request.body()
    options = ReadOptions(sheet=sheet, decimal=decimal, delimiter=delimiter)
    rows, columns = await store.off_loop(formulas.inspect_upload, content, options)
    digest = await store.storage.blobs.put("dataset", content)
    log.info(event("dataset_stored", dataset=digest, bytes=len(content), rows=rows))
    return DatasetInfo(id=digest, rows=rows, columns=columns)


@router.post("/datasets/{id}/preview")
async def preview_dataset(
    dataset: Annotated[str, Path(alias="id", pattern=HASH_PATTERN)],
    options: PreviewRequest,
    store: TheStore,
) -> Preview:
    """What a run with these options would read of an upload."""
    if (content := await store.storage.blobs.get("dataset", dataset)) is None:
        raise no_such("dataset", dataset)
    return await store.off_loop(preview, content, options)


@router.post("/runs")
async def start_run(wanted: AnyRunRequest, store: TheStore, key: RequestKey = None) -> RunStatus:
    """Start a search for formulas in an uploaded table, or for an objective's least value."""
    storage, started = store.storage, time.monotonic()
    run = content_hash(f"{key or secrets.token_hex(16)} {wanted!r}".encode())[:12]
    census = await storage.runs.census()
    if record := await storage.runs.get(run):
        return run_status(record, census)
    if census.live_runs >= MAX_LIVE_RUNS:  # before the table is read; storage has the last word
        _require("full", run)
    plan, arrival = (
        _KIND_OF_REQUEST[type(wanted)].plan,
        Arrival(_fetch(store), census.workers, started),
    )
    spec, packed_input, search, version = await store.off_loop(plan, wanted, arrival)
    report = await store.off_loop(search.report)
    await storage.blobs.put("dataset", packed_input)
    outcome = await storage.runs.create(
        run,
        spec=spec.model_dump_json().encode(),
        datasets=(spec.dataset or spec.input, spec.input),
        parts=search.pool.parts(),
        report=report,
        most_live=MAX_LIVE_RUNS,
        need=Need(spec.objective or "", version or ""),
        seconds_used=search.pool.ledger.seconds_used,
    )
    if outcome == "missing":
        raise no_such("dataset", spec.dataset or spec.input)
    if _require(outcome, run):
        log.info(event("run_started", run=run, name=spec.name, species=spec.species))
    return await _status(store, run)


@router.get("/runs")
async def list_runs(
    store: TheStore,
    offset: Offset = 0,
    limit: PageSize = 1000,
) -> list[RunStatus]:
    """The runs, the newest first."""
    census = await store.storage.runs.census()
    return [run_status(record, census) for record in await store.storage.runs.newest(offset, limit)]


@router.get("/runs/{id}")
async def get_run(run: RunId, store: TheStore) -> RunStatus:
    return await _status(store, run)


@router.get("/runs/{id}/pool", response_class=Response)
async def get_pool(run: RunId, store: TheStore) -> Response:
    """An ended run's state, for a client that has more rows to score its formulas on."""
    parts = await store.storage.runs.all_parts(run)
    if (await store.record(run)).state == "running":
        raise HTTPException(HTTPStatus.CONFLICT, f"run {run} is still running")
    return Response(msgpack.encode(parts), media_type=MSGPACK)


@router.post("/runs/{id}/cancel")
async def cancel_run(run: RunId, store: TheStore) -> RunStatus:
    """Stop a run and keep its best so far. With no coordinator, it ends when one comes."""
    if _require(await store.storage.runs.cancel(run), run):
        log.info(event("cancel_requested", run=run))
    clock = asyncio.get_running_loop().time
    deadline = clock() + CANCEL_WAIT_SECONDS
    while (await store.record(run)).cancelling and clock() < deadline:
        await asyncio.sleep(0.05)
    return await _status(store, run)


@router.post("/runs/{id}/extend")
async def extend_run(
    run: RunId, extension: Extension, store: TheStore, key: RequestKey = None
) -> RunStatus:
    """Let a run that has ended go on from its stored pool."""
    outcome = await store.storage.runs.extend(
        run,
        extension.model_dump_json().encode(),
        key=key or secrets.token_hex(16),
        most_live=MAX_LIVE_RUNS,
    )
    if _require(outcome, run):
        log.info(event("run_extended", run=run, **extension.model_dump(exclude_none=True)))
    return await _status(store, run)


@router.delete("/runs/{id}", status_code=HTTPStatus.NO_CONTENT)
async def delete_run(run: RunId, store: TheStore) -> None:
    """Remove a run, running or not, and the data that no other run uses, from the disk too."""
    _require(await store.storage.runs.delete(run), run)
    store.tables.clear()
    log.info(event("run_deleted", run=run))
    await store.storage.eraser.hurry(ERASE_WAIT_SECONDS)


def _fetch(store: Store) -> Fetch:
    """Give a reader of uploads for a thread beside the event loop."""
    loop, blobs = asyncio.get_running_loop(), store.storage.blobs

    def fetch(digest: str) -> bytes:
        upload = asyncio.run_coroutine_threadsafe(blobs.get("dataset", digest), loop).result()
        if upload is None:
            raise no_such("dataset", digest)
        return upload

    return fetch


async def _status(store: Store, run: str) -> RunStatus:
    return run_status(await store.record(run), await store.storage.runs.census())


def _require(outcome: Outcome, run: str) -> bool:
    """Raise unless the request holds now, and tell whether it changed anything."""
    if outcome == "missing":
        raise no_such("run", run)
    if outcome == "full":
        detail = f"{MAX_LIVE_RUNS} runs are running, which is the limit; wait, or cancel one"
        raise HTTPException(HTTPStatus.TOO_MANY_REQUESTS, detail)
    if outcome == "running":
        detail = f"run {run} is still running; extend it when it has ended, or cancel it first"
        raise HTTPException(HTTPStatus.CONFLICT, detail)
    return outcome == "done"
