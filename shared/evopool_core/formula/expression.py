"""A formula exactly as it is printed: one node here is one node of its size."""

from collections.abc import Iterator
from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Number:
    value: float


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


def walk(expression: Expression) -> Iterator[Expression]:
    """Yield every node, each after its arguments, from left to right."""
    pending, nodes = [expression], []
    while pending:
        node = pending.pop()
        nodes.append(node)
        if isinstance(node, Call):
            pending += node.arguments
    return reversed(nodes)


def size(expression: Expression) -> int:
    return sum(1 for _ in walk(expression))


def columns_used(expression: Expression) -> list[int]:
    return sorted({node.index for node in walk(expression) if isinstance(node, Column)})
