"""Ask and tell: hands out each generation's points, and gives their values to a method."""

import math
import secrets
from collections.abc import Mapping
from contextlib import nullcontext
from itertools import islice
from numbers import Integral
from typing import Any

import msgspec
import numpy as np

from evopool_core.errors import InputError, option
from evopool_core.vector import storing
from evopool_core.vector.blas import one_blas_thread
from evopool_core.vector.code import CoDE
from evopool_core.vector.memory import Memory, keys_of
from evopool_core.vector.method import Array, Setting
from evopool_core.vector.screening import Classifier, OneClassScreen
from evopool_core.vector.space import Space
from evopool_core.vector.surrogate_cma.portfolio import Portfolio

METHODS = ("default", "code", "cbs-code")
LEAST_BATCH, MOST_BATCH = 8, 1024  # the least keeps 2, 4 or 8 workers all busy
MOST_IDLE_GENERATIONS = 8  # with no new point, before random ones are evaluated instead
STATE_PART, TOLD_PART = "optimizer/state", "optimizer/told"


class _Best(msgspec.Struct, frozen=True):
    point: Array
    value: float


class _State(msgspec.Struct):
    """All that changes only from one generation to the next."""

    method: CoDE | Portfolio
    points: Array  # this generation's new points
    proposed: list[bytes]  # the keys of all that the method proposed; none for random points
    best: _Best | None = None
    evaluations: int = 0
    failed: int = 0
    generations: int = 0


class Optimizer:
    """Minimises a function that the caller evaluates. It pickles between calls.

    `bounds` has a `(low, high)` for each parameter, in a list or by name in a dict. A third
    entry, "log" or "int", makes the parameter log-scaled or an integer. `x0` is evaluated first.
    The default method asks for multiples of `batch` points, 8 unless given.
    `classifier` replaces the one-class SVM of the method "cbs-code".
    """

    __module__ = "evopool"  # so that a pickle names it as users do, wherever its source moves

    def __init__(
        self,
        bounds: Any,
        *,
        method: str = "default",
        seed: int | None = None,
        x0: Any = None,
        batch: int | None = None,
        classifier: Classifier | None = None,
    ) -> None:
        if method not in METHODS:
            raise InputError(f"method must be one of {', '.join(METHODS)}, not {method!r}")
        if classifier is not None and method != "cbs-code":
            raise InputError("only the method 'cbs-code' takes a classifier")
        if seed is not None and (not isinstance(seed, Integral) or seed < 0):
            raise InputError(f"seed must be a whole number from 0, not {seed!r}")
        self._batch = LEAST_BATCH if batch is None else _checked_batch(batch, method)
        self.space = Space.of(bounds, x0)
        self.seed = secrets.randbits(31) if seed is None else int(seed)
        self._x0 = None if x0 is None else self.space.checked_point(x0)
        self._start = None if self._x0 is None else self.space.position(self._x0)
        self._screen = OneClassScreen(classifier) if method == "cbs-code" else None
        self._memory = Memory(keeps_all=bool(self.space.box.grain.any()) or self.space.size == 1)
        self._state = _State(Portfolio() if method == "default" else CoDE(), np.empty(0), [])
        self._told: dict[bytes, float] = {}
        self._options = {"method": method, "batch": batch, "classifier": classifier}
        self._begin_generation()

    def __getstate__(self) -> dict[str, Any]:
        """Pickle the arguments and the versioned parts, which later releases can still read."""
        bounds = {each.name: (each.low, each.high, each.scale) for each in self.space.parameters}
        x0 = None if self._x0 is None else self._x0.tolist()
        arguments = self._options | {"bounds": bounds, "seed": self.seed, "x0": x0}
        return {"arguments": arguments, "parts": self.parts(changed_only=False)}

    def __setstate__(self, state: dict[str, Any]) -> None:
        Optimizer.__init__(self, **state["arguments"])
        self.restore(state["parts"])

    def ask(self) -> Array:
        """Give the points that await a value, one a row. There are none only if `exhausted`."""
        waiting = [row for key, row in self._rows.items() if key not in self._told]
        return self._state.points[waiting]

    def tell(self, points: Any, values: Any) -> None:
        """Take values for asked points, in any order or in parts. NaN and infinities rank last."""
        self._told |= self._checked(points, values)
        if self._told and len(self._told) == len(self._rows):
            self._end_generation()
            self._begin_generation()

    @property
    def x(self) -> Array | None:
        """The best point so far."""
        best = self._best()
        return None if best is None else best.point.copy()

    @property
    def fun(self) -> float:
        """The least value so far: infinity until one is finite."""
        return min([self._state.best.value if self._state.best else math.inf, *self._told.values()])

    @property
    def nfev(self) -> int:
        return self._state.evaluations + len(self._told)

    @property
    def failed(self) -> int:
        """How many values were not finite."""
        return self._state.failed + list(self._told.values()).count(math.inf)

    @property
    def generations(self) -> int:
        return self._state.generations

    @property
    def exhausted(self) -> bool:
        """Whether every point has been evaluated, as can happen if all parameters are integers."""
        return not self._rows

    def parts(self, *, changed_only: bool) -> dict[str, bytes]:
        """Serialise the state in named parts: all, or those changed since the last such call."""
        parts = {TOLD_PART: storing.encode(self._told)}
        if not (changed_only and self._is_saved):
            parts[STATE_PART] = storing.encode(self._state)
        self._is_saved |= changed_only
        return parts | self._memory.parts(changed_only=changed_only)

    def restore(self, parts: Mapping[str, bytes]) -> None:
        """Take the state that `parts` gave, on an optimiser made with the same arguments."""
        self._state = storing.decode(parts[STATE_PART], _State)
        self._told = storing.decode(parts[TOLD_PART], dict[bytes, float])
        self._memory.restore(parts)
        self._rows = {key: row for row, key in enumerate(keys_of(self._state.points))}
        self._is_saved = True

    def _checked(self, points: Any, values: Any) -> dict[bytes, float]:
        """Refuse the whole call if any of it is wrong, so that it can be repeated."""
        points, values = np.array(points, float, ndmin=2), np.ravel(values)
        if values.dtype.kind not in "biuf":
            raise TypeError("values must be numbers; tell NaN for a point that has none")
        if not points.size and not values.size:
            return {}
        if points.shape != (len(values), len(self.space.names)):
            raise InputError(
                f"tell needs one value for each row of {len(self.space.names)} numbers, and got "
                f"{len(values)} for an array of shape {points.shape}"
            )
        ranked = np.where(np.isfinite(values), values, np.inf).astype(float).tolist()
        told: dict[bytes, float] = {}
        for row, key in enumerate(keys_of(points + 0.0)):
            if key not in self._rows or key in self._told or key in told:
                raise InputError(
                    f"the point {points[row].tolist()} has been told already, or was never asked "
                    "for; tell each point once, unchanged and with all its digits"
                )
            told[key] = ranked[row]
        return told

    def _best(self) -> _Best | None:
        """Ties go to the point that was asked for first, whatever the order of telling."""
        best = self._state.best
        if self._told:
            value, row = min((value, self._rows[key]) for key, value in self._told.items())
            if best is None or value < best.value:
                return _Best(self._state.points[row], value)
        return best

    def _end_generation(self) -> None:
        state = self._state
        state.best, state.evaluations, state.failed = self._best(), self.nfev, self.failed
        state.generations += 1

    def _begin_generation(self) -> None:
        state = self._state
        random = np.random.default_rng([self.seed, state.generations])
        setting = Setting(self.space.box, random, self._start, self._screen, self._batch)
        # The first generation is drawn at random, with no linear algebra.
        threads = one_blas_thread() if state.generations else nullcontext()
        with threads, np.errstate(all="ignore"):  # values may be huge or infinite
            self._teach(setting)
            self._memory.add({key: self._told[key] for key in self._rows} if self._told else {})
            self._told, self._is_saved = {}, False
            new_points = self._propose(setting) or self._random_points(setting)
        state.points = np.reshape(list(new_points.values()), (-1, len(self.space.names)))
        self._rows = {key: row for row, key in enumerate(new_points)}

    def _teach(self, setting: Setting) -> None:
        state, told, known = self._state, self._told, self._memory.values
        if state.proposed:
            values = [told[key] if key in told else known[key] for key in state.proposed]
            state.method.learn(np.array(values), setting)
            state.proposed = []

    def _propose(self, setting: Setting) -> dict[bytes, Array]:
        """Let the method go on with known values until it wants a new point."""
        for _ in range(MOST_IDLE_GENERATIONS if self.space.box.dimensions else 0):
            points = self.space.points(self._state.method.propose(setting))
            if self._x0 is not None and not self._state.generations:
                points[0] = self._x0  # to the last digit, which a logarithm may have changed
            self._state.proposed = keys_of(points)
            if new_points := self._new(self._state.proposed, points):
                return new_points
            self._teach(setting)
        return {}

    def _random_points(self, setting: Setting) -> dict[bytes, Array]:
        points = self.space.points(self.space.box.draw(32 * setting.batch, setting.random))
        new_points = self._new(keys_of(points), points)
        if not new_points and self.space.size < math.inf:
            points = self.space.points(np.array(list(self.space.every_position()), float))
            new_points = self._new(keys_of(points), points)
        return dict(islice(new_points.items(), setting.batch))

    def _new(self, keys: list[bytes], points: Array) -> dict[bytes, Array]:
        known = self._memory.values
        return {key: point for key, point in zip(keys, points, strict=True) if key not in known}


def _checked_batch(batch: Any, method: str) -> int:
    if method != "default":
        raise InputError(f"only the default method takes {option('batch')}; CoDE has 30 members")
    if not isinstance(batch, Integral) or not LEAST_BATCH <= int(batch) <= MOST_BATCH:
        raise InputError(
            f"{option('batch')} must be from {LEAST_BATCH} to {MOST_BATCH}, not {batch!r}"
        )
    return int(batch)
