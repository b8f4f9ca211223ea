"""Gives a tree its error and fitness, fitting its weights first if the settings say so."""

import math

from evopool_core.kernel.compiling import compiled
from evopool_core.kernel.evaluation import squared_error
from evopool_core.kernel.least_squares import fit_weights, solve_linear_weights
from evopool_core.kernel.nodes import LEAST_ERROR, NONLINEAR, REDUNDANT, UNSCORED, Tree
from evopool_core.kernel.trees import copy_tree, valid_error
from evopool_core.kernel.weights import assign_roles
from evopool_core.kernel.workspace import afford
from evopool_core.neat.population import WORST_FITNESS
from evopool_core.regression import tuning
from evopool_core.regression.evolution.archive import is_worth_keeping, keep
from evopool_core.regression.evolution.checking import prove_shapes, set_bounds, violation
from evopool_core.regression.evolution.measuring import measure, place_on_front
from evopool_core.regression.evolution.restarts import is_on_subsample
from evopool_core.regression.evolution.state import Search
from evopool_core.regression.search.tasks import FRONT_PLACES
from evopool_core.variation.pruning import prune, tidy


@compiled
def evaluate(search: Search, tree: Tree, parent_error: float) -> bool:
    """Score a new tree. Tell whether it may compete for a place."""
    if search.settings.fit_offspring:
        _fit_offspring(search, tree, parent_error)
    else:
        _score(search, tree)
    set_fitness(search, tree)
    return valid_error(tree) < math.inf or not search.settings.fit_offspring


@compiled
def improve(search: Search, tree: Tree) -> None:
    """Search locally, on a copy, because better weights may put a pole between the rows."""
    settings, trial = search.settings, search.spare
    if settings.fit_offspring and tree.converged:
        return
    copy_tree(trial, tree)
    assign_roles(search.workspace, trial)
    trial.error = math.inf
    least_role = NONLINEAR if settings.fit_offspring else REDUNDANT
    fit_weights(search.workspace, trial, least_role, settings.local_search_evaluations, math.inf)
    admit(search, trial)
    if valid_error(trial) < valid_error(tree):
        copy_tree(tree, trial)
        set_fitness(search, tree)
    else:
        tree.converged = True


@compiled
def rescore(search: Search, tree: Tree) -> None:
    """Weights that were guessed, or fitted to other rows, would lose to any fresh offspring."""
    if search.settings.fit_offspring:
        tidy(search, tree)
        assign_roles(search.workspace, tree)
        solve_linear_weights(search.workspace, tree)
    _score(search, tree)
    set_fitness(search, tree)
    if search.settings.fit_offspring and 0 <= valid_error(tree) < math.inf:
        improve(search, tree)


@compiled
def set_fitness(search: Search, tree: Tree) -> None:
    """Lower is better. With no price on length, as in the paper, it is the error itself."""
    tree.fitness = WORST_FITNESS
    if 0 <= valid_error(tree) < WORST_FITNESS:
        tree.fitness = max(tree.error, LEAST_ERROR) * math.exp(_penalty(search, tree))


@compiled
def _penalty(search: Search, tree: Tree) -> float:
    return search.goals.price * tree.length + search.goals.surcharge_weight * tree.surcharge


@compiled
def admit(search: Search, tree: Tree) -> None:
    """Check a freshly scored tree, and offer it to the archive and the front."""
    measure(search, tree)
    set_bounds(search, tree)
    prove_shapes(search, tree)
    tree.violation = violation(tree, search.own_constraints)
    if not is_on_subsample(search) and tree.violation == 0:
        if is_worth_keeping(search, tree):
            keep(search, tree)
        _offer_to_front(search, tree)
    tree.violation += max(tree.size - search.goals.max_size, 0)


@compiled
def _score(search: Search, tree: Tree) -> None:
    """Score a tree as it is. It stays UNSCORED if the budget runs out."""
    workspace = search.workspace
    assign_roles(workspace, tree)
    tree.error, tree.violation, tree.converged = UNSCORED, 0.0, False
    if afford(workspace, workspace.rows):
        tree.error = math.sqrt(squared_error(workspace, tree) / workspace.rows)
        admit(search, tree)


@compiled
def _fit_offspring(search: Search, tree: Tree, parent_error: float) -> None:
    """Fit a new tree if it promises enough, and prune it to size. Else its error is infinite."""
    workspace, settings, max_size = search.workspace, search.settings, search.goals.max_size
    while True:
        tidy(search, tree)
        assign_roles(workspace, tree)
        tree.error, tree.converged = math.inf, False
        if tree.size > max_size + tuning.OVERSIZE:
            return
        wanted = _wanted_error(search, tree, parent_error)
        if not solve_linear_weights(workspace, tree) < settings.promising_ratio * wanted:
            return
        fit_weights(workspace, tree, NONLINEAR, settings.local_search_evaluations, wanted)
        is_wanted = tree.error < wanted
        admit(search, tree)
        if tree.size <= max_size or not (is_wanted and prune(search, tree, tuning.TRIMMING_SPREAD)):
            return


@compiled
def _wanted_error(search: Search, tree: Tree, parent_error: float) -> float:
    """An offspring is wanted if it reaches the front, or both survives and matches its parent."""
    measure(search, tree)
    tree.length *= min(search.goals.max_size / tree.size, 1.0)  # as it will be once it is pruned
    to_survive = search.fitness_to_beat * math.exp(-_penalty(search, tree))
    place = place_on_front(tree)
    to_reach_front = 0.0 if is_on_subsample(search) else search.front_errors[place]
    return max(min(to_survive, parent_error * tuning.PARENT_MARGIN), to_reach_front)


@compiled
def _offer_to_front(search: Search, tree: Tree) -> None:
    place = place_on_front(tree)
    if tree.error < search.front_errors[place] and violation(tree, search.constraints) == 0:
        copy_tree(search.front[place], tree)
        while place < FRONT_PLACES and tree.error < search.front_errors[place]:
            search.front_errors[place] = tree.error
            place += 1
