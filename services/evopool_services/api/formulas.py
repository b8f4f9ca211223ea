"""The routes that show a fit's formulas: its front, its exports and its species."""

from collections.abc import Sequence
from typing import Annotated, Any

from fastapi import APIRouter, Query
from fastapi.responses import PlainTextResponse
from pydantic import Field

from evopool_core.formula.mathml import to_mathml
from evopool_core.kinds import formulas
from evopool_core.regression.model import Model
from evopool_core.regression.model.export import EXPORTS, export
from evopool_core.regression.model.result import FitResult, FrontEntry
from evopool_core.regression.search.species import SCALING_PART, describe_species, species_part
from evopool_services.api.context import Offset, RunId, Store, TheStore
from evopool_services.api.errors import no_such

router = APIRouter(prefix="/v1/runs/{id}", tags=["results"])


class TypesetEntry(FrontEntry):
    chosen: bool
    mathml: str = Field(description="The formula, rounded for reading.")


@router.get("/front")
async def get_front(run: RunId, store: TheStore) -> list[TypesetEntry]:
    """The first output's front by rising size, with each formula as MathML, all of one moment."""
    return await store.off_loop(_typeset, await store.document(run, "model"))


@router.get("/export", response_class=PlainTextResponse)
async def get_export(
    run: RunId,
    store: TheStore,
    to: Annotated[str, Query(description=f"One of {', '.join(EXPORTS)}.")],
    size: Annotated[int | None, Query(description="By default the chosen formula.")] = None,
    target: Annotated[str | None, Query(description="Of several, by default all.")] = None,
) -> PlainTextResponse:
    """One formula of the front, written for another tool."""
    model = Model.from_json(await store.document(run, "model"))
    text = await store.off_loop(export, model.for_target(target), to, size)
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


async def _species_numbers(store: Store, run: str) -> range:
    return range((await store.spec_of_kind(run, formulas.KIND, "species")).species)


async def _species(
    store: Store, run: str, numbers: Sequence[int], *, individuals: bool
) -> list[dict[str, Any]]:
    parts = await store.storage.runs.parts(run, [SCALING_PART, *map(species_part, numbers)])
    result = await store.document(run, "result")  # last, in case the run is deleted meanwhile

    def describe() -> list[dict[str, Any]]:
        fit = FitResult.model_validate_json(result)
        names = [variable.name for variable in fit.data.inputs]
        decoder = formulas.stored_decoder(parts[SCALING_PART], fit)
        options = {"individuals": individuals, "has_classes": bool(fit.data.classes)}
        return [
            {"number": number}
            | describe_species(parts[species_part(number)], decoder, names, **options)
            for number in numbers
        ]

    return await store.off_loop(describe)


def _typeset(model_file: bytes) -> list[TypesetEntry]:
    model = Model.from_json(model_file)
    return [
        TypesetEntry(
            **dict(entry),
            chosen=entry.size == model.result.size,
            mathml=to_mathml(model.shown(entry), model.names),
        )
        for entry in model.result.front
    ]
