"""A formula exactly as it is printed: one node here is one node of its size."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import reduce

ROUND_DENOMINATOR, LARGEST_ROUND_NUMBER = 12, 1000


@dataclass(frozen=True, slots=True)
class Number:
    """A fitted number is an estimate. Any other is part of the form, and no refit moves it."""

    value: float
    fitted: bool = False
    name: str = ""  # of a form's constant; all numbers of one name are the same number

    @classmethod
    def of(cls, value: float) -> "Number":
        """Make a number whose origin is not known. No fit gives a round one by chance."""
        return cls(value, fitted=not is_round(value))


@dataclass(frozen=True, slots=True)
class Column:
    index: int


@dataclass(frozen=True, slots=True)
class Call:
    """An operator or a function, by its name in `FUNCTIONS`."""

    function: str
    arguments: tuple["Expression", ...]


Expression = Number | Column | Call


def call(function: str, *arguments: Expression) -> Call:
    return Call(function, arguments)


def sum_of(terms: Iterable[Expression]) -> Expression:
    return reduce(lambda total, term: call("+", total, term), terms)


def walk(expression: Expression) -> Iterator[Expression]:
    """Yield every node, each after its arguments, from left to right."""
    pending, nodes = [expression], []
    while pending:
        node = pending.pop()
        nodes.append(node)
        if isinstance(node, Call):
            pending += node.arguments
    return reversed(nodes)


def is_round(value: float) -> bool:
    is_small = abs(value) <= LARGEST_ROUND_NUMBER
    return is_small and value == round(value * ROUND_DENOMINATOR) / ROUND_DENOMINATOR


def numbers_of(expression: Expression) -> list[Number]:
    return [node for node in walk(expression) if isinstance(node, Number)]


def leaders_of(numbers: Iterable[Number]) -> list[int]:
    """Give the place of each number's first occurrence, which is its own unless it has a name."""
    firsts: dict[str | int, int] = {}
    return [firsts.setdefault(number.name or at, at) for at, number in enumerate(numbers)]


def distinct_numbers(expression: Expression) -> list[Number]:
    """Give each fitted number once."""
    numbers = numbers_of(expression)
    return [numbers[at] for at in dict.fromkeys(leaders_of(numbers)) if numbers[at].fitted]


def with_numbers(expression: Expression, numbers: Iterable[Expression]) -> Expression:
    remaining = iter(numbers)
    return rebuilt(expression, lambda n: next(remaining) if isinstance(n, Number) else n)


def with_columns(expression: Expression, columns: Sequence[Expression]) -> Expression:
    return rebuilt(expression, lambda n: columns[n.index] if isinstance(n, Column) else n)


def rebuilt(expression: Expression, change: Callable[[Expression], Expression]) -> Expression:
    """Pass every node through `change`, with its arguments changed already."""
    stack: list[Expression] = []
    for node in walk(expression):
        if isinstance(node, Call):
            arity = len(node.arguments)
            stack[-arity:] = [change(Call(node.function, tuple(stack[-arity:])))]
        else:
            stack.append(change(node))
    return stack[0]


def size(expression: Expression) -> int:
    return sum(1 for _ in walk(expression))


def columns_used(expression: Expression) -> list[int]:
    return sorted({node.index for node in walk(expression) if isinstance(node, Column)})
