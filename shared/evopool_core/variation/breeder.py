"""What the operators of variation read and write, beyond the paper's population."""

from typing import Annotated

from evopool_core.kernel.nodes import MAX_NODES, Tree
from evopool_core.kernel.opcodes import ARITY
from evopool_core.neat.population import Population
from evopool_core.variation.settings import MAX_CANDIDATES, VariationSettings


class Candidate:
    """One way for a tree to grow: `feature` joins it at `site`, as a term or in a factor."""

    site: int
    is_factor: bool
    feature: Tree


class Breeder(Population):
    settings: VariationSettings
    allowed: Annotated[list[int], len(ARITY)]  # by opcode: the functions that new nodes may have
    avoids_poles: bool
    target_zero: float  # the offset that prints as none
    pending: Annotated[list[int], MAX_NODES]
    piece: Tree
    spare: Tree
    candidates: Annotated[list[Candidate], MAX_CANDIDATES]
