"""The search for a formula, as the pool sees it: `prepare`, `plan` and `merge`."""

import math
import random
from collections.abc import Mapping
from typing import Any

import numpy as np
from msgspec import msgpack
from msgspec.structs import replace

from evopool_core.errors import InputError
from evopool_core.formula.expression import size
from evopool_core.kernel.trees import NOWHERE
from evopool_core.pool.pool import Pool
from evopool_core.pool.problem import Progress, StopReason
from evopool_core.pool.tasks import Result, Task
from evopool_core.regression.data.observations import Observations, check_magnitudes, spread
from evopool_core.regression.data.scaling import choose_units, draw_sample, search_data
from evopool_core.regression.search import schedule
from evopool_core.regression.search.encoding import plant, read_start
from evopool_core.regression.search.front import Front
from evopool_core.regression.search.packed import Forest, join
from evopool_core.regression.search.progress import Course
from evopool_core.regression.search.ranking import count_leaders
from evopool_core.regression.search.request import FitRequest
from evopool_core.regression.search.resolved import searched_size, write_brief
from evopool_core.regression.search.species import (
    MOST_ARRIVALS,
    UNITS_PART,
    Assignment,
    Species,
    read_harvest,
    species_part,
)
from evopool_core.regression.selection.complexity import node_price
from evopool_core.regression.selection.selected import Findings
from evopool_core.regression.selection.selector import Reporter

COURSE_PART, FRONT_PART = "course", "front"
FOREIGN_MATES = 4
INBOX_TREES = 8
LEAST_SCOUTS_PRICE = 0.003  # of a node
SCOUTS_POPULATION = 16  # at most: a small one settles sooner, and so starts afresh more often


def new_pool(observations: Observations, request: FitRequest, workers: int = 1) -> Pool[Findings]:
    problem = Regression(observations, request, workers)
    return Pool(problem, problem.brief.evaluations, request.seconds)


class Regression:
    """Species take turns: task `n` evolves species `n` modulo their number."""

    def __init__(self, observations: Observations, request: FitRequest, workers: int) -> None:
        train, settings = observations.train, request.resolved_settings()
        check_magnitudes(observations)
        sample = draw_sample(train, settings.sample_rows)
        units = self._units = choose_units(train, sample, settings.scale_columns)
        self.target_spread = spread(train.target)
        if self.target_spread and not units.columns:
            raise InputError("every input column is constant, so nothing can explain the target")
        names, texts = observations.names, request.start_from
        starts = [read_start(text, names, units, request.max_size) for text in texts]
        self._table_rows, self._sample_rows = len(train.target), len(sample.target)
        self.brief = write_brief(
            request, self._table_rows, workers, max(map(size, starts), default=0)
        )
        self.data = msgpack.encode(search_data(sample, units, self._table_rows))
        target_range = float(np.ptp(sample.target)) / units.target_scale
        self._rules = self.brief.rules() | {"target_range": target_range}
        self._reporter = Reporter(observations, sample, units, settings, starts)
        self._starts = [plant(start, units) for start in starts]
        self._course = Course(self.brief.species, self.brief.max_size)
        self._species = [Species()] * self.brief.species
        self._front = Front()
        self._changed_species: set[int] = set()
        self._changed_parts = {UNITS_PART, FRONT_PART}

    @property
    def ending(self) -> StopReason | None:
        return "exact" if not self.target_spread or self._course.is_done else None

    def plan(self, number: int, available: int) -> Task | None:
        if self._course.tasks_out == self._course.species:
            return None
        own = number % self._course.species
        assignment = self._assign(own, random.Random(f"{self.brief.seed} {number}"))
        self._course.tasks_out += 1
        if self._species[own].inbox:
            self._set_species(own, replace(self._species[own], inbox=()))
        # Room to take the arrivals in, and to finish the last generation.
        settings = self.brief.settings
        trees = 2 * settings.population_size + len(assignment.arrivals)
        passes = trees * (settings.local_search_evaluations + settings.growth_candidates + 2)
        allowance = math.ceil(
            (assignment.rows_wanted + passes * assignment.rows) / self._table_rows
        )
        return Task(number, own, min(allowance, available), msgpack.encode(assignment))

    def merge(self, task: Task, result: Result) -> None:
        assignment = msgpack.decode(task.payload, type=Assignment)
        harvest = read_harvest(assignment, result)
        course, rows = self._course, assignment.rows
        course.tasks_out -= 1
        course.seconds_of_work += harvest.work / schedule.WORK_PER_SECOND
        inbox = self._species[task.species].inbox
        self._set_species(task.species, Species(harvest.members, rows, harvest.scout, inbox))
        for home, member in zip(assignment.mate_homes, harvest.emigrants, strict=True):
            if member != NOWHERE:
                inbox = (*self._species[home].inbox, harvest.members.tree(member))[-INBOX_TREES:]
                self._set_species(home, replace(self._species[home], inbox=inbox))
        before, self._front = self._front, self._front.with_trees(harvest.front, rows)
        if self._front is not before:
            course.note_front(self._front, self._node_price(rows), rows > before.rows)
            self._look_for_exact_fit(before)
        self._front = self._front.with_rivals(harvest.rivals, self._node_price(rows))
        if self._front is not before:
            self._changed_parts.add(FRONT_PART)
        course.tasks_since_exact += course.exact_size is not None

    def abandon(self, task: Task) -> None:
        self._course.tasks_out -= 1

    def progress(self, evaluations: int) -> Progress:
        heads = [species.members.heads for species in self._species if len(species.members)]
        best_error, best_size = self.target_spread, 1
        if entries := self._front.entries or self._front.earlier:
            best_error = min(entries[-1].error * self._units.target_scale, 1e300)
            best_size = entries[-1].size
        mean_size = sum(float(head["count"].mean()) for head in heads) / max(len(heads), 1)
        niches = sum(len(set(head["species"].tolist())) for head in heads)
        leaders = count_leaders(self._species)
        return Progress(evaluations, best_error, best_size, mean_size, niches, leaders)

    def report(self) -> Findings:
        return self._reporter.report(self._front, self._course)

    def report_seconds(self) -> float:
        return self._reporter.seconds(self._front, self._course)

    def settings_in_force(self) -> dict[str, Any]:
        return self.brief.as_json() | {
            "species": self._course.species,
            "max_size": self._course.max_size,
        }

    def parts(self, *, changed_only: bool) -> dict[str, bytes]:
        parts = {COURSE_PART: self._course, UNITS_PART: self._units, FRONT_PART: self._front}
        numbers = set(range(len(self._species)))
        if changed_only:
            parts = {name: parts[name] for name in (COURSE_PART, *self._changed_parts)}
            numbers, self._changed_species, self._changed_parts = (
                self._changed_species,
                set(),
                set(),
            )
        parts |= {species_part(number): self._species[number] for number in numbers}
        return {name: msgpack.encode(part) for name, part in parts.items()}

    def restore(self, parts: Mapping[str, bytes]) -> None:
        course = self._course = msgpack.decode(parts[COURSE_PART], type=Course)
        self._front = msgpack.decode(parts[FRONT_PART], type=Front)
        stored = (parts.get(species_part(number)) for number in range(course.species))
        self._species = [msgpack.decode(s, type=Species) if s else Species() for s in stored]
        self._changed_species, self._changed_parts = set(), set()

    def _assign(self, own: int, draws: random.Random) -> Assignment:
        course, front, settings = self._course, self._front, self.brief.settings
        per_species = course.seconds_of_work / course.species
        rows = self._sample_rows
        if settings.sample_rows:
            rows = schedule.sample_rows(per_species, rows)
        seconds = schedule.task_seconds(per_species, settings.task_seconds)
        price, max_size = self._node_price(rows), searched_size(course.max_size)
        scouted = min(course.scouted_size(own, front, price), max_size) if settings.scouts else 0
        species, homes = replace(self._species[own], inbox=()), self._draw_neighbours(own, draws)
        if species.scout.size_limit and not scouted:
            species = Species(species.members)  # to be scored anew, by the usual rules
        rules = self._rules | {"node_price": price, "max_size": max_size}
        if scouted:
            rules["node_price"] = max(price, LEAST_SCOUTS_PRICE)
            rules["population_size"] = min(settings.population_size, SCOUTS_POPULATION)
        return Assignment(
            rules=rules | {"largest_scouted_size": scouted},
            jacobian_cost=int(settings.charge_jacobians),
            seed=draws.getrandbits(64),
            columns=len(self._units.columns),
            rows=rows,
            # Twice the usual, since it should be the work that ends a task.
            rows_wanted=math.ceil(2 * rows * seconds / schedule.seconds_of(1, rows)),
            work_wanted=math.ceil(seconds * schedule.WORK_PER_SECOND),
            species=species,
            arrivals=Forest() if scouted else self._arrivals(own, rows, draws),
            mates=join(self._species[home].members.tree(0) for home in homes),
            mate_homes=homes,
            front=[(e.size, e.error) for e in front.entries] if rows == front.rows else [],
            target_zero=-self._units.target_shift / self._units.target_scale,
            rival_bar=front.rival_bar(price) if scouted else -math.inf,
            rival_price=price,
        )

    def _node_price(self, rows: int) -> float:
        return self.brief.settings.parsimony * node_price(rows, len(self._units.columns))

    def _draw_neighbours(self, own: int, draws: random.Random) -> list[int]:
        drawn = draws.sample(range(len(self._species)), min(FOREIGN_MATES + 1, len(self._species)))
        others = [home for home in drawn if home != own and len(self._species[home].members)]
        return others[:FOREIGN_MATES]

    def _arrivals(self, own: int, rows: int, draws: random.Random) -> Forest:
        species, entries = self._species[own], self._front.entries
        trees = list(species.inbox if len(species.members) else self._starts)
        if rows > self._front.rows and own % 4 == 0:
            # A larger sample starts a new front, so species that never scout rescore the old one.
            trees += [entry.tree for entry in entries]
        elif entries and self._course.species > 1:
            exact = [entry for entry in entries if entry.size == self._course.exact_size]
            trees.append(draws.choice(exact or entries).tree)
        return join(trees[:MOST_ARRIVALS])

    def _look_for_exact_fit(self, before: Front) -> None:
        course = self._course
        for entry in self._front.entries:
            is_shorter = course.exact_size is None or entry.size < course.exact_size
            if is_shorter and entry not in before.entries and self._reporter.is_exact(entry):
                course.note_exact_fit(entry.size)

    def _set_species(self, number: int, species: Species) -> None:
        self._species[number] = species
        self._changed_species.add(number)
