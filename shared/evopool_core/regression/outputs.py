"""Several targets, or classes, as one problem for the pool: a `Regression` for each output."""

import math
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from msgspec import msgpack, structs

from evopool_core.pool.pool import Pool
from evopool_core.pool.problem import StopReason
from evopool_core.pool.tasks import Result, Task
from evopool_core.regression import tuning
from evopool_core.regression.classification.choice import ClassChoice, check_request
from evopool_core.regression.data.observations import Observations
from evopool_core.regression.data.outputs import output_count, output_observations, output_rows
from evopool_core.regression.data.scaling import SearchData, draw_sample
from evopool_core.regression.form_problem import regression_for
from evopool_core.regression.search.progress import FormulaProgress
from evopool_core.regression.search.request import FitRequest
from evopool_core.regression.search.resolved import resolve
from evopool_core.regression.selection.selected import ScoredFront
from evopool_core.regression.working_table import WorkingTable

TURNS_PART = "turns"


def pool_for(data: Observations, request: FitRequest, workers: int = 1) -> Pool[ScoredFront]:
    if output_count(data) == 1 and not data.classes:
        only = regression_for(request)(data, request, workers)
        return Pool(only, only.request.evaluations, request.seconds)
    problem = Outputs(data, request, workers)
    return Pool(problem, problem.evaluations, request.seconds)


class Outputs:
    """The outputs take turns at the one budget, and one that is solved takes no more.

    The first output's parts, species and progress go by the names of a run with no other.
    """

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
        self._outputs = [
            regression_for(request)(
                output_observations(data, output),
                request.model_copy(update=shares),
                workers,
                output,
                output_rows(data, sample, output),
            )
            for output in range(count)
        ]
        self._turns = [0] * count  # how many tasks each has been given
        self._classes = None
        if data.classes:
            table = WorkingTable(data, request, sample)
            self._classes = ClassChoice(table.data, table.sample, request, table.space)

    @property
    def data(self) -> bytes:
        """All outputs have the same inputs, which are sent once."""
        first, *others = self._outputs
        further = (msgpack.decode(one.data, type=SearchData) for one in others)
        targets = tuple((one.target, one.root_weights) for one in further)
        shared = msgpack.decode(first.data, type=SearchData)
        return msgpack.encode(structs.replace(shared, further=targets))

    @property
    def ending(self) -> StopReason | None:
        endings = {output.ending for output in self._outputs}
        return None if None in endings else "exact" if endings == {"exact"} else "exhausted"

    def plan(self, number: int, available: int) -> Task | None:
        unsolved = (place for place, output in enumerate(self._outputs) if not output.ending)
        place = min(unsolved, key=self._turns.__getitem__)
        task = self._outputs[place].plan(
            self._turns[place], min(available, self._share or available)
        )
        if task is None:
            return None
        self._turns[place] += 1
        return structs.replace(task, number=number, slot=task.slot * len(self._outputs) + place)

    def merge(self, task: Task, result: Result) -> None:
        species, place = divmod(task.slot, len(self._outputs))
        self._outputs[place].merge(structs.replace(task, slot=species), result)

    def abandon(self, task: Task) -> None:
        self._outputs[task.slot % len(self._outputs)].abandon(task)

    def progress(self, evaluations: int) -> FormulaProgress:
        progress = self._outputs[0].progress(evaluations)
        if self._classes:  # the search's error is the root of a deviance
            loss = (
                min(progress.best_error, 1e100) ** 2 / 2 if progress.best_size > 1 else math.log(2)
            )
            return structs.replace(progress, best_error=loss)
        return progress

    def report(self) -> ScoredFront:
        fronts = [output.selected() for output in self._outputs]
        fronts = self._classes.fronts(fronts) if self._classes else fronts
        first, *further = (
            own.in_table_units(front) for own, front in zip(self._outputs, fronts, strict=True)
        )
        return replace(first, further=tuple(further))

    def report_seconds(self) -> float:
        own = self._classes.seconds() if self._classes else 0.0
        return own + sum(output.report_seconds() for output in self._outputs)

    def settings_in_force(self) -> dict[str, Any]:
        return self._outputs[0].settings_in_force()

    def parts(self, *, changed_only: bool) -> dict[str, bytes]:
        return {TURNS_PART: msgpack.encode(self._turns)} | {
            _prefix(place) + name: part
            for place, output in enumerate(self._outputs)
            for name, part in output.parts(changed_only=changed_only).items()
        }

    def restore(self, parts: Mapping[str, bytes]) -> None:
        self._turns = msgpack.decode(parts[TURNS_PART], type=list[int])
        for place, output in enumerate(self._outputs):
            own = (name for name in parts if name.startswith(_prefix(place)))
            output.restore({name.removeprefix(_prefix(place)): parts[name] for name in own})


def _prefix(place: int) -> str:
    return f"output/{place}/" if place else ""
