"""The archive keeps the short trees that fit about as well as the best, which a front forgets.

Under noise a law fits no better than several curves near it. It wins only in selection, once its
numbers are rounded, so all of them have to get there.
"""

import math

from evopool_core.kernel.compiling import compiled
from evopool_core.kernel.nodes import Tree
from evopool_core.kernel.opcodes import COLUMN, FIRST_ON_REQUEST
from evopool_core.kernel.trees import copy_tree, valid_error
from evopool_core.regression.complexity import PLACE_LENGTH
from evopool_core.regression.evolution.state import Search
from evopool_core.regression.search.tasks import ARCHIVE_PLACES

_PRIME = 2**31 - 1


@compiled
def is_worth_keeping(search: Search, tree: Tree) -> bool:
    return (
        search.goals.archive_bar > -math.inf
        and _description(search, tree) < search.goals.archive_bar
    )


@compiled
def keep(search: Search, tree: Tree) -> None:
    """Trees of the same nodes, in whatever order, compete for one place."""
    digest = 0
    for index in range(tree.count):
        node = tree.nodes[index]
        kind = node.opcode if node.opcode < FIRST_ON_REQUEST else -node.opcode
        kind = FIRST_ON_REQUEST + node.column if node.opcode == COLUMN else kind
        digest += (kind + 1000) ** 5 % _PRIME
    holder, description = search.archive[digest % ARCHIVE_PLACES], _description(search, tree)
    if holder.count == 0 or description < holder.fitness:
        copy_tree(holder, tree)
        holder.size, holder.fitness = 1 + int(tree.length / PLACE_LENGTH), description


@compiled
def _description(search: Search, tree: Tree) -> float:
    return math.log(valid_error(tree)) + search.goals.archive_price * tree.length
