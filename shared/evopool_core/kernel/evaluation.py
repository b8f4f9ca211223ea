"""The interpreter: it chooses each node's loop once for a block of rows."""

import math

from evopool_core.kernel.compiling import compiled
from evopool_core.kernel.lanes import FLOAT_BYTES
from evopool_core.kernel.loops import apply_function, write_residuals
from evopool_core.kernel.machine import (
    ADJOINTS,
    MASK,
    MAX_BLOCK_ROWS,
    ONES,
    OVERHEAD_ROWS,
    STACK,
    TARGET,
    VALUES,
    Machine,
    column_at,
    padded,
    scratch_at,
)
from evopool_core.kernel.opcodes import ARITY, COLUMN, CONSTANT
from evopool_core.kernel.trees import Tree, first_operand

# What a pass keeps for every node. The rest lives on a stack, which stays in the cache.
KEEP_NOTHING, KEEP_VALUES, KEEP_ADJOINTS = range(3)


@compiled
def load(machine: Machine, tree: Tree, keep: int) -> None:
    """Give each node its memory. A leaf needs none: its parent reads the column and weights it."""
    height = steps = 0
    for index in range(tree.count):
        node, slot = tree.nodes[index], machine.slots[index]
        height += 1 - ARITY[node.opcode]
        slot.moves = -1 if node.opcode == COLUMN else 0
        adjoint = ADJOINTS + index if keep == KEEP_ADJOINTS else STACK + height
        slot.adjoint_at = scratch_at(machine, adjoint)
        if node.opcode <= COLUMN:
            slot.value_at = column_at(machine, ONES if node.opcode == CONSTANT else node.column, 0)
        else:
            slot.value_at = scratch_at(machine, VALUES + steps if keep else STACK + height)
            slot.first_operand = first_operand(tree, index)
            machine.steps[steps] = index
            steps += 1
    machine.step_count, machine.keeps_adjoints = steps, keep == KEEP_ADJOINTS


@compiled
def values_at(machine: Machine, index: int, start: int) -> int:
    """Locate a node's values, before its own weight, for the block that begins at row `start`."""
    slot = machine.slots[index]
    return slot.value_at + (start * FLOAT_BYTES & slot.moves)


@compiled
def evaluate_block(machine: Machine, tree: Tree, start: int, rows: int) -> int:
    """Evaluate the loaded tree, and locate the root's values."""
    nodes = tree.nodes
    machine.work += tree.count * (rows + OVERHEAD_ROWS)
    for step in range(machine.step_count):
        index = machine.steps[step]
        slot = machine.slots[index]
        left, right = slot.first_operand, index - 1
        apply_function(
            nodes[index].opcode,
            slot.value_at,
            values_at(machine, left, start),
            nodes[left].weight,
            values_at(machine, right, start),
            nodes[right].weight,
            rows,
        )
    return values_at(machine, tree.count - 1, start)


@compiled
def residuals_of_block(machine: Machine, tree: Tree, start: int, rows: int, out: int) -> float:
    """Write the loaded tree's residuals, and give the sum of their squares."""
    squares: float = write_residuals(
        out,
        column_at(machine, TARGET, start),
        column_at(machine, MASK, start),
        evaluate_block(machine, tree, start, rows),
        tree.slope * tree.nodes[tree.count - 1].weight,
        tree.offset,
        rows,
    )
    return squares


@compiled
def squared_error(machine: Machine, tree: Tree) -> float:
    """Sum the squared residuals over the rows in use. Infinite if one is undefined."""
    load(machine, tree, KEEP_NOTHING)
    rows, total = padded(machine.rows), 0.0
    for start in range(0, rows, MAX_BLOCK_ROWS):
        block = min(MAX_BLOCK_ROWS, rows - start)
        total += residuals_of_block(machine, tree, start, block, scratch_at(machine, STACK))
    return total if total < math.inf else math.inf
