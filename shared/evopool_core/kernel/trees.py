"""A formula as the search holds it: a flat postfix array of weighted nodes."""

from typing import Annotated

import numpy as np

from evopool_core.kernel.compiling import compiled
from evopool_core.kernel.opcodes import ARITY

MAX_NODES = 1024
NOWHERE = -1
UNSCORED = -1.0


class Node:
    """Its value is `weight` times its function, its column, or 1 if it is a constant (eq. 5)."""

    weight: float
    column: Annotated[int, np.int32]
    span: Annotated[int, np.int16]  # the nodes of its subtree, which ends with it
    parent: Annotated[int, np.int16]
    level: Annotated[int, np.int16]  # 1 at the root
    opcode: Annotated[int, np.int16]
    role: Annotated[int, np.int16]  # of its weight: see `weights`
    vanishing: Annotated[int, np.int16]  # the operand that could go if its weight were zero


class Tree:
    """It predicts `offset + slope * root` (eq. 4)."""

    count: int
    depth: int
    size: int  # as printed, weights included
    slope: float
    offset: float
    error: float  # root mean square; infinite if undefined on a row; or UNSCORED
    converged: bool  # more local search would not help
    species: int
    rank_in_species: int
    dropped: bool  # it leaves the population when the generation ends
    fitness: float  # the error with the penalty for size
    shared_fitness: float
    expected_offspring: float
    nodes: Annotated[list[Node], MAX_NODES]


@compiled
def first_operand(tree: Tree, index: int) -> int:
    """The last operand is always at `index - 1`, and so is an only one."""
    if ARITY[tree.nodes[index].opcode] == 2:
        return index - 1 - tree.nodes[index - 1].span
    return index - 1


@compiled
def link(tree: Tree) -> None:
    """Work out spans, parents and levels from the opcodes."""
    nodes = tree.nodes
    for index in range(tree.count):
        operand = index - 1
        for _ in range(ARITY[nodes[index].opcode]):
            nodes[operand].parent = index
            operand -= nodes[operand].span
        nodes[index].span = index - operand
    root = nodes[tree.count - 1]
    root.parent, root.level, tree.depth = NOWHERE, 1, 1
    for index in range(tree.count - 2, -1, -1):
        node = nodes[index]
        node.level = nodes[node.parent].level + 1
        tree.depth = max(tree.depth, node.level)


@compiled
def append_nodes(tree: Tree, source: Tree, start: int, stop: int) -> None:
    """The caller sees to it that they fit, and links the tree when it is whole."""
    nodes, source_nodes, count = tree.nodes, source.nodes, tree.count
    for index in range(start, stop):
        nodes[count + index - start] = source_nodes[index]
    tree.count = count + stop - start


@compiled
def append_subtree(tree: Tree, source: Tree, root: int) -> None:
    append_nodes(tree, source, root + 1 - source.nodes[root].span, root + 1)


@compiled
def append_node(tree: Tree, opcode: int, weight: float, column: int) -> None:
    node = tree.nodes[tree.count]
    node.opcode, node.weight, node.column = opcode, weight, column
    tree.count += 1


@compiled
def copy_tree(copy: Tree, tree: Tree) -> None:
    copy.count = 0
    append_nodes(copy, tree, 0, tree.count)
    copy.depth, copy.size, copy.slope, copy.offset = tree.depth, tree.size, tree.slope, tree.offset
    copy.error, copy.converged = tree.error, tree.converged


@compiled
def replace_subtree(tree: Tree, root: int, piece: Tree) -> None:
    """Put `piece`, which is used up, in the place of a subtree, unless the tree would overflow."""
    start = root + 1 - tree.nodes[root].span
    if start + piece.count + tree.count - root <= MAX_NODES:
        append_nodes(piece, tree, root + 1, tree.count)
        tree.count = start
        append_nodes(tree, piece, 0, piece.count)
        link(tree)
