"""What a method is, and what it is given."""

from dataclasses import dataclass
from functools import cached_property
from typing import Protocol

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

Array = NDArray[np.float64]


@dataclass(frozen=True)
class Box:
    low: Array
    high: Array
    grain: Array  # 1 where positions are rounded to integers, else 0

    @cached_property
    def width(self) -> Array:
        return self.high - self.low

    @property
    def dimensions(self) -> int:
        return len(self.low)

    def draw(self, count: int, random: Generator) -> Array:
        return random.uniform(self.low, self.high, (count, self.dimensions))

    def clamp(self, positions: Array) -> Array:
        return np.minimum(np.maximum(positions, self.low), self.high)

    def snap(self, positions: Array) -> Array:
        """Give the nearest positions that can be evaluated."""
        inside = self.clamp(positions)
        if self.grain.any():
            integers = np.rint(inside).clip(self.low + self.grain / 2, self.high - self.grain / 2)
            return np.where(self.grain > 0, integers, inside)
        return inside

    def reflect(self, positions: Array) -> Array:
        """Mirror what lies outside in the bound that it crossed, and clamp what still does."""
        inside = self.clamp(positions)
        return self.clamp(inside + (inside - positions))


class Screen(Protocol):
    """Tells which trials are worth evaluating. It knows nothing of how they were made."""

    def __call__(self, population: Array, trials: Array) -> Array:
        """Score each trial: the higher the more promising, and below 0 if it is rejected."""


@dataclass(frozen=True)
class Setting:
    """All that a method uses besides its own state, which is stored and so is plain data."""

    box: Box
    random: Generator
    start: Array | None  # the position that the user wants evaluated first
    screen: Screen | None
    batch: int  # the default method's generations are multiples of this

    def first_positions(self, count: int) -> Array:
        positions = self.box.draw(count, self.random)
        if self.start is not None:
            positions[0] = self.start
        return positions


class Method(Protocol):
    def propose(self, setting: Setting) -> Array:
        """Give a generation's positions, all within the box."""

    def learn(self, values: Array, setting: Setting) -> None:
        """Take the values of the last proposal. Where there was no finite one, it is infinity."""
