"""Turns the formulas that a user starts from into trees for the search."""

from collections.abc import Sequence

import numpy as np

from evopool_core.errors import InputError
from evopool_core.formula.expression import Column, Expression, Number, call, size
from evopool_core.formula.functions import FUNCTIONS, Scaling
from evopool_core.formula.parsing import parse_formula
from evopool_core.formula.simplifying import Simplifier
from evopool_core.kernel.opcodes import COLUMN, CONSTANT, OPCODES
from evopool_core.kernel.trees import NOWHERE, UNSCORED
from evopool_core.regression.data.scaling import Units
from evopool_core.regression.search.packed import HEAD, NODE, Forest
from evopool_core.regression.search.settings import MAX_SIZE

Nodes = list[tuple[int, int, float]]  # the fields of `NODE`


def read_start(text: str, names: Sequence[str], units: Units, max_size: int | None) -> Expression:
    expression = Simplifier(units.box).simplify(parse_formula(text, names))
    if expression is None:
        raise InputError(f"the formula {text!r} is undefined, or a number in it overflows")
    if size(expression) > (limit := max_size or MAX_SIZE // 2):
        raise InputError(f"the formula {text!r} has {size(expression)} nodes; the limit is {limit}")
    return expression


@np.errstate(all="ignore")
def plant(expression: Expression, units: Units) -> Forest:
    nodes, factor = _scaled_tree(expression, units)
    slope, offset = factor / units.target_scale, -units.target_shift / units.target_scale
    head = (len(nodes), len(nodes), NOWHERE, False, UNSCORED, slope, offset)
    return Forest(np.array([head], HEAD).tobytes(), np.array(nodes, NODE).tobytes())


def _scaled_tree(expression: Expression, units: Units) -> tuple[Nodes, float]:
    """Give a tree whose values are near 1, so that float32 holds them, and the factor left out."""
    if isinstance(expression, Number):
        return [(CONSTANT, 0, 1.0)], expression.value
    if isinstance(expression, Column):
        return _column(expression.index, units)
    match expression.function, expression.arguments:
        case "pow", (base, Number(2.0)):
            return _scaled_tree(call("square", base), units)
        case "pow", (base, Number(odd)) if odd % 2 == 1:  # the search's power drops the sign
            return _scaled_tree(call("*", base, call("pow", base, Number(odd - 1))), units)
    function = FUNCTIONS[expression.function]
    trees, found = zip(*(_scaled_tree(part, units) for part in expression.arguments), strict=True)
    weights, factor = np.array(found), 1.0
    if function.scaling == Scaling.SUM:
        factor = np.abs(weights).max()
        weights /= factor
    elif function.scaling == Scaling.PRODUCT:
        factor, weights = function.value(np, *weights), np.ones(2)
    elif function.scaling == Scaling.POWER:
        first = abs(weights[0]) if function.takes_magnitude else weights[0]
        weights[0] = 1.0
        factor = function.value(np, first, *weights[1:]) / function.value(np, *weights)
    nodes: Nodes = []
    for (*operands, (opcode, column, _)), weight in zip(trees, weights, strict=True):
        nodes += [*operands, (opcode, column, weight)]
    return [*nodes, (OPCODES[function.name], 0, 1.0)], factor


def _column(index: int, units: Units) -> tuple[Nodes, float]:
    if index not in units.columns:
        return [(CONSTANT, 0, 1.0)], units.box[index][0]
    column = units.columns.index(index)
    shift, scale = units.shifts[column], units.scales[column]
    if not shift:
        return [(COLUMN, column, 1.0)], scale
    return [(COLUMN, column, scale / shift), (CONSTANT, 0, 1.0), (OPCODES["+"], 0, 1.0)], shift
