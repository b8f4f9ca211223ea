"""The loop of the paper's Figure 1. The letters are its steps."""

import math

from evopool_core.kernel.compiling import compiled
from evopool_core.kernel.trees import NOWHERE, Tree, copy_tree, link
from evopool_core.neat.local_search import search_locally
from evopool_core.neat.selection import allot_offspring, choose_mate, choose_parent, drop_members
from evopool_core.neat.sharing import WORST_FITNESS, share_and_rank
from evopool_core.neat.speciation import speciate
from evopool_core.regression.evolution.scoring import fit_offspring, is_too_large, score
from evopool_core.regression.evolution.state import ELITE_SURVIVES, FULL_TREES, Search
from evopool_core.variation.offspring import vary
from evopool_core.variation.random_trees import append_random_tree


@compiled
def fill_population(search: Search, trees: list[Tree]) -> None:
    """(a) Random trees take the places that are empty."""
    rules = search.rules
    for place in range(search.member_count, rules.population_size):
        tree = trees[search.order[place + search.arrival_count]]
        tree.count, tree.slope = 0, 1.0
        tree.offset = 0.0 if search.workspace.fits_offset else search.target_zero
        if rules.initial_trees == FULL_TREES:
            append_random_tree(search, tree, rules.initial_depth, True)
        else:
            levels = rules.initial_depth - place // 2 % max(rules.initial_depth - 1, 1)
            append_random_tree(search, tree, levels, place % 2 == 0)
        link(tree)
        _score_newborn(search, tree, math.inf)


@compiled
def run_generation(search: Search, trees: list[Tree]) -> None:
    members = search.member_count
    drop_members(search, trees)  # (h)
    allot_offspring(search, trees)
    search.wanted_fitness = min(trees[search.order[members - 1]].shared_fitness, WORST_FITNESS)
    brood = members - 1 if search.rules.survival == ELITE_SURVIVES else members // 2
    count = members
    for _ in range(brood):
        parent, child = choose_parent(search, trees), trees[search.order[count]]
        vary(search, child, parent, choose_mate(search, trees, parent))  # (i)
        if is_too_large(search, child):
            copy_tree(child, parent)
        _score_newborn(search, child, parent.error)  # (k)
        if search.workspace.exhausted:
            break
        count += child.error < math.inf or not search.rules.fit_offspring
    keep_the_best(search, trees, count)  # (j), (l), (m)
    search_locally(search, trees)  # (n), (o)
    share_and_rank(search, trees, members)  # (f)


@compiled
def keep_the_best(search: Search, trees: list[Tree], count: int) -> None:
    """Of the first `count` trees, a population's worth stay as members."""
    speciate(search, trees, count)
    share_and_rank(search, trees, count)
    search.member_count = min(count, search.rules.population_size)
    for place in range(search.member_count):
        trees[search.order[place]].dropped = False
    share_and_rank(search, trees, search.member_count)


@compiled
def _score_newborn(search: Search, tree: Tree, parent_error: float) -> None:
    tree.species, tree.dropped = NOWHERE, False
    if search.rules.fit_offspring:
        fit_offspring(search, tree, parent_error)
    else:
        score(search, tree)
