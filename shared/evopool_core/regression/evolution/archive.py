"""Keeps the short trees that fit about as well as the best, which the front would forget.

Under noise a law fits no better than several curves near it. It wins only in the report, once its
numbers are rounded, so all of them have to get there.
"""

import math

from evopool_core.kernel.compiling import compiled
from evopool_core.kernel.opcodes import ARITY, COLUMN, CONSTANT, RARITY
from evopool_core.kernel.trees import Tree, copy_tree
from evopool_core.kernel.weights import REDUNDANT, WEIGHT_SIZE
from evopool_core.regression.evolution.state import RIVAL_PLACES, Search

FITTING_SIZE = 1  # what a fitted number costs beyond a weight's printed size
_PRIME = 2**31 - 1


@compiled
def size_as_law(tree: Tree) -> int:
    """The printed size, and more for what lets a curve imitate a law."""
    size = tree.size
    for index in range(tree.count):
        node = tree.nodes[index]
        size += RARITY[node.opcode]
        if node.role != REDUNDANT:
            size += FITTING_SIZE + WEIGHT_SIZE * (node.opcode == CONSTANT)
    return size


@compiled
def is_rival(search: Search, tree: Tree) -> bool:
    return search.rival_bar > -math.inf and _description(search, tree) < search.rival_bar


@compiled
def keep_rival(search: Search, tree: Tree) -> None:
    """Trees of the same nodes, in whatever order, compete for one place."""
    digest = 0
    for index in range(tree.count):
        node = tree.nodes[index]
        kind = len(ARITY) + node.column if node.opcode == COLUMN else node.opcode
        digest += (kind + 1000) ** 5 % _PRIME
    holder, description = search.rivals[digest % RIVAL_PLACES], _description(search, tree)
    if holder.count == 0 or description < holder.fitness:
        copy_tree(holder, tree)
        holder.size, holder.fitness = size_as_law(tree), description


@compiled
def _description(search: Search, tree: Tree) -> float:
    return math.log(tree.error) + search.rival_price * size_as_law(tree)
