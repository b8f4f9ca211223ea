"""Wrapping: pass a part of a tree through a function, in a way that at first changes little.

The part becomes `scale*f(gain*part + shift) + level`, with numbers that keep its values close to
what they were. Local search then finds how much to curve. A blind insertion would instead ruin a
good fit, and be dropped unfitted. At the root this is a search for log y, 1/y or a power of y.
Half of the time the new function takes the place of one that the part already had.
"""

import math

from evopool_core.kernel.compiling import compiled
from evopool_core.kernel.evaluation import KEEP_NOTHING, evaluate_block, load
from evopool_core.kernel.lanes import FLOAT_BYTES
from evopool_core.kernel.loops import ROW_MULTIPLE, multiply, read_float
from evopool_core.kernel.nodes import NOWHERE, Tree
from evopool_core.kernel.opcodes import ADD, CONSTANT, DIVIDE, EXP
from evopool_core.kernel.trees import (
    append_node,
    append_nodes,
    append_subtree,
    first_operand,
    link,
    replace_subtree,
)
from evopool_core.kernel.typed.forms import open_root
from evopool_core.kernel.workspace import ONES, PANEL, Workspace, column_at, scratch_at
from evopool_core.neat.randomness import chance, random_factor, random_sign, uniform
from evopool_core.variation import tuning
from evopool_core.variation.breeder import Breeder
from evopool_core.variation.random_trees import (
    append_function,
    operand_count,
    random_function,
    random_site,
)

PROBED_ROWS = ROW_MULTIPLE
OLD, NEW = PANEL, PANEL + 1  # where the values before and after are kept


@compiled
def wrap(breeder: Breeder, child: Tree) -> None:
    workspace, piece, part, allowed = (
        breeder.workspace,
        breeder.piece,
        breeder.spare,
        breeder.allowed,
    )
    root = open_root(workspace.form, child)
    site = root if chance(breeder, tuning.WRAPS_ROOT) else random_site(breeder, child)
    is_reciprocal = allowed[DIVIDE] > 0 and chance(breeder, tuning.AS_RECIPROCAL)
    opcode = DIVIDE if is_reciprocal else random_function(breeder, 1)
    if opcode == NOWHERE or not allowed[ADD]:
        return
    part.count = 0
    append_subtree(part, child, site)
    _probe(workspace, part, OLD)
    if chance(breeder, 0.5):
        part.count = 0
        append_subtree(part, child, _unwrapped(child, site))
    _write_wrapped(breeder, piece, part, opcode)
    _probe(workspace, piece, NEW)
    scale, level = _line_from_new_to_old(workspace)
    if abs(scale) + abs(level) < math.inf:
        piece.nodes[piece.count - 1].weight = scale
        if chance(breeder, tuning.LEVELLED):
            append_node(piece, CONSTANT, level, 0)
            append_node(piece, ADD, 1.0, 0)
        replace_subtree(child, site, piece)


@compiled
def _write_wrapped(breeder: Breeder, piece: Tree, part: Tree, opcode: int) -> None:
    """The function's argument spans about 1, and mostly starts a little above zero."""
    low, high = _probe(breeder.workspace, part, NEW)
    piece.count = 0
    if opcode == DIVIDE:
        append_node(piece, CONSTANT, 1.0, 0)
    append_nodes(piece, part, 0, part.count)
    gain = random_sign(breeder) * random_factor(breeder, tuning.EXPONENT_SPREAD) / (high - low)
    piece.nodes[piece.count - 1].weight *= gain
    if opcode != EXP and chance(breeder, tuning.SHIFTED):
        append_node(piece, CONSTANT, uniform(breeder) - min(gain * low, gain * high), 0)
        append_node(piece, ADD, 1.0, 0)
    append_function(breeder, piece, opcode)


@compiled
def _unwrapped(tree: Tree, site: int) -> int:
    """Go down through one function and the numbers around it, if the site has one."""
    site = _beside_number(tree, site)
    if operand_count(tree.nodes[site].opcode) == 1:
        site = first_operand(tree, site)
    return _beside_number(tree, _beside_number(tree, site))


@compiled
def _beside_number(tree: Tree, site: int) -> int:
    if operand_count(tree.nodes[site].opcode) == 2:
        first = first_operand(tree, site)
        if tree.nodes[first].opcode == CONSTANT:
            return site - 1
        if tree.nodes[site - 1].opcode == CONSTANT:
            return first
    return site


@compiled
def _probe(workspace: Workspace, tree: Tree, column: int) -> tuple[float, float]:
    """Keep a tree's values on the first few rows, and give the least and the greatest."""
    link(tree)
    load(workspace, tree, KEEP_NOTHING)
    values, ones = evaluate_block(workspace, tree, 0, PROBED_ROWS), column_at(workspace, ONES, 0)
    weight = tree.nodes[tree.count - 1].weight
    multiply(scratch_at(workspace, column), values, ones, weight, PROBED_ROWS)
    low, high = math.inf, -math.inf
    for row in range(PROBED_ROWS):
        value = _probed(workspace, column, row)
        low, high = min(low, value), max(high, value)
    return low, high


@compiled
def _probed(workspace: Workspace, column: int, row: int) -> float:
    value: float = read_float(scratch_at(workspace, column) + row * FLOAT_BYTES)
    return value


@compiled
def _line_from_new_to_old(workspace: Workspace) -> tuple[float, float]:
    new_mean = old_mean = products = squares = 0.0
    for row in range(PROBED_ROWS):
        new_mean += _probed(workspace, NEW, row) / PROBED_ROWS
        old_mean += _probed(workspace, OLD, row) / PROBED_ROWS
    for row in range(PROBED_ROWS):
        deviation = _probed(workspace, NEW, row) - new_mean
        products += deviation * _probed(workspace, OLD, row)
        squares += deviation**2
    return products / squares, old_mean - products / squares * new_mean
