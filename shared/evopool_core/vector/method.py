"""What a method is given.

A method has `propose(setting)`, which gives a generation's positions within the box, and
`learn(values, setting)`, which takes their values: infinity if a call failed, NaN if it is missing.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple, Protocol

from numpy.random import Generator

from evopool_core.vector.archive import Archive
from evopool_core.vector.domain.box import Array, Box
from evopool_core.vector.domain.constraints import Constraints
from evopool_core.vector.domain.repair import repaired

LEAST_GENERATION = 8  # of CMA-ES; it keeps 2, 4 or 8 workers all busy


class Screen(Protocol):
    """Tells which trials are worth evaluating. It knows nothing of how they were made."""

    def __call__(self, population: Array, trials: Array) -> Array:
        """Score each trial: the higher the more promising, and below 0 if it is rejected."""


class Incumbent(NamedTuple):
    position: Array
    value: float  # infinity until a call is feasible


@dataclass(frozen=True)
class Setting:
    """All that a method uses besides its own state, which is stored and so is plain data."""

    box: Box
    random: Generator
    start: Array | None  # the position that the user wants evaluated first
    screen: Screen | None
    seed: int
    batch: int
    count: int  # of the positions that are wanted now, from a stage that can give any number
    constraints: Constraints
    archive: Archive
    best: Incumbent | None  # None until a value is finite
    out: Array  # positions of earlier generations whose values have yet to come
    has_residuals: bool
    is_noisy: bool
    is_withdrawn: bool = False  # the last generation was dropped before any of it was handed out

    @property
    def is_informed(self) -> bool:
        """Whether more is known of the objective than its values."""
        return self.has_residuals or bool(self.constraints)

    @property
    def generation_size(self) -> int:
        """The least multiple of the batch with which CMA-ES works."""
        return self.batch * math.ceil(LEAST_GENERATION / self.batch)

    def repaired(self, position: Array) -> Array:
        return repaired(position, self.constraints, self.random)

    def first_positions(self, count: int) -> Array:
        positions = self.box.draw(count, self.random)
        if self.start is not None:
            positions[0] = self.start
        return positions
