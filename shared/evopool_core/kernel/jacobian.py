"""Derivatives by one reverse sweep for each block of rows, summed straight into JᵀJ and Jᵀr."""

import math

from evopool_core.kernel.compiling import compiled
from evopool_core.kernel.evaluation import KEEP_VALUES, load, residuals_of_block, values_at
from evopool_core.kernel.loops import TILE_HEIGHT, TILE_WIDTH, dot_tile, multiply, pass_adjoint_down
from evopool_core.kernel.machine import (
    BLOCK_ROWS,
    MASK,
    ONES,
    OVERHEAD_ROWS,
    PANEL,
    SCRATCH_STRIDE,
    Machine,
    column_at,
    padded,
    scratch_at,
)
from evopool_core.kernel.trees import Tree
from evopool_core.kernel.weights import REDUNDANT


@compiled
def choose_parameters(machine: Machine, tree: Tree, least_role: int) -> None:
    """Fit the offset and the weights of at least this role. The slope is a redundant weight."""
    count = 0
    for index in range(tree.count):
        machine.slots[index].parameters_before = count
        machine.weights[count] = index
        count += tree.nodes[index].role >= least_role
    machine.slots[tree.count].parameters_before = count
    machine.weight_count = count
    machine.parameter_count = count + (2 if least_role == REDUNDANT else 1)


@compiled
def linearise(machine: Machine, tree: Tree) -> float:
    """Fill the normal equations over the rows in use, and give the squared error."""
    load(machine, tree, KEEP_VALUES)
    rows, total = padded(machine.rows), 0.0
    # Equal blocks, because a short last one costs nearly as much as a full one.
    block = padded(-(-rows // -(-rows // BLOCK_ROWS)))
    for start in range(0, rows, block):
        total += linearise_block(machine, tree, start, min(block, rows - start), start > 0)
    return total if total < math.inf else math.inf


@compiled
def linearise_block(machine: Machine, tree: Tree, start: int, rows: int, accumulate: bool) -> float:
    """Fill the panel with a column of the Jacobian for each parameter, then the residuals."""
    count, root = machine.parameter_count, tree.count - 1
    squares = residuals_of_block(machine, tree, start, rows, scratch_at(machine, PANEL + count))
    mask, ones = column_at(machine, MASK, start), column_at(machine, ONES, 0)
    multiply(scratch_at(machine, PANEL + count - 1), mask, ones, 1.0 * machine.fits_offset, rows)
    if count > machine.weight_count + 1:
        slope_column = scratch_at(machine, PANEL + count - 2)
        multiply(slope_column, mask, values_at(machine, root, start), tree.nodes[root].weight, rows)
    multiply(machine.slots[root].adjoint_at, mask, ones, tree.slope, rows)
    _sweep_backward(machine, tree, start, rows)
    multiply_panel(machine, 0, count + 1, rows, accumulate)
    return squares


@compiled
def _sweep_backward(machine: Machine, tree: Tree, start: int, rows: int) -> None:
    nodes, slots = tree.nodes, machine.slots
    machine.work += tree.count * (rows + OVERHEAD_ROWS)
    for index in range(tree.count - 1, -1, -1):
        node, slot = nodes[index], slots[index]
        values = values_at(machine, index, start)
        if slots[index + 1].parameters_before > slot.parameters_before:
            column = scratch_at(machine, PANEL + slot.parameters_before)
            multiply(column, slot.adjoint_at, values, 1.0, rows)
        wanted_below = slot.parameters_before > slots[index + 1 - node.span].parameters_before
        if node.span > 1 and (wanted_below or machine.keeps_adjoints):
            left, right = slot.first_operand, index - 1
            pass_adjoint_down(
                node.opcode,
                slot.adjoint_at,
                values,
                node.weight,
                values_at(machine, left, start),
                nodes[left].weight,
                slots[left].adjoint_at,
                values_at(machine, right, start),
                nodes[right].weight,
                slots[right].adjoint_at,
                rows,
            )


@compiled
def multiply_panel(machine: Machine, first: int, stop: int, rows: int, accumulate: bool) -> None:
    """Take the dot products of the panel's columns `first` to `stop` with the Jacobian's."""
    for top in range(first, stop, TILE_HEIGHT):
        for left in range(0, min(top + TILE_HEIGHT, machine.parameter_count + 1), TILE_WIDTH):
            at_top, at_left = scratch_at(machine, PANEL + top), scratch_at(machine, PANEL + left)
            tile = dot_tile(at_top, at_left, SCRATCH_STRIDE, rows)
            machine.work += 3 * (rows + OVERHEAD_ROWS)
            for down in range(TILE_HEIGHT):
                row = machine.normal[top + down]
                for across in range(TILE_WIDTH):
                    before = row[left + across] if accumulate else 0.0
                    row[left + across] = before + tile[down * TILE_WIDTH + across]
