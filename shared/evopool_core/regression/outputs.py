"""Several targets, or classes, as one problem for the pool: a `Regression` for each output."""

import math
from dataclasses import replace

from msgspec import msgpack, structs

from evopool_core.pool.tasks import Task
from evopool_core.regression import tuning
from evopool_core.regression.classification.choice import ClassChoice, check_request
from evopool_core.regression.data.observations import Observations
from evopool_core.regression.data.outputs import output_count, output_observations, output_rows
from evopool_core.regression.data.scaling import SearchData, draw_sample
from evopool_core.regression.form_problem import regression_for, sole_regression
from evopool_core.regression.problem import Regression
from evopool_core.regression.search.progress import FormulaProgress
from evopool_core.regression.search.request import FitRequest
from evopool_core.regression.search.resolved import resolve
from evopool_core.regression.selection.selected import ScoredFront
from evopool_core.regression.turns import FormulaSearch, Turns
from evopool_core.regression.working_table import WorkingTable


def search_for(
    data: Observations, request: FitRequest, workers: int
) -> tuple[FormulaSearch, int | None]:
    """Give the search, and its budget of evaluations."""
    if output_count(data) == 1 and not data.classes:
        only = sole_regression(data, request, workers)
        return only, only.request.evaluations
    several = Outputs(data, request, workers)
    return several, several.evaluations


class Outputs(Turns[Regression]):
    """The outputs take turns at the one budget, and one that is solved takes no more."""

    _label = "output"

    def __init__(self, data: Observations, request: FitRequest, workers: int) -> None:
        count, self.evaluations = output_count(data), request.evaluations
        if data.classes:
            check_request(request, data.classes)
        if not (request.evaluations or request.seconds):
            usual = resolve(request, data.train, workers).evaluations or 0
            self.evaluations = usual * min(count, tuning.MOST_DEFAULT_BUDGETS)
        self._share = self.evaluations and math.ceil(self.evaluations / count)
        shares = {
            "evaluations": self._share,
            "seconds": request.seconds and request.seconds / count,
        }
        sample = draw_sample(data.train, request.resolved_settings().sample_rows)
        outputs = [
            regression_for(request)(
                output_observations(data, output),
                request.model_copy(update=shares),
                workers,
                output,
                output_rows(data, sample, output),
            )
            for output in range(count)
        ]
        super().__init__(outputs)
        self._classes = None
        if data.classes:
            table = WorkingTable(data, request, sample)
            self._classes = ClassChoice(table.data, table.sample, request, table.space)

    @property
    def data(self) -> bytes:
        """All outputs have the same inputs, which are sent once."""
        first, *others = self._searches
        further = (msgpack.decode(one.data, type=SearchData) for one in others)
        targets = tuple((one.target, one.root_weights) for one in further)
        shared = msgpack.decode(first.data, type=SearchData)
        return msgpack.encode(structs.replace(shared, further=targets))

    def plan(self, number: int, available: int) -> Task | None:
        return self._turn(self._waiting()[0], number, min(available, self._share or available))

    def progress(self, evaluations: int) -> FormulaProgress:
        progress = super().progress(evaluations)
        if self._classes:  # the search's error is the root of a deviance
            loss = (
                min(progress.best_error, 1e100) ** 2 / 2 if progress.best_size > 1 else math.log(2)
            )
            return structs.replace(progress, best_error=loss)
        return progress

    def report(self) -> ScoredFront:
        fronts = [output.selected() for output in self._searches]
        fronts = self._classes.fronts(fronts) if self._classes else fronts
        first, *further = (
            own.in_table_units(front) for own, front in zip(self._searches, fronts, strict=True)
        )
        return replace(first, further=tuple(further))

    def report_seconds(self) -> float:
        own = self._classes.seconds() if self._classes else 0.0
        return own + super().report_seconds()
