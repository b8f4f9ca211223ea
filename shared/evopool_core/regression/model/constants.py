"""A formula's fitted numbers as named constants, each with its own sign."""

from collections.abc import Callable, Iterable, Sequence
from itertools import count

from evopool_core.formula.expression import (
    Call,
    Column,
    Expression,
    Number,
    distinct_numbers,
    leaders_of,
    numbers_of,
    rebuilt,
    walk,
    with_numbers,
)
from evopool_core.regression.form.form import is_users


def constant_names(expression: Expression, wanted: int, taken: Iterable[str]) -> list[str]:
    """Give a form's constants the user's names, and make up the others."""
    own = [n.name if is_users(n) else "" for n in distinct_numbers(expression)]
    own = own if len(own) == wanted else [""] * wanted
    made = iter(_made_up(own.count(""), [*taken, *(name.partition("[")[0] for name in own)]))
    return [name or next(made) for name in own]


def _made_up(wanted: int, taken: Iterable[str]) -> list[str]:
    """Give c1, c2 and so on, or use another letter if a column has one of these names."""
    folded = {name.casefold() for name in taken}
    stems = (letter * times for times in count(1) for letter in "ckabp")
    choices = ([f"{stem}{number + 1}" for number in range(wanted)] for stem in stems)
    return next(names for names in choices if folded.isdisjoint(names))


def fitted_values(expression: Expression) -> list[float]:
    return [number.value for number in distinct_numbers(expression)]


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


def with_plain_signs(expression: Expression) -> Expression:
    """Write `a + -2.5*x` as `a - 2.5*x`. Only in a form is a formula not written so already."""

    def plain(node: Expression) -> Expression:
        if isinstance(node, Call) and node.function in ("+", "-"):
            first, last = node.arguments
            if negated := _negated(last, lambda number: number.value < 0):
                return Call("+" if node.function == "-" else "-", (first, negated))
        return node

    return rebuilt(expression, plain)


def with_names(expression: Expression, values: Sequence[float], first: int) -> Expression:
    """Turn the fitted numbers into variables, from `first` on, that have these `values`.

    A model from before constants had their own signs lists them as its formula prints them.
    """
    forms = with_own_signs(expression), expression
    form = next((form for form in forms if fitted_values(form) == list(values)), None)
    if form is None:
        return expression
    numbers, places = numbers_of(form), dict[int, int]()
    return with_numbers(
        form,
        (
            Column(first + places.setdefault(leader, len(places))) if number.fitted else number
            for number, leader in zip(numbers, leaders_of(numbers), strict=True)
        ),
    )


def known_values(expression: Expression) -> dict[str, float]:
    return {n.name: n.value for n in numbers_of(expression) if n.name and not n.fitted}


def with_known_names(expression: Expression, names: Sequence[str]) -> tuple[Expression, list[str]]:
    """Turn the user's known constants into variables after these, and give all the names."""
    places = {name: len(names) + place for place, name in enumerate(known_values(expression))}
    parts = (Column(places[n.name]) if n.name in places else n for n in numbers_of(expression))
    return with_numbers(expression, parts), [*names, *places]


def _is_estimate(number: Number) -> bool:
    return number.fitted and not number.name


def _negated(
    term: Expression, is_wanted: Callable[[Number], bool] = _is_estimate
) -> Expression | None:
    """Negate the number that a product starts with, if there is one and it is wanted."""
    products = []
    while isinstance(term, Call) and term.function in ("*", "/"):
        products.append(term)
        term = term.arguments[0]
    if not (isinstance(term, Number) and is_wanted(term)):
        return None
    term = Number(-term.value, term.fitted)
    for product in reversed(products):
        term = Call(product.function, (term, product.arguments[1]))
    return term
