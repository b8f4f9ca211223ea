"""Who gets local search at the end of a generation. Offspring inherit the weights it finds."""

from evopool_core.kernel.compiling import compiled
from evopool_core.kernel.nodes import Tree
from evopool_core.kernel.records import word_code
from evopool_core.neat.population import Population
from evopool_core.neat.randomness import chance
from evopool_core.neat.settings import NeatSettings

AT_RANDOM, BEST_OF_SPECIES, BEST_TENTH, BY_SIZE = (
    word_code(NeatSettings, "local_search", word)
    for word in ("random", "best-of-species", "best-tenth", "by-size")
)


@compiled
def gets_local_search(population: Population, tree: Tree, place: int, usual_nodes: float) -> bool:
    rule, probability = population.settings.local_search, 1.0
    if rule == AT_RANDOM:
        probability = population.settings.local_search_probability
    elif rule == BEST_OF_SPECIES:
        probability = tree.rank_in_species == 0
    elif rule == BEST_TENTH:
        probability = 10 * place < population.member_count
    elif rule == BY_SIZE:
        probability = 1.5 - tree.count / usual_nodes
    return chance(population, probability)


@compiled
def mean_nodes(population: Population, trees: list[Tree]) -> float:
    nodes = 0
    for place in range(population.member_count):
        nodes += trees[population.order[place]].count
    return nodes / population.member_count
