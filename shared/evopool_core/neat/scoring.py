"""Gives a tree its error, fitting its weights first if the rules say so, and keeps the front."""

import math

from evopool_core.kernel.compiling import compiled
from evopool_core.kernel.evaluation import squared_error
from evopool_core.kernel.intervals import UNBOUNDED, bound_tree
from evopool_core.kernel.least_squares import fit_weights, solve_linear_weights
from evopool_core.kernel.machine import afford
from evopool_core.kernel.trees import UNSCORED, Tree, copy_tree
from evopool_core.kernel.weights import NONLINEAR, assign_roles
from evopool_core.neat.pruning import prune, tidy
from evopool_core.neat.state import FRONT_SIZES, MAX_TREE_NODES, Search

NEARLY_EXACT = 1e-4  # of the target's spread: so close a fit may have a pole between the rows
OVERSIZE = 16  # an offspring may be this much too large, to be pruned once it is fitted


@compiled
def score(search: Search, tree: Tree) -> None:
    """Score a tree as it is. It stays UNSCORED if the budget runs out."""
    machine = search.machine
    assign_roles(machine, tree)
    tree.error, tree.converged = UNSCORED, False
    if afford(machine, machine.rows):
        tree.error = math.sqrt(squared_error(machine, tree) / machine.rows)
        admit(search, tree)


@compiled
def fit_offspring(search: Search, tree: Tree, parent_error: float) -> None:
    """Fit a new tree if it promises enough, and prune it to size. Else its error is infinite."""
    machine, rules = search.machine, search.rules
    while True:
        tidy(search, tree)
        assign_roles(machine, tree)
        tree.error, tree.converged = math.inf, False
        if tree.size > rules.max_size + OVERSIZE:
            return
        wanted = _wanted_error(search, tree, parent_error)
        if not solve_linear_weights(machine, tree) < rules.promising_ratio * wanted:
            return
        fit_weights(machine, tree, NONLINEAR, rules.local_search_evaluations, wanted)
        error = tree.error
        admit(search, tree)
        if tree.size <= rules.max_size:
            if tree.error > wanted * rules.tuning[27]:
                tree.error = math.inf
            return
        if not (error < wanted and prune(search, tree, rules.tuning[25])):
            return


@compiled
def _wanted_error(search: Search, tree: Tree, parent_error: float) -> float:
    size = min(tree.size, search.rules.max_size)
    to_survive = search.wanted_fitness * math.exp(-search.rules.parsimony * size)
    return max(
        min(to_survive, parent_error * search.rules.tuning[26]),
        search.front_errors[min(size, FRONT_SIZES - 1)] * search.rules.tuning[28],
    )


@compiled
def admit(search: Search, tree: Tree) -> None:
    """Offer a freshly scored tree to the front. One that breaks a rule gets an infinite error."""
    magnitudes = bound_tree(search.machine, tree) if search.rules.reject_poles else 0
    if magnitudes != UNBOUNDED:
        tree.size += magnitudes
        if search.rules.reject_poles:
            root = search.machine.slots[tree.count - 1]
            wildness = (root.high - root.low) / search.rules.largest_prediction
            tree.error *= 1 + search.rules.tuning[31] * math.log(max(wildness, 1.0))
    elif tree.error > NEARLY_EXACT:
        tree.error = math.inf
    place = min(tree.size, FRONT_SIZES - 1)
    if tree.error < search.front_errors[place]:
        copy_tree(search.front[place], tree)
        while place < FRONT_SIZES and tree.error < search.front_errors[place]:
            search.front_errors[place] = tree.error
            place += 1
    if tree.size > search.rules.max_size:
        tree.error = math.inf


@compiled
def is_too_large(search: Search, tree: Tree) -> bool:
    return tree.depth > search.rules.max_depth or tree.count > MAX_TREE_NODES
