"""An expression in SymPy. It is built node by node: no text is parsed."""

import builtins
from collections.abc import Sequence
from functools import partial
from types import SimpleNamespace
from typing import Any

import sympy
from sympy.core.parameters import distribute

from evopool_core.formula.expression import Column, Expression, Number, walk
from evopool_core.formula.functions import FUNCTIONS

# Left alone, SymPy splits exp(t - 1000) into two factors that are 0 and infinite in float64.
_MATHS = SimpleNamespace(
    **vars(sympy)
    | {"abs": partial(sympy.Abs, evaluate=False), "exp": partial(sympy.exp, evaluate=False)}
)


def to_sympy(expression: Expression, names: Sequence[str]) -> Any:
    stack: list[Any] = []
    with distribute(False):
        for node in walk(expression):
            if isinstance(node, Number):
                is_whole = node.value.is_integer() and abs(node.value) <= 100
                stack.append(sympy.Integer(node.value) if is_whole else sympy.Float(node.value, 17))
            elif isinstance(node, Column):
                stack.append(sympy.Symbol(names[node.index]))
            else:
                function = FUNCTIONS[node.function]
                stack[-function.arity :] = [function.value(_MATHS, *stack[-function.arity :])]
    return stack[0]


def symbol_text(name: str) -> str:
    """Spell a column so that `sympify` takes it for a symbol, also when it is called E or gamma."""
    is_free = name.isascii() and not hasattr(sympy, name) and not hasattr(builtins, name)
    return name if is_free else f"Symbol({name!r})"
