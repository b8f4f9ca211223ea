"""Fitness sharing: the members of a crowded species pay for it, all but its best."""

import math

from evopool_core.kernel.compiling import compiled
from evopool_core.kernel.nodes import Tree
from evopool_core.neat.population import Population


@compiled
def share_and_rank(population: Population, trees: list[Tree], count: int) -> None:
    """Apply eq. 2 to the first `count` trees, and put them in the order of the result."""
    sizes, seen = population.species_sizes, population.species_seen
    for species in range(len(trees)):
        sizes[species] = seen[species] = 0
    for place in range(count):
        tree = trees[population.order[place]]
        tree.shared_fitness = math.inf if tree.dropped else tree.fitness
        sizes[tree.species] += not tree.dropped
    _sort(population, trees, count)
    for place in range(count):
        tree = trees[population.order[place]]
        tree.rank_in_species = seen[tree.species]
        seen[tree.species] += 1
        if population.settings.speciation and tree.rank_in_species > 0 and not tree.dropped:
            tree.shared_fitness *= sizes[tree.species]
    _sort(population, trees, count)


@compiled
def _sort(population: Population, trees: list[Tree], count: int) -> None:
    """By insertion: it is stable, and most of the order stands from the last generation."""
    order = population.order
    for start in range(1, count):
        moving, place = order[start], start
        while place > 0 and trees[order[place - 1]].shared_fitness > trees[moving].shared_fitness:
            order[place] = order[place - 1]
            place -= 1
        order[place] = moving
