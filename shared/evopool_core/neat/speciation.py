"""Species are groups of trees of a similar size and shape."""

from evopool_core.kernel.compiling import compiled
from evopool_core.kernel.nodes import NOWHERE, Tree
from evopool_core.kernel.opcodes import ARITY
from evopool_core.kernel.trees import first_operand
from evopool_core.neat.population import Population


@compiled
def walk_together(population: Population, one: Tree, other: Tree) -> None:
    """List the pairs of nodes met on walking two trees from the roots while their arities agree."""
    pairs = population.pairs
    pairs[0][0], pairs[0][1] = one.count - 1, other.count - 1
    visited, count = 0, 1
    while visited < count:
        here, there = pairs[visited][0], pairs[visited][1]
        arity = ARITY[one.nodes[here].opcode]
        if arity > 0 and arity == ARITY[other.nodes[there].opcode]:
            pairs[count][0], pairs[count][1] = here - 1, there - 1
            if arity == 2:
                pairs[count + 1][0] = first_operand(one, here)
                pairs[count + 1][1] = first_operand(other, there)
            count += arity
        visited += 1
    population.pair_count = count


@compiled
def distance(population: Population, one: Tree, other: Tree) -> float:
    """Eq. 1: from 0 for trees of one shape to 1 for trees that share only their roots."""
    walk_together(population, one, other)
    shared_nodes = shared_depth = 1
    for pair in range(1, population.pair_count):
        here, there = one.nodes[population.pairs[pair][0]], other.nodes[population.pairs[pair][1]]
        if ARITY[here.opcode] == ARITY[there.opcode]:
            shared_nodes += 1
            shared_depth = max(shared_depth, here.level)
    return _dissimilarity(population, one, other, shared_nodes, shared_depth)


@compiled
def _dissimilarity(population: Population, one: Tree, other: Tree, nodes: int, depth: int) -> float:
    all_nodes, all_levels = one.count + other.count, one.depth + other.depth
    by_size = (all_nodes - 2 * nodes) / max(all_nodes - 2, 1)
    by_depth = (all_levels - 2 * depth) / max(all_levels - 2, 1)
    return (
        population.settings.size_weight * by_size + (1 - population.settings.size_weight) * by_depth
    )


@compiled
def _are_alike(population: Population, one: Tree, other: Tree) -> bool:
    threshold = population.settings.speciation_threshold
    # Even if the smaller lay wholly within the larger, most pairs would be too far apart.
    least = _dissimilarity(
        population, one, other, min(one.count, other.count), min(one.depth, other.depth)
    )
    return least < threshold and distance(population, one, other) < threshold


@compiled
def speciate(population: Population, trees: list[Tree], count: int) -> None:
    """Put each of the first `count` trees that lacks a species in that of the first one like it."""
    taken = population.species_seen
    for species in range(len(trees)):
        taken[species] = 0
    for place in range(count):
        if trees[population.order[place]].species != NOWHERE:
            taken[trees[population.order[place]].species] = 1
    unused = 0
    for place in range(count):
        tree = trees[population.order[place]]
        for other_place in range(count if tree.species == NOWHERE else 0):
            other = trees[population.order[other_place]]
            if other.species == NOWHERE:
                continue
            if not population.settings.speciation or _are_alike(population, tree, other):
                tree.species = other.species
                break
        if tree.species == NOWHERE:
            while taken[unused]:
                unused += 1
            tree.species, taken[unused] = unused, 1
