"""The user's parameters, and the box of real numbers in which a method searches for them."""

import math
from collections.abc import Iterator, Mapping, Sequence
from itertools import product
from numbers import Real
from typing import Any, Literal, Self, get_args

import msgspec
import numpy as np

from evopool_core.errors import InputError, option
from evopool_core.vector.method import Array, Box

MAX_DIMENSIONS = 1000
LARGEST_BOUND = 1e300  # leaves room to step past a bound without overflow
LARGEST_INTEGER = 2**50  # a float still tells its halves apart

Scale = Literal["linear", "log", "int"]


class Parameter(msgspec.Struct, frozen=True):
    name: str
    low: float
    high: float
    scale: Scale = "linear"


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
        self.parameters = tuple(map(_checked, parameters))
        self.names = tuple(parameter.name for parameter in self.parameters)
        if twice := [name for index, name in enumerate(self.names) if name in self.names[:index]]:
            raise InputError(f"two parameters are named {twice[0]!r}")
        self._low, self._high = np.array([(each.low, each.high) for each in self.parameters]).T
        scales = np.array([parameter.scale for parameter in self.parameters])
        self._is_log, self._is_integer = scales == "log", scales == "int"
        self._is_free = self._log_scaled(self._low) < self._log_scaled(self._high)
        self._is_plain = bool((self._is_free & (scales == "linear")).all())
        grain = self._is_integer[self._is_free].astype(float)
        low, high = self.position(self._low), self.position(self._high)
        self.box = Box(low - grain / 2, high + grain / 2, grain)

    @classmethod
    def of(cls, bounds: Any, x0: Any = None) -> Self:
        """Take pairs or triples, by name or in order, or SciPy's `Bounds`."""
        if hasattr(bounds, "lb"):
            bounds = list(zip(bounds.lb, bounds.ub, strict=True))
            if len(bounds) == 1 and np.ndim(x0) == 1:  # as in SciPy, it holds for all of `x0`
                bounds *= len(x0)
        if isinstance(bounds, Mapping):
            return cls([_parameter(name, entry) for name, entry in bounds.items()])
        if isinstance(bounds, str) or not np.iterable(bounds):
            raise InputError(
                f"{option('bounds')} must be a list of (low, high) pairs, not {bounds!r}"
            )
        return cls([_parameter(f"x{index}", entry) for index, entry in enumerate(bounds)])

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

    def points(self, positions: Array) -> Array:
        if self._is_plain:
            points = positions
        else:
            points = np.tile(self._log_scaled(self._low), (len(positions), 1))
            points[:, self._is_free] = positions
            points[:, self._is_log] = np.exp(points[:, self._is_log])
            points[:, self._is_integer] = np.rint(points[:, self._is_integer])
        return (
            np.minimum(np.maximum(points, self._low), self._high) + 0.0
        )  # adding turns -0.0 into 0.0

    def position(self, point: Array) -> Array:
        position: Array = self._log_scaled(point)[self._is_free]
        return position

    def checked_point(self, given: Any) -> Array:
        """Take a starting point, by name or in order."""
        if isinstance(given, Mapping):
            if set(given) != set(self.names):
                raise InputError(
                    f"{option('x0')} must have a value for each of {', '.join(self.names)}"
                )
            given = [given[name] for name in self.names]
        values = list(given) if np.iterable(given) else [given]
        if len(values) != len(self.names):
            raise InputError(
                f"{option('x0')} has {len(values)} values for {len(self.names)} parameters"
            )
        for value, parameter in zip(values, self.parameters, strict=True):
            if not isinstance(value, Real) or not parameter.low <= float(value) <= parameter.high:
                raise InputError(
                    f"{option('x0')} has {value} for {parameter.name}, which must be a number from "
                    f"{parameter.low:g} to {parameter.high:g}"
                )
            if parameter.scale == "int" and not float(value).is_integer():
                raise InputError(
                    f"{option('x0')} has {value} for {parameter.name}, which is an integer"
                )
        return np.array([float(value) + 0.0 for value in values])

    def _log_scaled(self, point: Array) -> Array:
        scaled: Array = point.copy()
        scaled[self._is_log] = np.log(point[self._is_log])
        return scaled


def _parameter(name: Any, entry: Any) -> Parameter:
    if isinstance(entry, Parameter):
        return entry
    fields = list(entry) if np.iterable(entry) else []
    if len(fields) not in (2, 3) or not all(isinstance(end, Real) for end in fields[:2]):
        raise InputError(
            f"the bounds of {name} must be (low, high), (low, high, 'log') or "
            f"(low, high, 'int'), not {entry!r}"
        )
    return Parameter(name, *fields)


def _checked(parameter: Parameter) -> Parameter:
    name, low, high, scale = msgspec.structs.astuple(parameter)
    if not isinstance(name, str) or not name:
        raise InputError(f"a parameter's name must be text, not {name!r}")
    if scale not in get_args(Scale):
        raise InputError(f"the scale of {name} must be 'log' or 'int', not {scale!r}")
    largest = LARGEST_INTEGER if scale == "int" else LARGEST_BOUND
    if not (abs(low) <= largest and abs(high) <= largest):
        raise InputError(f"the bounds of {name} must be numbers within ±{largest:.3g}")
    if low > high:
        raise InputError(f"the low bound of {name}, {low:g}, is above its high one, {high:g}")
    if scale == "log" and low <= 0:
        raise InputError(f"{name} is log-scaled, so its bounds must be above 0")
    if scale == "int":
        if math.ceil(low) > high:
            raise InputError(f"{name} is an integer, and there is none from {low:g} to {high:g}")
        low, high = math.ceil(low), math.floor(high)
    return Parameter(name, float(low), float(high), scale)
