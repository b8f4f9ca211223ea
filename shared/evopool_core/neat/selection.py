"""Who survives, and who breeds with whom. The members are ranked by shared fitness on entry."""

from evopool_core.kernel.compiling import compiled
from evopool_core.kernel.nodes import LEAST_ERROR, Tree
from evopool_core.kernel.records import word_code
from evopool_core.kernel.trees import valid_error
from evopool_core.neat.population import WORST_FITNESS, Population
from evopool_core.neat.randomness import below, chance
from evopool_core.neat.settings import NeatSettings

NEAT_SELECTION = word_code(NeatSettings, "selection", "neat")
BETTER_HALF_SURVIVES = word_code(NeatSettings, "survival", "better-half")
ELITE_SURVIVES = word_code(NeatSettings, "survival", "elite")
FOREIGN_MATINGS = (
    0.3  # often enough to spread a good part, and too seldom to make populations alike
)


@compiled
def brood_size(population: Population) -> int:
    members = population.member_count
    return members - 1 if population.settings.survival == ELITE_SURVIVES else members // 2


@compiled
def drop_members(population: Population, trees: list[Tree]) -> None:
    """Mark those who will not see the next generation, however bad the offspring are."""
    for place in range(population.member_count):
        tree = trees[population.order[place]]
        if population.settings.survival == BETTER_HALF_SURVIVES:
            tree.dropped = 2 * tree.rank_in_species >= population.species_sizes[tree.species]
        else:
            tree.dropped = population.settings.survival == ELITE_SURVIVES and place > 0


@compiled
def allot_offspring(population: Population, trees: list[Tree]) -> None:
    """Each survivor may have the mean error over its own, up to a tenth of the population."""
    total, defined = 0.0, 0
    for place in range(population.member_count):
        tree = trees[population.order[place]]
        if tree.fitness < WORST_FITNESS:
            total, defined = total + tree.error, defined + 1
    for place in range(population.member_count):
        tree = trees[population.order[place]]
        share = total / max(defined, 1) / max(valid_error(tree), LEAST_ERROR)
        tree.expected_offspring = 0.0 if tree.dropped else min(share, population.member_count / 10)


@compiled
def choose_parent(population: Population, trees: list[Tree]) -> Tree:
    count = population.member_count
    if population.settings.selection != NEAT_SELECTION:
        winner = count - 1
        for _ in range(population.settings.tournament_size):
            winner = min(winner, below(population, count))
        return trees[population.order[winner]]
    # With even odds, the best or a random one of those who still have offspring to come.
    eligible = 0
    for place in range(count):
        if trees[population.order[place]].expected_offspring > 0:
            population.choices[eligible] = place
            eligible += 1
    pick = 0 if chance(population, 0.5) else below(population, eligible)
    return trees[population.order[population.choices[pick] if eligible else 0]]


@compiled
def choose_mate(population: Population, trees: list[Tree], parent: Tree) -> Tree:
    if population.mate_count > 0 and chance(population, FOREIGN_MATINGS):
        return population.mates[below(population, population.mate_count)]
    if population.settings.selection != NEAT_SELECTION:
        return choose_parent(population, trees)
    # The best other member of the parent's species, or else anyone.
    for place in range(population.member_count):
        tree = trees[population.order[place]]
        is_other = tree.rank_in_species != parent.rank_in_species
        if tree.species == parent.species and is_other and not tree.dropped:
            return tree
    return trees[population.order[below(population, population.member_count)]]
