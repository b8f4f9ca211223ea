"""Who gets local search at the end of a generation. Offspring inherit the weights it finds."""

import math

from evopool_core.kernel.compiling import compiled
from evopool_core.kernel.least_squares import fit_weights
from evopool_core.kernel.trees import Tree, copy_tree
from evopool_core.kernel.weights import NONLINEAR, REDUNDANT, assign_roles
from evopool_core.neat.randomness import chance
from evopool_core.regression.evolution.scoring import admit
from evopool_core.regression.evolution.state import (
    AT_RANDOM,
    BEST_OF_SPECIES,
    BEST_TENTH,
    BY_SIZE,
    Search,
)


@compiled
def search_locally(search: Search, trees: list[Tree]) -> None:
    nodes = 0
    for place in range(search.member_count):
        nodes += trees[search.order[place]].count
    for place in range(search.member_count):
        tree = trees[search.order[place]]
        if chance(search, _probability(search, tree, place, nodes / search.member_count)):
            improve(search, tree)


@compiled
def _probability(search: Search, tree: Tree, place: int, mean_nodes: float) -> float:
    chosen = search.rules.local_search
    if chosen == AT_RANDOM:
        return search.rules.local_search_probability
    if chosen == BEST_OF_SPECIES:
        return tree.rank_in_species == 0
    if chosen == BEST_TENTH:
        return 10 * place < search.member_count
    return 1.5 - tree.count / mean_nodes if chosen == BY_SIZE else 1.0


@compiled
def improve(search: Search, tree: Tree) -> None:
    """Work on a copy, because better weights may put a pole between the rows."""
    rules, trial = search.rules, search.spare
    if rules.fit_offspring and tree.converged:
        return
    copy_tree(trial, tree)
    assign_roles(search.workspace, trial)
    trial.error = math.inf
    least_role = NONLINEAR if rules.fit_offspring else REDUNDANT
    fit_weights(search.workspace, trial, least_role, rules.local_search_evaluations, math.inf)
    admit(search, trial)
    if trial.error < tree.error:
        copy_tree(tree, trial)
    else:
        tree.converged = True
