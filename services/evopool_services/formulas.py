"""All that the services know about runs that search for formulas."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any, Self, cast

from evopool_core.errors import InputError
from evopool_core.pool.pool import Pool
from evopool_core.protocol.fits import RunRequest, is_packed, pack_dataset, unpack_dataset
from evopool_core.protocol.messages import Headline, content_hash
from evopool_core.regression.data.dataset import Dataset, read_dataset
from evopool_core.regression.migrations import MODEL_FILE
from evopool_core.regression.model import Model
from evopool_core.regression.model.layout import version_of
from evopool_core.regression.model.result import FitResult, fit_result
from evopool_core.regression.problem import Regression, new_pool
from evopool_core.regression.search.request import FitRequest
from evopool_core.regression.search.species import (
    SCALING_PART,
    describe_species,
    species_part,
)
from evopool_core.regression.search.tasks import check_result
from evopool_core.regression.selection.selected import ScoredFront
from evopool_core.tables import read_table
from evopool_core.tables.table import ReadOptions
from evopool_services.spec import Spec
from evopool_services.storage.runs import Report

__all__ = ["SCALING_PART", "check_result", "species_part"]  # passed on from the core


class FormulasSpec(Spec):
    request: FitRequest
    workers: int  # how many were connected at the start


@dataclass(frozen=True)
class Search:
    pool: Pool[ScoredFront]
    dataset: Dataset
    seed: int

    @classmethod
    def prepare(cls, dataset: Dataset, request: FitRequest, workers: int) -> Self:
        pool = new_pool(dataset.observations, request, workers=max(workers, 1))
        return cls(pool, dataset, request.seed)

    def report(self) -> Report:
        front = self.pool.problem.report()
        result = fit_result(self.pool, front, self.dataset.summary, self.seed)
        model = Model.from_front(result, front, self.dataset.observations)
        return Report(
            headline=Headline.model_validate(dict(result)).model_dump_json().encode(),
            result=model.result.model_dump_json().encode(),
            model=model.to_json(),
        )


def upgraded(model_file: bytes) -> dict[str, bytes]:
    """Give the model and the result in today's form, if an earlier release stored them."""
    if version_of(model_file) == MODEL_FILE.version:
        return {}
    model = Model.from_json(model_file)
    return {"model": model.to_json(), "result": model.result.model_dump_json().encode()}


def inspect_upload(content: bytes, options: ReadOptions) -> tuple[int, tuple[str, ...]]:
    """Give an upload's number of rows and its columns, or raise `InputError`."""
    if is_packed(content):
        summary = unpack_dataset(content).summary
        columns = dict.fromkeys([*(variable.column for variable in summary.inputs), summary.target])
        return summary.train_rows + summary.test_rows, tuple(columns)
    table = read_table(content, options)
    return table.rows, tuple(table.names)


def plan_run(request: RunRequest, upload: bytes, workers: int) -> tuple[Spec, bytes, Search]:
    """Give a new run's spec, its input and its search, or raise `InputError`."""
    options = request.table_options()
    if not is_packed(upload):
        packed = pack_dataset(read_dataset(upload, options))
    elif options.model_fields_set:
        fields = ", ".join(sorted(options.model_fields_set))
        raise InputError(
            f"{fields} cannot be set: this dataset's rows and columns are chosen already"
        )
    else:
        packed = upload
    search = Search.prepare(unpack_dataset(packed), request.search(), workers)
    spec = FormulasSpec(
        kind="formulas",
        name=request.name,
        dataset=request.dataset,
        target=search.dataset.summary.target,
        input=content_hash(packed),
        request=request.search(),
        workers=workers,
        species=cast(Regression, search.pool.problem).settings_in_force()["species"],
    )
    return spec, packed, search


def reopen(stored_spec: bytes, fetch: Callable[[str], bytes]) -> Search:
    spec = FormulasSpec.model_validate_json(stored_spec)
    return Search.prepare(unpack_dataset(fetch(spec.input)), spec.request, spec.workers)


def show_species(
    numbers: Iterable[int], parts: Mapping[str, bytes], result: bytes, *, individuals: bool
) -> list[dict[str, Any]]:
    """Describe species from their parts and the units' part, in the names of the run's result."""
    names = [variable.name for variable in FitResult.model_validate_json(result).data.inputs]
    units = parts[SCALING_PART]
    return [
        {"number": number}
        | describe_species(parts[species_part(number)], units, names, individuals=individuals)
        for number in numbers
    ]
