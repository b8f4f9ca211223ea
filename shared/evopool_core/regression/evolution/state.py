"""Everything that one task's search reads and writes, but for the array of trees."""

from typing import Annotated

import numpy as np

from evopool_core.kernel.opcodes import ARITY
from evopool_core.kernel.trees import MAX_NODES, Tree
from evopool_core.kernel.workspace import Workspace

MAX_TREES = 8192
MAX_TREE_NODES = MAX_NODES - 64  # the rest is room for a mutation to work in
MAX_MATES = 8
FRONT_SIZES = 512  # larger trees share the last place
RIVAL_PLACES = 61
CANDIDATES = 48  # the most that one guided growth compares

# Each choice's options, in the order of their names in `Settings`.
FULL_TREES, RAMPED_TREES = range(2)
NEAT_SELECTION, TOURNAMENT_SELECTION = range(2)
BETTER_HALF_SURVIVES, ELITE_SURVIVES, ALL_SURVIVE = range(3)
SUBTREE_CROSSOVER, NEAT_CROSSOVER = range(2)
SUBTREE_MUTATION, MIXED_MUTATION = range(2)
AT_RANDOM, BEST_OF_SPECIES, BEST_TENTH, EVERYONE, BY_SIZE = range(5)


class Rules:
    """The settings of the same names, and what follows from the request and the table."""

    population_size: int
    initial_trees: int
    initial_depth: int
    max_depth: int
    speciation: bool
    speciation_threshold: float
    size_weight: float
    selection: int
    tournament_size: int
    survival: int
    crossover: int
    crossover_probability: float
    mutation: int
    growth_candidates: int
    fit_offspring: bool
    promising_ratio: float
    reject_poles: bool
    local_search: int
    local_search_probability: float
    local_search_evaluations: int
    max_size: int
    largest_scouted_size: int  # 0 if this species is no scout
    target_range: float
    node_price: float  # by how much the logarithm of the error must fall to pay for one node
    offered: Annotated[list[int], len(ARITY)]  # by opcode
    allowed: Annotated[list[int], len(ARITY)]  # the same, less what a scout leaves out
    unnested: Annotated[list[int], len(ARITY)]  # none of these may lie inside another


class Candidate:
    """One way for a tree to grow: `feature` joins it at `site`, as a term or in a factor."""

    site: int
    is_factor: bool
    feature: Tree


class Scout:
    """See `scouting`."""

    size_limit: int  # 0 until the species is first a scout
    left_out: int  # a bit for each opcode that it does without
    idle_generations: int
    best_fitness: float
    is_glancing: bool  # it sees only a few of the rows
    is_anchored: bool  # it fits no offset


class Search:
    rules: Rules
    scout: Scout
    random_state: Annotated[int, np.uint64]
    # No generation starts once either is reached.
    work_wanted: int
    rows_wanted: int
    sample_rows: int  # the task's, of which a scout may see fewer
    target_zero: float  # the offset that prints as none
    rival_bar: float  # the longest description of a rival; -inf if none are wanted
    rival_price: float  # of a node in that description
    member_count: int
    arrival_count: int
    mate_count: int
    wanted_fitness: float  # what an offspring must beat to have a future
    # Indices into the array of trees: the members, best first, then offspring or arrivals.
    order: Annotated[list[int], MAX_TREES]
    species_sizes: Annotated[list[int], MAX_TREES]
    species_seen: Annotated[list[int], MAX_TREES]
    choices: Annotated[list[int], MAX_TREES]
    pair_count: int
    pairs: Annotated[list[Annotated[list[int], 2]], MAX_NODES]  # see `walk_together`
    pending: Annotated[list[int], MAX_NODES]
    front_errors: Annotated[list[float], FRONT_SIZES]  # the error to beat at each size
    emigrants: Annotated[list[int], MAX_MATES]  # for each mate's species, a tree to send there
    workspace: Workspace
    piece: Tree
    spare: Tree
    mates: Annotated[list[Tree], MAX_MATES]
    candidates: Annotated[list[Candidate], CANDIDATES]
    front: Annotated[list[Tree], FRONT_SIZES]  # the trees that beat `front_errors`
    rivals: Annotated[list[Tree], RIVAL_PLACES]
