"""The interpreter: it chooses each node's loop once for a block of rows."""

import math

from evopool_core.kernel.compiling import compiled
from evopool_core.kernel.lanes import FLOAT_BYTES
from evopool_core.kernel.loops import apply_function, write_logistic_residuals, write_residuals
from evopool_core.kernel.nodes import FROZEN, Tree
from evopool_core.kernel.opcodes import ARITY, COLUMN, CONSTANT, IS_DEFINED
from evopool_core.kernel.trees import first_operand
from evopool_core.kernel.typed.losses import as_squares, loss_of_block
from evopool_core.kernel.typed.programs import apply_defined, apply_typed, set_arguments
from evopool_core.kernel.workspace import (
    ADJOINTS,
    MAX_BLOCK_ROWS,
    ONES,
    OVERHEAD_ROWS,
    ROW_FACTORS,
    STACK,
    VALUES,
    Workspace,
    column_at,
    mask_at,
    padded,
    scratch_at,
)

# What a pass keeps for every node. The rest lives on a stack, which stays in the cache.
KEEP_NOTHING, KEEP_VALUES, KEEP_ADJOINTS = range(3)
LOGISTIC_NODES = 10  # that loss costs as much work as so many nodes


@compiled
def load(workspace: Workspace, tree: Tree, keep: int) -> None:
    """Give each node its memory. A leaf needs none: its parent reads the column and weights it."""
    height = steps = 0
    for index in range(tree.count):
        node, slot = tree.nodes[index], workspace.slots[index]
        height += 1 - ARITY[node.opcode]
        slot.moves = -1 if node.opcode == COLUMN else 0
        adjoint = ADJOINTS + index if keep == KEEP_ADJOINTS else STACK + height
        slot.adjoint_at = scratch_at(workspace, adjoint)
        if node.opcode <= COLUMN:
            slot.value_at = column_at(
                workspace, ONES if node.opcode == CONSTANT else node.column, 0
            )
        else:
            slot.value_at = scratch_at(workspace, VALUES + steps if keep else STACK + height)
            slot.first_operand = first_operand(tree, index)
            workspace.steps[steps] = index
            steps += 1
    workspace.step_count, workspace.keeps_adjoints = steps, keep == KEEP_ADJOINTS
    workspace.keeps_values = keep != KEEP_NOTHING


@compiled
def values_at(workspace: Workspace, index: int, start: int) -> int:
    """Locate a node's values, before its own weight, for the block that begins at row `start`."""
    slot = workspace.slots[index]
    return slot.value_at + (start * FLOAT_BYTES & slot.moves)


@compiled
def evaluate_block(workspace: Workspace, tree: Tree, start: int, rows: int) -> int:
    """Evaluate the loaded tree, and locate the root's values."""
    nodes = tree.nodes
    workspace.work += tree.count * (rows + OVERHEAD_ROWS)
    for step in range(workspace.step_count):
        index = workspace.steps[step]
        slot = workspace.slots[index]
        left, right = slot.first_operand, index - 1
        opcode, out = nodes[index].opcode, slot.value_at
        left_at, right_at = values_at(workspace, left, start), values_at(workspace, right, start)
        left_weight, right_weight = nodes[left].weight, nodes[right].weight
        if IS_DEFINED[opcode]:
            set_arguments(workspace, left_at, left_weight, right_at, right_weight)
            apply_defined(workspace, opcode, out, rows)
        elif nodes[index].role == FROZEN:
            apply_typed(opcode, out, left_at, left_weight, right_at, right_weight, rows)
        else:
            apply_function(opcode, out, left_at, left_weight, right_at, right_weight, rows)
    return values_at(workspace, tree.count - 1, start)


@compiled
def residuals_of_block(workspace: Workspace, tree: Tree, start: int, rows: int, out: int) -> float:
    """Write the loaded tree's residuals, and give the sum of their squares."""
    target, mask = workspace.target_at + start * FLOAT_BYTES, mask_at(workspace, start)
    values = evaluate_block(workspace, tree, start, rows)
    slope = tree.slope * tree.nodes[tree.count - 1].weight
    if workspace.is_logistic:
        workspace.work += LOGISTIC_NODES * rows
        factors = scratch_at(workspace, ROW_FACTORS)
        squares: float = write_logistic_residuals(
            out, factors, target, mask, values, slope, tree.offset, rows
        )
    elif workspace.loss_power:
        squares = loss_of_block(workspace, out, target, mask, values, slope, tree.offset, rows)
    else:
        squares = write_residuals(out, target, mask, values, slope, tree.offset, rows)
    return squares


@compiled
def squared_error(workspace: Workspace, tree: Tree) -> float:
    """Sum the squared residuals over the rows in use. Infinite if one is undefined."""
    load(workspace, tree, KEEP_NOTHING)
    rows, total = padded(workspace.rows), 0.0
    for start in range(0, rows, MAX_BLOCK_ROWS):
        block = min(MAX_BLOCK_ROWS, rows - start)
        total += residuals_of_block(workspace, tree, start, block, scratch_at(workspace, STACK))
    return as_squares(workspace, total) if total < math.inf else math.inf
