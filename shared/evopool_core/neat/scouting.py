"""A scout is a species that looks for short formulas, and starts afresh whenever it stalls.

Left alone, a species mends a wrong form with ever more terms. A tight limit on size leaves it
only better forms to find, and many short searches find one sooner than one long search. Each
start also does without some functions, since a sine can imitate almost any law.
"""

import math

from evopool_core.kernel.compiling import compiled
from evopool_core.kernel.opcodes import ARITY, DOES_NOT_SCALE, FIRST_FUNCTION, IS_PERIODIC, SCALING
from evopool_core.kernel.trees import Tree
from evopool_core.neat.randomness import below, chance
from evopool_core.neat.state import Search

LEAST_SCOUTED_SIZE = 13
KEEPS_WAVES, KEEPS_FUNCTION = 0.3, 0.45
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
    scout.size_limit, scout.left_out = least + below(search, largest - least + 1), 0
    has_waves = chance(search, KEEPS_WAVES)
    for opcode in range(FIRST_FUNCTION, len(ARITY)):
        is_kept = has_waves if IS_PERIODIC[opcode] else chance(search, KEEPS_FUNCTION)
        if SCALING[opcode] == DOES_NOT_SCALE and not is_kept:
            scout.left_out |= 1 << opcode
    scout.best_fitness, scout.idle_generations = math.inf, 0
    search.member_count = search.arrival_count = 0
    narrow_rules(search)


@compiled
def narrow_rules(search: Search) -> None:
    rules = search.rules
    rules.max_size = search.scout.size_limit
    for opcode in range(len(ARITY)):
        rules.allowed[opcode] = 0 if is_left_out(search, opcode) else rules.offered[opcode]


@compiled
def is_left_out(search: Search, opcode: int) -> bool:
    return search.scout.left_out >> opcode & 1 == 1
