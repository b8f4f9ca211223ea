"""Between a form and the frozen nodes that the search's trees have in its place.

The node that a constant or a hole hangs from holds, in its `column`, 1 plus its place in `slots`.
So a stored tree can be read without the rest of the form's nodes.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import msgspec
import numpy as np
from msgspec import structs

from evopool_core.errors import InputError
from evopool_core.formula.evaluation import evaluate, evaluate_columns
from evopool_core.formula.expression import Call, Column, Expression, Number, call, walk
from evopool_core.formula.functions import FUNCTIONS, DefinedName, Scaling, expanded
from evopool_core.kernel.nodes import (
    FROZEN,
    HOLE,
    LINEAR,
    MAX_TREE_NODES,
    NONLINEAR,
    NOWHERE,
    UNSCORED,
    Node,
)
from evopool_core.kernel.opcodes import ADD, ARITY, COLUMN, CONSTANT, OPCODES
from evopool_core.kernel.records import layout
from evopool_core.regression.data.observations import Observations, Rows
from evopool_core.regression.data.scaling import TableScaling, choose_scaling
from evopool_core.regression.form.form import Filling, Form, FormSimplifier, check_defined
from evopool_core.regression.search.encoding import Decoder, scaled_tree
from evopool_core.regression.search.packed import HEAD, NODE, PackedTrees

LEAST_HOLE_NODES = 20  # that a form must leave room for


class ScaledForm(msgspec.Struct, frozen=True):
    """The fields of `kernel.nodes.Form` that a task brings. Each node is one of `_Node`."""

    nodes: list[tuple[int, int, float, int, int, int]]
    arguments: list[int]
    slope: float
    offset: float
    has_poles: bool
    levels: int

    def write_to(self, record: Any) -> None:
        nodes = np.zeros(len(self.nodes), layout(Node))
        for field, values in zip(_Node._fields, zip(*self.nodes, strict=True), strict=True):
            nodes[field] = values
        nodes["vanishing"], places = NOWHERE, np.flatnonzero(nodes["opcode"] == HOLE)
        leaders = places[nodes["leader"][places] == places]
        record["count"], record["nodes"][: len(nodes)] = len(nodes), nodes
        record["hole_count"], record["holes"][: len(leaders)] = len(leaders), leaders
        record["arguments"][: len(self.arguments)] = self.arguments
        record["largest_hole"] = (MAX_TREE_NODES - len(nodes)) // len(places)
        for field in ("slope", "offset", "has_poles", "levels"):
            record[field] = getattr(self, field)


class _Node(NamedTuple):
    opcode: int
    column: int
    weight: float
    role: int = FROZEN
    leader: int = NOWHERE  # at first, the place of its slot
    span: int = 0


def slots(form: Form) -> list[str]:
    return [*form.constants, *(f"{hole}()" for hole in form.holes)]


@dataclass(frozen=True)
class FormTable:
    """The columns that the search sees: the form's, and its parts that have nothing to fit.

    Those are worked out once, in float64, unless shapes have to be proved through them.
    """

    form: Form
    has_shapes: bool

    @cached_property
    def outline_and_columns(self) -> tuple[Expression, list[Expression]]:
        columns = list(self.form.columns)

        def folded(node: Expression) -> Expression:
            if not isinstance(node, Call):
                return node
            leaves = [leaf for leaf in walk(node) if not isinstance(leaf, Call)]
            if not any(n.fitted if isinstance(n, Number) else n.index < 0 for n in leaves):
                if all(isinstance(leaf, Number) for leaf in leaves):
                    return Number(float(evaluate_columns(node, {})))
                if not self.has_shapes:
                    columns.extend([] if node in columns[len(self.form.columns) :] else [node])
                    return Column(columns.index(node, len(self.form.columns)))
            return _with_whole_powers(Call(node.function, tuple(map(folded, node.arguments))))

        return folded(expanded(self.form.outline)), columns

    def rows(self, rows: Rows) -> Rows:
        further = self.outline_and_columns[1][rows.inputs.shape[1] :]
        parts = [rows.inputs.T, *(evaluate(column, rows.inputs)[None] for column in further)]
        return replace(rows, inputs=np.concatenate(parts).T)

    def check(self, data: Observations) -> None:
        for column in self.outline_and_columns[1][len(data.names) :]:
            check_defined(column, data)

    def scaling(self, plain: TableScaling, sample: Rows, is_scaled: bool) -> TableScaling:
        rows, inputs = self.rows(sample), len(plain.box)
        wide = choose_scaling(rows, rows, is_scaled)
        shifts, scales, place = list(wide.shifts), list(wide.scales), wide.columns.index
        for one in self.form.calls:  # one body must mean the same in every call
            for own, other in zip(self.form.holes[one.name], one.columns, strict=True):
                if {own, other} <= {*wide.columns}:
                    shifts[place(other)] = shifts[place(own)]
                    scales[place(other)] = scales[place(own)]
        box, ranges = plain.box + wide.box[inputs:], plain.ranges + wide.ranges[inputs:]
        return structs.replace(wide, shifts=shifts, scales=scales, box=box, ranges=ranges)


def _with_whole_powers(node: Call) -> Expression:
    """The kernel's power needs a positive base."""
    match node:
        case Call("pow", (base, Number(exponent, False))) if exponent % 1 == 0:
            if exponent == 2:
                return call("square", base)
            even = call("pow", call("abs", base), Number(exponent - exponent % 2))
            return call("*", base, even) if exponent % 2 else even
    return node


class FormEncoder:
    """`first` holds a first fit, with a typical value for each hole."""

    def __init__(
        self,
        table: FormTable,
        scaling: TableScaling,
        first: dict[str, float],
        linear: Sequence[str],
        has_poles: bool,
    ) -> None:
        self._form, self._scaling, self._first, self._linear = table.form, scaling, first, linear
        self._slots, self._arguments = slots(table.form), list[int]()
        stack: list[tuple[list[_Node], float, int]] = []  # with a positive factor, and the levels
        for node in walk(table.outline_and_columns[0]):
            if isinstance(node, Call):
                operands = stack[-len(node.arguments) :]
                joined = _joined(node, [operand[:2] for operand in operands])
                stack[-len(operands) :] = [(*joined, 1 + max(one[2] for one in operands))]
            else:
                stack.append((*self._leaf(node), 1))
        ((self._nodes, factor, levels),) = stack
        holes = sum(node.opcode == HOLE for node in self._nodes)
        if len(self._nodes) + LEAST_HOLE_NODES * holes > MAX_TREE_NODES:
            raise InputError(
                "the form is too large to search within: give it fewer parts, or fewer constants "
                "for each label"
            )
        last = {(n.opcode, n.leader): place for place, n in enumerate(self._nodes)}
        nodes = [
            n if n.leader < 0 else n._replace(leader=last[n[0], n.leader]) for n in self._nodes
        ]
        slope, offset = factor / scaling.target_scale, -scaling.target_shift / scaling.target_scale
        self.scaled = ScaledForm(list(nodes), self._arguments, slope, offset, has_poles, levels)

    @np.errstate(all="ignore")
    def encode(self, expression: Expression) -> PackedTrees | None:
        if (filling := self._form.split(expression)) is None:
            return None
        nodes: list[tuple[int, int, float]] = []
        for node in self._nodes:
            name, scale = self._slots[node.leader], self._scaling.form_scales[node.leader]
            if node.opcode == HOLE:
                (*body, top), factor = scaled_tree(filling.bodies[name[:-2]], self._scaling)
                nodes += [*body, (top[0], top[1], factor / scale)]
            elif node.leader != NOWHERE and name in filling.values:
                nodes.append((CONSTANT, 0, filling.values[name] / scale))
            else:
                nodes.append(node[:3])
        head = len(nodes), len(nodes), NOWHERE, False, UNSCORED, 1.0, 0.0
        packed = PackedTrees(np.array([head], HEAD).tobytes(), np.array(nodes, NODE).tobytes())
        return packed if len(nodes) <= MAX_TREE_NODES else None

    def _leaf(self, leaf: Number | Column) -> tuple[list[_Node], float]:
        if isinstance(leaf, Number) and leaf.fitted:
            slot, value, scale = self._slot(leaf.name)
            role = LINEAR if leaf.name in self._linear else NONLINEAR
            own = _Node(CONSTANT, 0, value, role, slot)
            return [own, _Node(OPCODES["neg"], 1 + slot, -1.0)], scale
        if isinstance(leaf, Column) and leaf.index < 0:
            one, start = self._form.calls[~leaf.index], len(self._arguments)
            calls = [other.columns for other in self._form.calls if other.name == one.name]
            for column, *alike in zip(one.columns, *calls, strict=True):
                if {*alike} <= {*self._scaling.columns}:
                    self._arguments.append(self._scaling.columns.index(column))
            if not (count := len(self._arguments) - start):
                raise InputError(f"in the form, no argument of {one.name} varies among the rows")
            slot, value, scale = self._slot(f"{one.name}()")
            hole = _Node(HOLE, start, value, LINEAR, slot, count)
            return [hole, _Node(CONSTANT, 0, 0.0, LINEAR, slot), _Node(ADD, 1 + slot, 1.0)], scale
        nodes, factor = scaled_tree(leaf, self._scaling)
        return _times([_Node(*node) for node in nodes], np.sign(factor)), abs(factor) or 1.0

    def _slot(self, name: str) -> tuple[int, float, float]:
        slot = self._slots.index(name)
        scale = self._scaling.form_scales[slot]
        return slot, self._first[name] / scale, scale


@np.errstate(all="ignore")
def _joined(node: Call, operands: list[tuple[list[_Node], float]]) -> tuple[list[_Node], float]:
    """Take out what factor the function allows, so that float32 holds the rest."""
    function, factors = FUNCTIONS[node.function], np.array([one[1] for one in operands])
    weights, factor, last = factors.copy(), 1.0, node.arguments[-1]
    if function.scaling == Scaling.SUM:
        factor = factors.max()
        weights /= factor
    elif function.scaling == Scaling.PRODUCT:
        factor, weights[:] = function.value(np, *factors), 1.0
    elif function.scaling == Scaling.POWER and function.arity == 1:
        factor, weights[0] = abs(function.value(np, factors[0])), 1.0
    elif function.scaling == Scaling.POWER and isinstance(last, Number) and not last.fitted:
        factor, weights[0] = factors[0] ** last.value, 1.0
    nodes = [n for (own, _), w in zip(operands, weights, strict=True) for n in _times(own, w)]
    return [*nodes, _Node(OPCODES[function.name], 0, 1.0)], float(factor)


def _times(nodes: list[_Node], factor: float) -> list[_Node]:
    return [*nodes[:-1], nodes[-1]._replace(weight=float(nodes[-1].weight * factor))]


class FormDecoder(Decoder):
    def __init__(
        self, form: Form, scaling: TableScaling, definitions: Sequence[DefinedName] = ()
    ) -> None:
        super().__init__(structs.replace(scaling, target_shift=0.0, target_scale=1.0), definitions)
        self.error_scale, self._form = scaling.error_scale, form
        self._within, self._slots = FormSimplifier(form, scaling.box), slots(form)

    def expression(self, tree: PackedTrees) -> Expression | None:
        """Give None also for a tree that lacks a part of the form."""
        nodes, starts, ends = tree.nodes, list[int](), dict[int, tuple[int, int]]()
        for index, (opcode, column, _) in enumerate(nodes.tolist()):
            kept = len(starts) - ARITY[opcode]
            starts[kept:] = starts[kept : kept + 1] or [index]
            if opcode > COLUMN and column:
                ends[column - 1] = starts[-1], index
        if ends.keys() != set(range(len(self._slots))):
            return None
        values, bodies = {}, {}
        for slot, (start, end) in ends.items():
            name, scale = self._slots[slot], self.scaling.form_scales[slot]
            if slot < len(self._form.constants):
                values[name] = scale * float(nodes["weight"][start])
            else:
                part = nodes[start : end + 1].copy()
                part["weight"][-1] = scale
                head = np.array([(len(part), 1, NOWHERE, False, UNSCORED, 1.0, 0.0)], HEAD)
                bodies[name[:-2]] = self.literal(PackedTrees(head.tobytes(), part.tobytes()))
        if not all(map(math.isfinite, values.values())):
            return None
        filled = self._within.filled(Filling(values, bodies))
        return filled if filled and self._form.split(filled) else None
