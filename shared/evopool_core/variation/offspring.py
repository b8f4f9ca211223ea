"""Makes one offspring."""

import numpy as np

from evopool_core.kernel.compiling import compiled
from evopool_core.kernel.nodes import MAX_TREE_NODES, Tree
from evopool_core.kernel.records import word_code
from evopool_core.kernel.trees import copy_tree
from evopool_core.neat.randomness import below, chance
from evopool_core.variation import mutation, tuning
from evopool_core.variation.breeder import Breeder
from evopool_core.variation.crossover import neat_crossover, subtree_crossover
from evopool_core.variation.growth import grow
from evopool_core.variation.pruning import prune
from evopool_core.variation.settings import VariationSettings
from evopool_core.variation.tuning import MUTATION_MIX, Mutation
from evopool_core.variation.wrapping import wrap

NEAT_CROSSOVER = word_code(VariationSettings, "crossover", "neat")
MIXED_MUTATION = word_code(VariationSettings, "mutation", "mixed")
_LOTS = np.repeat(list(MUTATION_MIX), list(MUTATION_MIX.values()))


@compiled
def vary(breeder: Breeder, child: Tree, parent: Tree, mate: Tree) -> None:
    """An offspring that is too deep or too large is replaced by its parent."""
    settings, form = breeder.settings, breeder.workspace.form
    if form.count:
        form.hole = form.holes[below(breeder, form.hole_count)]
    copy_tree(child, parent)
    if chance(breeder, settings.crossover_probability):
        parent.expected_offspring -= 0.5
        mate.expected_offspring -= 0.5
        if settings.crossover == NEAT_CROSSOVER:
            neat_crossover(breeder, child, mate)
        else:
            subtree_crossover(breeder, child, mate)
    else:
        parent.expected_offspring -= 1
        if settings.mutation == MIXED_MUTATION:
            _mutate(breeder, child, mate, _LOTS[below(breeder, len(_LOTS))])
        else:
            mutation.replace_by_random_subtree(breeder, child)
    if child.depth > settings.max_depth + form.levels or child.count > MAX_TREE_NODES:
        copy_tree(child, parent)


@compiled
def _mutate(breeder: Breeder, child: Tree, mate: Tree, kind: int) -> None:
    if kind == Mutation.GROW and breeder.settings.growth_candidates > 0:
        grow(breeder, child, mate)
    elif kind == Mutation.GROW or kind == Mutation.ADD_TERM:
        mutation.add_term(breeder, child, mate)
    elif kind == Mutation.PRUNE:
        prune(breeder, child, tuning.WEIGHT_SPREAD)
    elif kind == Mutation.WRAP:
        wrap(breeder, child)
    elif kind == Mutation.CHANGE:
        mutation.change_node(breeder, child)
    elif kind == Mutation.INSERT:
        mutation.insert_node(breeder, child)
    elif kind == Mutation.REMOVE:
        mutation.remove_node(breeder, child)
    elif kind == Mutation.SHAKE:
        mutation.shake_weight(breeder, child)
    elif kind == Mutation.RAISE:
        mutation.raise_to_power(breeder, child)
    elif kind == Mutation.ROUND:
        mutation.round_exponent(breeder, child)
    else:
        mutation.replace_by_random_subtree(breeder, child)
