"""The list of checks, run on a formula as it is printed."""

import math

import numpy as np

from evopool_core.formula.bounds import Box, bounds
from evopool_core.formula.definitions import with_definitions
from evopool_core.formula.evaluation import evaluate
from evopool_core.formula.expression import Call, Expression, Number, size, walk
from evopool_core.formula.functions import expanded, expanded_size
from evopool_core.formula.parsing import MAX_EXPANDED_NODES
from evopool_core.kernel.nodes import REDUNDANT, Node, Tree
from evopool_core.kernel.opcodes import CONSTANT, OPCODES, flags_of
from evopool_core.regression.checks import CHECKS, Constraints
from evopool_core.regression.data.observations import Rows
from evopool_core.regression.search.resolved import ResolvedRequest
from evopool_core.regression.selection.scoring import Candidate, Scorer
from evopool_core.regression.shapes import Shapes


class Checker:
    """The search's checks were in float32, on a worker, and on a sample of the rows."""

    def __init__(
        self,
        request: ResolvedRequest,
        ranges: Box,
        train: Rows,
        scorer: Scorer,
        shapes: Shapes | None,
    ) -> None:
        self._ranges, self._train, self._shapes = ranges, train, shapes
        self._is_sampled = len(scorer.rows.target) < len(train.target)
        rules = self._constraints = Constraints()
        rules.pole_error = scorer.evidence.exact if request.settings.reject_poles else math.inf
        unnested = with_definitions(request.functions.unnested, request.functions)
        rules.banned, rules.unnested = flags_of(()), flags_of(unnested)

    def passes(self, candidate: Candidate) -> bool:
        if expanded_size(candidate.expression) > MAX_EXPANDED_NODES:
            return False
        tree = Tree()
        tree.nodes = list(map(_node, walk(expanded(candidate.expression, least_arity=3))))
        tree.count, tree.error = len(tree.nodes), candidate.rmse
        tree.low, tree.high = bounds(candidate.expression, self._ranges)
        tree.unproved = bool(self._shapes and not self._shapes.hold_for(candidate.expression))
        if any(check(tree, self._constraints) for check in CHECKS):
            return False
        # A formula that may have a pole must at least have a value on every row.
        if tree.low <= tree.high or not self._is_sampled:
            return True
        return bool(np.isfinite(evaluate(candidate.expression, self._train.inputs)).all())


def _node(part: Expression) -> Node:
    node = Node()
    node.opcode, node.span, node.role = CONSTANT, 1, REDUNDANT
    match part:
        # Printing adds weights, signs and whole powers, which the search does not see as functions.
        case Call("+" | "-" | "*" | "/" | "neg" | "abs") | Call("pow", (_, Number(fitted=False))):
            pass
        case Call(function):
            node.opcode, node.span = OPCODES[function], size(part)
    return node
