"""Linking, copying and splicing trees."""

import math

from evopool_core.kernel.compiling import compiled
from evopool_core.kernel.nodes import MAX_NODES, NOWHERE, REDUNDANT, Tree
from evopool_core.kernel.opcodes import ARITY


@compiled
def valid_error(tree: Tree) -> float:
    """A tree that fails a check ranks as an undefined one does."""
    return math.inf if tree.violation > 0 else tree.error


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
    node.opcode, node.weight, node.column, node.role = opcode, weight, column, REDUNDANT
    tree.count += 1


@compiled
def copy_tree(copy: Tree, tree: Tree) -> None:
    copy.count = 0
    append_nodes(copy, tree, 0, tree.count)
    copy.depth, copy.size, copy.slope, copy.offset = tree.depth, tree.size, tree.slope, tree.offset
    copy.length, copy.surcharge = tree.length, tree.surcharge
    copy.error, copy.violation, copy.converged = tree.error, tree.violation, tree.converged


@compiled
def replace_subtree(tree: Tree, root: int, piece: Tree) -> None:
    """Put `piece`, which is used up, in the place of a subtree, unless the tree would overflow."""
    start = root + 1 - tree.nodes[root].span
    if start + piece.count + tree.count - root <= MAX_NODES:
        append_nodes(piece, tree, root + 1, tree.count)
        tree.count = start
        append_nodes(tree, piece, 0, piece.count)
        link(tree)
