"""The one table of functions. A row here is all that a new function needs.

`value` and `slopes` are written over a maths namespace `m`, which is NumPy for predictions
and `kernel.elementary` for the compiled search. `slopes` gets the arguments and then the value,
and gives one partial derivative for each argument.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from enum import IntEnum
from typing import Any


class Scaling(IntEnum):
    """What a function does with a factor on an argument: this decides which weights matter."""

    SUM = 0  # a factor common to all arguments comes out
    PRODUCT = 1  # a factor on any argument comes out
    POWER = 2  # a factor on the first argument comes out; any second one is a fitted number
    NONE = 3  # no factor comes out


@dataclass(frozen=True)
class Function:
    name: str
    arity: int
    value: Callable[..., Any]
    slopes: Callable[..., tuple[Any, ...]]
    scaling: Scaling = Scaling.NONE
    # The search applies it to the first argument's magnitude, and formulas say so with `abs`.
    takes_magnitude: bool = False
    # It is monotonic between the multiples of this step; with none, on either side of zero.
    turning_step: float = 0.0


_QUARTER_TURN = math.pi / 2

_TABLE = (
    Function("+", 2, lambda m, a, b: a + b, lambda m, a, b, y: (1, 1), Scaling.SUM),
    Function("-", 2, lambda m, a, b: a - b, lambda m, a, b, y: (1, -1), Scaling.SUM),
    Function("*", 2, lambda m, a, b: a * b, lambda m, a, b, y: (b, a), Scaling.PRODUCT),
    Function("/", 2, lambda m, a, b: a / b, lambda m, a, b, y: (1 / b, -y / b), Scaling.PRODUCT),
    Function(
        "pow",
        2,
        lambda m, a, b: a**b,
        lambda m, a, b, y: (b * y / a, y * m.log(a)),
        Scaling.POWER,
        takes_magnitude=True,
    ),
    Function("neg", 1, lambda m, x: -x, lambda m, x, y: (-1,), Scaling.POWER),
    Function("square", 1, lambda m, x: x * x, lambda m, x, y: (2 * x,), Scaling.POWER),
    Function(
        "sqrt",
        1,
        lambda m, x: m.sqrt(x),
        lambda m, x, y: (0.5 / y,),
        Scaling.POWER,
        takes_magnitude=True,
    ),
    Function("abs", 1, lambda m, x: m.abs(x), lambda m, x, y: (m.copysign(1, x),), Scaling.POWER),
    Function("exp", 1, lambda m, x: m.exp(x), lambda m, x, y: (y,)),
    Function("log", 1, lambda m, x: m.log(x), lambda m, x, y: (1 / x,), takes_magnitude=True),
    Function(
        "sin", 1, lambda m, x: m.sin(x), lambda m, x, y: (m.cos(x),), turning_step=_QUARTER_TURN
    ),
    Function(
        "cos", 1, lambda m, x: m.cos(x), lambda m, x, y: (-m.sin(x),), turning_step=_QUARTER_TURN
    ),
    Function(
        "tan", 1, lambda m, x: m.tan(x), lambda m, x, y: (1 + y * y,), turning_step=_QUARTER_TURN
    ),
    Function("tanh", 1, lambda m, x: m.tanh(x), lambda m, x, y: (1 - y * y,)),
)

# A function's place in this order is its opcode in stored pools: add new ones at the end.
FUNCTIONS = {function.name: function for function in _TABLE}
ALIASES = {"add": "+", "sub": "-", "mul": "*", "div": "/", "**": "pow", "^": "pow", "power": "pow"}
