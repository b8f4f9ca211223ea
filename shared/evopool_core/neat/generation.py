"""The loop of the paper's Figure 1. The letters are its steps."""

import math
from collections.abc import Callable
from typing import TypeVar

from evopool_core.kernel.compiling import compiled
from evopool_core.kernel.nodes import NOWHERE, Tree
from evopool_core.kernel.trees import valid_error
from evopool_core.neat.local_search import gets_local_search, mean_nodes
from evopool_core.neat.population import WORST_FITNESS, Population
from evopool_core.neat.selection import (
    allot_offspring,
    brood_size,
    choose_mate,
    choose_parent,
    drop_members,
)
from evopool_core.neat.sharing import share_and_rank
from evopool_core.neat.speciation import speciate

State = TypeVar("State", bound=Population)
Step = Callable[[State, list[Tree]], None]


def neat_gp(
    create: Callable[[State, Tree, int], None],
    vary: Callable[[State, Tree, Tree, Tree], None],
    evaluate: Callable[[State, Tree, float], bool],
    improve: Callable[[State, Tree], None],
) -> tuple[Step[State], Step[State]]:
    """Give the steps that start a population and run a generation, around compiled operators.

    `create` writes the random tree for a place. `vary` makes a child of a parent and a mate.
    `evaluate` sets a tree's fitness, knowing its parent's error, and tells whether to keep it.
    `improve` is the local search.
    """

    @compiled
    def start(population: State, trees: list[Tree]) -> None:
        size, arrivals = population.settings.population_size, population.arrival_count
        population.fitness_to_beat = WORST_FITNESS
        for place in range(population.member_count, size):
            tree = trees[population.order[place + arrivals]]
            create(population, tree, place)  # (a)
            tree.species, tree.dropped = NOWHERE, False
            evaluate(population, tree, math.inf)
        keep_the_best(population, trees, size + arrivals)

    @compiled
    def run_generation(population: State, trees: list[Tree]) -> None:
        order, members = population.order, population.member_count
        drop_members(population, trees)  # (h)
        allot_offspring(population, trees)
        population.fitness_to_beat = min(trees[order[members - 1]].shared_fitness, WORST_FITNESS)
        count = members
        for _ in range(brood_size(population)):
            parent, child = choose_parent(population, trees), trees[order[count]]
            vary(population, child, parent, choose_mate(population, trees, parent))  # (i)
            child.species, child.dropped = NOWHERE, False
            is_kept = evaluate(population, child, valid_error(parent))  # (k)
            if population.workspace.exhausted:
                break
            count += is_kept
        keep_the_best(population, trees, count)  # (j), (l), (m)
        usual_nodes = mean_nodes(population, trees)
        for place in range(members):
            if gets_local_search(population, trees[order[place]], place, usual_nodes):  # (n)
                improve(population, trees[order[place]])  # (o)
        share_and_rank(population, trees, members)  # (f)

    return start, run_generation


@compiled
def keep_the_best(population: Population, trees: list[Tree], count: int) -> None:
    """Of the first `count` trees, a population's worth stay as members."""
    speciate(population, trees, count)
    share_and_rank(population, trees, count)
    population.member_count = min(count, population.settings.population_size)
    for place in range(population.member_count):
        trees[population.order[place]].dropped = False
    share_and_rank(population, trees, population.member_count)
