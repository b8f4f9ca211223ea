"""The routes behind a run's page: what it shows, and what can be taken away from it."""

from typing import Annotated, Any

from fastapi import APIRouter, Query, Request
from fastapi.responses import HTMLResponse, PlainTextResponse
from pydantic import Field

from evopool_core.errors import InputError
from evopool_core.kinds import formulas, minimising
from evopool_core.minimising.result import Minimum
from evopool_core.protocol.fits import unpack_dataset
from evopool_core.protocol.messages import Message
from evopool_core.regression.data.columns import MAX_TARGETS
from evopool_core.regression.data.observations import Observations
from evopool_core.regression.data.summary import DataSummary
from evopool_core.regression.model import Model
from evopool_core.regression.model.export import EXPORTS, export
from evopool_core.regression.model.picking import with_sizes
from evopool_core.report.findings import Findings
from evopool_core.report.page import macros, report_page
from evopool_core.report.progress_charts import best_chart, species_chart
from evopool_core.report.samples import thinned
from evopool_core.report.wording import measure_of, roles
from evopool_services.api.context import BYTES_BODY, RunId, Store, TheStore
from evopool_services.api.errors import no_such
from evopool_services.api.results import get_history

KEPT_TABLES = 4
# A report holds users' text, and must not run as a page of the store's even if that were markup.
INERT = {"X-Content-Type-Options": "nosniff", "Content-Security-Policy": "sandbox"}

router = APIRouter(prefix="/v1", tags=["results"])


class View(Message):
    """All of one moment."""

    document: str = Field(
        description="The model file of what is shown, or a minimisation's result."
    )
    parts: dict[str, str] = Field(description="HTML, whose layout may change with any release.")
    targets: tuple[str, ...] = Field((), description="If there are several.")
    output: int = Field(0, description="The place of the target that is shown.")
    sizes: dict[int, list[str]] = Field({}, description="Those of its front, with their roles.")
    size: int | None = Field(None, description="Of the formula that is shown.")


@router.get("/runs/{id}/view")
async def get_view(
    run: RunId,
    store: TheStore,
    output: Annotated[int, Query(ge=0, description="Of several targets, the one to show.")] = 0,
    size: Annotated[
        list[int],
        Query(max_length=MAX_TARGETS, description="For each target; 0 is the run's own choice."),
    ] = [],  # noqa: B006
) -> View:
    """A run's findings and charts, as the dashboard shows them."""
    if (await store.spec(run)).kind == minimising.KIND.name:
        result, history = await store.document(run, "result"), await get_history(run, store)
        return await store.off_loop(_minimum_view, result, history)
    rows, history = await _rows(store, run), await get_history(run, store)
    model_file = await store.document(run, "model")
    return await store.off_loop(_formula_view, model_file, rows, history, output, size)


@router.post("/runs/{id}/report", response_class=HTMLResponse, openapi_extra=BYTES_BODY)
async def make_report(run: RunId, request: Request, store: TheStore) -> HTMLResponse:
    """The report of the model file in the body, which must be of this run's table."""
    rows = await _rows(store, run)
    model = await store.off_loop(Model.from_json, await request.body())
    if not rows.summary or _layout(model.result.data) != _layout(rows.summary):
        raise InputError(f"the model was not fitted on the table of run {run}")
    return HTMLResponse(await store.off_loop(report_page, model, rows), headers=INERT)


@router.post("/export", response_class=PlainTextResponse, openapi_extra=BYTES_BODY)
async def export_model(
    request: Request,
    store: TheStore,
    to: Annotated[str, Query(description=f"One of {', '.join(EXPORTS)}.")],
    target: Annotated[str | None, Query(description="Of several, by default all.")] = None,
) -> PlainTextResponse:
    """The formula of the model file in the body, written for another tool."""
    model = await store.off_loop(Model.from_json, await request.body())
    text = await store.off_loop(export, model.for_target(target), to)
    return PlainTextResponse(text.rstrip("\n") + "\n", headers=INERT)


def _layout(data: DataSummary) -> tuple[Any, ...]:
    return data.hash, len(data.inputs), data.targets, data.classes


async def _rows(store: Store, run: str) -> Observations:
    """A live page asks every few seconds, so the latest tables stay at hand."""
    digest, kept = (await store.spec_of_kind(run, formulas.KIND, "table")).input, store.tables
    if (rows := kept.pop(digest, None)) is None:
        if (packed := await store.storage.blobs.get("dataset", digest)) is None:
            raise no_such("run", run)
        rows = await store.off_loop(lambda: thinned(unpack_dataset(packed).observations))
    kept[digest] = rows
    for oldest in list(kept)[:-KEPT_TABLES]:
        del kept[oldest]
    return rows


def _formula_view(
    model_file: bytes, rows: Observations, history: list[Any], output: int, sizes: list[int]
) -> View:
    own = Model.from_json(model_file)
    model, data = with_sizes(own, sizes, rows), own.result.data
    output = output if output < len(data.targets) else 0
    found, chosen = Findings.of(model, rows, output), own.outputs[output].result
    shared, progress = macros("findings"), macros("progress")
    errors = best_chart(history, "Error against evaluations", measure_of(data))
    can_pick = not found.model.further
    parts = {
        "warnings": shared.warnings(model.result.warnings),
        "answer": shared.answer(found),
        "front": shared.front(found) if can_pick else "",
        "details": shared.details(found),
        "progress": progress.search(errors, species_chart(history)),
        "notes": shared.table_notes(model.result),
    }
    return View(
        document=(model_file if model is own else model.to_json()).decode(),
        parts=parts,
        targets=data.targets,
        output=output,
        sizes={entry.size: roles(chosen, entry) for entry in chosen.front if can_pick},
        size=found.result.size,
    )


def _minimum_view(result: bytes, history: list[Any]) -> View:
    found, progress = Minimum.model_validate_json(result), macros("progress")
    values = best_chart(history, "Best value against evaluations", "value")
    parts = {
        "warnings": progress.failure(found) + macros("findings").warnings(found.warnings),
        "answer": progress.best_point(found),
        "front": macros("charts").chart(values),
    }
    return View(document=result.decode(), parts=parts)
