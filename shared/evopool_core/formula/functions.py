"""The one table of functions. A row here is all that a new function needs.

`value` and `slopes` are written over a maths namespace `m`, which is NumPy for predictions
and `kernel.elementary` for the compiled search. Both have the functions of C's maths library.
`slopes` gets the one or two arguments and then the value, and gives one partial derivative for
each argument. Exports call a function by its name, unless its row spells it otherwise.
"""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from enum import IntEnum
from importlib import import_module
from typing import Any

import numpy as np

from evopool_core.formula.expression import Call, Column, Expression, rebuilt, walk, with_columns


class Scaling(IntEnum):
    """What a function does with a factor on an argument: this decides which weights matter."""

    SUM = 0  # it is linear, so a factor common to all arguments comes out
    PRODUCT = 1  # a factor on any argument comes out
    POWER = 2  # a factor on the first argument comes out; any second one is a fitted number
    NONE = 3  # no factor comes out


class Binding(IntEnum):
    """How tightly a printed form holds together."""

    SUM = 0
    PRODUCT = 1
    SIGN = 2
    POWER = 3
    ATOM = 4


@dataclass(frozen=True)
class Form:
    """How to print a function: `{0}` and `{1}` are its arguments, in brackets if they bind less."""

    template: str
    binding: Binding = Binding.ATOM
    needs: tuple[Binding, ...] = (Binding.SUM, Binding.SUM)


@dataclass(frozen=True)
class Function:
    name: str
    arity: int
    value: Callable[..., Any]
    slopes: Callable[..., tuple[Any, ...]]
    scaling: Scaling = Scaling.NONE
    # The search applies it to the first argument's magnitude, and formulas say so with `abs`.
    takes_magnitude: bool = False
    # A function of one argument is monotonic between the multiples of this step. With none, any
    # function is monotonic on either side of zero, in each argument. So must its slopes be.
    turning_step: float = 0.0
    # How many nodes more it counts for in a law, since it imitates laws more often than it is one.
    rarity: int = 0
    parity: int = 0  # if not 0, negating all arguments multiplies the value by this
    # By language. Where none is given, "any" serves, and then the language's own way to call.
    forms: Mapping[str, Form] = field(default_factory=dict, compare=False)
    body: Expression | None = None  # of a user's function, whose arguments are the columns


class DefinedName(str):
    """The name of a user's function. It carries its row, since each run has its own functions."""

    __slots__ = ("function", "slot")
    function: Function
    slot: int | None  # which of the kernel's spare opcodes it has, if the search may use it


class _Rows(dict[str, Function]):
    def __missing__(self, name: str) -> Function:
        if not isinstance(name, DefinedName):
            raise KeyError(name)
        return name.function


def _erf(m: Any, x: Any) -> Any:
    """NumPy has none, and SciPy is slow to load."""
    return (import_module("scipy.special") if m is np else m).erf(x)


def _is_less(m: Any, a: Any, b: Any) -> Any:
    return 0.5 + 0.5 * m.copysign(1, b - a)


def _latex(command: str, places: str = "{0}") -> Form:
    return Form(rf"\{command}\left({places}\right)", Binding.POWER)


_QUARTER_TURN = math.pi / 2
_SUM, _PRODUCT, _SIGN, _POWER, _ATOM = Binding

_TABLE = (
    Function(
        "+",
        2,
        lambda m, a, b: a + b,
        lambda m, a, b, y: (1, 1),
        Scaling.SUM,
        forms={"any": Form("{0} + {1}", _SUM, (_SUM, _PRODUCT))},
    ),
    Function(
        "-",
        2,
        lambda m, a, b: a - b,
        lambda m, a, b, y: (1, -1),
        Scaling.SUM,
        forms={"any": Form("{0} - {1}", _SUM, (_SUM, _PRODUCT))},
    ),
    Function(
        "*",
        2,
        lambda m, a, b: a * b,
        lambda m, a, b, y: (b, a),
        Scaling.PRODUCT,
        forms={
            "any": Form("{0}*{1}", _PRODUCT, (_PRODUCT, _POWER)),
            "latex": Form(r"{0} \cdot {1}", _PRODUCT, (_PRODUCT, _POWER)),
        },
    ),
    Function(
        "/",
        2,
        lambda m, a, b: a / b,
        lambda m, a, b, y: (1 / b, -y / b),
        Scaling.PRODUCT,
        forms={
            "any": Form("{0}/{1}", _PRODUCT, (_PRODUCT, _POWER)),
            "latex": Form(r"\frac{{{0}}}{{{1}}}", _POWER),
        },
    ),
    Function(
        "pow",
        2,
        lambda m, a, b: m.power(a, b),
        lambda m, a, b, y: (b * y / a, y * m.log(a)),
        Scaling.POWER,
        takes_magnitude=True,
        forms={
            "any": Form("{0}**{1}", _POWER, (_ATOM, _SIGN)),
            "c": Form("pow({0}, {1})"),
            "excel": Form("{0}^{1}", _POWER, (_ATOM, _ATOM)),
            "latex": Form("{0}^{{{1}}}", _POWER, (_ATOM, _SUM)),
        },
    ),
    Function(
        "neg",
        1,
        lambda m, x: -x,
        lambda m, x, y: (-1,),
        Scaling.POWER,
        forms={
            "any": Form("-{0}", _SIGN, (_POWER,)),
            "excel": Form("-{0}", _SIGN, (_ATOM,)),  # there, -x^2 is the square of -x
        },
    ),
    Function(
        "square",
        1,
        lambda m, x: x * x,
        lambda m, x, y: (2 * x,),
        Scaling.POWER,
        forms={
            "any": Form("{0}**2", _POWER, (_ATOM,)),
            "c": Form("pow({0}, 2.0)"),
            "excel": Form("{0}^2", _POWER, (_ATOM,)),
            "latex": Form("{0}^{{2}}", _POWER, (_ATOM,)),
        },
    ),
    Function(
        "sqrt",
        1,
        lambda m, x: m.sqrt(x),
        lambda m, x, y: (0.5 / y,),
        Scaling.POWER,
        takes_magnitude=True,
        forms={"latex": Form(r"\sqrt{{{0}}}")},
    ),
    Function(
        "abs",
        1,
        lambda m, x: m.abs(x),
        lambda m, x, y: (m.copysign(1, x),),
        Scaling.POWER,
        forms={
            "c": Form("fabs({0})"),
            "sympy": Form("Abs({0})"),
            "latex": Form(r"\left |{{{0}}}\right |"),  # unspaced, SymPy takes it for a ket
        },
    ),
    Function("exp", 1, lambda m, x: m.exp(x), lambda m, x, y: (y,), rarity=1),
    Function(
        "log",
        1,
        lambda m, x: m.log(x),
        lambda m, x, y: (1 / x,),
        rarity=1,
        takes_magnitude=True,
        forms={"excel": Form("LN({0})"), "latex": Form(r"\ln\left({0}\right)", _POWER)},
    ),
    Function(
        "sin",
        1,
        lambda m, x: m.sin(x),
        lambda m, x, y: (m.cos(x),),
        turning_step=_QUARTER_TURN,
        rarity=2,
        parity=-1,
    ),
    Function(
        "cos",
        1,
        lambda m, x: m.cos(x),
        lambda m, x, y: (-m.sin(x),),
        turning_step=_QUARTER_TURN,
        rarity=2,
        parity=1,
    ),
    Function(
        "tan",
        1,
        lambda m, x: m.tan(x),
        lambda m, x, y: (1 + y * y,),
        turning_step=_QUARTER_TURN,
        rarity=2,
        parity=-1,
    ),
    Function("tanh", 1, lambda m, x: m.tanh(x), lambda m, x, y: (1 - y * y,), rarity=4, parity=-1),
    Function(
        "asin",
        1,
        lambda m, x: m.asin(x),
        lambda m, x, y: (1 / m.sqrt(1 - x * x),),
        rarity=2,
        parity=-1,
        forms={"latex": _latex("arcsin")},
    ),
    Function(
        "acos",
        1,
        lambda m, x: m.acos(x),
        lambda m, x, y: (-1 / m.sqrt(1 - x * x),),
        rarity=2,
        forms={"latex": _latex("arccos")},
    ),
    Function(
        "atan",
        1,
        lambda m, x: m.atan(x),
        lambda m, x, y: (1 / (1 + x * x),),
        rarity=2,
        parity=-1,
        forms={"latex": _latex("arctan")},
    ),
    Function(
        "erf",
        1,
        _erf,
        lambda m, x, y: (2 / math.sqrt(math.pi) * m.exp(-(x * x)),),
        rarity=2,
        parity=-1,
        forms={"numpy": Form("np.vectorize(math.erf, [float])({0})")},
    ),
    Function(
        "min",
        2,
        lambda m, a, b: m.minimum(a, b),
        lambda m, a, b, y: (_is_less(m, a, b), 1 - _is_less(m, a, b)),
        rarity=1,
        forms={
            "numpy": Form("np.minimum({0}, {1})"),
            "c": Form("LESSER({0}, {1})"),
            "sympy": Form("Min({0}, {1})"),
            "latex": _latex("min", "{0}, {1}"),
        },
    ),
    Function(
        "max",
        2,
        lambda m, a, b: m.maximum(a, b),
        lambda m, a, b, y: (1 - _is_less(m, a, b), _is_less(m, a, b)),
        rarity=1,
        forms={
            "numpy": Form("np.maximum({0}, {1})"),
            "c": Form("GREATER({0}, {1})"),
            "sympy": Form("Max({0}, {1})"),
            "latex": _latex("max", "{0}, {1}"),
        },
    ),
)


@dataclass(frozen=True)
class FunctionSet:
    """The functions that one search may use, by name, as its tasks and its model file hold them."""

    names: tuple[str, ...]
    unnested: tuple[str, ...] = ()  # none of these may lie inside another
    defined: tuple[str, ...] = ()  # the user's definitions, as they were typed


# A function's place in this order is its opcode in stored pools: add new ones at the end.
FUNCTIONS = _Rows({function.name: function for function in _TABLE})
ALIASES = {"add": "+", "sub": "-", "mul": "*", "div": "/", "**": "pow", "^": "pow", "power": "pow"}
ALIASES |= {"ln": "log", "arcsin": "asin", "arccos": "acos", "arctan": "atan"}


def expanded(expression: Expression, least_arity: int = 1) -> Expression:
    """Write out each use of a defined function that has at least so many arguments."""

    def written_out(node: Expression) -> Expression:
        if isinstance(node, Call) and len(node.arguments) >= least_arity:
            body = FUNCTIONS[node.function].body
            return with_columns(body, node.arguments) if body else node
        return node

    return rebuilt(expression, written_out) if definitions_in(expression) else expression


def definitions_in(expression: Expression) -> list[DefinedName]:
    names = (node.function for node in walk(expression) if isinstance(node, Call))
    return [name for name in names if isinstance(name, DefinedName)]


def expanded_size(expression: Expression) -> int:
    """Count the nodes that `expanded` would give, without making them."""
    sizes: list[int] = []
    for node in walk(expression):
        arity = len(node.arguments) if isinstance(node, Call) else 0
        own = sizes[len(sizes) - arity :]
        total = 1 + sum(own)
        if isinstance(node, Call) and isinstance(node.function, DefinedName):
            body = walk(node.function.function.body or node)
            total = sum(own[part.index] if isinstance(part, Column) else 1 for part in body)
        sizes[len(sizes) - arity :] = [total]
    return sizes[0]
