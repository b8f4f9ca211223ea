"""Runs a method one generation at a time, whatever is asked and told in between."""

import math
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, nullcontext
from dataclasses import replace

import numpy as np

from evopool_core.vector import storing
from evopool_core.vector.archive import Archive, Observation
from evopool_core.vector.blas import one_blas_thread
from evopool_core.vector.domain.box import Array
from evopool_core.vector.found import Found
from evopool_core.vector.generation import Answers
from evopool_core.vector.memory import Memory, keys_of
from evopool_core.vector.method import LEAST_GENERATION, Incumbent, Setting
from evopool_core.vector.paper.code import CoDE
from evopool_core.vector.portfolio import Portfolio
from evopool_core.vector.proposing import Proposer
from evopool_core.vector.replicates import NoiseCheck
from evopool_core.vector.state import Plan, State

STATE_PART, ANSWERS_PART = "optimizer/state", "optimizer/told"
QUORUM = 0.8  # with this share of a generation told, asking for further points begins the next


class Engine:
    def __init__(self, plan: Plan) -> None:
        self._plan, self._space = plan, plan.space
        space, method = plan.space, Portfolio() if plan.is_default else CoDE()
        noise = NoiseCheck(is_noisy=plan.noisy is True, is_pending=plan.noisy == "check")
        self._memory = Memory(keeps_all=bool(space.box.grain.any()) or space.size == 1)
        self._state = State(method, np.empty((0, len(space.names))), [], noise=noise)
        self._answers = Answers()
        self._begin_generation(plan.batch)

    def waiting(self) -> Array:
        """Hand out the generation. One of CMA-ES goes in slices of a small batch."""
        answers, points, batch = self._answers, self._state.points, self._plan.batch
        if not answers.out:
            answers.hand_out(batch if batch < LEAST_GENERATION else len(points), len(points))
        rows = points[answers.out]
        return np.vstack([*answers.late, rows]) if answers.late else rows

    def further(self, count: int) -> Array:
        """Hand out points that are not out yet."""
        state, told = self._state, len(self._answers.told)
        has_quorum = told >= max(LEAST_GENERATION, QUORUM * len(state.points))
        if count and (state.takes_any_count or has_quorum):
            self._turn(count)
        rows = self._answers.hand_out(count, len(state.points))
        while len(rows) < count and self._enlarge_generation(count - len(rows)):
            rows += self._answers.hand_out(count - len(rows), len(state.points))
        return state.points[rows]

    def take(self, calls: list[Observation]) -> None:
        answers, state = self._answers, self._state
        answers.take(calls, state.points, self._space)
        is_untouched = not answers.handed and not answers.told and state.takes_any_count
        if len(answers.told) == len(state.points) or is_untouched:
            self._turn(self._plan.batch)

    def is_repeat(self, points: Array) -> list[bool]:
        return [key in self._memory.values for key in keys_of(points)]

    def found(self) -> Found | None:
        state, best = self._state, self._best()
        if best is None:
            return None if state.nearest is None else Found(state.nearest, math.inf, math.inf)
        found = Found(best.point, best.value, best.violation, best.outputs, state.noise.is_noisy)
        if isinstance(state.method, Portfolio):
            found.sensitivity = state.method.assessment.sensitivity
            if estimate := state.method.assessment.estimate:
                found.point = self._space.points(estimate.position[None])[0]
                found.value, found.violation, found.outputs = estimate.value, 0.0, ()
                found.error, found.noise = estimate.error, estimate.noise
        return found

    @property
    def noise(self) -> NoiseCheck:
        return self._state.noise

    @property
    def evaluations(self) -> int:
        return self._state.evaluations + len(self._answers.told) + len(self._answers.others)

    @property
    def failed(self) -> int:
        return self._state.failed + sum(not call.is_finite for call in self._answers.calls)

    @property
    def generations(self) -> int:
        return self._state.generations

    @property
    def is_exhausted(self) -> bool:
        return not len(self._state.points) and not self._answers.late

    @property
    def residual_count(self) -> int:
        """It is 0 until a call has shown it."""
        best = self._best() if self._plan.has_residuals else None
        return 0 if best is None or best.residuals is None else len(best.residuals)

    def parts(self, *, changed_only: bool) -> dict[str, bytes]:
        parts = {ANSWERS_PART: storing.encode(self._answers)}
        if not (changed_only and self._is_saved):
            parts[STATE_PART] = storing.encode(self._state)
        self._is_saved |= changed_only
        return parts | self._memory.parts(changed_only=changed_only)

    def restore(self, parts: Mapping[str, bytes]) -> None:
        self._state = storing.decode(parts[STATE_PART], State)
        self._answers = Answers.restored(parts[ANSWERS_PART], self._state.points)
        self._memory.restore(parts)
        self._is_saved = True

    def _best(self) -> Observation | None:
        """Ties go to the point that was asked for first, whatever the order of telling."""
        calls = filter(None, [self._state.best, *self._answers.contenders])
        return min(calls, key=lambda call: call.rank, default=None)

    def _turn(self, count: int) -> None:
        """End the generation, with whatever it has, and begin the next."""
        state, answers, keys = self._state, self._answers, keys_of(self._state.points)
        state.best, state.evaluations, state.failed = self._best(), self.evaluations, self.failed
        state.generations += 1
        self._answers = Answers(late=[*answers.late, *state.points[answers.out]])
        self._record(answers.calls)
        state.noise.consider([answers.told[row] for row in sorted(answers.told)])
        told = {keys[row]: self._merit(call) for row, call in answers.told.items()}
        self._begin_generation(count, told, is_withdrawn=not (answers.handed or answers.told))

    def _begin_generation(
        self, count: int, told: Mapping[bytes, float] | None = None, *, is_withdrawn: bool = False
    ) -> None:
        state, proposer = self._state, self._proposer()
        with self._setting(count) as setting:
            if told is not None and self._space.box.dimensions:
                proposer.teach(
                    told, replace(setting, is_withdrawn=True) if is_withdrawn else setting
                )
            if state.archive:
                state.archive.trim(is_noisy=setting.is_noisy)
                if isinstance(state.method, Portfolio) and not state.method.needs_archive(setting):
                    state.archive = None
            points = list(proposer.generation(setting).values())
        state.points, self._is_saved = np.reshape(points, (-1, len(self._space.names))), False

    def _enlarge_generation(self, count: int) -> bool:
        """Tell whether the space had any more points."""
        state = self._state
        with self._setting(count, len(state.points)) as setting:
            new = self._proposer().more(setting)
        state.points, self._is_saved = np.vstack([state.points, *new.values()]), False
        return bool(new)

    def _proposer(self) -> Proposer:
        return Proposer(self._plan, self._state, self._memory, self._answers.late)

    def _record(self, calls: list[Observation]) -> None:
        """Add calls to the memory and the archive."""
        state, merits = self._state, dict[bytes, float]()
        if not calls:
            return
        points = np.array([call.point for call in calls])
        if state.archive or state.takes_any_count:
            archive = state.archive = state.archive or Archive.empty(self._space.box.dimensions)
            archive.add(self._space.position(points), calls)
        for key, call in zip(keys_of(points), calls, strict=True):
            if (earlier := merits.get(key, self._memory.values.get(key))) is not None:
                self._compare_replicate(call, earlier)
            merits[key] = self._merit(call)
        self._memory.add(merits)

    def _compare_replicate(self, call: Observation, earlier: float) -> None:
        state, space = self._state, self._space
        if not self._plan.is_default or self._plan.noisy is False or state.noise.is_noisy:
            return
        values, usual_size = [earlier], 0.0
        if archive := state.archive:  # it holds values, where the memory holds merits
            is_finite = np.isfinite(archive.values)
            is_same = (archive.positions == space.position(call.point)).all(axis=1)
            values = archive.values[is_same & is_finite].tolist()
            usual_size = float(np.median(abs(archive.values[is_finite]))) if values else 0.0
        state.noise.compare(call.value, values, usual_size)
        if state.noise.is_noisy and not state.archive:
            state.archive = Archive.empty(space.box.dimensions)

    def _merit(self, call: Observation) -> float:
        """One number for a method that knows no constraints, by which no infeasible call leads."""
        best = self._state.best
        if not call.violation or best is None:
            return call.value
        if best.violation:
            return call.violation
        return max(call.value, best.value) + call.violation * (abs(best.value) or 1.0)

    @contextmanager
    def _setting(self, count: int, *entropy: int) -> Iterator[Setting]:
        plan, state, space, best = self._plan, self._state, self._space, self._state.best
        incumbent = None
        if best and best.is_finite:
            value = math.inf if best.violation else best.value
            incumbent = Incumbent(space.position(best.point), value)
        setting = Setting(
            box=space.box,
            random=np.random.default_rng([plan.seed, state.generations, *entropy]),
            start=None if plan.x0 is None else space.position(plan.x0),
            screen=plan.screen,
            seed=plan.seed,
            batch=plan.batch,
            count=count,
            constraints=plan.constraints,
            archive=state.archive or Archive.empty(space.box.dimensions),
            best=incumbent,
            out=space.position(np.reshape(self._answers.late, (-1, len(space.names)))),
            has_residuals=plan.has_residuals,
            is_noisy=state.noise.is_noisy,
        )
        # Starting a run needs no SciPy, which is slow to load, unless it has constraints.
        threads = one_blas_thread() if state.generations or plan.constraints else nullcontext()
        with threads, np.errstate(all="ignore"):  # values may be huge or infinite
            yield setting
