"""A scout is a species that looks for short formulas, and starts afresh whenever it stalls.

Left alone, a species mends a wrong form with ever more terms. A tight limit on size leaves it
only better forms to find, and many short searches find one sooner than one long search. Each
start also does without some functions, since a sine can imitate almost any law, and many do
without the offset, which few laws have. Where the table can be fitted closely, a few rows are
enough to tell a good form from a bad one, so a start only glances at those until it shows promise.
"""

import math

from evopool_core.kernel.compiling import compiled
from evopool_core.kernel.opcodes import (
    ARITY,
    DOES_NOT_SCALE,
    FIRST_FUNCTION,
    IS_PERIODIC,
    POWER,
    SCALING,
)
from evopool_core.kernel.trees import Tree
from evopool_core.neat.randomness import chance, uniform
from evopool_core.regression.evolution.state import Search

LEAST_SCOUTED_SIZE, MOST_COUNTED_COLUMNS = 10, 6  # each column adds 1 to the least limit
KEEPS_WAVES, KEEPS_POWER, KEEPS_FUNCTION, IS_ANCHORED = 0.3, 0.6, 0.45, 0.6  # how often
GLANCED_ROWS = 128
PATIENCE = 12  # generations
PROGRESS = 0.98  # the best fitness must fall to this share for a generation to count


@compiled
def is_scout(search: Search) -> bool:
    return search.rules.largest_scouted_size > 0


@compiled
def is_glancing(search: Search) -> bool:
    return search.workspace.rows < search.sample_rows


@compiled
def should_start_afresh(search: Search, trees: list[Tree]) -> bool:
    """Call this once a generation."""
    scout = search.scout
    if not is_scout(search):
        return False
    fitness = trees[search.order[0]].fitness
    scout.idle_generations += 1
    if fitness < PROGRESS * scout.best_fitness:
        scout.best_fitness, scout.idle_generations = fitness, 0
    return scout.idle_generations > PATIENCE


@compiled
def tolerates_poles(search: Search) -> bool:
    """A law may have a pole between the rows, so every third start may keep trees that have one."""
    return is_scout(search) and search.scout.size_limit % 3 == 0


@compiled
def start_afresh(search: Search) -> None:
    largest, scout = search.rules.largest_scouted_size, search.scout
    least = min(LEAST_SCOUTED_SIZE + min(search.workspace.columns, MOST_COUNTED_COLUMNS), largest)
    scout.size_limit = least + int(uniform(search) ** 1.5 * (largest - least + 1))
    scout.is_glancing = search.rival_bar > -math.inf and search.sample_rows > 2 * GLANCED_ROWS
    scout.is_anchored = chance(search, IS_ANCHORED)
    scout.left_out = 0 if chance(search, KEEPS_POWER) else 1 << POWER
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
    rules, scout, workspace = search.rules, search.scout, search.workspace
    rules.max_size, workspace.fits_offset = scout.size_limit, not scout.is_anchored
    workspace.rows = (
        min(GLANCED_ROWS, search.sample_rows) if scout.is_glancing else search.sample_rows
    )
    for opcode in range(len(ARITY)):
        rules.allowed[opcode] = 0 if is_left_out(search, opcode) else rules.offered[opcode]


@compiled
def is_left_out(search: Search, opcode: int) -> bool:
    return search.scout.left_out >> opcode & 1 == 1
