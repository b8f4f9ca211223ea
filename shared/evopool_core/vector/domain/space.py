"""The user's parameters, and the box of real numbers in which a method searches for them."""

import math
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import product
from numbers import Real
from typing import Any, Self

import numpy as np

from evopool_core.errors import InputError, option
from evopool_core.vector.domain.box import Array, Box
from evopool_core.vector.domain.parameter import (
    MAX_DIMENSIONS,
    Parameter,
    Value,
    after_steps,
    are_numbers,
    checked,
    read_parameter,
)


class Space:
    """A *point* has the user's values. A *position* is the same in the search's `box`.

    Positions leave fixed parameters out, hold the logarithm of log-scaled ones, and give every
    integer an equal stretch. They are neither shifted nor scaled, which would cost the digits
    that tell points near an optimum apart.
    """

    def __init__(self, parameters: Sequence[Parameter]) -> None:
        if not 1 <= len(parameters) <= MAX_DIMENSIONS:
            raise InputError(
                f"{option('bounds')} must give from 1 to {MAX_DIMENSIONS} parameters, "
                f"not {len(parameters)}"
            )
        self.parameters = tuple(map(checked, parameters))
        self.names = tuple(parameter.name for parameter in self.parameters)
        if twice := [name for index, name in enumerate(self.names) if name in self.names[:index]]:
            raise InputError(f"two parameters are named {twice[0]!r}")
        self._low, self._high = np.array([(each.low, each.high) for each in self.parameters]).T
        scales = np.array([parameter.scale for parameter in self.parameters])
        self._is_log, self._is_integer = scales == "log", scales == "int"
        self._has_choices = any(each.choice for each in self.parameters)
        self._stepped = [(place, p) for place, p in enumerate(self.parameters) if p.step]
        self._is_free = self._scaled(self._low) < self._scaled(self._high)
        self._is_whole = self._is_integer | [each.step is not None for each in self.parameters]
        self._is_plain = bool((self._is_free & ~self._is_log & ~self._is_whole).all())
        grain = self._is_whole[self._is_free].astype(float)
        low, high = self.position(self._low), self.position(self._high)
        is_choice = np.array([each.choice is not None for each in self.parameters])
        self.box = Box(low - grain / 2, high + grain / 2, grain, is_choice[self._is_free])
        self.free = [
            each for each, free in zip(self.parameters, self._is_free, strict=True) if free
        ]

    @classmethod
    def of(cls, bounds: Any, x0: Any = None) -> Self:
        """Take pairs or triples, by name or in order, or SciPy's `Bounds`."""
        if hasattr(bounds, "lb"):
            bounds = list(zip(bounds.lb, bounds.ub, strict=True))
            if len(bounds) == 1 and np.ndim(x0) == 1:  # as in SciPy, it holds for all of `x0`
                bounds *= len(x0)
        if isinstance(bounds, Mapping):
            return cls([read_parameter(name, entry) for name, entry in bounds.items()])
        if isinstance(bounds, str) or not np.iterable(bounds):
            raise InputError(
                f"{option('bounds')} must be a list of (low, high) pairs, not {bounds!r}"
            )
        return cls([read_parameter(f"x{index}", entry) for index, entry in enumerate(bounds)])

    @property
    def named(self) -> bool:
        return any(name != f"x{index}" for index, name in enumerate(self.names))

    @property
    def size(self) -> float:
        """How many points there are: infinitely many, unless all free parameters are integers."""
        return math.prod(self.box.width.tolist()) if self.box.grain.all() else math.inf

    def every_position(self) -> Iterator[tuple[float, ...]]:
        """Go through a space of finite size."""
        ends = zip(self.box.low + 0.5, self.box.high + 0.5, strict=True)
        return product(*(range(int(first), int(beyond)) for first, beyond in ends))

    def points(self, positions: Array, *, rounded: bool = True) -> Array:
        if self._is_plain:
            points = positions
        else:
            points = np.tile(self._scaled(self._low), (len(positions), 1))
            points[:, self._is_free] = positions
            points[:, self._is_log] = np.exp(points[:, self._is_log])
            if rounded:
                points[:, self._is_whole] = np.rint(points[:, self._is_whole])
            for place, parameter in self._stepped:
                points[:, place] = after_steps(parameter, points[:, place])
        # Adding turns -0.0 into 0.0.
        return np.minimum(np.maximum(points, self._low), self._high) + 0.0

    def position(self, points: Array) -> Array:
        """Take one point, or rows of them."""
        position: Array = self._scaled(points)[..., self._is_free]
        return position

    def by_name(self, point: Array) -> dict[str, Value]:
        pairs = zip(self.parameters, point.tolist(), strict=True)
        return {parameter.name: parameter.value(number) for parameter, number in pairs}

    def with_chosen_numbers(self, rows: Array) -> Array:
        """In a formula, a choice among numbers stands for the number, not for its index."""
        for place, each in enumerate(self.parameters if self._has_choices else ()):
            if each.choice and are_numbers(each.choice):
                rows = rows.copy()
                rows[:, place] = np.array(each.choice, float)[np.rint(rows[:, place]).astype(int)]
        return rows

    def check_numeric(self, columns: Sequence[int], formula: str) -> None:
        for place, each in enumerate(self.parameters):
            if place in columns and each.choice and not are_numbers(each.choice):
                raise InputError(f"{formula!r} cannot compute with {each.name}, a choice of words")

    def checked_point(self, given: Any, what: str | None = None) -> Array:
        """Take a point by name or in order. A choice is its value by name, and else its index."""
        what = what or option("x0")
        if isinstance(given, Mapping):
            if set(given) != set(self.names):
                raise InputError(f"{what} must have a value for each of {', '.join(self.names)}")
            given = [each.number(given[each.name]) for each in self.parameters]
        values = list(given) if np.iterable(given) else [given]
        if len(values) != len(self.names):
            raise InputError(f"{what} has {len(values)} values for {len(self.names)} parameters")
        for place, parameter in enumerate(self.parameters):
            if isinstance(value := values[place], str):
                value = values[place] = parameter.number(value)
            if not isinstance(value, Real) or not parameter.low <= float(value) <= parameter.high:
                raise InputError(
                    f"{what} has {value} for {parameter.name}, which must be a number from "
                    f"{parameter.low:g} to {parameter.high:g}"
                )
            if parameter.scale == "int" and not float(value).is_integer():
                raise InputError(f"{what} has {value} for {parameter.name}, which is an integer")
        return np.array([float(value) + 0.0 for value in values])

    def checked_points(self, given: Sequence[Any], what: str) -> Array:
        with suppress(ValueError, TypeError, IndexError):  # plain numbers are checked all at once
            points: Array = np.array(given).astype(float, casting="same_kind") + 0.0
            is_within = (self._low <= points) & (points <= self._high)
            is_whole = points[:, self._is_integer] % 1 == 0
            if points.shape[1:] == self._low.shape and is_within.all() and is_whole.all():
                return points
        rows = [self.checked_point(each, what) for each in given]
        return np.reshape(rows, (-1, len(self.names)))

    def checked_start(self, given: Any) -> Array:
        """Take `x0`. Unlike a told point it will be called, so it must be on the steps."""
        point = self.checked_point(given)
        nearest = self.points(self.position(point)[None])[0]
        for place, each in self._stepped:
            if not math.isclose(point[place], nearest[place], abs_tol=1e-9 * (each.step or 0)):
                raise InputError(
                    f"{option('x0')} has {point[place]} for {each.name}, which goes from "
                    f"{each.low:g} in steps of {each.step:g}"
                )
            point[place] = nearest[place]
        return point

    def _scaled(self, points: Array) -> Array:
        scaled: Array = points.copy()
        scaled[..., self._is_log] = np.log(points[..., self._is_log])
        for place, each in self._stepped:
            scaled[..., place] = np.round((points[..., place] - each.low) / (each.step or 1), 6)
        return scaled
