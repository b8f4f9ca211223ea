"""An expression in SymPy. It is built node by node: no text is parsed."""

import builtins
from collections.abc import Collection, Sequence
from dataclasses import replace
from functools import partial
from types import SimpleNamespace
from typing import Any

import sympy
from sympy.codegen import cfunctions
from sympy.core.parameters import distribute

from evopool_core.formula.expression import Call, Column, Expression, Number, walk
from evopool_core.formula.functions import FUNCTIONS, expanded
from evopool_core.formula.printing import SYMPY, plain_number, print_in

LARGEST_FACTOR = 1e50  # that may be split off an exponential, and leave the rest room in float64
Gaps = Sequence[tuple[int, float]]  # a column's place, and a value of it that stands for a gap

# Left alone, SymPy splits exp(t - 1000) into two factors that are 0 and infinite in float64.
_MATHS = SimpleNamespace(
    **vars(cfunctions)
    | vars(sympy)
    | {"abs": partial(sympy.Abs, evaluate=False), "exp": partial(sympy.exp, evaluate=False)}
    | {"power": sympy.Pow}
    | {"minimum": partial(sympy.Min, evaluate=False), "maximum": partial(sympy.Max, evaluate=False)}
)
_EAGER_MATHS = SimpleNamespace(**vars(_MATHS) | {"exp": sympy.exp})


def to_sympy(expression: Expression, names: Sequence[str], gaps: Gaps = ()) -> Any:
    expression = expanded(expression)
    with distribute(False):
        formula = _built(expression, names, _MATHS, _needing_fractions(expression, names))
    if not gaps:
        return formula
    is_gap = sympy.Or(*(sympy.Eq(sympy.Symbol(names[place]), value) for place, value in gaps))
    return sympy.Piecewise((sympy.nan, is_gap), (formula, True))


def to_sympy_text(expression: Expression, names: Sequence[str], gaps: Gaps = ()) -> str:
    exact, symbols = _needing_fractions(expanded(expression), names), list(map(symbol_text, names))

    def number(value: float) -> str:
        return f"Rational('{value!r}')" if value in exact else plain_number(value)

    text = print_in(replace(SYMPY, number=number), expression, symbols)
    is_gap = " | ".join(f"Eq({symbols[place]}, {plain_number(value)})" for place, value in gaps)
    return f"Piecewise((nan, {is_gap}), ({text}, True))" if gaps else text


def _needing_fractions(expression: Expression, names: Sequence[str]) -> set[float]:
    """SymPy takes a float out of an exponential, but leaves a fraction in it."""
    calls = [node for node in walk(expression) if isinstance(node, Call)]
    exponentials = [node for node in calls if node.function == "exp"]
    with distribute(True):
        split = [_built(node, names, _EAGER_MATHS, ()) for node in exponentials]
    factors = (abs(number) for formula in split for number in formula.atoms(sympy.Float))
    if all(1 / LARGEST_FACTOR < factor < LARGEST_FACTOR for factor in factors):
        return set()
    inside = {
        part.value for node in exponentials for part in walk(node) if isinstance(part, Number)
    }
    powers = (node.arguments[1] for node in calls if node.function == "pow")
    # To raise a number to a long fraction, SymPy would factorise it.
    return inside - {power.value for power in powers if isinstance(power, Number)}


def _built(
    expression: Expression, names: Sequence[str], maths: Any, exact: Collection[float]
) -> Any:
    stack: list[Any] = []
    for node in walk(expression):
        if isinstance(node, Number):
            value = float(node.value)
            is_exact = value in exact or (value.is_integer() and abs(value) <= 100)
            stack.append(sympy.Rational(repr(value)) if is_exact else sympy.Float(value, 17))
        elif isinstance(node, Column):
            stack.append(sympy.Symbol(names[node.index]))
        else:
            function = FUNCTIONS[node.function]
            stack[-function.arity :] = [function.value(maths, *stack[-function.arity :])]
    return stack[0]


def symbol_text(name: str) -> str:
    """Spell a column so that `sympify` takes it for a symbol, also when it is called E or gamma."""
    is_free = name.isascii() and not hasattr(sympy, name) and not hasattr(builtins, name)
    return name if is_free else f"Symbol({name!r})"
