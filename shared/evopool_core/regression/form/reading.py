"""Reads a form's text against the inputs of a table."""

import ast
import math
import re
from collections.abc import Container, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from difflib import SequenceMatcher

from evopool_core.errors import InputError, option
from evopool_core.formula.expression import (
    Column,
    Expression,
    Number,
    call,
    columns_used,
    numbers_of,
    rebuilt,
    sum_of,
)
from evopool_core.formula.functions import FUNCTIONS, DefinedName, expanded_size
from evopool_core.formula.names import formula_names
from evopool_core.formula.parsing import Reader, built_in, nearest
from evopool_core.formula.printing import NAMED, print_in
from evopool_core.regression.data.observations import Observations
from evopool_core.regression.data.summary import DataSummary
from evopool_core.regression.form.form import Form, HoleCall
from evopool_core.regression.units.forms import FormInUnits
from evopool_core.regression.units.options import UnitOptions
from evopool_core.regression.units.quantities import Quantities
from evopool_core.tables.table import quoted

MAX_CONSTANTS, MAX_VALUES = 30, 400  # a constant for each label has many values
MAX_CALLS, MAX_ARGUMENTS = 12, 200
MAX_NODES = 2500
SHORTEST_MISSPELLING = 4
_HOLE = re.compile(r"[fgh]\d*")


@dataclass(frozen=True)
class _Labels:
    """A column of labels."""

    inputs: list[int]
    indicators: dict[str, Expression]  # by label


def read_form(
    text: str,
    data: DataSummary,
    definitions: Iterable[DefinedName] = (),
    options: UnitOptions | None = None,
) -> Form:
    quantities = Quantities.of(options, Observations.described_by(data)) if options else None
    reader = _FormReader(text, data, definitions, quantities.constants if quantities else ())
    return reader.form(quantities if options and options.has_units else None)


def has_holes(text: str, definitions: Container[str]) -> bool:
    calls = (node for node in ast.walk(Reader("form", text, ()).syntax()) if type(node) is ast.Call)
    names = (node.func.id for node in calls if isinstance(node.func, ast.Name))
    return any(_HOLE.fullmatch(name) and name not in definitions for name in names)


def check_syntax(text: str) -> None:
    """Refuse what is wrong whatever the table."""
    reader = Reader("form", text, ())
    if left_side := re.match(r"\w+\s*[=~]", text.strip()):
        reader.fail_at(0, left_side.end(), "give only the right side of the equation")
    reader.syntax()


class _FormReader(Reader):
    def __init__(
        self,
        text: str,
        data: DataSummary,
        definitions: Iterable[DefinedName],
        known: Iterable[Number],
    ) -> None:
        self._known = {constant.name: constant for constant in known}
        self._ranges = [(variable.low, variable.high) for variable in data.inputs]
        self._names = [variable.name for variable in data.inputs]
        super().__init__("form", text, self._names, definitions)
        self._target = data.target
        columns = zip(formula_names(list(data.levels)), data.levels, strict=True)
        self._labels = {name: _labels_of(column, data) for name, column in columns}
        self._constants: dict[str, str] = {}  # each with the column that it goes by, if any
        self._calls: list[tuple[str, list[Expression]]] = []

    def form(self, quantities: Quantities | None) -> Form:
        outline, units = self.expression(), {}
        values = {number.name for number in numbers_of(outline) if number.fitted}
        for count, most, what in (
            (len(self._constants), MAX_CONSTANTS, "constants"),
            (len(values), MAX_VALUES, "values of constants"),
            (expanded_size(outline), MAX_NODES, "nodes once it is written out"),
        ):
            if count > most:
                raise InputError(f"the form has {count:,} {what}, and the limit is {most:,}")
        if quantities:
            converted = FormInUnits(outline, self._calls, quantities, self._ranges, self._shown)
            outline, self._calls = converted.outline, converted.calls
            units = converted.units_of_constants()
        columns: list[Expression] = list(map(Column, range(len(self._names))))
        calls: list[HoleCall] = []
        last: dict[str, tuple[int, ...]] = {}
        for name, arguments in reversed(self._calls):
            places = []
            for place, argument in enumerate(arguments):
                if name in last and columns[last[name][place]] == argument:
                    places.append(last[name][place])
                elif name not in last and isinstance(argument, Column):
                    places.append(argument.index)
                else:  # an earlier call's needs a column of its own, to be scaled as the last's is
                    places.append(len(columns))
                    columns.append(argument)
            calls.insert(0, HoleCall(name, tuple(places)))
            last.setdefault(name, tuple(places))
        return Form(outline, tuple(calls), tuple(columns), self._sentence(units))

    def number(self, value: float) -> Number:
        return Number(value)

    def other_name(self, node: ast.Name) -> Expression:
        if node.id in self._known:
            return self._known[node.id]
        if labels := self._labels.get(node.id):
            with suppress(ValueError):
                terms = [(float(label), one) for label, one in labels.indicators.items()]
                if all(math.isfinite(value) for value, _ in terms):
                    return sum_of(call("*", Number(value), one) for value, one in terms)
            self.fail(node, f"{node.id} holds labels: K[{node.id}] is a constant for each of them")
        self._declare(node, "")
        return Number(1.0, fitted=True, name=node.id)

    def other_syntax(self, node: ast.expr) -> Expression:
        match node:
            case ast.Subscript(ast.Name() as name, ast.Name() as column):
                if name.id in self.variables or name.id in self._labels:
                    self.fail(name, f"{name.id} is a column, and a constant's name belongs here")
                if not (labels := self._labels.get(column.id)):
                    self.fail(column, self._no_labels(column.id))
                self._declare(name, column.id)
                return sum_of(
                    call("*", Number(1.0, fitted=True, name=f"{name.id}[{label}]"), indicator)
                    for label, indicator in labels.indicators.items()
                )
            case ast.Subscript():
                self.fail(node, "write a constant for each value of one column, as in K[state]")
        return super().other_syntax(node)

    def other_call(self, name: ast.Name, arguments: list[ast.expr], depth: int) -> Expression:
        if not _HOLE.fullmatch(name.id):
            known = [*filter(str.isidentifier, FUNCTIONS), *self.definitions]
            if name.id in self.variables or (len(name.id) > 2 and nearest(name.id, known)):
                return super().other_call(name, arguments, depth)
            self.fail(
                name,
                f"{name.id} is no function: a hole is called f, g, h, f1, f2 and so on, and a "
                "product needs its *",
            )
        parts = [part for argument in arguments for part in self._argument(argument, depth)]
        if not 0 < len(set(parts)) == len(parts) <= MAX_ARGUMENTS:
            self.fail(name, f"a hole takes 1 to {MAX_ARGUMENTS} different arguments")
        if any(len(earlier) != len(parts) for own, earlier in self._calls if own == name.id):
            self.fail(name, f"{name.id} is one function, and had another number of arguments")
        if len(self._calls) == MAX_CALLS:
            self.fail(name, f"a form may call holes {MAX_CALLS} times")
        self._calls.append((name.id, parts))
        return Column(-len(self._calls))

    def _argument(self, node: ast.expr, depth: int) -> list[Expression]:
        if isinstance(node, ast.Name) and node.id in self._labels:
            return list(map(Column, self._labels[node.id].inputs))
        if isinstance(node, ast.Name) and node.id not in self.variables:
            self.fail(node, f"{node.id} is not an input column; {self._hint(node.id)}")
        argument = self.read(node, depth)
        used = columns_used(argument)
        if not used or used[0] < 0 or any(number.fitted for number in numbers_of(argument)):
            self.fail(
                node,
                "a hole takes columns, or arithmetic on columns and numbers: the search finds the "
                "constants and functions inside it",
            )
        return [argument]

    def _declare(self, node: ast.Name, column: str) -> None:
        name = node.id
        if name in self.definitions or built_in(name) == name:
            self.fail(node, f"{name} is a function, and needs its arguments in brackets")
        if name == self._target:
            self.fail(node, f"{name} is the target, and cannot predict itself")
        close = nearest(name, [*self.variables, *self._labels])
        if close and _is_misspelling(name, close):
            self.fail(
                node,
                f"{name} is not a column; did you mean {close}? A constant needs a name that is "
                "less like it",
            )
        if self._constants.setdefault(name, column) != column:
            earlier = f"{name}[{self._constants[name]}]".removesuffix("[]")
            self.fail(node, f"{name} was written as {earlier} before: give this one another name")

    def _no_labels(self, name: str) -> str:
        if name in self.variables:
            return f"{name} was read as numbers: name it in {option('categorical')}"
        return f"{name} is not an input column; {self._hint(name)}"

    def _hint(self, name: str) -> str:
        known = [*self._labels, *self.variables]
        close = nearest(name, known)
        return f"did you mean {close}?" if close else f"choose from {quoted(known, 'or')}"

    def _shown(self, part: Expression) -> str:
        """Write a part with the names of its constants and holes."""
        names = list(self._names)

        def named(node: Expression) -> Expression:
            if isinstance(node, Number) and node.name:
                names.append(node.name)
            elif isinstance(node, Column) and node.index < 0:
                name, arguments = self._calls[~node.index]
                names.append(f"{name}({', '.join(map(self._shown, arguments))})")
            else:
                return node
            return Column(len(names) - 1)

        return print_in(NAMED, rebuilt(part, named), names)

    def _sentence(self, units: Mapping[str, str]) -> str:
        constants = [
            (
                f"{name}[{column}] ({len(self._labels[column].indicators)} values)"
                if column
                else name
            )
            + (f" in {units[name]}" if name in units else "")
            for name, column in self._constants.items()
        ]
        holes = dict.fromkeys(self._shown(Column(~place)) for place in range(len(self._calls)))
        return f"The form has {_listed('constant', constants)}, and {_listed('hole', [*holes])}."


def _labels_of(column: str, data: DataSummary) -> _Labels:
    """Of two labels only the second has an input."""
    own = {one.level: at for at, one in enumerate(data.inputs) if one.column == column}
    first = call("-", Number(1.0), Column(next(iter(own.values()))))
    levels = data.levels[column]
    return _Labels([*own.values()], {k: Column(own[k]) if k in own else first for k in levels})


def _is_misspelling(name: str, column: str) -> bool:
    """One letter is wrong, missing, extra or out of place; or in a long name, a few."""
    likeness = SequenceMatcher(None, name.casefold(), column.casefold()).ratio()
    is_close = likeness >= (0.75 if abs(len(name) - len(column)) <= 1 else 0.85)
    return len(name) >= SHORTEST_MISSPELLING and is_close


def _listed(noun: str, names: list[str]) -> str:
    return f"the {noun}{'s' * (len(names) > 1)} {', '.join(names)}" if names else f"no {noun}"
