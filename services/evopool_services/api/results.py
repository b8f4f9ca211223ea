"""The routes that show what a run has found."""

from collections.abc import Sequence
from itertools import takewhile
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Query, Response
from fastapi.responses import PlainTextResponse
from msgspec import msgpack

from evopool_core.minimising.result import Minimum, finite
from evopool_core.pool.pool import HISTORY_PART
from evopool_core.pool.problem import Progress
from evopool_core.protocol.messages import CallRecord, HistoryPoint, LeastValuePoint, RunKind
from evopool_core.regression.model import Model
from evopool_core.regression.model.export import EXPORTS, export
from evopool_core.regression.model.result import FitResult
from evopool_services.api.context import Offset, PageSize, RunId, Store, TheStore
from evopool_services.api.errors import no_such
from evopool_services.formulas import SCALING_PART, show_species, species_part, upgraded
from evopool_services.minima import call_part, show_calls
from evopool_services.spec import Spec

router = APIRouter(prefix="/v1/runs/{id}", tags=["results"])


@router.get("/result", response_model=FitResult | Minimum)
async def get_result(run: RunId, store: TheStore) -> Response:
    """The object that `--json` prints: the best so far while the run goes on."""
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


@router.get("/species")
async def list_species(
    run: RunId,
    store: TheStore,
    offset: Offset = 0,
    limit: Annotated[int | None, Query(ge=1)] = None,
) -> list[dict[str, Any]]:
    """Each species' population and best formula, as of its last task and as workers scored it."""
    numbers = (await _species_numbers(store, run))[offset:][:limit]
    return await _species(store, run, numbers, individuals=False)


@router.get("/species/{n}")
async def get_species(run: RunId, n: int, store: TheStore) -> dict[str, Any]:
    """One species, with its individuals."""
    numbers = await _species_numbers(store, run)
    if n not in numbers:
        raise no_such("species", f"{n}: the run's are numbered from 0 to {numbers[-1]}")
    return (await _species(store, run, [n], individuals=True))[0]


@router.get("/history")
async def get_history(run: RunId, store: TheStore) -> list[HistoryPoint] | list[LeastValuePoint]:
    """Best error, mean size and species count against evaluations; or an objective's best."""
    spec = await _spec(store, run)
    stored = (await store.storage.runs.parts(run, [HISTORY_PART])).get(HISTORY_PART)
    history = msgpack.decode(stored, type=list[Progress]) if stored else []
    if spec.kind == "formulas":
        return [HistoryPoint.of(progress) for progress in history]
    return [
        LeastValuePoint(evaluations=progress.evaluations, best_error=finite(progress.best_error))
        for progress in history
    ]


@router.get("/calls")
async def list_calls(
    run: RunId, store: TheStore, offset: Offset = 0, limit: PageSize = 1000
) -> list[CallRecord]:
    """The calls of a run's objective, in the order in which they were asked for."""
    await _spec_of_kind(store, run, "minimising", "log of calls")
    names = [call_part(index) for index in range(offset, offset + limit)]
    parts = await store.storage.runs.parts(run, names)
    gapless = takewhile(parts.__contains__, names)  # a live run may grow between two reads
    return await store.off_loop(show_calls, [parts[name] for name in gapless])


async def _spec(store: Store, run: str) -> Spec:
    return Spec.model_validate_json((await store.record(run)).spec)


async def _spec_of_kind(store: Store, run: str, kind: RunKind, wanted: str) -> Spec:
    spec = await _spec(store, run)
    if spec.kind != kind:
        raise no_such(wanted, f"for run {run}, whose kind is {spec.kind}")
    return spec


async def _species_numbers(store: Store, run: str) -> range:
    return range((await _spec_of_kind(store, run, "formulas", "species")).species)


async def _species(
    store: Store, run: str, numbers: Sequence[int], *, individuals: bool
) -> list[dict[str, Any]]:
    parts = await store.storage.runs.parts(run, [SCALING_PART, *map(species_part, numbers)])
    result = await _document(store, run, "result")  # last, in case the run is deleted meanwhile
    return await store.off_loop(show_species, numbers, parts, result, individuals=individuals)


async def _document(store: Store, run: str, name: Literal["result", "model"]) -> bytes:
    document = await store.storage.runs.document(run, name)
    if document is None:
        raise no_such("run", run)
    if not document:
        raise no_such(name, f"for run {run}, whose kind is minimising")
    model = document if name == "model" else await store.storage.runs.document(run, "model")
    return (await store.off_loop(upgraded, model)).get(name, document) if model else document
