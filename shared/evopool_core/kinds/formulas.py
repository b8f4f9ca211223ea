"""Runs that search for formulas."""

import time
from dataclasses import dataclass
from typing import Annotated, Any, Self, cast

from msgspec import msgpack
from pydantic import BeforeValidator, Field

from evopool_core.errors import InputError, option
from evopool_core.formula.definitions import read_definitions
from evopool_core.kinds.kind import Arrival, Fetch, Kind, NewRun, Report, Spec
from evopool_core.pool.pool import Pool
from evopool_core.pool.problem import Evolver
from evopool_core.protocol.fits import RunRequest, is_packed, pack_dataset, unpack_dataset
from evopool_core.protocol.messages import Headline, Message, content_hash
from evopool_core.regression.data.dataset import Dataset, read_dataset
from evopool_core.regression.data.scaling import TableScaling
from evopool_core.regression.form.reading import read_form
from evopool_core.regression.migrations import MODEL_FILE
from evopool_core.regression.model import Model
from evopool_core.regression.model.layout import version_of
from evopool_core.regression.model.outputs import model_of
from evopool_core.regression.model.result import FitResult
from evopool_core.regression.problem import Regression
from evopool_core.regression.search.encoding import Decoder
from evopool_core.regression.search.form_encoding import FormDecoder
from evopool_core.regression.search.request import FitRequest
from evopool_core.regression.search.tasks import check_result
from evopool_core.regression.selection.selected import ScoredFront
from evopool_core.regression.units.options import UnitOptions
from evopool_core.regression.validation.folds import pool_for
from evopool_core.tables import read_table
from evopool_core.tables.table import ReadOptions

MOST_PREPARING = 0.5  # of a time limit: however slow the upload, the search gets the rest
SPECIES_PER_WORKER = 4  # with fewer, workers wait for a slow task's turn to merge


def _upgraded(request: Any) -> Any:
    return FitRequest.from_stored(request) if isinstance(request, dict) else request


class FormulasSpec(Spec):
    request: Annotated[FitRequest, BeforeValidator(_upgraded)]
    workers: int  # how many were connected at the start


class HistoryPoint(Message):
    """The search as the workers scored it."""

    evaluations: int
    best_error: float
    best_size: int
    mean_size: float
    species: int
    leaders: tuple[int, ...] = Field(
        (),
        description="For each of the first 16 species, how many of the best quarter of their "
        "members it holds.",
    )


@dataclass(frozen=True)
class Search:
    pool: Pool[ScoredFront]
    dataset: Dataset
    seed: int

    @classmethod
    def prepare(cls, dataset: Dataset, request: FitRequest, workers: int) -> Self:
        pool = pool_for(dataset.observations, request, workers=max(workers, 1))
        return cls(pool, dataset, request.seed)

    def report(self) -> Report:
        model = model_of(self.pool, self.pool.problem.report(), self.dataset, self.seed)
        return Report(
            headline=Headline.model_validate(dict(model.result)).model_dump_json().encode(),
            result=model.result.model_dump_json().encode(),
            model=model.to_json(),
        )


def upgraded(model_file: bytes) -> dict[str, bytes]:
    """Give the model and the result in today's form, if an earlier release stored them."""
    if version_of(model_file) == MODEL_FILE.version:
        return {}
    model = Model.from_json(model_file)
    return {"model": model.to_json(), "result": model.result.model_dump_json().encode()}


def stored_decoder(scaling_part: bytes, result: FitResult) -> Decoder:
    """Give what reads the trees of a stored run, without its table."""
    definitions = read_definitions(tuple(result.settings.get("define", ())))
    if (scaling := msgpack.decode(scaling_part, type=TableScaling)).form_scales:
        given = {
            key: result.settings[key] for key in UnitOptions.model_fields & result.settings.keys()
        }
        form = read_form(result.settings["form"], result.data, definitions, UnitOptions(**given))
        return FormDecoder(form, scaling, definitions)
    return Decoder(scaling, definitions)


def inspect_upload(content: bytes, options: ReadOptions) -> tuple[int, tuple[str, ...]]:
    """Give an upload's number of rows and its columns, or raise `InputError`."""
    if is_packed(content):
        summary = unpack_dataset(content).summary
        inputs = (variable.column for variable in summary.inputs)
        columns = dict.fromkeys([*inputs, summary.target, *summary.targets])
        return summary.train_rows + summary.test_rows, tuple(columns)
    table = read_table(content, options)
    return table.rows, tuple(table.names)


def _plan(request: RunRequest, arrival: Arrival) -> NewRun:
    upload, workers = arrival.fetch(request.dataset), arrival.workers
    options = request.table_options()
    if not is_packed(upload):
        packed = pack_dataset(read_dataset(upload, options))
    elif given := options.model_fields_set - FitRequest.model_fields.keys():
        fields = ", ".join(sorted(given))
        raise InputError(
            f"{fields} cannot be set: this dataset's rows and columns are chosen already"
        )
    else:
        packed = upload
    search = Search.prepare(unpack_dataset(packed), request.search(), workers)
    spec = FormulasSpec(
        kind=KIND.name,
        name=request.name,
        dataset=request.dataset,
        target=search.dataset.summary.target,
        input=content_hash(packed),
        request=request.search(),
        workers=workers,
        species=cast(Regression, search.pool.problem).settings_in_force()["species"],
    )
    if request.seconds and workers:
        preparing = request.seconds_used + time.monotonic() - arrival.time
        search.pool.ledger.seconds_used = min(preparing, MOST_PREPARING * request.seconds)
    return NewRun(spec, packed, search)


def _reopen(stored_spec: bytes, fetch: Fetch) -> Search:
    spec = FormulasSpec.model_validate_json(stored_spec)
    return Search.prepare(unpack_dataset(fetch(spec.input)), spec.request, spec.workers)


def _idleness_advice(spec: Spec, workers: int) -> str | None:
    if workers < 2 or spec.species >= 2 * workers:
        return None
    return (
        f"{spec.species} species cannot keep {workers} workers busy. A run started with "
        f"{option('species', SPECIES_PER_WORKER * workers)} can."
    )


def _evolver(data: bytes, objectives: object) -> Evolver:
    from evopool_core.regression.evolution.evolver import RegressionEvolver  # it loads numba

    return RegressionEvolver(data)


KIND = Kind(
    name="formulas",
    request=RunRequest,
    marks=(),
    plan=_plan,
    check_result=check_result,
    result=FitResult,
    history_point=HistoryPoint,
    idleness_advice=_idleness_advice,
    reopen=_reopen,
    evolver=_evolver,
)
