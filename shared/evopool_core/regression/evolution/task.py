"""One task: take in arrivals, run some generations, and choose who emigrates."""

import math

from evopool_core.kernel.compiling import compiled, entry_point
from evopool_core.kernel.least_squares import fit_weights, solve_linear_weights
from evopool_core.kernel.trees import NOWHERE, UNSCORED, Tree, copy_tree, link
from evopool_core.kernel.weights import NONLINEAR, assign_roles
from evopool_core.neat.generation import fill_population, keep_the_best, run_generation
from evopool_core.neat.local_search import improve
from evopool_core.neat.sharing import WORST_FITNESS
from evopool_core.neat.speciation import distance
from evopool_core.regression.evolution.archive import is_rival
from evopool_core.regression.evolution.restarts import (
    is_glancing,
    is_scout,
    narrow_rules,
    should_start_afresh,
    start_afresh,
)
from evopool_core.regression.evolution.scoring import admit, score
from evopool_core.regression.evolution.state import Search
from evopool_core.variation.pruning import tidy

EMIGRATING_SHARE = 0.1
BREEDING_WORK = 20_000  # for each member in a generation, besides evaluating
SETTLED_GENERATIONS, CLOSE_LOOK_EVALUATIONS = 3, 8


@entry_point
def run_task(searches: list[Search], trees: list[Tree]) -> None:
    """`trees` holds the members, then the arrivals. On return `order` lists the members."""
    search = searches[0]
    workspace = search.workspace
    search.sample_rows = workspace.rows
    if is_scout(search):
        narrow_rules(search)
        if search.scout.size_limit == 0:
            start_afresh(search)
    _take_in(search, trees)
    _populate(search, trees)
    while workspace.work < search.work_wanted and workspace.rows_spent < search.rows_wanted:
        run_generation(search, trees)
        workspace.work += BREEDING_WORK * search.member_count
        if workspace.exhausted:
            break
        if should_start_afresh(search, trees):
            start_afresh(search)
            _populate(search, trees)
        elif is_glancing(search) and search.scout.idle_generations == SETTLED_GENERATIONS:
            _look_closely(search, trees)
    _choose_emigrants(search, trees)


@compiled
def _look_closely(search: Search, trees: list[Tree]) -> None:
    """Fit a glancing scout's best tree on all rows. If it is a rival, the scout keeps to those."""
    scout, best = search.scout, search.piece
    scout.is_glancing = False
    narrow_rules(search)
    copy_tree(best, trees[search.order[0]])
    assign_roles(search.workspace, best)
    best.error = math.inf
    fit_weights(search.workspace, best, NONLINEAR, CLOSE_LOOK_EVALUATIONS, math.inf)
    admit(search, best)
    if is_rival(search, best):
        for place in range(search.member_count):
            _rescore(search, trees[search.order[place]])
        keep_the_best(search, trees, search.member_count)
        scout.best_fitness, scout.idle_generations = math.inf, 0
    else:
        scout.is_glancing = True
        narrow_rules(search)


@compiled
def _populate(search: Search, trees: list[Tree]) -> None:
    search.wanted_fitness = WORST_FITNESS
    fill_population(search, trees)
    keep_the_best(search, trees, search.rules.population_size + search.arrival_count)


@compiled
def _take_in(search: Search, trees: list[Tree]) -> None:
    for index in range(len(trees)):
        search.order[index] = index
    for mate in range(search.mate_count):
        link(search.mates[mate])
    for index in range(search.member_count + search.arrival_count):
        tree = trees[index]
        size, tree.dropped = tree.size, False
        link(tree)
        if tree.error != UNSCORED:
            assign_roles(search.workspace, tree)
            tree.size = size
        else:
            _rescore(search, tree)


@compiled
def _rescore(search: Search, tree: Tree) -> None:
    """Weights that were guessed, or fitted to fewer rows, would lose to any fresh offspring."""
    if search.rules.fit_offspring:
        tidy(search, tree)
        assign_roles(search.workspace, tree)
        solve_linear_weights(search.workspace, tree)
    score(search, tree)
    if search.rules.fit_offspring and 0 <= tree.error < math.inf:
        improve(search, tree)


@compiled
def _choose_emigrants(search: Search, trees: list[Tree]) -> None:
    """For each foreign mate, the best member that is nearer to it than to our own best."""
    representative = trees[search.order[0]]
    for mate in range(search.mate_count):
        search.emigrants[mate] = NOWHERE
        for place in range(int(EMIGRATING_SHARE * search.member_count), 0, -1):
            tree = trees[search.order[place]]
            if distance(search, tree, search.mates[mate]) < distance(search, tree, representative):
                search.emigrants[mate] = place
