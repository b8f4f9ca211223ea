"""Derivatives by one reverse sweep for each block of rows, summed straight into JᵀJ and Jᵀr."""

import math

from evopool_core.kernel.compiling import compiled
from evopool_core.kernel.evaluation import KEEP_VALUES, load, residuals_of_block, values_at
from evopool_core.kernel.loops import (
    TILE_HEIGHT,
    TILE_WIDTH,
    add_product,
    dot_tile,
    multiply,
    pass_adjoint_down,
)
from evopool_core.kernel.nodes import FOLLOWER, REDUNDANT, Tree
from evopool_core.kernel.opcodes import IS_DEFINED
from evopool_core.kernel.typed.losses import as_squares, rescale_normal
from evopool_core.kernel.typed.programs import pass_adjoint_through, set_arguments
from evopool_core.kernel.workspace import (
    BLOCK_ROWS,
    ONES,
    OVERHEAD_ROWS,
    PANEL,
    ROW_FACTORS,
    SCRATCH_STRIDE,
    Workspace,
    column_at,
    mask_at,
    padded,
    scratch_at,
)


@compiled
def choose_parameters(workspace: Workspace, tree: Tree, least_role: int) -> None:
    """Fit the offset and the weights of at least this role. The slope is a redundant weight."""
    count = 0
    for index in range(tree.count):
        workspace.slots[index].parameters_before = count
        workspace.weights[count] = index
        count += tree.nodes[index].role >= least_role
    workspace.slots[tree.count].parameters_before = count
    workspace.weight_count = count
    workspace.parameter_count = count + (2 if least_role == REDUNDANT else 1)


@compiled
def linearise(workspace: Workspace, tree: Tree) -> float:
    """Fill the normal equations over the rows in use, and give the squared error."""
    load(workspace, tree, KEEP_VALUES)
    rows, total = padded(workspace.rows), 0.0
    # Equal blocks, because a short last one costs nearly as much as a full one.
    block = padded(-(-rows // -(-rows // BLOCK_ROWS)))
    for start in range(0, rows, block):
        total += linearise_block(workspace, tree, start, min(block, rows - start), start > 0)
    rescale_normal(workspace, total)
    return as_squares(workspace, total) if total < math.inf else math.inf


@compiled
def linearise_block(
    workspace: Workspace, tree: Tree, start: int, rows: int, accumulate: bool
) -> float:
    """Fill the panel with a column of the Jacobian for each parameter, then the residuals."""
    count, root = workspace.parameter_count, tree.count - 1
    squares = residuals_of_block(workspace, tree, start, rows, scratch_at(workspace, PANEL + count))
    mask, ones = mask_at(workspace, start), column_at(workspace, ONES, 0)
    if workspace.is_logistic or workspace.loss_power:
        mask = scratch_at(workspace, ROW_FACTORS)
    is_free = 0.0 if workspace.form.count else 1.0  # a form has no offset or slope but its own
    offset_column = scratch_at(workspace, PANEL + count - 1)
    multiply(offset_column, mask, ones, is_free * workspace.fits_offset, rows)
    if count > workspace.weight_count + 1:
        slope_column = scratch_at(workspace, PANEL + count - 2)
        weight = is_free * tree.nodes[root].weight
        multiply(slope_column, mask, values_at(workspace, root, start), weight, rows)
    multiply(workspace.slots[root].adjoint_at, mask, ones, tree.slope, rows)
    _sweep_backward(workspace, tree, start, rows)
    multiply_panel(workspace, 0, count + 1, rows, accumulate)
    return squares


@compiled
def _sweep_backward(workspace: Workspace, tree: Tree, start: int, rows: int) -> None:
    nodes, slots = tree.nodes, workspace.slots
    workspace.work += tree.count * (rows + OVERHEAD_ROWS)
    for index in range(tree.count - 1, -1, -1):
        node, slot = nodes[index], slots[index]
        values = values_at(workspace, index, start)
        if slots[index + 1].parameters_before > slot.parameters_before:
            column = scratch_at(workspace, PANEL + slot.parameters_before)
            multiply(column, slot.adjoint_at, values, 1.0, rows)
        elif node.role == FOLLOWER:
            parameter = slots[node.leader].parameters_before
            if slots[node.leader + 1].parameters_before > parameter:
                add_product(scratch_at(workspace, PANEL + parameter), slot.adjoint_at, values, rows)
        wanted_below = slot.parameters_before > slots[index + 1 - node.span].parameters_before
        if node.span > 1 and (wanted_below or workspace.keeps_adjoints or workspace.form.count > 0):
            left, right = slot.first_operand, index - 1
            left_at, right_at = (
                values_at(workspace, left, start),
                values_at(workspace, right, start),
            )
            to_left, to_right = slots[left].adjoint_at, slots[right].adjoint_at
            if IS_DEFINED[node.opcode]:
                set_arguments(workspace, left_at, nodes[left].weight, right_at, nodes[right].weight)
                pass_adjoint_through(
                    workspace, node.opcode, slot.adjoint_at, node.weight, to_left, to_right, rows
                )
                continue
            pass_adjoint_down(
                node.opcode,
                slot.adjoint_at,
                values,
                node.weight,
                left_at,
                nodes[left].weight,
                to_left,
                right_at,
                nodes[right].weight,
                to_right,
                rows,
            )


@compiled
def multiply_panel(
    workspace: Workspace, first: int, stop: int, rows: int, accumulate: bool
) -> None:
    """Take the dot products of the panel's columns `first` to `stop` with the Jacobian's."""
    for top in range(first, stop, TILE_HEIGHT):
        for left in range(0, min(top + TILE_HEIGHT, workspace.parameter_count + 1), TILE_WIDTH):
            at_top, at_left = (
                scratch_at(workspace, PANEL + top),
                scratch_at(workspace, PANEL + left),
            )
            tile = dot_tile(at_top, at_left, SCRATCH_STRIDE, rows)
            workspace.work += 3 * (rows + OVERHEAD_ROWS)
            for down in range(TILE_HEIGHT):
                row = workspace.normal[top + down]
                for across in range(TILE_WIDTH):
                    before = row[left + across] if accumulate else 0.0
                    row[left + across] = before + tile[down * TILE_WIDTH + across]
