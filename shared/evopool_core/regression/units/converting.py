"""Turns a formula in coherent units into one in the table's own, and back."""

import math
from collections.abc import Iterator
from functools import reduce

from evopool_core.formula.expression import (
    Call,
    Column,
    Expression,
    Number,
    call,
    numbers_of,
    size,
    walk,
    with_columns,
    with_numbers,
)
from evopool_core.regression.units.quantities import Quantities

Scaled = tuple[Expression, float]  # it stands for their product
Term = tuple[int, Expression]  # with its sign in a sum


def in_coherent_units(expression: Expression, quantities: Quantities) -> Expression:
    columns = [
        call("-", call("/", Column(place), Number(factor)), Number(unit.shift))
        for place, (unit, factor) in enumerate(
            zip(quantities.units, quantities.factors, strict=True)
        )
    ]
    return call("+", with_columns(expression, columns), Number(quantities.target.shift))


def in_table_units(formula: Expression, quantities: Quantities) -> Expression:
    """Its fitted numbers keep their order."""
    terms = _terms(over_table_columns(formula, quantities))
    converted = _sum([*terms, (-1, _Shift(quantities.target.shift))])
    numbers = (Number(n.value, n.fitted, n.name) for n in numbers_of(converted))
    return with_numbers(converted, numbers)


def over_table_columns(expression: Expression, quantities: Quantities) -> Expression:
    """Keep its value. The units' factors cancel where they can, and else join a coefficient."""
    stack: list[Scaled] = []
    for node in walk(expression):
        if isinstance(node, Number):
            stack.append((node, 1.0))
        elif isinstance(node, Column):
            constant = node.index - quantities.inputs
            own: Expression = quantities.constants[constant] if constant >= 0 else node
            if shift := quantities.units[node.index].shift:
                own = call("+", own, _Shift(shift))
            stack.append((own, quantities.factors[node.index]))
        else:
            arity = len(node.arguments)
            stack[-arity:] = [_applied(node, stack[-arity:])]
    return _times(*stack[0])


def with_factor(expression: Expression, factor: float) -> Expression:
    """Multiply a part of a form, and leave what the user typed as it is."""
    factor = _tidied(factor)
    return expression if factor == 1 else call("*", Number(factor), expression)


class _Shift(Number):
    """The zero of a temperature scale, which cancels in a difference."""

    __slots__ = ()


def _applied(node: Call, arguments: list[Scaled]) -> Scaled:
    parts, factors = zip(*arguments, strict=True)
    same = Call(node.function, parts)
    match node:
        case Call("*" | "/"):
            return same, factors[0] * factors[1] ** (1 if node.function == "*" else -1)
        case Call("neg" | "abs" | "square" | "sqrt"):
            return same, factors[0] ** {"square": 2, "sqrt": 0.5}.get(node.function, 1)
        case Call("pow", (_, Number(exponent, fitted=False))):
            return same, factors[0] ** exponent
        case Call("+" | "-"):
            # The common factor is that of a term with no coefficient to take it: best of all a 1.
            _, common = min(arguments, key=lambda one: _coefficient_rank(one[0]))
            first, last = (_times(part, factor / common) for part, factor in arguments)
            return _sum(list(_terms(call(node.function, first, last)))), common
    return Call(node.function, tuple(_times(*argument) for argument in arguments)), 1.0


def _coefficient_rank(expression: Expression) -> int:
    """Give 0 if a term is a fixed number, 1 if one has no fitted coefficient, and else 2."""

    def rank(term: Expression) -> int:
        while isinstance(term, Call) and term.function in ("*", "/"):
            if isinstance(term := term.arguments[0], Number):
                return 1 + term.fitted
        return 2 * term.fitted if type(term) is Number and not term.name else 1

    return min(rank(term) for _, term in _terms(expression))


def _times(expression: Expression, factor: float) -> Expression:
    if (factor := _tidied(factor)) == 1:
        return expression
    match expression:
        case Number(value, fitted, ""):
            return Number(value * factor if fitted else _tidied(value * factor), fitted)
        case Call("*" | "/", (first, last)):
            if (first := _times(first, factor)) == Number(1.0) and expression.function == "*":
                return last
            return call(expression.function, first, last)
        case Call("neg", (inner,)):
            return _times(inner, -factor)
        case Call("+" | "-", parts) if not isinstance(parts[1], _Shift):
            in_terms = call(expression.function, *(_times(part, factor) for part in parts))
            if size(in_terms) <= size(expression) + 2:
                return in_terms
    return call("*", Number(factor), expression)


def _tidied(value: float) -> float:
    """Undo the rounding errors in a product of factors such as 0.001 and 1000."""
    short = float(f"{value:.11g}")
    return short if math.isclose(short, value, rel_tol=1e-13) else value


def _terms(expression: Expression, sign: int = 1) -> Iterator[Term]:
    if isinstance(expression, Call) and expression.function in ("+", "-"):
        yield from _terms(expression.arguments[0], sign)
        yield from _terms(expression.arguments[1], sign if expression.function == "+" else -sign)
    else:
        yield sign, expression


def _sum(terms: list[Term]) -> Expression:
    """The first term is added. The shifts come last, as one number."""
    (_, first), *others = [term for term in terms if not isinstance(term[1], _Shift)]
    if shift := sum(sign * term.value for sign, term in terms if isinstance(term, _Shift)):
        others.append((1 if shift > 0 else -1, _Shift(abs(shift))))
    return reduce(lambda total, term: call("+-"[term[0] < 0], total, term[1]), others, first)
