"""The routes that show what a run has found."""

from itertools import takewhile
from typing import Any

from fastapi import APIRouter, Response
from msgspec import msgpack

from evopool_core.kinds import minimising
from evopool_core.kinds.registry import KINDS
from evopool_core.pool.pool import HISTORY_PART
from evopool_core.protocol.minimising import CallRecord
from evopool_services.api.context import Offset, PageSize, RunId, TheStore, any_of

router = APIRouter(prefix="/v1/runs/{id}", tags=["results"])

_HISTORIES = (list[kind.history_point] for kind in KINDS.values())  # type: ignore[name-defined]


@router.get("/result", response_model=any_of(kind.result for kind in KINDS.values()))
async def get_result(run: RunId, store: TheStore) -> Response:
    """The object that `--json` prints: the best so far while the run goes on."""
    return Response(await store.document(run, "result"), media_type="application/json")


@router.get("/model")
async def get_model(run: RunId, store: TheStore) -> Response:
    """The model file, for `evopool predict`."""
    return Response(await store.document(run, "model"), media_type="application/json")


@router.get("/history", response_model=any_of(_HISTORIES))
async def get_history(run: RunId, store: TheStore) -> Any:
    """Best error, mean size and species count against evaluations; or an objective's best."""
    kind = KINDS[(await store.spec(run)).kind]
    stored = (await store.storage.runs.parts(run, [HISTORY_PART])).get(HISTORY_PART)
    return [kind.history_point(**point) for point in (msgpack.decode(stored) if stored else [])]


@router.get("/calls")
async def list_calls(
    run: RunId, store: TheStore, offset: Offset = 0, limit: PageSize = 1000
) -> list[CallRecord]:
    """The calls of a run's objective, in the order in which they were asked for."""
    await store.spec_of_kind(run, minimising.KIND, "log of calls")
    names = [minimising.call_part(index) for index in range(offset, offset + limit)]
    parts = await store.storage.runs.parts(run, names)
    gapless = takewhile(parts.__contains__, names)  # a live run may grow between two reads
    return await store.off_loop(minimising.show_calls, [parts[name] for name in gapless])
