"""Turns a user's function into a program, by running its row over values that record their uses.

Registers 0, 1 and 2 hold ones and the two arguments, and each instruction writes the next one.
"""

from collections.abc import Callable, Container, Iterable
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np

from evopool_core.errors import InputError
from evopool_core.formula.expression import Call, Column, walk
from evopool_core.formula.functions import DefinedName, Function
from evopool_core.formula.names import check_not_hidden
from evopool_core.kernel.nodes import MAX_INSTRUCTIONS, Program
from evopool_core.kernel.opcodes import OPCODES
from evopool_core.kernel.records import layout

ONES, LEFT, RIGHT, FIRST_RESULT = range(4)
LARGEST_WHOLE_POWER = 64
STEEP = 1e30


def check_definitions(definitions: Iterable[DefinedName], columns: Container[str]) -> None:
    """Refuse now what would fail on a worker, or in a formula over these columns."""
    for name in definitions:
        calls = [node for node in walk(name.function.body or Column(0)) if isinstance(node, Call)]
        check_not_hidden((node.function for node in calls), columns)
        if name.slot is not None:
            program_of(name.function)


@lru_cache(maxsize=64)
def program_of(function: Function) -> Any:
    """Give a `Program` record."""
    m, program = _Recorder(), np.zeros((), layout(Program))
    arguments = [_Value(m, LEFT), _Value(m, RIGHT)][: function.arity]
    value = function.value(m, *arguments)
    program["value"], program["value_steps"] = m.operand(value), len(m.registers)
    slopes = function.slopes(m, *arguments, value)
    program["left_slope"], program["right_slope"] = m.operand(slopes[0]), m.operand(slopes[-1])
    if (steps := len(m.registers)) > MAX_INSTRUCTIONS:
        raise InputError(f"{function.name} is too long for the search: shorten it")
    program["steps"], program["instructions"][:steps] = steps, list(m.registers)
    return program


class _Recorder:
    """A maths namespace. An operation that was recorded before is not recorded again."""

    def __init__(self) -> None:
        self.registers: dict[tuple[Any, ...], int] = {}

    def __getattr__(self, name: str) -> Callable[..., "_Value"]:
        own = {"minimum": "min", "maximum": "max"}.get(name, name)
        return lambda *arguments: self.apply(own, *arguments)

    def operand(self, value: Any) -> tuple[int, float]:
        return (value.register, value.weight) if isinstance(value, _Value) else (ONES, float(value))

    def apply(self, name: str, *arguments: Any) -> "_Value":
        instruction = OPCODES[name], self.operand(arguments[0]), self.operand(arguments[-1])
        register = self.registers.setdefault(instruction, FIRST_RESULT + len(self.registers))
        return _Value(self, register)

    def power(self, base: Any, exponent: Any) -> Any:
        """A whole power is multiplied out, since the kernel's own needs a positive base."""
        if isinstance(exponent, _Value) or exponent % 1 or abs(exponent) > LARGEST_WHOLE_POWER:
            return self.apply("pow", base, exponent)
        if exponent <= 0:
            return 1 / self.power(base, -exponent) if exponent else 1.0
        if exponent == 1:
            return base
        even = self.apply("square", self.power(base, exponent // 2))
        return even * base if exponent % 2 else even

    def copysign(self, magnitude: float, sign: Any) -> Any:
        return magnitude * self.apply("min", self.apply("max", STEEP * sign, -1), 1)


@dataclass(frozen=True)
class _Value:
    m: _Recorder
    register: int
    weight: float = 1.0

    __array_ufunc__ = None  # so that NumPy's numbers leave an operation to this class

    def __add__(self, other: Any) -> "_Value":
        return self.m.apply("+", self, other)

    def __sub__(self, other: Any) -> "_Value":
        return self.m.apply("-", self, other)

    def __rsub__(self, other: Any) -> "_Value":
        return self.m.apply("-", other, self)

    def __mul__(self, other: Any) -> "_Value":
        if isinstance(other, _Value):
            return self.m.apply("square" if other == self else "*", self, other)
        return _Value(self.m, self.register, self.weight * other)

    def __truediv__(self, other: Any) -> "_Value":
        return self.m.apply("/", self, other)

    def __rtruediv__(self, other: Any) -> "_Value":
        return self.m.apply("/", other, self)

    def __neg__(self) -> "_Value":
        return self * -1

    __radd__ = __add__
    __rmul__ = __mul__
