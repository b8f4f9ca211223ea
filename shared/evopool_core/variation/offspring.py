"""Makes one offspring."""

import numpy as np

from evopool_core.kernel.compiling import compiled
from evopool_core.kernel.trees import Tree, copy_tree
from evopool_core.neat.randomness import below, chance
from evopool_core.regression.evolution.state import NEAT_CROSSOVER, SUBTREE_MUTATION, Search
from evopool_core.variation import mutation
from evopool_core.variation.crossover import neat_crossover, subtree_crossover
from evopool_core.variation.growth import grow
from evopool_core.variation.pruning import prune
from evopool_core.variation.wrapping import bend

GROW, PRUNE, BEND, CHANGE, INSERT, REMOVE, ADD_TERM, SHAKE, RAISE, ROUND, REPLACE = range(11)
MUTATION_LOTS = np.repeat(np.arange(11), [46, 12, 13, 8, 8, 8, 4, 4, 4, 5, 2])  # in that order
PRUNING_NOISE = 2.0


@compiled
def vary(search: Search, child: Tree, parent: Tree, mate: Tree) -> None:
    rules = search.rules
    copy_tree(child, parent)
    if chance(search, rules.crossover_probability):
        parent.expected_offspring -= 0.5
        mate.expected_offspring -= 0.5
        if rules.crossover == NEAT_CROSSOVER:
            neat_crossover(search, child, mate)
        else:
            subtree_crossover(search, child, mate)
    else:
        parent.expected_offspring -= 1
        is_mixed = rules.mutation != SUBTREE_MUTATION
        kind = MUTATION_LOTS[below(search, len(MUTATION_LOTS))] if is_mixed else REPLACE
        _mutate(search, child, mate, kind)


@compiled
def _mutate(search: Search, child: Tree, mate: Tree, kind: int) -> None:
    if kind == GROW and search.rules.growth_candidates > 0:
        grow(search, child, mate)
    elif kind in (GROW, ADD_TERM):
        mutation.add_term(search, child, mate)
    elif kind == PRUNE:
        prune(search, child, PRUNING_NOISE)
    elif kind == BEND:
        bend(search, child)
    elif kind == CHANGE:
        mutation.change_node(search, child)
    elif kind == INSERT:
        mutation.insert_node(search, child)
    elif kind == REMOVE:
        mutation.remove_node(search, child)
    elif kind == SHAKE:
        mutation.shake_weight(search, child)
    elif kind == RAISE:
        mutation.raise_to_power(search, child)
    elif kind == ROUND:
        mutation.round_exponent(search, child)
    else:
        mutation.replace_by_random_subtree(search, child)
