"""Tells when two formulas have a term in common, whatever its fitted numbers."""

from collections.abc import Iterator, Sequence

from evopool_core.formula.expression import (
    Call,
    Column,
    Expression,
    Number,
    columns_used,
    rebuilt,
)
from evopool_core.formula.printing import to_python

_ANY_NUMBER = "c"


def terms_by_pattern(formula: Expression, names: Sequence[str]) -> dict[str, str]:
    """Give each term that has a column, printed with a letter for its fitted numbers."""
    letter = _ANY_NUMBER
    while letter in names:
        letter += "_"

    def lettered(node: Expression) -> Expression:
        return Column(len(names)) if isinstance(node, Number) and node.fitted else node

    return {
        _pattern(term): to_python(rebuilt(term, lettered), [*names, letter])
        for term in _terms(formula)
        if columns_used(term)
    }


def _terms(expression: Expression) -> Iterator[Expression]:
    """A sum with a common factor, as in `2*(a + b)`, still has its own terms."""
    match expression:
        case Call("+" | "-" | "neg", arguments):
            for argument in arguments:
                yield from _terms(argument)
        case Call("*", (Number(), Call("+" | "-") as inner)):
            yield from _terms(inner)
        case _:
            yield expression


def _pattern(expression: Expression) -> str:
    """Leave out signs, factors and the order of operands. Only a round exponent counts."""
    match expression:
        case Number():
            return _ANY_NUMBER
        case Column(index):
            return str(index)
        case Call("+" | "-"):
            return f"({'+'.join(sorted(map(_pattern, _terms(expression))))})"
        case Call("*" | "/" | "neg"):
            return "*".join(sorted(_factors(expression, is_divisor=False)))
        case Call("pow", (base, Number(exponent, fitted=False))):
            return f"pow({_pattern(base)},{exponent})"
        case _:
            return f"{expression.function}({','.join(map(_pattern, expression.arguments))})"


def _factors(expression: Expression, *, is_divisor: bool) -> Iterator[str]:
    match expression:
        case Call("*" | "/" | "neg" as function, arguments):
            for place, argument in enumerate(arguments):
                is_below = function == "/" and place == 1
                yield from _factors(argument, is_divisor=is_divisor != is_below)
        case Column() | Call():
            yield "1/" * is_divisor + _pattern(expression)
