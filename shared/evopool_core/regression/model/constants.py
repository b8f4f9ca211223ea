"""A formula's fitted numbers as named constants, each with its own sign."""

from collections.abc import Iterable, Sequence
from itertools import count

from evopool_core.formula.expression import (
    Call,
    Column,
    Expression,
    Number,
    numbers_of,
    walk,
    with_numbers,
)


def constant_names(wanted: int, taken: Iterable[str]) -> list[str]:
    """Give c1, c2 and so on, or use another letter if a column has one of these names."""
    folded = {name.casefold() for name in taken}
    stems = (letter * times for times in count(1) for letter in "ckabp")
    choices = ([f"{stem}{number + 1}" for number in range(wanted)] for stem in stems)
    return next(names for names in choices if folded.isdisjoint(names))


def fitted_values(expression: Expression) -> list[float]:
    return [number.value for number in numbers_of(expression) if number.fitted]


def with_own_signs(expression: Expression) -> Expression:
    """Write `a - 2.5*x` as `a + -2.5*x`, which has the very same value."""
    stack: list[Expression] = []
    for node in walk(expression):
        if isinstance(node, Call):
            *others, last = arguments = stack[-len(node.arguments) :]
            negated = _negated(last) if node.function == "-" else None
            function, last = ("+", negated) if negated else (node.function, last)
            stack[-len(arguments) :] = [Call(function, (*others, last))]
        else:
            stack.append(node)
    return stack[0]


def with_names(expression: Expression, values: Sequence[float], first: int) -> Expression:
    """Turn the fitted numbers into variables, from `first` on, that have these `values`.

    A model from before constants had their own signs lists them as its formula prints them.
    """
    forms = with_own_signs(expression), expression
    form = next((form for form in forms if fitted_values(form) == list(values)), None)
    if form is None:
        return expression
    places = count(first)
    return with_numbers(form, (Column(next(places)) if n.fitted else n for n in numbers_of(form)))


def _negated(term: Expression) -> Expression | None:
    """Negate the fitted number that a product starts with, if there is one."""
    products = []
    while isinstance(term, Call) and term.function in ("*", "/"):
        products.append(term)
        term = term.arguments[0]
    if not (isinstance(term, Number) and term.fitted):
        return None
    term = Number(-term.value, fitted=True)
    for product in reversed(products):
        term = Call(product.function, (term, product.arguments[1]))
    return term
