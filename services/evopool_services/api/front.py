"""The route that gives a run's front, typeset."""

from fastapi import APIRouter
from pydantic import Field

from evopool_core.regression.model import Model
from evopool_core.regression.model.export import export
from evopool_core.regression.model.result import FrontEntry
from evopool_services.api.context import RunId, TheStore
from evopool_services.api.results import get_model

router = APIRouter(prefix="/v1/runs/{id}", tags=["results"])


class TypesetEntry(FrontEntry):
    chosen: bool
    mathml: str = Field(description="As `export?to=mathml` gives it.")


@router.get("/front")
async def get_front(run: RunId, store: TheStore) -> list[TypesetEntry]:
    """The front by rising size, with each formula as MathML. All are of the same moment."""
    return await store.off_loop(_typeset, bytes((await get_model(run, store)).body))


def _typeset(model_file: bytes) -> list[TypesetEntry]:
    model = Model.from_json(model_file)
    return [
        TypesetEntry(
            **dict(entry),
            chosen=entry.size == model.result.size,
            mathml=export(model, "mathml", entry.size),
        )
        for entry in model.result.front
    ]
