"""Crossover changes a copy of one parent. Weights travel with their nodes."""

from evopool_core.kernel.compiling import compiled
from evopool_core.kernel.nodes import Tree
from evopool_core.kernel.opcodes import ARITY, POWER
from evopool_core.kernel.trees import append_subtree, replace_subtree
from evopool_core.neat.randomness import below, chance
from evopool_core.neat.speciation import walk_together
from evopool_core.variation.breeder import Breeder
from evopool_core.variation.random_trees import random_site


@compiled
def subtree_crossover(breeder: Breeder, child: Tree, mate: Tree) -> None:
    _graft(breeder, child, random_site(breeder, child), mate, random_site(breeder, mate))


@compiled
def neat_crossover(breeder: Breeder, child: Tree, mate: Tree) -> None:
    """Swap functions within the region that the trees share, and one subtree at its boundary."""
    walk_together(breeder, child, mate)
    boundary, site, donated = 0, 0, 0
    for pair in range(breeder.pair_count):
        here, there = breeder.pairs[pair][0], breeder.pairs[pair][1]
        own, other = child.nodes[here], mate.nodes[there]
        if ARITY[own.opcode] == ARITY[other.opcode] > 0:
            if POWER not in (own.opcode, other.opcode) and chance(breeder, 0.5):
                own.opcode, own.weight = other.opcode, other.weight
        elif here + 1 == child.count or child.nodes[here + 1].opcode != POWER:
            boundary += 1
            if below(breeder, boundary) == 0:
                site, donated = here, there
    _graft(breeder, child, site, mate, donated)


@compiled
def _graft(breeder: Breeder, child: Tree, site: int, mate: Tree, donated: int) -> None:
    breeder.piece.count = 0
    append_subtree(breeder.piece, mate, donated)
    replace_subtree(child, site, breeder.piece)
