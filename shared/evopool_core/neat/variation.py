"""Makes one offspring."""

from evopool_core.kernel.compiling import compiled
from evopool_core.kernel.trees import Tree, copy_tree
from evopool_core.neat import mutation
from evopool_core.neat.crossover import neat_crossover, subtree_crossover
from evopool_core.neat.growth import grow
from evopool_core.neat.pruning import prune
from evopool_core.neat.randomness import chance, uniform
from evopool_core.neat.state import NEAT_CROSSOVER, SUBTREE_MUTATION, Search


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
        if rules.mutation == SUBTREE_MUTATION:
            mutation.replace_by_random_subtree(search, child)
        else:
            _mutate_in_any_way(search, child, mate)


@compiled
def _mutate_in_any_way(search: Search, child: Tree, mate: Tree) -> None:
    tuning = search.rules.tuning
    if chance(search, tuning[32] / 12):
        mutation.raise_to_power(search, child)
        return
    if chance(search, tuning[33] / 12):
        mutation.round_exponent(search, child)
        return
    total = 0.0
    for k in range(16, 24):
        total += tuning[k]
    draw, kind = uniform(search) * total, 0
    while draw >= tuning[16 + kind] and kind < 7:
        draw -= tuning[16 + kind]
        kind += 1
    if kind == 0:
        grow(search, child, mate)
    elif kind == 1:
        prune(search, child, tuning[24])
    elif kind == 2:
        mutation.change_node(search, child)
    elif kind == 3:
        mutation.insert_node(search, child)
    elif kind == 4:
        mutation.remove_node(search, child)
    elif kind == 5:
        mutation.add_term(search, child, mate)
    elif kind == 6:
        mutation.shake_weight(search, child)
    else:
        mutation.replace_by_random_subtree(search, child)
