"""One task: take in arrivals, run some generations, and choose who emigrates."""

import math

from evopool_core.kernel.compiling import compiled, entry_point
from evopool_core.kernel.least_squares import fit_weights
from evopool_core.kernel.nodes import NONLINEAR, NOWHERE, UNSCORED, Tree
from evopool_core.kernel.trees import copy_tree, link
from evopool_core.kernel.weights import assign_roles
from evopool_core.neat.generation import keep_the_best, neat_gp
from evopool_core.neat.speciation import distance
from evopool_core.regression import tuning
from evopool_core.regression.evolution.archive import is_worth_keeping
from evopool_core.regression.evolution.checking import set_bounds
from evopool_core.regression.evolution.measuring import measure
from evopool_core.regression.evolution.restarts import (
    apply_restart,
    has_stalled,
    is_on_subsample,
    restart,
    restarts,
)
from evopool_core.regression.evolution.scoring import admit, evaluate, improve, rescore, set_fitness
from evopool_core.regression.evolution.state import Search
from evopool_core.variation.offspring import vary
from evopool_core.variation.random_trees import create_tree

start_population, run_generation = neat_gp(create_tree, vary, evaluate, improve)


@entry_point
def run_task(searches: list[Search], trees: list[Tree]) -> None:
    """`trees` holds the members, then the arrivals. On return `order` lists the members."""
    search = searches[0]
    workspace, goals = search.workspace, search.goals
    search.sample_rows = workspace.rows
    if restarts(search):
        apply_restart(search)
        if search.restart.size_limit == 0:
            restart(search)
    _take_in(search, trees)
    start_population(search, trees)
    while workspace.work < goals.work and workspace.rows_spent < goals.rows_spent:
        run_generation(search, trees)
        workspace.work += tuning.BREEDING_WORK * search.member_count
        if workspace.exhausted:
            break
        if restarts(search) and has_stalled(search, trees):
            restart(search)
            start_population(search, trees)
        elif is_on_subsample(search) and search.restart.idle_generations == tuning.SETTLED:
            _try_whole_sample(search, trees)
    _choose_emigrants(search, trees)


@compiled
def _try_whole_sample(search: Search, trees: list[Tree]) -> None:
    """Fit a restart's best tree on all rows. If the archive wants it, leave the subsample."""
    state, best = search.restart, search.piece
    state.on_subsample = False
    apply_restart(search)
    copy_tree(best, trees[search.order[0]])
    assign_roles(search.workspace, best)
    best.error = math.inf
    fit_weights(search.workspace, best, NONLINEAR, tuning.CAREFUL_FIT_STEPS, math.inf)
    admit(search, best)
    if is_worth_keeping(search, best):
        for place in range(search.member_count):
            rescore(search, trees[search.order[place]])
        keep_the_best(search, trees, search.member_count)
        state.best_fitness, state.idle_generations = math.inf, 0
    else:
        state.on_subsample = True
        apply_restart(search)


@compiled
def _take_in(search: Search, trees: list[Tree]) -> None:
    for index in range(len(trees)):
        search.order[index] = index
    for mate in range(search.mate_count):
        link(search.mates[mate])
        assign_roles(search.workspace, search.mates[mate])
    for index in range(search.member_count + search.arrival_count):
        tree = trees[index]
        tree.dropped, tree.violation = False, 0.0
        link(tree)
        assign_roles(search.workspace, tree)
        if tree.error == UNSCORED:
            rescore(search, tree)
        else:
            measure(search, tree)
            set_bounds(search, tree)
            set_fitness(search, tree)


@compiled
def _choose_emigrants(search: Search, trees: list[Tree]) -> None:
    """For each foreign mate, the best member that is nearer to it than to our own best."""
    representative = trees[search.order[0]]
    for mate in range(search.mate_count):
        search.emigrants[mate] = NOWHERE
        for place in range(int(tuning.EMIGRATING_SHARE * search.member_count), 0, -1):
            tree = trees[search.order[place]]
            if distance(search, tree, search.mates[mate]) < distance(search, tree, representative):
                search.emigrants[mate] = place
