"""A scout is a species that looks for short formulas, and starts afresh whenever it stalls.

Left alone, a species mends a wrong form with ever more terms. A tight limit on size leaves it
only better forms to find, and many short searches find one sooner than one long search.
"""

import math

from evopool_core.kernel.compiling import compiled
from evopool_core.kernel.trees import Tree
from evopool_core.neat.randomness import below
from evopool_core.neat.state import Search

LEAST_SCOUTED_SIZE = 13
PATIENCE = 12  # generations
PROGRESS = 0.98  # the best fitness must fall to this share for a generation to count


@compiled
def should_start_afresh(search: Search, trees: list[Tree]) -> bool:
    """Call this once a generation."""
    scout = search.scout
    if search.rules.largest_scouted_size == 0:
        return False
    fitness = trees[search.order[0]].fitness
    scout.idle_generations += 1
    if fitness < PROGRESS * scout.best_fitness:
        scout.best_fitness, scout.idle_generations = fitness, 0
    return scout.idle_generations > PATIENCE


@compiled
def tolerates_poles(search: Search) -> bool:
    """A law may have a pole between the rows, so every third start may keep trees that have one."""
    return search.rules.largest_scouted_size > 0 and search.scout.size_limit % 3 == 0


@compiled
def start_afresh(search: Search) -> None:
    largest, scout = search.rules.largest_scouted_size, search.scout
    least = min(LEAST_SCOUTED_SIZE, largest)
    scout.size_limit = search.rules.max_size = least + below(search, largest - least + 1)
    scout.best_fitness, scout.idle_generations = math.inf, 0
    search.member_count = search.arrival_count = 0
