"""The latest calls and the best ones, which all stages of the default method share."""

import math
from collections.abc import Sequence
from typing import Self

import msgspec
import numpy as np
from numpy.typing import NDArray

from evopool_core.vector.domain.box import Array

CAPACITY = 400
MOST_NUMBERS = 500_000  # with thousands of residuals, fewer calls are kept


class Observation(msgspec.Struct, frozen=True):
    """What one call gave."""

    point: Array
    value: float  # infinity if it was not finite
    violation: float = 0.0  # how far it is from meeting the constraints
    slacks: Array | None = None  # of the constraints on outputs; above 0 where one is broken
    residuals: Array | None = None
    outputs: tuple[float, ...] = ()  # that constraints name

    @property
    def is_finite(self) -> bool:
        return self.value < math.inf

    @property
    def rank(self) -> tuple[float, float]:
        """A feasible call beats all others, and a failed one none."""
        return self.violation if self.is_finite else math.inf, self.value


class Archive(msgspec.Struct):
    """One row for each call. What a failed call did not give is NaN."""

    positions: Array
    values: Array
    violations: Array
    slacks: Array
    residuals: Array
    numbers: Array  # of the calls, from 0
    count: int = 0  # of all calls, also those that have been dropped

    @classmethod
    def empty(cls, dimensions: int) -> Self:
        none, table = np.empty(0), np.empty((0, 0))
        return cls(np.empty((0, dimensions)), none, none, table, table, none)

    def add(self, positions: Array, calls: Sequence[Observation]) -> None:
        self.positions = np.concatenate([self.positions, positions])
        self.values = np.append(self.values, [call.value for call in calls])
        self.violations = np.append(self.violations, [call.rank[0] for call in calls])
        self.slacks = _extended(self.slacks, [call.slacks for call in calls])
        self.residuals = _extended(self.residuals, [call.residuals for call in calls])
        self.numbers = np.append(self.numbers, self.count + np.arange(len(calls)))
        self.count += len(calls)

    def trim(self, *, is_noisy: bool) -> None:
        """Keep the latest calls and the best, but no lucky ones, which would bias a model."""
        room = min(CAPACITY, MOST_NUMBERS // (1 + self.residuals.shape[1]))
        room = max(room, 3 * self.positions.shape[1] + 8)
        if len(self.values) > room:
            age = np.arange(len(self.values))[::-1].copy()
            age[self.ranking()[: 0 if is_noisy else room // 4]] = -1
            kept = np.sort(age.argsort(kind="stable")[:room])
            for name in self.__struct_fields__[:-1]:
                setattr(self, name, getattr(self, name)[kept])

    def ranking(self) -> NDArray[np.intp]:
        return np.lexsort((self.values, self.violations))


def _extended(table: Array, rows: Sequence[Array | None]) -> Array:
    """The table has no columns until a call has shown how many there are."""
    width = max(table.shape[1], *(len(row) for row in rows if row is not None), 0)
    extended = np.full((len(table) + len(rows), width), np.nan)
    extended[: len(table), : table.shape[1]] = table
    for place, row in enumerate(rows, len(table)):
        if row is not None:
            extended[place] = row
    return extended
