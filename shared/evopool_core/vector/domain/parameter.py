"""One parameter: its range, scale, step or choice."""

import math
from collections.abc import Mapping, Sequence
from decimal import Decimal
from functools import lru_cache
from numbers import Real
from typing import Any, Literal, Self, get_args

import msgspec
import numpy as np

from evopool_core.errors import InputError

MAX_DIMENSIONS = 1000
LARGEST_BOUND = 1e300  # leaves room to step past a bound without overflow
LARGEST_INTEGER = 2**50  # a float still tells its halves apart
MOST_CHOICES = 1000

Scale = Literal["linear", "log", "int"]
Value = bool | int | float | str | None  # of a parameter, as the user knows it


class Parameter(msgspec.Struct, frozen=True):
    name: str
    low: float
    high: float
    scale: Scale = "linear"
    step: float | None = None
    choice: tuple[Value, ...] | None = None  # a point holds the index of one of these

    @classmethod
    def choosing(cls, name: str, choice: Any) -> Self:
        listed = list(choice) if np.iterable(choice) and not isinstance(choice, str) else []
        values = tuple(each.item() if isinstance(each, np.generic) else each for each in listed)
        if not 1 <= len(values) <= MOST_CHOICES or not all(map(_is_plain, values)):
            raise InputError(
                f"the choice of {name} must be a list of 1 to {MOST_CHOICES:,} words or numbers"
            )
        if len(set(map(repr, values))) < len(values):
            raise InputError(f"the choice of {name} has a value twice")
        return cls(name, 0.0, len(values) - 1.0, "int", choice=values)

    def as_dict(self) -> dict[str, Any]:
        return msgspec.structs.asdict(self)

    def value(self, number: float) -> Value:
        """Turn a point's number into what the user knows it as."""
        if self.choice:
            return self.choice[int(number)]
        return int(number) if self.scale == "int" else number

    def number(self, value: Any) -> Any:
        """Undo `value`."""
        if not self.choice:
            return value
        for spelling in (lambda each: each, str):
            if spelling(value) in (options := list(map(spelling, self.choice))):
                return options.index(spelling(value))
        raise InputError(
            f"{self.name} must be one of {', '.join(map(str, self.choice))}, not {value!r}"
        )


def after_steps(parameter: Parameter, steps: Any) -> Any:
    """In whole numbers of the last decimal place, so that three steps of 0.1 give 0.3."""
    low, step, unit = _in_decimal_units(parameter.low, parameter.step or 0.0)
    return (low + steps * step) / unit


@lru_cache(MAX_DIMENSIONS)
def _in_decimal_units(low: float, step: float) -> tuple[float, float, float]:
    numbers = Decimal(repr(low)), Decimal(repr(step))
    places = max(-int(number.as_tuple().exponent) for number in numbers)
    unit = 10**places if 0 < places <= 22 else 1  # a float holds no larger power exactly
    return float(numbers[0] * unit), float(numbers[1] * unit), float(unit)


def _is_plain(value: Any) -> bool:
    return math.isfinite(value) if isinstance(value, float) else isinstance(value, Value)


def are_numbers(values: Sequence[Value]) -> bool:
    return all(isinstance(value, Real) for value in values)


def read_parameter(name: Any, entry: Any) -> Parameter:
    """Take an entry of the bounds, in any of its forms."""
    if isinstance(entry, Parameter):
        return entry
    if isinstance(entry, Mapping):
        fields = {"name": name} | {key: each for key, each in entry.items() if each is not None}
    else:
        listed = list(entry) if np.iterable(entry) else []
        fields = dict(zip(("name", "low", "high", "scale", ""), [name, *listed], strict=False))
    if set(fields) <= set(Parameter.__struct_fields__):
        if "choice" in fields:
            return Parameter.choosing(fields["name"], fields["choice"])
        if all(isinstance(fields.get(end), Real) for end in ("low", "high")):
            return Parameter(**fields)
    raise InputError(
        f"the bounds of {name} must be (low, high), (low, high, 'log'), (low, high, 'int'), "
        f"{{'low': 0, 'high': 10, 'step': 0.5}} or {{'choice': ['a', 'b']}}, not {entry!r}"
    )


def checked(parameter: Parameter) -> Parameter:
    name, low, high, scale, step, choice = msgspec.structs.astuple(parameter)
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
    plain = Parameter(name, float(low), float(high), scale, choice=choice)
    return plain if step is None else _with_step(plain, step)


def _with_step(parameter: Parameter, step: Any) -> Parameter:
    """The high bound comes down to the last step."""
    name, low, high = parameter.name, parameter.low, parameter.high
    if not isinstance(step, Real) or not (high - low) / LARGEST_INTEGER < float(step) < math.inf:
        raise InputError(f"the step of {name} must be a number above 0, not {step!r}")
    if parameter.scale == "log" or (parameter.scale == "int" and float(step) % 1):
        raise InputError(f"{name} cannot have both the scale {parameter.scale!r} and this step")
    parameter = msgspec.structs.replace(parameter, step=float(step))
    last = after_steps(parameter, math.floor((high - low) / float(step) + 1e-9))
    return msgspec.structs.replace(parameter, high=min(high, last))
