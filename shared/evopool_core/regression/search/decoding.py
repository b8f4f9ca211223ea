"""From the search's weighted trees on scaled columns to formulas in the user's units."""

from evopool_core.formula.expression import Call, Column, Expression, Number, call
from evopool_core.formula.simplifying import Simplifier
from evopool_core.kernel.opcodes import COLUMN, CONSTANT, FUNCTION_OF
from evopool_core.regression.data.scaling import Units
from evopool_core.regression.search.packed import Forest


class Translator:
    def __init__(self, units: Units) -> None:
        self._units = units
        self.simplifier = Simplifier(units.box)

    def expression(self, tree: Forest) -> Expression | None:
        """Give one tree, simplified, or None if a number in it overflows."""
        return self.simplifier.simplify(self.literal(tree))

    def literal(self, tree: Forest) -> Expression:
        units = self._units
        stack: list[Expression] = []
        for opcode, column, weight in tree.nodes.tolist():
            if opcode == CONSTANT:
                stack.append(Number(weight))
            elif opcode == COLUMN:
                value: Expression = Column(units.columns[column])
                if shift := units.shifts[column]:
                    value = call("-", value, Number(shift))
                stack.append(_times(weight / units.scales[column], value))
            else:
                function = FUNCTION_OF[opcode]
                first, *rest = stack[-function.arity :]
                first = call("abs", first) if function.takes_magnitude else first
                stack[-function.arity :] = [_times(weight, Call(function.name, (first, *rest)))]
        slope, offset = tree.heads[["slope", "offset"]].tolist()[0]
        scaled = _times(slope * units.target_scale, stack[0])
        return call("+", scaled, Number(offset * units.target_scale + units.target_shift))


def _times(factor: float, expression: Expression) -> Expression:
    return expression if factor == 1 else call("*", Number(factor), expression)
