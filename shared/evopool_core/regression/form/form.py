"""A form, and how a formula is put together from it and taken apart again."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import count
from typing import NamedTuple

import numpy as np

from evopool_core.errors import InputError
from evopool_core.formula.bounds import Box
from evopool_core.formula.evaluation import evaluate
from evopool_core.formula.expression import (
    Call,
    Column,
    Expression,
    Number,
    columns_used,
    numbers_of,
    rebuilt,
    size,
    walk,
    with_columns,
    with_numbers,
)
from evopool_core.formula.printing import to_python
from evopool_core.formula.simplifying import Simplifier
from evopool_core.regression.data.observations import Observations

TIE = "#"  # in the name of a hole's number, which is shared by all calls but is not the user's


@dataclass(frozen=True)
class HoleCall:
    name: str
    columns: tuple[int, ...]  # its arguments, among the form's `columns`


class Filling(NamedTuple):
    """What a form leaves open. A hole's body is over the columns of its last call."""

    values: Mapping[str, float]
    bodies: Mapping[str, Expression]


@dataclass(frozen=True)
class Form:
    """In its outline, a constant is a named number, and `Column(~k)` stands for `calls[k]`.

    A constant with a value for each label is written out as a sum over their indicators.
    """

    outline: Expression
    calls: tuple[HoleCall, ...]  # in printed order
    columns: tuple[Expression, ...]  # the inputs, and then the arguments that are none of them
    sentence: str  # says what was understood

    @cached_property
    def constants(self) -> list[str]:
        return list(values_of(self.outline))

    @cached_property
    def holes(self) -> dict[str, tuple[int, ...]]:
        return {call.name: call.columns for call in self.calls}

    @cached_property
    def size(self) -> int:
        """Count the nodes outside the holes."""
        return size(self.outline) - len(self.calls)

    def filled(self, filling: Filling) -> Expression:
        uses = Counter(call.name for call in self.calls)

        def part(node: Expression) -> Expression:
            if not (isinstance(node, Column) and node.index < 0):
                return node
            own = self.calls[~node.index]
            body, columns = filling.bodies[own.name], list(self.columns)
            for place, column in zip(self.holes[own.name], own.columns, strict=True):
                columns[place] = self.columns[column]
            return with_columns(tied(body, own.name) if uses[own.name] > 1 else body, columns)

        return rebuilt(with_values(self.outline, filling.values), part)

    def split(self, expression: Expression) -> Filling | None:
        """Give None if the formula does not have this form."""
        values, bodies = dict[str, float](), dict[str, Expression]()
        pending = [(self.outline, expression)]
        while pending:  # from the right, so that a hole's last call is met first
            match pending.pop():
                case Column(index), body if index < 0:
                    if (own := self.calls[~index]).name not in bodies:
                        bodies[own.name] = self._over(own.columns, body)
                        if not {*columns_used(bodies[own.name])} <= {*own.columns}:
                            return None
                case Number(_, True, name), Number(value, True, other) if name == other:
                    values[name] = value
                case Call(function, arguments), Call(other, parts) if function == other:
                    pending += zip(arguments, parts, strict=True)
                case wanted, found if wanted != found:
                    return None
        return Filling(values, bodies)

    def _over(self, columns: Sequence[int], body: Expression) -> Expression:
        """Write a body over its arguments. The longest goes first, since it may hold another."""
        for column in sorted(columns, key=lambda column: -size(self.columns[column])):
            body = rebuilt(body, _replacer(self.columns[column], Column(column)))
        return body


class FormSimplifier(Simplifier):
    """Simplifies within the holes. The box covers all of the form's `columns`."""

    def __init__(self, form: Form, box: Box) -> None:
        super().__init__(box)
        widened = list(box)
        for call in form.calls:
            for own, other in zip(form.holes[call.name], call.columns, strict=True):
                ends = *widened[own], *box[other]
                widened[own] = min(ends), max(ends)
        self._form, self._plain = form, Simplifier(widened)

    def simplify(self, expression: Expression) -> Expression | None:
        filling = self._form.split(expression)
        return filling and self.filled(filling)

    def filled(self, filling: Filling) -> Expression | None:
        bodies = {}
        for name, body in filling.bodies.items():
            if (simplified := self._plain.simplify(body)) is None:
                return None
            bodies[name] = simplified
        return self._form.filled(Filling(filling.values, bodies))


def check_defined(part: Expression, data: Observations) -> None:
    if count := np.count_nonzero(~np.isfinite(evaluate(part, data.train.inputs))):
        text = to_python(part, data.names)[:200]
        raise InputError(f"in the form, {text} is undefined on {count:,} of the rows")


def tied(body: Expression, hole: str) -> Expression:
    names = (f"{hole}{TIE}{place}" for place in count())
    numbers = (replace(n, name=next(names)) if n.fitted else n for n in numbers_of(body))
    return with_numbers(body, numbers)


def is_users(number: Number) -> bool:
    """Tell whether it is a form's constant, which is always fitted and never rounded away."""
    return number.fitted and bool(number.name) and not is_tie(number.name)


def is_tie(name: str) -> bool:
    return TIE in name.partition("[")[0]


def values_of(expression: Expression) -> dict[str, float]:
    return {n.name: n.value for n in numbers_of(expression) if n.name and n.fitted}


def with_values(expression: Expression, values: Mapping[str, float]) -> Expression:
    """A constant for each label may be given one value for all, under its bare name."""

    def valued(number: Number) -> Number:
        value = values.get(number.name, values.get(number.name.partition("[")[0]))
        return number if value is None else replace(number, value=float(value))

    return with_numbers(expression, map(valued, numbers_of(expression)))


def collapsed(expression: Expression, whole: Callable[[str, int], Expression]) -> Expression:
    """Replace each sum over labels by `whole` of its bare name and one of its indicators."""
    stack: list[tuple[Expression, str, set[str]]] = []  # with the bare name, and the names so far
    for node in walk(expression):
        if not isinstance(node, Call):
            stack.append((node, "", set()))
            continue
        operands = stack[-len(node.arguments) :]
        (first, bare, names), (_, other, further) = operands[0], operands[-1]
        own = Call(node.function, tuple(operand[0] for operand in operands)), "", set[str]()
        match node:
            case Call("*", (Number(name=name), indicator)) if "[" in name:
                if used := columns_used(indicator):
                    bare = name.partition("[")[0]
                    stack[-2:] = [(whole(bare, used[0]), bare, {name})]
                    continue
            case Call("+") if bare and bare == other and names.isdisjoint(further):
                stack[-2:] = [(first, bare, names | further)]
                continue
        stack[-len(operands) :] = [own]
    return stack[0][0]


def _replacer(old: Expression, new: Expression) -> Callable[[Expression], Expression]:
    return lambda node: new if node == old else node
