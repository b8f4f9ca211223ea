"""A restart species looks for short formulas, and starts from random trees whenever it stalls.

Left alone, a species mends a wrong form with ever more terms. A tight limit on size leaves it only
better forms to find, and many short searches find one sooner than one long search. Each restart
also does without some functions, since a sine can imitate almost any law, and many do without the
intercept, which few laws have. Where the table can be fitted closely, a few rows are enough to
tell a good form from a bad one, so a restart works on a subsample until it shows promise.
"""

import math

from evopool_core.kernel.compiling import compiled
from evopool_core.kernel.nodes import Tree
from evopool_core.kernel.opcodes import (
    ARITY,
    DOES_NOT_SCALE,
    FIRST_FUNCTION,
    FIRST_ON_REQUEST,
    IS_PERIODIC,
    POWER,
    SCALING,
)
from evopool_core.neat.randomness import chance, uniform
from evopool_core.regression import tuning
from evopool_core.regression.evolution.state import Search


@compiled
def restarts(search: Search) -> bool:
    return search.goals.restart_size > 0


@compiled
def is_on_subsample(search: Search) -> bool:
    return search.workspace.rows < search.sample_rows


@compiled
def has_stalled(search: Search, trees: list[Tree]) -> bool:
    """Call this once a generation."""
    state, fitness = search.restart, trees[search.order[0]].fitness
    state.idle_generations += 1
    if fitness < tuning.PROGRESS * state.best_fitness:
        state.best_fitness, state.idle_generations = fitness, 0
    return state.idle_generations > tuning.PATIENCE


@compiled
def restart(search: Search) -> None:
    """Empty the population, and draw the rules for its next life."""
    largest, state = search.goals.restart_size, search.restart
    least = tuning.LEAST_RESTART_SIZE + min(search.workspace.columns, tuning.MOST_LAW_COLUMNS)
    least = min(least, largest)
    state.size_limit = least + int(uniform(search) ** tuning.SIZE_SKEW * (largest - least + 1))
    is_close = search.goals.archive_bar > -math.inf
    state.on_subsample = is_close and search.sample_rows > 2 * tuning.SUBSAMPLE_ROWS
    state.without_intercept = chance(search, tuning.WITHOUT_INTERCEPT)
    state.left_out = 0 if chance(search, tuning.KEEPS_POWER) else 1 << POWER
    keeps_periodic = chance(search, tuning.KEEPS_PERIODIC)
    for opcode in range(FIRST_FUNCTION, len(ARITY)):
        if opcode >= FIRST_ON_REQUEST and not search.offered[opcode]:
            continue
        is_kept = keeps_periodic if IS_PERIODIC[opcode] else chance(search, tuning.KEEPS_FUNCTION)
        if SCALING[opcode] == DOES_NOT_SCALE and not is_kept:
            state.left_out |= 1 << opcode
    state.best_fitness, state.idle_generations = math.inf, 0
    search.member_count = search.arrival_count = 0
    apply_restart(search)


@compiled
def apply_restart(search: Search) -> None:
    """Put the present restart's rules in force."""
    state, workspace, constraints = search.restart, search.workspace, search.own_constraints
    search.goals.max_size, workspace.fits_offset = state.size_limit, not state.without_intercept
    workspace.rows = search.sample_rows
    if state.on_subsample:
        workspace.rows = min(tuning.SUBSAMPLE_ROWS, search.sample_rows)
    tolerates_poles = state.size_limit % tuning.ONE_TOLERATES_POLES_IN == 0
    search.avoids_poles = search.settings.reject_poles and not tolerates_poles
    constraints.pole_error = math.inf if tolerates_poles else search.constraints.pole_error
    for opcode in range(len(ARITY)):
        constraints.banned[opcode] = state.left_out >> opcode & 1
        search.allowed[opcode] = 0 if constraints.banned[opcode] else search.offered[opcode]
