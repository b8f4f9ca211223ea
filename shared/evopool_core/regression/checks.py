"""What a formula must satisfy, however well it fits.

Each check gives a violation, which is 0 if it passes. The search compiles these functions, and
model selection calls them as they are, so they keep to the Python that numba reads.
"""

from typing import Annotated

from evopool_core.kernel.nodes import FROZEN, NOWHERE, Tree
from evopool_core.kernel.opcodes import ARITY


class Constraints:
    pole_error: float  # only a formula with no more error than this may have a pole
    banned: Annotated[list[int], len(ARITY)]  # by opcode
    unnested: Annotated[list[int], len(ARITY)]  # none of these may lie inside another


def poles(tree: Tree, constraints: Constraints) -> float:
    return 0.0 if tree.low <= tree.high or tree.error <= constraints.pole_error else 1.0


def banned_functions(tree: Tree, constraints: Constraints) -> float:
    count = 0.0
    for index in range(tree.count):
        count += constraints.banned[tree.nodes[index].opcode] * (tree.nodes[index].role > FROZEN)
    return count


def nesting(tree: Tree, constraints: Constraints) -> float:
    count, last_seen = 0.0, NOWHERE
    for index in range(tree.count):
        if constraints.unnested[tree.nodes[index].opcode] and tree.nodes[index].role > FROZEN:
            count += last_seen > index - tree.nodes[index].span
            last_seen = index
    return count


def shapes(tree: Tree, constraints: Constraints) -> float:
    return 1.0 if tree.unproved else 0.0


CHECKS = (poles, banned_functions, nesting, shapes)
