"""Gives a tree its error, fitting its weights first if the rules say so, and keeps the front."""

import math

from evopool_core.kernel.compiling import compiled
from evopool_core.kernel.evaluation import squared_error
from evopool_core.kernel.intervals import UNBOUNDED, bound_tree
from evopool_core.kernel.least_squares import fit_weights, solve_linear_weights
from evopool_core.kernel.trees import NOWHERE, UNSCORED, Tree, copy_tree
from evopool_core.kernel.weights import NONLINEAR, assign_roles
from evopool_core.kernel.workspace import afford
from evopool_core.regression.evolution.archive import is_rival, keep_rival
from evopool_core.regression.evolution.restarts import is_glancing, is_left_out, tolerates_poles
from evopool_core.regression.evolution.state import FRONT_SIZES, MAX_TREE_NODES, Search
from evopool_core.variation.pruning import prune, tidy

NEARLY_EXACT = 1e-4  # of the target's spread: so close a fit may have a pole between the rows
PARENT_MARGIN = 1.05
PRUNING_NOISE = 1.0
# A tree pays for each e-fold by which it could span more than so many ranges of the target.
TAME_RANGE, WILDNESS_PENALTY = 20.0, 0.01
OVERSIZE = 16  # an offspring may be this much too large, to be pruned once it is fitted


@compiled
def score(search: Search, tree: Tree) -> None:
    """Score a tree as it is. It stays UNSCORED if the budget runs out."""
    workspace = search.workspace
    assign_roles(workspace, tree)
    tree.error, tree.converged = UNSCORED, False
    if afford(workspace, workspace.rows):
        tree.error = math.sqrt(squared_error(workspace, tree) / workspace.rows)
        admit(search, tree)


@compiled
def fit_offspring(search: Search, tree: Tree, parent_error: float) -> None:
    """Fit a new tree if it promises enough, and prune it to size. Else its error is infinite."""
    workspace, rules = search.workspace, search.rules
    while True:
        tidy(search, tree)
        assign_roles(workspace, tree)
        tree.error, tree.converged = math.inf, False
        if tree.size > rules.max_size + OVERSIZE:
            return
        wanted = _wanted_error(search, tree, parent_error)
        if not solve_linear_weights(workspace, tree) < rules.promising_ratio * wanted:
            return
        fit_weights(workspace, tree, NONLINEAR, rules.local_search_evaluations, wanted)
        is_wanted = tree.error < wanted
        admit(search, tree)
        if tree.size <= rules.max_size or not (is_wanted and prune(search, tree, PRUNING_NOISE)):
            return


@compiled
def _wanted_error(search: Search, tree: Tree, parent_error: float) -> float:
    """An offspring is wanted if it reaches the front, or both survives and matches its parent."""
    size = min(tree.size, search.rules.max_size)
    to_survive = search.wanted_fitness * math.exp(-search.rules.node_price * size)
    to_reach_front = 0.0 if is_glancing(search) else search.front_errors[min(size, FRONT_SIZES - 1)]
    return max(min(to_survive, parent_error * PARENT_MARGIN), to_reach_front)


@compiled
def admit(search: Search, tree: Tree) -> None:
    """Offer a freshly scored tree to the front. One that breaks a rule gets an infinite error."""
    is_reportable = not search.rules.reject_poles or _check_bounds(search, tree)
    if _misuses_functions(search, tree) or not (is_reportable or tolerates_poles(search)):
        tree.error = math.inf
    if not is_glancing(search):
        if is_rival(search, tree):
            keep_rival(search, tree)
        if is_reportable:
            _offer_to_front(search, tree)
    if tree.size > search.rules.max_size:
        tree.error = math.inf


@compiled
def _offer_to_front(search: Search, tree: Tree) -> None:
    place = min(tree.size, FRONT_SIZES - 1)
    if tree.error < search.front_errors[place]:
        copy_tree(search.front[place], tree)
    while place < FRONT_SIZES and tree.error < search.front_errors[place]:
        search.front_errors[place] = tree.error
        place += 1


@compiled
def _check_bounds(search: Search, tree: Tree) -> bool:
    """Tell whether the tree is free of poles or nearly exact, and settle its size and error."""
    magnitudes = bound_tree(search.workspace, tree)
    if magnitudes == UNBOUNDED:
        return tree.error <= NEARLY_EXACT
    tree.size += magnitudes
    root = search.workspace.slots[tree.count - 1]
    reach = (root.high - root.low) * abs(tree.slope) / search.rules.target_range
    tree.error *= 1 + WILDNESS_PENALTY * math.log(max(reach / TAME_RANGE, 1.0))
    return True


@compiled
def _misuses_functions(search: Search, tree: Tree) -> bool:
    """Tell whether it nests those that may not nest, or has one that its scout leaves out."""
    last_seen = NOWHERE
    for index in range(tree.count):
        if is_left_out(search, tree.nodes[index].opcode):
            return True
        if search.rules.unnested[tree.nodes[index].opcode]:
            if last_seen > index - tree.nodes[index].span:
                return True
            last_seen = index
    return False


@compiled
def is_too_large(search: Search, tree: Tree) -> bool:
    return tree.depth > search.rules.max_depth or tree.count > MAX_TREE_NODES
