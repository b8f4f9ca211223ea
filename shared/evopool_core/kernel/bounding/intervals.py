"""Bounds a tree over the box that its columns span, to find poles between the rows."""

import math
from collections.abc import Callable, Iterable
from dataclasses import replace
from itertools import chain, cycle, islice
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils

from evopool_core.formula.bounds import image, slope_images
from evopool_core.formula.functions import FUNCTIONS, Function
from evopool_core.kernel import elementary
from evopool_core.kernel.compiling import compiled
from evopool_core.kernel.emitting import Integer, Real, each_function, emitted
from evopool_core.kernel.lanes import FLOAT, INTEGER, Lanes, broadcast
from evopool_core.kernel.nodes import FROZEN, Operand, Program, Tree
from evopool_core.kernel.opcodes import (
    COLUMN,
    CONSTANT,
    FIRST_ON_REQUEST,
    IS_DEFINED,
    TAKES_MAGNITUDE,
)
from evopool_core.kernel.trees import first_operand
from evopool_core.kernel.typed.tracing import FIRST_RESULT, LEFT, ONES, RIGHT
from evopool_core.kernel.workspace import HIGH, LOW, Workspace, cell

UNBOUNDED = -1
_WIDTH = 16
_TINY = 1e-15

_Interval = tuple[Lanes, Lanes]


class _Probes:
    """The maths namespace for `image`, with one of its probe points in each lane."""

    def __init__(self, builder: Any) -> None:
        self._builder = builder

    def __getattr__(self, name: str) -> Any:
        return getattr(elementary, name)

    def array(self, numbers: Iterable[float]) -> Lanes:
        filled = list(islice(cycle(numbers), _WIDTH))
        return Lanes(self._builder, ir.Constant(ir.VectorType(FLOAT, _WIDTH), filled))

    def min(self, lanes: Lanes, axis: int) -> Lanes:
        return broadcast(self._builder, lanes.reduce("fmin"), _WIDTH)

    def max(self, lanes: Lanes, axis: int) -> Lanes:
        return broadcast(self._builder, lanes.reduce("fmax"), _WIDTH)

    def sum(self, lanes: Lanes, axis: int) -> Lanes:
        return broadcast(self._builder, lanes.reduce("fadd"), _WIDTH)


def _emit_bounds(
    builder: Any,
    opcode: Integer,
    ends: tuple[Real, ...],
    count: int,
    bounds: Callable[[Function, list[_Interval]], Iterable[Lanes]],
) -> list[Any]:
    """Give `count` bounds of the opcode's function, over operands with these `ends`."""
    lanes = [broadcast(builder, end, _WIDTH) for end in ends]
    intervals = [(lanes[0], lanes[1]), (lanes[2], lanes[3])]
    results = [cgutils.alloca_once(builder, FLOAT, zfill=True) for _ in range(count)]
    for function in each_function(builder, opcode):
        found = bounds(function, intervals[: function.arity])
        for bound, result in zip(found, results, strict=False):
            builder.store(builder.extract_element(bound.vector, INTEGER(0)), result)
    return [builder.fpext(builder.load(result), ir.DoubleType()) for result in results]


@emitted(types.UniTuple(types.float64, 2))
def _image(
    builder: Any,
    opcode: Integer,
    left_low: Real,
    left_high: Real,
    right_low: Real,
    right_high: Real,
) -> Any:
    def bounds(function: Function, arguments: list[_Interval]) -> Iterable[Lanes]:
        probes = _Probes(builder)
        if function.takes_magnitude:
            arguments[0] = image(probes, FUNCTIONS["abs"], arguments[0])
        return image(probes, function, *arguments)

    return _emit_bounds(builder, opcode, (left_low, left_high, right_low, right_high), 2, bounds)


@emitted(types.UniTuple(types.float64, 4))
def _slope_images(
    builder: Any,
    opcode: Integer,
    left_low: Real,
    left_high: Real,
    right_low: Real,
    right_high: Real,
) -> Any:
    """Give the least and the greatest slope in the first operand, and then in any second."""

    def bounds(function: Function, arguments: list[_Interval]) -> Iterable[Lanes]:
        if function.takes_magnitude:
            function = _of_magnitude(function)
        return chain(*slope_images(_Probes(builder), function, _TINY, *arguments))

    return _emit_bounds(builder, opcode, (left_low, left_high, right_low, right_high), 4, bounds)


def _of_magnitude(function: Function) -> Function:
    def slopes(m: Any, first: Any, *rest: Any) -> tuple[Any, ...]:
        own, *others = function.slopes(m, m.abs(first), *rest)
        return m.copysign(1, first) * own, *others

    return replace(
        function, value=lambda m, x, *rest: function.value(m, m.abs(x), *rest), slopes=slopes
    )


@compiled
def _bound_built_in(
    opcode: int, left_low: float, left_high: float, right_low: float, right_high: float
) -> tuple[float, float]:
    low, high = _image(opcode, left_low, left_high, right_low, right_high)
    return low, high


@compiled
def _bound_registers(
    workspace: Workspace,
    program: Program,
    steps: int,
    left_low: float,
    left_high: float,
    right_low: float,
    right_high: float,
) -> bool:
    """Bound the first steps of a user's function. Tell whether they are all defined and finite."""
    registers = workspace.registers
    registers[ONES].low = registers[ONES].high = 1.0
    registers[LEFT].low, registers[LEFT].high = left_low, left_high
    registers[RIGHT].low, registers[RIGHT].high = right_low, right_high
    for step in range(steps):
        instruction, result = program.instructions[step], registers[FIRST_RESULT + step]
        low, high = _bounds_of(workspace, instruction.left)
        if TAKES_MAGNITUDE[instruction.opcode] and low < 0:
            return False
        other_low, other_high = _bounds_of(workspace, instruction.right)
        result.low, result.high = _bound_built_in(
            instruction.opcode, low, high, other_low, other_high
        )
        if not abs(result.low) + abs(result.high) < math.inf:
            return False
    return True


@compiled
def _bounds_of(workspace: Workspace, operand: Operand) -> tuple[float, float]:
    register = workspace.registers[operand.register]
    low, high = operand.weight * register.low, operand.weight * register.high
    return min(low, high), max(low, high)


@compiled
def bound_node(
    workspace: Workspace,
    opcode: int,
    left_low: float,
    left_high: float,
    right_low: float,
    right_high: float,
) -> tuple[float, float]:
    """Bound any function, be it the user's or a built-in one."""
    if not IS_DEFINED[opcode]:
        low, high = _bound_built_in(opcode, left_low, left_high, right_low, right_high)
        return low, high
    program = workspace.programs[opcode - FIRST_ON_REQUEST]
    steps = program.value_steps
    if _bound_registers(workspace, program, steps, left_low, left_high, right_low, right_high):
        return _bounds_of(workspace, program.value)
    return math.nan, math.nan


@compiled
def bound_slopes(
    workspace: Workspace,
    opcode: int,
    left_low: float,
    left_high: float,
    right_low: float,
    right_high: float,
) -> tuple[float, float, float, float]:
    if not IS_DEFINED[opcode]:
        slopes = _slope_images(opcode, left_low, left_high, right_low, right_high)
        return slopes[0], slopes[1], slopes[2], slopes[3]
    program = workspace.programs[opcode - FIRST_ON_REQUEST]
    if _bound_registers(
        workspace, program, program.steps, left_low, left_high, right_low, right_high
    ):
        left, right = (
            _bounds_of(workspace, program.left_slope),
            _bounds_of(workspace, program.right_slope),
        )
        return left[0], left[1], right[0], right[1]
    return -math.inf, math.inf, -math.inf, math.inf


@compiled
def bound_tree(workspace: Workspace, tree: Tree) -> int:
    """Leave each node's bounds in its slot. Give how many `abs` it prints with, or UNBOUNDED."""
    magnitudes = 0
    for index in range(tree.count):
        node = tree.nodes[index]
        low = high = 1.0
        if node.opcode == COLUMN:
            low, high = cell(workspace, node.column, LOW), cell(workspace, node.column, HIGH)
        elif node.opcode != CONSTANT:
            left, right = workspace.slots[first_operand(tree, index)], workspace.slots[index - 1]
            low, high = bound_node(
                workspace, node.opcode, left.low, left.high, right.low, right.high
            )
            if node.role != FROZEN:
                magnitudes += TAKES_MAGNITUDE[node.opcode] and left.low < 0 < left.high
            elif workspace.form.has_poles and not abs(low) + abs(high) < math.inf:
                low = high = 1.0  # the user has answered for this one
        low, high = low * node.weight, high * node.weight
        if not abs(low) + abs(high) < math.inf:
            return UNBOUNDED
        workspace.slots[index].low, workspace.slots[index].high = min(low, high), max(low, high)
    return magnitudes
