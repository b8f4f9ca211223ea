"""A formula as the search holds it: a flat postfix array of weighted nodes. This loads no numba."""

from typing import Annotated

import numpy as np

MAX_NODES = 1024
MAX_TREE_NODES = MAX_NODES - 64  # the rest is room for a mutation to work in
MAX_INSTRUCTIONS = 1000
NOWHERE = -1
UNSCORED = -1.0
LEAST_ERROR = 2e-6  # of the target's spread: float32 cannot tell smaller errors apart
WEIGHT_SIZE = OFFSET_SIZE = 2  # in print, a number and its operator
# A weight's role. Predictions are linear in all the LINEAR weights together.
# In a form, no operator touches a FROZEN node, and a FOLLOWER has the weight of its leader.
FOLLOWER, FROZEN, REDUNDANT, NONLINEAR, LINEAR = range(-2, 3)
HOLE = -1  # the opcode of a place in a form that a subtree fills
MAX_HOLE_ARGUMENTS = 2400  # of all calls together


class Node:
    """Its value is `weight` times its function, its column, or 1 if it is a constant (eq. 5)."""

    weight: float
    column: Annotated[int, np.int32]
    span: Annotated[int, np.int16]  # the nodes of its subtree, which ends with it
    parent: Annotated[int, np.int16]
    level: Annotated[int, np.int16]  # 1 at the root
    opcode: Annotated[int, np.int8]
    role: Annotated[int, np.int8]  # of its weight: see `weights`
    vanishing: Annotated[int, np.int16]  # the operand that could go if its weight were zero
    leader: Annotated[int, np.int16]  # of a FOLLOWER


class Tree:
    """It predicts `offset + slope * root` (eq. 4)."""

    count: int
    depth: int
    size: int  # as printed, weights included
    length: float  # in nats
    surcharge: float  # in the logarithm of the error
    slope: float
    offset: float
    error: float  # root mean square; infinite if undefined on a row; or UNSCORED
    violation: float  # by how much it fails the search's checks, or 0
    low: float  # bounds on its predictions between the rows; NaN if it may have a pole
    high: float
    unproved: bool  # it may break the shapes that were asked for
    converged: bool  # more local search would not help
    species: int
    rank_in_species: int
    dropped: bool  # it leaves the population when the generation ends
    fitness: float  # the error, with any price for its length
    shared_fitness: float
    expected_offspring: float
    nodes: Annotated[list[Node], MAX_NODES]


class Form:
    """See `typed.forms`. A HOLE's arguments start at its `column`, and its `span` counts them."""

    count: int  # 0 if there is no form
    levels: int  # above its deepest hole
    slope: float
    offset: float
    has_poles: bool  # whatever fills its holes
    largest_hole: int  # in nodes
    hole_count: int
    holes: Annotated[list[int], MAX_NODES]  # the places of the leading ones
    hole: int  # the place of the one that is being varied
    nodes: Annotated[list[Node], MAX_NODES]
    arguments: Annotated[list[int], MAX_HOLE_ARGUMENTS]
    places: Annotated[list[int], MAX_NODES]  # of its nodes, in the tree at hand
    whole: Tree


class Operand:
    register: int
    weight: float


class Instruction:
    opcode: int
    left: Operand
    right: Operand


class Program:
    """A user's function of one or two arguments, and its slopes: see `typed.tracing`."""

    value_steps: int  # the first so many instructions give the value
    steps: int
    value: Operand
    left_slope: Operand
    right_slope: Operand
    instructions: Annotated[list[Instruction], MAX_INSTRUCTIONS]
