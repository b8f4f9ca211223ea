"""Who survives, and who breeds with whom. The members are ranked by shared fitness on entry."""

from evopool_core.kernel.compiling import compiled
from evopool_core.kernel.trees import Tree
from evopool_core.neat.randomness import below, chance
from evopool_core.neat.sharing import EXACT_ERROR, WORST_FITNESS
from evopool_core.regression.evolution.state import (
    BETTER_HALF_SURVIVES,
    ELITE_SURVIVES,
    NEAT_SELECTION,
    Search,
)

FOREIGN_MATINGS = 0.3


@compiled
def drop_members(search: Search, trees: list[Tree]) -> None:
    """Mark those who will not see the next generation, however bad the offspring are."""
    for place in range(search.member_count):
        tree = trees[search.order[place]]
        if search.rules.survival == BETTER_HALF_SURVIVES:
            tree.dropped = 2 * tree.rank_in_species >= search.species_sizes[tree.species]
        else:
            tree.dropped = search.rules.survival == ELITE_SURVIVES and place > 0


@compiled
def allot_offspring(search: Search, trees: list[Tree]) -> None:
    """Each survivor may have the mean error over its own, up to a tenth of the population."""
    total, defined = 0.0, 0
    for place in range(search.member_count):
        tree = trees[search.order[place]]
        if tree.fitness < WORST_FITNESS:
            total, defined = total + tree.error, defined + 1
    for place in range(search.member_count):
        tree = trees[search.order[place]]
        share = total / max(defined, 1) / max(tree.error, EXACT_ERROR)
        tree.expected_offspring = 0.0 if tree.dropped else min(share, search.member_count / 10)


@compiled
def choose_parent(search: Search, trees: list[Tree]) -> Tree:
    count = search.member_count
    if search.rules.selection != NEAT_SELECTION:
        winner = count - 1
        for _ in range(search.rules.tournament_size):
            winner = min(winner, below(search, count))
        return trees[search.order[winner]]
    # With even odds, the best or a random one of those who still have offspring to come.
    eligible = 0
    for place in range(count):
        if trees[search.order[place]].expected_offspring > 0:
            search.choices[eligible] = place
            eligible += 1
    pick = 0 if chance(search, 0.5) else below(search, eligible)
    return trees[search.order[search.choices[pick] if eligible else 0]]


@compiled
def choose_mate(search: Search, trees: list[Tree], parent: Tree) -> Tree:
    if search.mate_count > 0 and chance(search, FOREIGN_MATINGS):
        return search.mates[below(search, search.mate_count)]
    if search.rules.selection != NEAT_SELECTION:
        return choose_parent(search, trees)
    # The best other member of the parent's species, or else anyone.
    for place in range(search.member_count):
        tree = trees[search.order[place]]
        is_other = tree.rank_in_species != parent.rank_in_species
        if tree.species == parent.species and is_other and not tree.dropped:
            return tree
    return trees[search.order[below(search, search.member_count)]]
