"""The list of checks, run on a formula as it is printed."""

import math

from evopool_core.formula.bounds import Box, bounds
from evopool_core.formula.expression import Call, Expression, Number, size, walk
from evopool_core.kernel.nodes import Node, Tree
from evopool_core.kernel.opcodes import CONSTANT, OPCODES
from evopool_core.regression.checks import CHECKS, Constraints


def passes_checks(expression: Expression, error: float, box: Box, constraints: Constraints) -> bool:
    tree = Tree()
    tree.nodes = list(map(_node, walk(expression)))
    tree.count, tree.error = len(tree.nodes), error
    tree.low, tree.high = (0, 0) if constraints.pole_error == math.inf else bounds(expression, box)
    return not any(check(tree, constraints) for check in CHECKS)


def _node(part: Expression) -> Node:
    node = Node()
    node.opcode, node.span = CONSTANT, 1
    match part:
        # Printing adds weights, signs and whole powers, which the search does not see as functions.
        case Call("+" | "-" | "*" | "/" | "neg" | "abs") | Call("pow", (_, Number(fitted=False))):
            pass
        case Call(function):
            node.opcode, node.span = OPCODES[function], size(part)
    return node
