"""Fitness sharing: the members of a crowded species pay for it, all but its best."""

import math

from evopool_core.kernel.compiling import compiled
from evopool_core.kernel.trees import Tree
from evopool_core.regression.evolution.archive import size_as_law
from evopool_core.regression.evolution.restarts import is_scout
from evopool_core.regression.evolution.state import Search

EXACT_ERROR = 2e-6  # of the target's spread: float32 cannot tell smaller errors apart
WORST_FITNESS = 1e200  # finite, so that an undefined tree still outranks one that was dropped


@compiled
def fitness_of(search: Search, tree: Tree) -> float:
    """Lower is better. With no price on nodes, as in the paper, it is the error itself."""
    if not 0 <= tree.error < WORST_FITNESS:
        return WORST_FITNESS
    size = size_as_law(tree) if is_scout(search) else tree.size
    return max(tree.error, EXACT_ERROR) * math.exp(search.rules.node_price * size)


@compiled
def share_and_rank(search: Search, trees: list[Tree], count: int) -> None:
    """Apply eq. 2 to the first `count` trees, and put them in the order of the result."""
    sizes, seen = search.species_sizes, search.species_seen
    for species in range(len(trees)):
        sizes[species] = seen[species] = 0
    for place in range(count):
        tree = trees[search.order[place]]
        tree.fitness = fitness_of(search, tree)
        tree.shared_fitness = math.inf if tree.dropped else tree.fitness
        sizes[tree.species] += not tree.dropped
    _sort(search, trees, count)
    for place in range(count):
        tree = trees[search.order[place]]
        tree.rank_in_species = seen[tree.species]
        seen[tree.species] += 1
        if search.rules.speciation and tree.rank_in_species > 0 and not tree.dropped:
            tree.shared_fitness *= sizes[tree.species]
    _sort(search, trees, count)


@compiled
def _sort(search: Search, trees: list[Tree], count: int) -> None:
    """By insertion: it is stable, and most of the order stands from the last generation."""
    order = search.order
    for start in range(1, count):
        moving, place = order[start], start
        while place > 0 and trees[order[place - 1]].shared_fitness > trees[moving].shared_fitness:
            order[place] = order[place - 1]
            place -= 1
        order[place] = moving
