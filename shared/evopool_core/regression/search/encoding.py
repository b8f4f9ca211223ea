"""Between formulas in the user's units and the search's weighted trees on scaled columns."""

from collections.abc import Sequence

import msgspec
import numpy as np

from evopool_core.errors import InputError
from evopool_core.formula.expression import Call, Column, Expression, Number, call, size
from evopool_core.formula.functions import FUNCTIONS, DefinedName, Scaling
from evopool_core.formula.simplifying import Simplifier
from evopool_core.kernel.nodes import NOWHERE, UNSCORED
from evopool_core.kernel.opcodes import COLUMN, CONSTANT, FUNCTION_OF, OPCODES
from evopool_core.kernel.typed.tracing import program_of
from evopool_core.regression.data.loss_rows import LossRows
from evopool_core.regression.data.observations import Rows
from evopool_core.regression.data.scaling import TableScaling
from evopool_core.regression.search.packed import HEAD, NODE, PackedTrees
from evopool_core.regression.search.settings import MAX_SIZE
from evopool_core.regression.shapes import Shapes
from evopool_core.regression.typed_loss import ScaledLoss, as_function

Nodes = list[tuple[int, int, float]]  # the fields of `NODE`


def simplified_start(
    text: str, given: Expression, simplifier: Simplifier, max_size: int | None
) -> Expression:
    expression = simplifier.simplify(given)
    if expression is None:
        raise InputError(f"the formula {text!r} is undefined, or a number in it overflows")
    if size(expression) > (limit := max_size or MAX_SIZE // 2):
        raise InputError(f"the formula {text!r} has {size(expression)} nodes; the limit is {limit}")
    return expression


@np.errstate(all="ignore")
def encode(expression: Expression, scaling: TableScaling) -> PackedTrees:
    nodes, factor = scaled_tree(expression, scaling)
    slope, offset = factor / scaling.target_scale, -scaling.target_shift / scaling.target_scale
    head = (len(nodes), len(nodes), NOWHERE, False, UNSCORED, slope, offset)
    return PackedTrees(np.array([head], HEAD).tobytes(), np.array(nodes, NODE).tobytes())


def scaled_tree(expression: Expression, scaling: TableScaling) -> tuple[Nodes, float]:
    """Give a tree whose values are near 1, so that float32 holds them, and the factor left out."""
    if isinstance(expression, Number):
        return [(CONSTANT, 0, 1.0)], expression.value
    if isinstance(expression, Column):
        return _column(expression.index, scaling)
    match expression.function, expression.arguments:
        case "pow", (base, Number(2.0)):
            return scaled_tree(call("square", base), scaling)
        case "pow", (base, Number(odd)) if odd % 2 == 1:  # the search's power drops the sign
            return scaled_tree(call("*", base, call("pow", base, Number(odd - 1))), scaling)
    function = FUNCTIONS[expression.function]
    trees, found = zip(*(scaled_tree(part, scaling) for part in expression.arguments), strict=True)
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


def _column(index: int, scaling: TableScaling) -> tuple[Nodes, float]:
    if index not in scaling.columns:
        return [(CONSTANT, 0, 1.0)], scaling.ranges[index][0]
    column = scaling.columns.index(index)
    shift, scale = scaling.shifts[column], scaling.scales[column]
    if not shift:
        return [(COLUMN, column, 1.0)], scale
    return [(COLUMN, column, scale / shift), (CONSTANT, 0, 1.0), (OPCODES["+"], 0, 1.0)], shift


class ScaledShapes(msgspec.Struct, frozen=True):
    """`Shapes` in the search's units."""

    columns: bytes  # each one's direction and the ends of its domain, in little-endian float32
    low: float
    high: float


@np.errstate(over="ignore")
def encode_shapes(shapes: Shapes, scaling: TableScaling) -> ScaledShapes:
    domain = *shapes.domain, *scaling.ranges[len(shapes.domain) :]
    columns = [
        (
            shapes.directions.get(column, 0),
            *((end - shift) / scale for end in domain[column]),
        )
        for column, shift, scale in zip(
            scaling.columns, scaling.shifts, scaling.scales, strict=True
        )
    ]
    low, high = (
        (end - scaling.target_shift) / scaling.target_scale for end in (shapes.low, shapes.high)
    )
    return ScaledShapes(np.array(columns, "<f4").tobytes(), low, high)


def encode_loss(rows: Rows, scaling: TableScaling) -> ScaledLoss | None:
    if not isinstance(rows, LossRows):
        return None
    factor = (scaling.error_scale / scaling.target_scale) ** 2  # the mask holds its inverse
    loss = ScaledLoss(rows.deviance, scaling.target_shift, scaling.target_scale, factor)
    program_of(as_function(loss))  # to refuse now what is too long for a worker
    return loss


class Decoder:
    def __init__(self, scaling: TableScaling, definitions: Sequence[DefinedName] = ()) -> None:
        self.scaling, self.error_scale = scaling, scaling.error_scale
        own = {OPCODES[name]: name.function for name in definitions if name.slot is not None}
        self._functions = FUNCTION_OF | own
        self.simplifier = Simplifier(scaling.box)

    def expression(self, tree: PackedTrees) -> Expression | None:
        """Give one tree, simplified, or None if a number in it overflows."""
        return self.simplifier.simplify(self.literal(tree))

    def literal(self, tree: PackedTrees) -> Expression:
        scaling = self.scaling
        stack: list[Expression] = []
        for opcode, column, weight in tree.nodes.tolist():
            if opcode == CONSTANT:
                stack.append(Number.of(weight))
            elif opcode == COLUMN:
                value: Expression = Column(scaling.columns[column])
                if shift := scaling.shifts[column]:
                    value = call("-", value, Number.of(shift))
                stack.append(_times(weight / scaling.scales[column], value))
            else:
                function = self._functions[opcode]
                first, *rest = stack[-function.arity :]
                first = call("abs", first) if function.takes_magnitude else first
                stack[-function.arity :] = [_times(weight, Call(function.name, (first, *rest)))]
        slope, offset = tree.heads[["slope", "offset"]].tolist()[0]
        scaled = _times(slope * scaling.target_scale, stack[0])
        return call("+", scaled, Number.of(offset * scaling.target_scale + scaling.target_shift))


def _times(factor: float, expression: Expression) -> Expression:
    return expression if factor == 1 else call("*", Number.of(factor), expression)
