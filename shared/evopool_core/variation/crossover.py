"""Crossover changes a copy of one parent. Weights travel with their nodes."""

from evopool_core.kernel.compiling import compiled
from evopool_core.kernel.opcodes import ARITY, POWER
from evopool_core.kernel.trees import Tree, append_subtree, replace_subtree
from evopool_core.neat.randomness import below, chance
from evopool_core.neat.speciation import walk_together
from evopool_core.regression.evolution.state import Search
from evopool_core.variation.random_trees import random_site


@compiled
def subtree_crossover(search: Search, child: Tree, mate: Tree) -> None:
    _graft(search, child, random_site(search, child), mate, random_site(search, mate))


@compiled
def neat_crossover(search: Search, child: Tree, mate: Tree) -> None:
    """Swap functions within the region that the trees share, and one subtree at its boundary."""
    walk_together(search, child, mate)
    boundary, site, donated = 0, 0, 0
    for pair in range(search.pair_count):
        here, there = search.pairs[pair][0], search.pairs[pair][1]
        own, other = child.nodes[here], mate.nodes[there]
        if ARITY[own.opcode] == ARITY[other.opcode] > 0:
            if POWER not in (own.opcode, other.opcode) and chance(search, 0.5):
                own.opcode, own.weight = other.opcode, other.weight
        elif here + 1 == child.count or child.nodes[here + 1].opcode != POWER:
            boundary += 1
            if below(search, boundary) == 0:
                site, donated = here, there
    _graft(search, child, site, mate, donated)


@compiled
def _graft(search: Search, child: Tree, site: int, mate: Tree, donated: int) -> None:
    search.piece.count = 0
    append_subtree(search.piece, mate, donated)
    replace_subtree(child, site, search.piece)
