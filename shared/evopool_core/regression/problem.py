"""The search for a formula, as the pool sees it: `prepare`, `plan`, `merge` and `report`."""

import math
from collections.abc import Mapping
from typing import Any

from msgspec import msgpack

from evopool_core.errors import InputError, option
from evopool_core.formula.definitions import read_definitions
from evopool_core.formula.expression import Expression, size
from evopool_core.formula.names import check_not_hidden
from evopool_core.kernel.typed.tracing import check_definitions
from evopool_core.pool.pool import Pool
from evopool_core.pool.problem import StopReason
from evopool_core.pool.tasks import Result, Task
from evopool_core.regression import tuning
from evopool_core.regression.data.observations import Observations, Rows
from evopool_core.regression.data.scaling import (
    TableScaling,
    choose_scaling,
    search_data,
)
from evopool_core.regression.loss import LOSSES
from evopool_core.regression.review import Stage
from evopool_core.regression.search.encoding import Decoder, encode, encode_loss, encode_shapes
from evopool_core.regression.search.front import Entry, Front
from evopool_core.regression.search.islands import Islands
from evopool_core.regression.search.packed import PackedTrees
from evopool_core.regression.search.planning import Planner
from evopool_core.regression.search.progress import FormulaProgress, SearchProgress
from evopool_core.regression.search.request import FitRequest
from evopool_core.regression.search.resolved import resolve
from evopool_core.regression.search.row_weights import RowWeights
from evopool_core.regression.search.species import SCALING_PART, Species, species_part
from evopool_core.regression.search.tasks import (
    read_result,
    read_task,
)
from evopool_core.regression.selection.selected import ScoredFront
from evopool_core.regression.selection.selector import ModelSelector
from evopool_core.regression.working_table import WorkingTable

PROGRESS_PART, FRONT_PART, WEIGHTS_PART = "course", "front", "weights"


def new_pool(
    observations: Observations, request: FitRequest, workers: int = 1
) -> Pool[ScoredFront]:
    problem = Regression(observations, request, workers)
    return Pool(problem, problem.request.evaluations, request.seconds)


class Regression:
    selector_class = ModelSelector

    def __init__(
        self,
        observations: Observations,
        request: FitRequest,
        workers: int,
        output: int = 0,
        sample: Rows | None = None,
    ) -> None:
        self._working = table = WorkingTable(observations, request, sample)
        train, names = table.data.train, table.data.names
        scaled = request.resolved_settings().scale_columns
        self._output, self._table_rows = output, train.count
        domain = table.shapes.domain if table.shapes else ()
        self._of_columns = scaling = choose_scaling(train, table.sample, scaled, domain)
        self._sample, self.target_spread = table.space.rows(table.sample), train.spread
        if self.target_spread and not scaling.columns:
            raise InputError("every input column is constant, so nothing can explain the target")
        self._definitions = read_definitions(request.define)
        check_definitions(self._definitions, names)
        request, scaling = self._prepared(request, scaling)
        self._starts = [
            table.start(text, scaling, self._definitions) for text in request.start_from
        ]
        largest_start = max(map(size, self._starts), default=0)
        self.request = resolve(request, train, workers, largest_start)
        if self.request.loss == "poisson" and train.target.min() < 0:
            raise InputError(
                f"{option('loss', 'poisson')} is for counts, and the target is negative"
            )
        check_not_hidden(self.request.functions.names, names)
        self._adopt(table.space.scaling(scaling, table.sample, scaled))
        self._progress = SearchProgress(self.request.species, self.request.max_size)
        self._islands = Islands([Species()] * self.request.species)
        self._front, self._stage = Front(), Stage(RowWeights(), self._selector)
        self._changed_parts = {SCALING_PART, FRONT_PART}

    @property
    def data(self) -> bytes:
        return msgpack.encode(search_data(self._sample, self._scaling, self._table_rows))

    @property
    def ending(self) -> StopReason | None:
        if not self.target_spread or self._progress.is_done:
            return "exact"
        return None if self._scaling.columns else "exhausted"  # the units leave only one formula

    def plan(self, number: int, available: int) -> Task | None:
        progress, planner = self._progress, self._planner
        if progress.tasks_out == progress.species:
            return None
        task = planner.task(number, progress, self._islands, self._front, self._stage.weights)
        progress.tasks_out += 1
        allowance = min(math.ceil(planner.rows_allowed(task) / self._table_rows), available)
        return Task(number, number % progress.species, allowance, msgpack.encode(task))

    def merge(self, task: Task, result: Result) -> None:
        given = read_task(task)
        returned = read_result(given, result)
        progress, price = self._progress, self._planner.price(given.rows)
        progress.tasks_out -= 1
        progress.seconds_of_work += returned.work / tuning.WORK_PER_SECOND
        self._islands.take_back(task.slot, given, returned)
        before = self._front
        self._front = before.with_trees(returned.front, returned.places, given.rows, given.stage)
        if self._front is not before:
            progress.note_front(self._front, price, not before.is_for(given.rows, given.stage))
            self._look_for_exact_fit(before)
        self._front = self._front.with_archive(returned.archive, price)
        if self._front is not before:
            self._changed_parts.add(FRONT_PART)
        progress.tasks_since_exact += progress.exact_size is not None
        is_due = progress.seconds_of_work >= progress.next_review and progress.exact_size is None
        is_due &= not self.request.is_logistic
        if is_due and self._front.entries and self._front.stage == self._stage.weights.stage:
            self._review()

    def abandon(self, task: Task) -> None:
        self._progress.tasks_out -= 1

    def progress(self, evaluations: int) -> FormulaProgress:
        heads = [one.members.heads for one in self._islands.species if len(one.members)]
        best_error, best_size = self.target_spread, 1
        if entries := self._front.entries or self._front.earlier:
            best_error = min(entries[-1].error * self._scaling.error_scale, 1e300)
            best_size = entries[-1].size
        mean_size = sum(float(head["count"].mean()) for head in heads) / max(len(heads), 1)
        niches = sum(len(set(head["species"].tolist())) for head in heads)
        leaders = self._islands.count_leaders()
        return FormulaProgress(evaluations, best_error, best_size, mean_size, niches, leaders)

    def report(self) -> ScoredFront:
        return self.in_table_units(self.selected())

    def in_table_units(self, selected: ScoredFront) -> ScoredFront:
        return self._working.in_table_units(selected)

    def selected(self) -> ScoredFront:
        front, work = self._front, self._progress.seconds_of_work
        loss = LOSSES[self._stage.weights.loss]
        archived = front.archive[: math.ceil(work / tuning.SECONDS_PER_ARCHIVED)]
        found = self._decoded(front.reportable() + archived)
        leaders, max_size = self._decoded(front.leaders()), self._progress.max_size
        return self._selector.select(found, leaders, loss, front.rows, work, max_size)

    def report_seconds(self) -> float:
        front = self._front
        sizes = [entry.place for entry in front.reportable() + front.archive]
        price = self._planner.price(front.rows)
        likely = front.shortest_description(price).size if front.entries else 1
        return self._selector.seconds(sizes, likely, front.rows, self._progress.seconds_of_work)

    def settings_in_force(self) -> dict[str, Any]:
        progress = self._progress
        return self.request.as_json() | {"species": progress.species, "max_size": progress.max_size}

    def parts(self, *, changed_only: bool) -> dict[str, bytes]:
        parts = {
            PROGRESS_PART: self._progress,
            SCALING_PART: self._scaling,
            FRONT_PART: self._front,
            WEIGHTS_PART: self._stage.weights,
        }
        islands, numbers = self._islands, set(range(self._progress.species))
        if changed_only:
            parts = {name: parts[name] for name in (PROGRESS_PART, *self._changed_parts)}
            numbers, islands.changed, self._changed_parts = islands.changed, set(), set()
        parts |= {species_part(number): islands.species[number] for number in numbers}
        return {name: msgpack.encode(part) for name, part in parts.items()}

    def restore(self, parts: Mapping[str, bytes]) -> None:
        # The stored trees mean what they do only in the scaling that they were found in.
        if (scaling := msgpack.decode(parts[SCALING_PART], type=TableScaling)) != self._scaling:
            self._adopt(scaling)
        self._progress = msgpack.decode(parts[PROGRESS_PART], type=SearchProgress)
        self._front = msgpack.decode(parts[FRONT_PART], type=Front)
        weights = msgpack.decode(parts.get(WEIGHTS_PART, msgpack.encode({})), type=RowWeights)
        self._stage = Stage(weights, self._selector)
        stored = (parts.get(species_part(number)) for number in range(self._progress.species))
        self._islands = Islands(
            [msgpack.decode(s, type=Species) if s else Species() for s in stored]
        )
        self._changed_parts = set()

    def _prepared(
        self, request: FitRequest, scaling: TableScaling
    ) -> tuple[FitRequest, TableScaling]:
        """A form changes both."""
        return request, scaling

    def _encoded(self, expression: Expression) -> PackedTrees | None:
        return encode(self._working.space.searched(expression), self._scaling)

    def _adopt(self, scaling: TableScaling) -> None:
        self._scaling, self._decoder = scaling, Decoder(scaling, self._definitions)
        table, space = self._working, self._working.space
        target_range = self._sample.span / scaling.target_scale or 1.0
        starts = tuple(encode(space.searched(start), scaling) for start in self._starts)
        shapes = encode_shapes(space.shapes(table.shapes), scaling) if table.shapes else None
        self._planner = Planner(
            self.request,
            scaling,
            len(self._sample.target),
            target_range,
            starts,
            shapes,
            self._output,
            encode_loss(self._sample, scaling),
        )
        of_columns = self._of_columns if scaling.groups else scaling
        self._selector = self.selector_class(
            table.data, table.sample, of_columns, self.request, self._starts, table.shapes, space
        )

    def _look_for_exact_fit(self, before: Front) -> None:
        progress = self._progress
        for entry in self._front.entries:
            if entry.error < tuning.NEARLY_EXACT_ERROR and entry not in before.entries:
                is_shorter = progress.exact_size is None or entry.size < progress.exact_size
                if is_shorter and any(map(self._stage.scorer.is_exact, self._decoded((entry,)))):
                    progress.note_exact_fit(entry.size)

    def _review(self) -> None:
        progress, request, before = self._progress, self.request, self._stage
        progress.next_review = tuning.REVIEW_GROWTH * progress.seconds_of_work
        leaders, seeds = self._decoded(self._front.leaders()), []
        if request.loss != "squared":
            self._stage = before.reviewed(leaders, self._scaling.error_scale)
        if self._stage is not before:
            self._changed_parts.add(WEIGHTS_PART)
            seeds += self._selector.first_guesses
        if leaders and request.settings.parsimony and "sin" in request.functions.names:
            seeds += self._stage.cycles(leaders[-1])
        for seed in filter(None, map(self._encoded, seeds)):
            for home in range(0, min(progress.species, tuning.ONE_KEEPS_GOING_IN), 2):
                self._islands.send(home, seed)

    def _decoded(self, entries: tuple[Entry, ...]) -> list[Expression]:
        found = filter(None, (self._decoder.expression(entry.tree) for entry in entries))
        if not self._scaling.groups:
            return list(found)
        over_columns = map(self._working.space.formula, found)
        return list(filter(None, map(self._selector.simplifier.simplify, over_columns)))
