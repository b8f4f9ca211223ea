"""One thread's working memory, the table that it reads, and the meter on its passes."""

from typing import Annotated, Any

import numpy as np
from numpy.typing import NDArray

from evopool_core.kernel.compiling import compiled
from evopool_core.kernel.lanes import FLOAT_BYTES
from evopool_core.kernel.loops import ROW_MULTIPLE, read_flag, read_float
from evopool_core.kernel.nodes import MAX_INSTRUCTIONS, MAX_NODES, Form, Program
from evopool_core.kernel.opcodes import SPARE_OPCODES

BLOCK_ROWS = 256  # all a tree's values and derivatives for this many rows stay in the cache
MAX_BLOCK_ROWS = 1024  # when only a stack of values is kept
OVERHEAD_ROWS = 128  # starting a loop costs as much work as so many rows
CACHE_LINE_FLOATS = 16

# Scratch memory is five regions of columns. The odd cache line keeps columns off the same sets.
SCRATCH_STRIDE = (MAX_BLOCK_ROWS + CACHE_LINE_FLOATS) * FLOAT_BYTES
MAX_PANEL_COLUMNS = MAX_NODES + 9  # the weights, slope, offset, residual, and a tile's overhang
STACK, VALUES, ADJOINTS, PANEL, REGISTERS, _SCRATCH_COLUMNS = range(
    0, 6 * MAX_PANEL_COLUMNS, MAX_PANEL_COLUMNS
)

ROW_FACTORS = VALUES - 1  # of a loss that is not squared; no stack grows so high

# A table's inputs are columns 0, 1, ...; these lie before them.
# The mask multiplies each row's error, and is 0 on padding rows.
ONES, MASK, TARGET = -3, -2, -1
# A column's statistics, in the cache line before its first row.
# The scale turns it back into the user's units.
SCALE, LOW, HIGH, SPREAD, EXTRA_SIZE = range(-5, 0)

Vector = Annotated[list[float], MAX_PANEL_COLUMNS]
Matrix = Annotated[list[Vector], MAX_PANEL_COLUMNS]


class Slot:
    """Where one node of the tree at hand keeps its numbers."""

    value_at: int
    moves: int  # all bits set if the values lie in the table, and so move on with each block
    adjoint_at: int
    first_operand: int
    parameters_before: int
    low: float
    high: float


class Register:
    """A value within a user's function: a weighted column, or its bounds."""

    at: int
    weight: float
    low: float
    high: float


class Workspace:
    inputs_at: int
    stride: int  # in bytes, from one column of the table to the next
    mask_at: int  # the table's own mask, or one with a loss's weights
    target_at: int
    is_logistic: bool  # trees give log-odds, and a deviance stands for each sum of squares
    loss_power: float  # of a typed loss, as which it grows with a residual; else 0
    columns: int
    rows: int  # the first so many rows are in use
    scratch_at: int
    stop_at: int
    rows_spent: int
    rows_allowed: int
    exhausted: bool
    work: int  # counted in nodes times rows, or what takes about as long
    jacobian_cost: int  # in evaluations
    fits_offset: bool
    keeps_values: bool
    keeps_adjoints: bool
    step_count: int
    steps: Annotated[list[int], MAX_NODES]  # the nodes that are functions
    slots: Annotated[list[Slot], MAX_NODES + 1]
    parameter_count: int  # the weights below, then the slope if it is fitted, then the offset
    weight_count: int
    weights: Annotated[list[int], MAX_NODES]  # the nodes whose weights are being fitted
    normal: Matrix  # the lower triangle of JᵀJ, with Jᵀr as one more row
    factor: Matrix
    solution: Vector
    saved: Vector
    programs: Annotated[list[Program], SPARE_OPCODES]
    registers: Annotated[list[Register], MAX_INSTRUCTIONS + 3]
    loss: Program
    form: Form


def new_scratch() -> NDArray[np.float32]:
    return aligned_zeros(_SCRATCH_COLUMNS, SCRATCH_STRIDE // FLOAT_BYTES)


def aligned_zeros(columns: int, length: int) -> NDArray[np.float32]:
    memory = np.zeros(columns * length + CACHE_LINE_FLOATS, np.float32)
    skip = -memory.ctypes.data // FLOAT_BYTES % CACHE_LINE_FLOATS
    return memory[skip : skip + columns * length].reshape(columns, length)


def lay_out_table(
    inputs: NDArray[np.float32],
    target: NDArray[np.float32],
    mask: NDArray[np.float32],
    statistics: NDArray[np.float32],
) -> NDArray[np.float32]:
    """Arrange `inputs[column, row]` as the kernel reads them, with `statistics[column, kind]`."""
    columns, rows = inputs.shape
    table = aligned_zeros(columns - ONES, CACHE_LINE_FLOATS + rows + -rows % ROW_MULTIPLE)
    table[-ONES:, :CACHE_LINE_FLOATS][:, -statistics.shape[1] :] = statistics
    body = table[:, CACHE_LINE_FLOATS:]
    body[0], body[MASK - ONES, :rows], body[TARGET - ONES, :rows] = 1, mask, target
    # Padding repeats a real row, so that it is never the only row where a formula is undefined.
    body[-ONES:, :rows], body[-ONES:, rows:] = inputs, inputs[:, :1]
    return table


def attach(workspace: Any, table: NDArray[np.float32], scratch: NDArray[np.float32]) -> None:
    """Point a workspace's record at arrays, which the caller keeps alive."""
    workspace["inputs_at"] = table[-ONES:, CACHE_LINE_FLOATS:].ctypes.data
    workspace["mask_at"] = table[MASK - ONES, CACHE_LINE_FLOATS:].ctypes.data
    workspace["target_at"] = table[TARGET - ONES, CACHE_LINE_FLOATS:].ctypes.data
    workspace["stride"], workspace["columns"] = table.strides[0], len(table) + ONES
    workspace["scratch_at"], workspace["fits_offset"] = scratch.ctypes.data, True


def as_column(values: NDArray[Any]) -> NDArray[np.float32]:
    """Lay out a target or a mask to stand in for the table's own."""
    column = aligned_zeros(1, len(values) + ROW_MULTIPLE).ravel()
    column[: len(values)] = values
    return column


@compiled
def mask_at(workspace: Workspace, row: int) -> int:
    return workspace.mask_at + row * FLOAT_BYTES


@compiled
def column_at(workspace: Workspace, column: int, row: int) -> int:
    return workspace.inputs_at + column * workspace.stride + row * FLOAT_BYTES


@compiled
def ones_at(workspace: Workspace) -> int:
    return column_at(workspace, ONES, 0)


@compiled
def cell(workspace: Workspace, column: int, row: int) -> float:
    """Read one row of a column, or one of its statistics."""
    value: float = read_float(column_at(workspace, column, row))
    return value


@compiled
def scratch_at(workspace: Workspace, column: int) -> int:
    return workspace.scratch_at + column * SCRATCH_STRIDE


@compiled
def padded(rows: int) -> int:
    return (rows + ROW_MULTIPLE - 1) & -ROW_MULTIPLE


@compiled
def afford(workspace: Workspace, rows: int) -> bool:
    """Charge for passing a formula over so many rows. After one refusal all are refused."""
    if workspace.rows_spent + rows > workspace.rows_allowed or read_flag(workspace.stop_at):
        workspace.exhausted = True
    if not workspace.exhausted:
        workspace.rows_spent += rows
    return not workspace.exhausted
