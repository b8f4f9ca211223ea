"""Turns a method's positions into points that need a call, and their values into its lesson."""

import math
from collections.abc import Mapping
from dataclasses import replace
from itertools import islice

import numpy as np

from evopool_core.vector.domain.box import Array
from evopool_core.vector.memory import Memory, keys_of
from evopool_core.vector.method import LEAST_GENERATION, Setting
from evopool_core.vector.portfolio import Portfolio
from evopool_core.vector.state import Plan, State

MOST_IDLE_GENERATIONS = 8  # with no new point, before random ones are evaluated instead
MOST_LISTED = 200_000  # points of a finite space, among which the last unseen ones are looked for

Points = dict[bytes, Array]  # by their keys


class Proposer:
    """No point that it gives is `out`, breaks a constraint on the parameters, or is known."""

    def __init__(self, plan: Plan, state: State, memory: Memory, out: list[Array]) -> None:
        self._plan, self._space, self._state = plan, plan.space, state
        self._known, self._out = memory.values, set(keys_of(out))

    def generation(self, setting: Setting) -> Points:
        repeat = self._repeat()
        if len(repeat) == setting.count:
            return repeat
        setting = replace(setting, count=setting.count - len(repeat))
        return repeat | (self._proposal(setting) or self._random_points(setting))

    def more(self, setting: Setting) -> Points:
        """Give points to add to the generation that is out."""
        state, new = self._state, Points()
        self._out |= set(keys_of(state.points))
        if isinstance(state.method, Portfolio) and state.proposed and not state.takes_any_count:
            new = self._callable(state.method.propose_more(setting), setting)
        return new or self._random_points(setting)

    def teach(self, told: Mapping[bytes, float], setting: Setting) -> None:
        state, known = self._state, self._known
        values = np.array([told.get(key, known.get(key, math.nan)) for key in state.proposed])
        if any(state.repairs):
            values = _penalised(values, np.array(state.repairs))
        if len(values) or state.takes_any_count:
            state.method.learn(values, setting)
        state.proposed, state.repairs = [], []

    def _repeat(self) -> Points:
        """Give the point that is to show whether there is noise, if it is time to."""
        call = self._state.noise.due(self._space.box.dimensions)
        if call is None or self._plan.constraints.on_parameters.measure(call.point[None])[1][0]:
            return {}
        return {key: call.point for key in keys_of([call.point]) if key not in self._out}

    def _proposal(self, setting: Setting) -> Points:
        """Let the method go on with known values until it wants a new point."""
        for _ in range(MOST_IDLE_GENERATIONS if self._space.box.dimensions else 0):
            if new := self._callable(self._state.method.propose(setting), setting):
                return new
            self.teach({}, setting)
            if self._state.nearest is not None:  # no repair has succeeded yet, and they are slow
                break
        return {}

    def _callable(self, positions: Array, setting: Setting) -> Points:
        """Note a method's positions, and give the points that they need calls at."""
        state, constraints, x0 = self._state, self._plan.constraints, self._plan.x0
        is_allowed = np.ones(len(positions), bool)
        if constraints.on_parameters:
            wanted, positions = positions, np.array([setting.repaired(each) for each in positions])
            is_allowed = constraints.allow(positions)
            moved = np.linalg.norm((positions - wanted) / setting.box.width, axis=1)
            state.repairs = [*state.repairs, *np.where(is_allowed, moved, np.inf).tolist()]
            self._note_nearest(positions)
        points = self._space.points(positions)
        if x0 is not None and (positions[0] == setting.start).all():
            points[0] = x0  # to the last digit, which a logarithm may have changed
        keys = keys_of(points)
        state.proposed = [*state.proposed, *keys]
        return self._new({keys[row]: points[row] for row in np.flatnonzero(is_allowed)})

    def _note_nearest(self, positions: Array) -> None:
        state = self._state
        if state.best is None:
            earlier = [] if state.nearest is None else [state.nearest]
            points = np.vstack([*earlier, self._space.points(positions)])
            violations = self._plan.constraints.on_parameters.measure(points)[1]
            state.nearest = points[violations.argmin()] if violations.min() > 0 else None

    def _random_points(self, setting: Setting) -> Points:
        space, constraints = self._space, self._plan.constraints

        def unseen(positions: Array) -> Points:
            points = space.points(positions[constraints.allow(positions)])
            return self._new(dict(zip(keys_of(points), points, strict=True)))

        draws = space.box.draw(32 * max(setting.count, LEAST_GENERATION), setting.random)
        new = unseen(draws)
        if not new and constraints.on_parameters:
            new = unseen(np.array([setting.repaired(each) for each in draws[:LEAST_GENERATION]]))
        if not new and space.size < math.inf:
            listed = islice(space.every_position(), MOST_LISTED + len(self._known))
            new = unseen(np.array(list(listed), float))
        return dict(islice(new.items(), setting.count))

    def _new(self, points: Points) -> Points:
        known = {} if self._state.noise.is_noisy else self._known
        return {key: x for key, x in points.items() if key not in known and key not in self._out}


def _penalised(values: Array, repairs: Array) -> Array:
    """Or the method would drift off behind a boundary, where all its positions are alike."""
    is_allowed, finite = repairs < math.inf, values[np.isfinite(values)]
    moved = np.where(is_allowed, repairs, 0) ** 2
    penalties = np.std(finite) * moved / moved.mean() if len(finite) and moved.any() else 0
    return np.where(is_allowed, values + penalties, np.inf)
