"""What the paper's loop reads and writes, but for the array of trees."""

from typing import Annotated

import numpy as np

from evopool_core.kernel.nodes import MAX_NODES, Tree
from evopool_core.kernel.workspace import Workspace
from evopool_core.neat.settings import NeatSettings

MAX_TREES = 8192
MAX_MATES = 8
WORST_FITNESS = 1e200  # finite, so that an undefined tree still outranks one that was dropped


class Population:
    settings: NeatSettings
    random_state: Annotated[int, np.uint64]
    member_count: int
    arrival_count: int  # trees from elsewhere, which compete with the members for places
    mate_count: int
    fitness_to_beat: float  # for an offspring to have a future
    # Indices into the array of trees: the members, best first, then offspring or arrivals.
    order: Annotated[list[int], MAX_TREES]
    species_sizes: Annotated[list[int], MAX_TREES]
    species_seen: Annotated[list[int], MAX_TREES]
    choices: Annotated[list[int], MAX_TREES]
    pair_count: int
    pairs: Annotated[list[Annotated[list[int], 2]], MAX_NODES]  # see `walk_together`
    workspace: Workspace
    mates: Annotated[list[Tree], MAX_MATES]  # the best trees of populations elsewhere in the pool
