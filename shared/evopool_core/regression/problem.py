"""The search for a formula, as the pool sees it: `prepare`, `plan` and `merge`."""

import math
import random
from collections.abc import Mapping
from typing import Any

import msgspec
import numpy as np
from msgspec import msgpack
from msgspec.structs import replace

from evopool_core.errors import InputError
from evopool_core.kernel.trees import NOWHERE
from evopool_core.pool.pool import Pool
from evopool_core.pool.problem import Progress
from evopool_core.pool.tasks import Result, Task
from evopool_core.regression import schedule
from evopool_core.regression.brief import searched_size, write_brief
from evopool_core.regression.findings import Findings
from evopool_core.regression.forest import Forest, join
from evopool_core.regression.front import Front
from evopool_core.regression.observations import Observations
from evopool_core.regression.report import Reporter
from evopool_core.regression.request import FitRequest
from evopool_core.regression.sample import choose_units, draw_sample, search_data, spread
from evopool_core.regression.species import (
    MOST_ARRIVALS,
    UNITS_PART,
    Assignment,
    Scout,
    Species,
    read_harvest,
    species_part,
)
from evopool_core.regression.tuning import T

COURSE_PART, FRONT_PART = "course", "front"
FOREIGN_MATES = 4
INBOX_TREES = 8
SHRINKING_TASKS = 16  # after an exact fit, so many tasks look for a shorter one


class Course(msgspec.Struct):
    """How far the search has come."""

    species: int
    max_size: int | None
    tasks_out: int = 0
    seconds_of_work: float = 0.0  # counted, not timed
    best_description: float = math.inf  # the length that the latest real gain brought
    seconds_at_gain: float = 0.0
    exact_size: int | None = None  # of the shortest exact fit
    tasks_since_exact: int = 0


def new_pool(observations: Observations, request: FitRequest, workers: int = 1) -> Pool[Findings]:
    problem = Regression(observations, request, workers)
    return Pool(problem, problem.brief.evaluations, request.seconds)


class Regression:
    """Species take turns: task `n` evolves species `n` modulo their number."""

    def __init__(self, observations: Observations, request: FitRequest, workers: int) -> None:
        train = observations.train
        self.brief = write_brief(request, len(train.target), workers)
        settings = self.brief.settings
        sample = draw_sample(train, settings.sample_rows)
        self._units = choose_units(train, sample, settings.scale_columns)
        self.target_spread = spread(train.target)
        if self.target_spread and not self._units.columns:
            raise InputError("every input column is constant, so nothing can explain the target")
        self.data = msgpack.encode(search_data(sample, self._units, len(train.target)))
        self._table_rows, self._sample_rows = len(train.target), len(sample.target)
        extent = float(np.abs(sample.target - self._units.target_shift).max())
        self._rules = self.brief.rules() | {"largest_prediction": T["wild"] * extent / self._units.target_scale}
        self._reporter = Reporter(observations, sample, self._units, settings, self.target_spread)
        self._course = Course(self.brief.species, self.brief.max_size)
        self._species = [Species()] * self.brief.species
        self._front = Front()
        self._changed = {UNITS_PART, FRONT_PART}

    @property
    def solved(self) -> bool:
        return not self.target_spread or self._course.tasks_since_exact > SHRINKING_TASKS

    def plan(self, number: int, available: int) -> Task | None:
        course = self._course
        if course.tasks_out == course.species:
            return None
        own = number % course.species
        draws = random.Random(f"{self.brief.seed} {number}")
        per_species = course.seconds_of_work / course.species
        rows = self._sample_rows
        if self.brief.settings.sample_rows:
            rows = schedule.sample_rows(per_species, rows)
        seconds = schedule.task_seconds(per_species, self.brief.settings.task_seconds)
        passes = 2 * seconds / schedule.seconds_of(1, rows)  # the work is what usually ends a task
        homes = self._draw_neighbours(own, draws)
        entries, scouted_size = self._front.entries, self._scouted_size(own)
        species = replace(self._species[own], inbox=())
        assignment = Assignment(
            rules=self._rules | {"parsimony": max(self._node_price(rows), T["scoutprice"] if scouted_size else 0), "largest_scouted_size": scouted_size},
            jacobian_cost=int(self.brief.settings.charge_jacobians),
            seed=draws.getrandbits(64),
            columns=len(self._units.columns),
            rows=rows,
            rows_wanted=math.ceil(passes * rows),
            work_wanted=math.ceil(seconds * schedule.WORK_PER_SECOND),
            species=species if scouted_size else replace(species, scout=Scout()),
            arrivals=Forest() if scouted_size else self._arrivals(own, rows, draws),
            mates=join(self._species[home].members.tree(0) for home in homes),
            mate_homes=homes,
            front=[(e.size, e.error) for e in entries] if rows == self._front.rows else [],
        )
        course.tasks_out += 1
        if self._species[own].inbox:
            self._set_species(own, species)
        # Room to finish the last generation, and to score the arrivals.
        passes += (assignment.most_trees - MOST_ARRIVALS + len(assignment.arrivals)) * (
            self.brief.settings.local_search_evaluations + 8
        )
        allowance = min(math.ceil(passes * rows / self._table_rows), available)
        return Task(number, own, allowance, msgpack.encode(assignment))

    def merge(self, task: Task, result: Result) -> None:
        assignment = msgpack.decode(task.payload, type=Assignment)
        harvest = read_harvest(assignment, result)
        course, rows = self._course, assignment.rows
        course.tasks_out -= 1
        course.seconds_of_work += harvest.work / schedule.WORK_PER_SECOND
        inbox = self._species[task.species].inbox
        self._set_species(task.species, Species(harvest.members, rows, harvest.scout, inbox))
        for home, member in zip(assignment.mate_homes, harvest.emigrants, strict=True):
            if member != NOWHERE and T["migrate"]:
                there = self._species[home]
                inbox = (*there.inbox, harvest.members.tree(member))[-INBOX_TREES:]
                self._set_species(home, replace(there, inbox=inbox))
        before, self._front = self._front, self._front.with_trees(harvest.front, rows)
        if self._front is not before:
            self._changed.add(FRONT_PART)
            self._look_for_exact_fit(before)
            self._note_gain(before)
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
        return Progress(evaluations, best_error, best_size, mean_size, niches)

    def report(self) -> Findings:
        return self._reporter.report(self._front, self._course.max_size)

    def report_seconds(self) -> float:
        return self._reporter.seconds(self._front)

    def settings_in_force(self) -> dict[str, Any]:
        return {
            "preset": self.brief.preset,
            "species": self._course.species,
            "functions": list(self.brief.functions),
            "max_size": self._course.max_size,
            **self.brief.settings.model_dump(),
        }

    def parts(self, *, changed_only: bool) -> dict[str, bytes]:
        parts: dict[str, object] = {UNITS_PART: self._units, FRONT_PART: self._front}
        if changed_only:
            parts = {
                name: parts.get(name) or self._species[int(name[8:])] for name in self._changed
            }
            self._changed = set()
        else:
            parts |= {species_part(number): one for number, one in enumerate(self._species)}
        parts[COURSE_PART] = self._course
        return {name: msgpack.encode(part) for name, part in parts.items()}

    def restore(self, parts: Mapping[str, bytes]) -> None:
        course = self._course = msgpack.decode(parts[COURSE_PART], type=Course)
        # A time-limited run chose these by the workers that it had then.
        self._rules["max_size"] = searched_size(course.max_size)
        self._front = msgpack.decode(parts[FRONT_PART], type=Front)
        stored = (parts.get(species_part(number)) for number in range(course.species))
        self._species = [msgpack.decode(s, type=Species) if s else Species() for s in stored]
        self._changed = set()

    def _node_price(self, rows: int) -> float:
        return self.brief.settings.parsimony * schedule.node_price(rows, len(self._units.columns))

    def _scouted_size(self, own: int) -> int:
        """Give the largest size that a species should scout for, or 0 if it should not scout."""
        course, entries = self._course, self._front.entries
        if not (self.brief.settings.scouts and entries):
            return 0
        has_stalled = course.seconds_of_work > T["stall"] * course.seconds_at_gain or entries[-1].error < 2e-3
        if not (own % 4 if has_stalled else own % T["scouts"] == T["scouts"] - 1):
            return 0
        best = self._front.shortest_description(self._node_price(self._front.rows))
        return min(int(T["scoutmax"]), best.size + 4, self._rules["max_size"])

    def _note_gain(self, before: Front) -> None:
        course, front = self._course, self._front
        if front.entries:
            price = self._node_price(front.rows)
            description = front.shortest_description(price).description(price)
            if front.rows > before.rows:
                course.best_description = description
            elif description < course.best_description - 0.01:
                course.best_description, course.seconds_at_gain = description, course.seconds_of_work

    def _draw_neighbours(self, own: int, draws: random.Random) -> list[int]:
        drawn = draws.sample(
            range(len(self._species)), min(int(T["mates"]) + 1, len(self._species))
        )
        others = [home for home in drawn if home != own and len(self._species[home].members)]
        return others[: int(T["mates"])]

    def _arrivals(self, own: int, rows: int, draws: random.Random) -> Forest:
        trees, entries = list(self._species[own].inbox), self._front.entries
        # The first result on a larger sample starts a new front. The old one is then rescored.
        if rows > self._front.rows:
            trees += [entry.tree for entry in entries[own // 4 % 2 :: 2 if self._course.species > 4 else 1]] if own % 4 == 0 else []
        elif entries and draws.random() < T["frontmate"]:
            trees.append(draws.choice(entries).tree)
        if self._course.exact_size is not None:
            trees += [entry.tree for entry in entries if entry.size == self._course.exact_size]
        return join(trees[:MOST_ARRIVALS])

    def _look_for_exact_fit(self, before: Front) -> None:
        course = self._course
        for entry in self._front.entries:
            is_shorter = course.exact_size is None or entry.size < course.exact_size
            if is_shorter and self._reporter.is_nearly_exact(entry):
                if entry not in before.entries and self._reporter.is_exact(entry):
                    course.exact_size, course.tasks_since_exact = entry.size, 0

    def _set_species(self, number: int, species: Species) -> None:
        self._species[number] = species
        self._changed.add(species_part(number))
