"""The user's own functions. Each is a formula over the built-in ones, so nothing is compiled."""

import ast
import math
from collections.abc import Container, Iterable, Sequence
from functools import lru_cache
from typing import Any

import numpy as np

from evopool_core.errors import InputError
from evopool_core.formula.evaluation import evaluate_columns
from evopool_core.formula.expression import (
    Call,
    Column,
    Expression,
    Number,
    columns_used,
    rebuilt,
    size,
    walk,
)
from evopool_core.formula.functions import FUNCTIONS, DefinedName, Function, FunctionSet, expanded
from evopool_core.formula.names import is_formula_name
from evopool_core.formula.parsing import Reader, built_in

MAX_DEFINITIONS, MAX_ARGUMENTS, MAX_BODY_NODES = 16, 8, 60
SLOTS_PER_ARITY = 6  # the search can use so many functions of one argument, and as many of two


class FixedReader(Reader):
    """Reads a formula in a few variables of its own, whose numbers are never fitted."""

    not_a_variable = "is not an argument"

    def number(self, value: float) -> Number:
        return Number(value)

    def body(self, node: ast.expr) -> Expression:
        """Give it with its definitions written out, and each part of mere numbers as one number."""

        def folded(part: Expression) -> Expression:
            if isinstance(part, Call) and all(isinstance(one, Number) for one in part.arguments):
                if not math.isfinite(value := float(evaluate_columns(part, {}))):
                    self.fail(node, "a part of it is undefined")
                return Number(value)
            return part

        body = rebuilt(expanded(self.whole(node)), folded)
        if size(body) > MAX_BODY_NODES:
            self.fail(node, f"it has {size(body)} nodes, and the limit is {MAX_BODY_NODES}")
        if unused := [name for name, at in self.variables.items() if at not in columns_used(body)]:
            self.fail(node, f"it does not use {unused[0]}")
        return body


@lru_cache(maxsize=32)
def read_definitions(texts: tuple[str, ...]) -> tuple[DefinedName, ...]:
    """Read texts such as `bump(x)=exp(-x**2)`. Each may use the ones before it."""
    if len(texts) > MAX_DEFINITIONS:
        raise InputError(f"at most {MAX_DEFINITIONS} functions may be defined")
    names: list[DefinedName] = []
    for text in texts:
        name = _read_definition(text, names)
        if (arity := name.function.arity) <= 2:
            if (taken := sum(one.function.arity == arity for one in names)) == SLOTS_PER_ARITY:
                kind = "one argument" if arity == 1 else "two arguments"
                raise InputError(f"at most {taken} functions of {kind} may be defined")
            name.slot = (arity - 1) * SLOTS_PER_ARITY + taken
        names.append(name)
    return tuple(names)


def with_definitions(names: Iterable[str], functions: FunctionSet) -> list[str]:
    """Give plain names their definitions back. Only those that the search can use are kept."""
    defined = {str(name): name for name in read_definitions(functions.defined)}
    return [defined.get(n, n) for n in names if n not in defined or defined[n].slot is not None]


def define(text: str, arity: int, body: Expression) -> DefinedName:
    def slopes(m: Any, *values: Any) -> tuple[Any, ...]:
        found = differentiate(m, body, values[:arity], range(arity))[1]
        return tuple(found[place] for place in range(arity))

    name = DefinedName(text)
    name.function = Function(
        name, arity, lambda m, *values: differentiate(m, body, values)[0], slopes, body=body
    )
    name.slot = None
    return name


@np.errstate(all="ignore")
def differentiate(
    m: Any, expression: Expression, columns: Sequence[Any], wanted: Container[int] = ()
) -> tuple[Any, dict[int, Any]]:
    """Give the value in the maths namespace `m`, and its slope in each wanted column."""
    stack: list[tuple[Any, dict[int, Any]]] = []
    for node in walk(expression):
        if isinstance(node, Number):
            stack.append((np.float64(node.value), {}))
        elif isinstance(node, Column):
            stack.append((columns[node.index], {node.index: 1.0} if node.index in wanted else {}))
        else:
            function = FUNCTIONS[node.function]
            values, inner = zip(*stack[-function.arity :], strict=True)
            value, total = function.value(m, *values), dict[int, Any]()
            if node.function == "pow" and inner[0] and not inner[1]:  # this also holds at zero
                slopes: Sequence[Any] = values[1] * m.power(values[0], values[1] - 1), 0
            else:
                slopes = function.slopes(m, *values, value) if any(inner) else ()
            for slope, below in zip(slopes, inner, strict=False):
                for column, own in below.items():
                    total[column] = total[column] + slope * own if column in total else slope * own
            stack[-function.arity :] = [(value, total)]
    return stack[0]


def _read_definition(text: str, earlier: Sequence[DefinedName]) -> DefinedName:
    reader, equals = FixedReader("definition", text, (), earlier), text.strip().find("=")
    head = reader.syntax(0, equals) if equals > 0 else None
    if not (isinstance(head, ast.Call) and isinstance(head.func, ast.Name)) or head.keywords:
        reader.fail_at(0, max(equals, 1), "it should look like bump(x)=exp(-x**2)")
    name = head.func.id
    if built_in(name) or name in earlier or not is_formula_name(name):
        reader.fail(head.func, f"{name} is a function already")
    for place, argument in enumerate(head.args):
        if not isinstance(argument, ast.Name) or argument.id in reader.variables:
            reader.fail(argument, "each argument must be a name of its own")
        reader.variables[argument.id] = place
    if not 0 < len(head.args) <= MAX_ARGUMENTS:
        reader.fail(head, f"a function takes 1 to {MAX_ARGUMENTS} arguments")
    return define(name, len(head.args), reader.body(reader.syntax(equals + 1)))
