"""Proves a tree's directions and range over a domain, as `formula.proving` does a formula's."""

import math
from typing import Annotated

from evopool_core.kernel.bounding.intervals import bound_node, bound_slopes
from evopool_core.kernel.compiling import compiled
from evopool_core.kernel.lanes import FLOAT_BYTES
from evopool_core.kernel.loops import read_float
from evopool_core.kernel.nodes import MAX_NODES, NOWHERE, Tree
from evopool_core.kernel.opcodes import ARITY, COLUMN, CONSTANT, SCALES_AS_SUM, SCALING
from evopool_core.kernel.trees import first_operand
from evopool_core.kernel.workspace import Workspace

MOST_HALVINGS = 16
DIRECTION, LOW, HIGH, FACTS = range(4)  # what the domain holds of each column
_HOLDS, _IN_DOUBT, _FAILS = range(3)


class Part:
    """One node of the tree at hand."""

    low: float  # its bounds over the present box
    high: float
    least_slope: float
    most_slope: float
    has_slope: bool
    is_inner: bool  # it lies inside a term, and not in the tree's outermost sum
    matters: bool  # to the claim at hand
    claim: float  # of a column, to be halved next
    is_done: bool  # of a column: its direction is proved


class Prover:
    domain_at: int  # the address of float32 facts, or 0 if there is nothing to prove
    low: float  # the range of the predictions
    high: float
    slack: float  # by which a bound may be missed
    boxes_left: int
    bounded_nodes: int  # a count of the work done
    halvings: int
    halved: Annotated[list[int], MOST_HALVINGS]  # the column, at each depth
    is_upper: Annotated[list[int], MOST_HALVINGS]  # which half the present box lies in
    parts: Annotated[list[Part], MAX_NODES]


@compiled
def prove(workspace: Workspace, prover: Prover, tree: Tree) -> bool:
    """Any bounds that the tree has must cover the domain."""
    for index in range(tree.count):
        prover.parts[index].is_done = False
    for index in range(tree.count):
        node = tree.nodes[index]
        if node.opcode == COLUMN and not prover.parts[index].is_done:
            is_free = _fact(prover, node.column, DIRECTION) == 0
            if not (is_free or _subdivide(workspace, prover, tree, node.column)):
                return False
    return (prover.low <= tree.low and tree.high <= prover.high) or _subdivide(
        workspace, prover, tree, NOWHERE
    )


@compiled
def _fact(prover: Prover, column: int, which: int) -> float:
    fact: float = read_float(prover.domain_at + (FACTS * column + which) * FLOAT_BYTES)
    return fact


@compiled
def _subdivide(workspace: Workspace, prover: Prover, tree: Tree, column: int) -> bool:
    """Prove a column's direction or, with NOWHERE, the range. Boxes are taken depth first."""
    _mark(prover, tree, column)
    depth = prover.halvings = 0
    while True:
        verdict = _judge(workspace, prover, tree, column, depth)
        if verdict == _HOLDS:
            while depth > 0 and prover.is_upper[depth - 1]:
                depth -= 1
            if depth == 0:
                return True
            prover.is_upper[depth - 1] = 1
            continue
        prover.boxes_left -= 2
        if verdict == _FAILS or depth == MOST_HALVINGS or prover.boxes_left < 0:
            return False
        if depth == prover.halvings and not _choose_column(prover, tree, column):
            return False
        prover.is_upper[depth] = 0
        depth += 1


@compiled
def _mark(prover: Prover, tree: Tree, column: int) -> None:
    """Only the terms that hold a column matter to its direction."""
    for index in range(tree.count):
        node, part = tree.nodes[index], prover.parts[index]
        part.has_slope = node.opcode == COLUMN and node.column == column
        part.is_done |= part.has_slope
        if ARITY[node.opcode]:
            left, right = prover.parts[first_operand(tree, index)], prover.parts[index - 1]
            part.has_slope = left.has_slope or right.has_slope
    for index in range(tree.count - 1, -1, -1):
        part, above = prover.parts[index], tree.nodes[index].parent
        part.is_inner, part.matters = False, part.has_slope or column == NOWHERE
        if above != NOWHERE:
            is_sum = SCALING[tree.nodes[above].opcode] == SCALES_AS_SUM
            part.is_inner = prover.parts[above].is_inner or not is_sum
            part.matters |= part.is_inner and prover.parts[above].matters
        part.claim = 1.0 if part.matters and tree.nodes[index].opcode == COLUMN else 0.0


@compiled
def _choose_column(prover: Prover, tree: Tree, column: int) -> bool:
    """Columns take turns by how often they occur. The value is exact in one that occurs once."""
    best, best_claim = NOWHERE, 0.0
    for index in range(tree.count):
        if prover.parts[index].claim:
            own, claim, uses = tree.nodes[index].column, 0.0, 0
            for other in range(index, tree.count):
                if prover.parts[other].claim and tree.nodes[other].column == own:
                    claim, uses = claim + prover.parts[other].claim, uses + 1
            if claim > best_claim and (uses > 1 or column != NOWHERE):
                best, best_claim = own, claim
    for index in range(tree.count):
        prover.parts[index].claim /= 1 + (tree.nodes[index].column == best)
    prover.halved[prover.halvings] = best
    prover.halvings += 1
    return best != NOWHERE


@compiled
def _judge(workspace: Workspace, prover: Prover, tree: Tree, column: int, depth: int) -> int:
    for index in range(tree.count):
        part = prover.parts[index]
        part.low = part.high = part.least_slope = part.most_slope = 0.0
        if part.matters and not _bound(workspace, prover, tree, index, depth):
            return _IN_DOUBT
    root = prover.parts[tree.count - 1]
    if column == NOWHERE:
        low, high = prover.low, prover.high
        ends = tree.offset + tree.slope * root.low, tree.offset + tree.slope * root.high
    else:
        low, high, factor = 0.0, math.inf, tree.slope * _fact(prover, column, DIRECTION)
        ends = factor * root.least_slope, factor * root.most_slope
    low, high = low - prover.slack, high + prover.slack
    if low <= min(ends) and max(ends) <= high:
        return _HOLDS
    return _FAILS if max(ends) < low or min(ends) > high else _IN_DOUBT


@compiled
def _bound(workspace: Workspace, prover: Prover, tree: Tree, index: int, depth: int) -> bool:
    """Bound one node and its slope over the present box. Tell whether they are finite."""
    node, part = tree.nodes[index], prover.parts[index]
    low = high = 1.0
    least = most = 1.0 * part.has_slope
    prover.bounded_nodes += 1
    if node.opcode == COLUMN:
        low, high = _range_in_box(prover, node.column, depth)
    elif node.opcode != CONSTANT:
        left, right = prover.parts[first_operand(tree, index)], prover.parts[index - 1]
        low, high = bound_node(workspace, node.opcode, left.low, left.high, right.low, right.high)
        if part.has_slope:
            slopes = bound_slopes(
                workspace, node.opcode, left.low, left.high, right.low, right.high
            )
            least, most = _chained(slopes[0], slopes[1], left)
            if ARITY[node.opcode] == 2:
                further = _chained(slopes[2], slopes[3], right)
                least, most = least + further[0], most + further[1]
    low, high, least, most = (
        low * node.weight,
        high * node.weight,
        least * node.weight,
        most * node.weight,
    )
    part.low, part.high = min(low, high), max(low, high)
    part.least_slope, part.most_slope = min(least, most), max(least, most)
    return abs(low) + abs(high) + abs(least) + abs(most) < math.inf


@compiled
def _chained(low: float, high: float, operand: Part) -> tuple[float, float]:
    if not operand.has_slope:
        return 0.0, 0.0
    least, most = operand.least_slope, operand.most_slope
    products = low * least, low * most, high * least, high * most
    return min(products), max(products)


@compiled
def _range_in_box(prover: Prover, column: int, depth: int) -> tuple[float, float]:
    low, high = _fact(prover, column, LOW), _fact(prover, column, HIGH)
    for level in range(depth):
        if prover.halved[level] == column:
            middle = math.sqrt(low * high) if low > 0 else (low + high) / 2
            low, high = (middle, high) if prover.is_upper[level] else (low, middle)
    return low, high
