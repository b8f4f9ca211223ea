"""A tree's length and surcharges: `complexity`'s costs, as far as the search can tell them."""

import numpy as np

from evopool_core.kernel.compiling import compiled
from evopool_core.kernel.nodes import FROZEN, LINEAR, REDUNDANT, Tree
from evopool_core.kernel.opcodes import ARITY, COLUMN, CONSTANT, FUNCTION_OF, IS_PERIODIC
from evopool_core.regression import complexity
from evopool_core.regression.evolution.state import Search
from evopool_core.regression.search.tasks import FRONT_PLACES

_LENGTHS = np.array([0, complexity.COLUMN, *[complexity.OPERATOR] * (len(ARITY) - 2)])
_LENGTHS[list(FUNCTION_OF)] = [complexity.function_length(f.name) for f in FUNCTION_OF.values()]
range_surcharge = compiled(complexity.range_surcharge)


@compiled
def measure(search: Search, tree: Tree) -> None:
    """The weights' roles must be set. The surcharge for its range is added once it is bounded."""
    number = search.goals.number_length
    tree.length = tree.surcharge = 0.0
    for index in range(tree.count):
        node = tree.nodes[index]
        is_in_form = node.parent >= 0 and tree.nodes[node.parent].role == FROZEN
        if node.role <= FROZEN or (is_in_form and node.opcode == CONSTANT):
            continue
        tree.length += _LENGTHS[node.opcode]
        tree.surcharge += complexity.SEARCHED_PERIODIC * IS_PERIODIC[node.opcode]
        if node.role != REDUNDANT:
            is_linear = node.role == LINEAR and node.opcode == COLUMN
            tree.length += number * (complexity.LINEAR_TERM if is_linear else 1.0)
            tree.length += complexity.OPERATOR * (node.opcode != CONSTANT and not is_linear)


@compiled
def place_on_front(tree: Tree) -> int:
    place = tree.length / complexity.PLACE_LENGTH + tree.surcharge / complexity.PLACE_SURCHARGE
    return int(min(place, FRONT_PLACES - 1))
