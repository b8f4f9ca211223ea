"""A loss that the user typed, as a program of the target and the residual."""

from typing import Any

from numba import types

from evopool_core.kernel import elementary
from evopool_core.kernel.compiling import compiled
from evopool_core.kernel.emitting import Address, Integer, Real, emitted
from evopool_core.kernel.lanes import Lanes, Position, broadcast, for_rows
from evopool_core.kernel.loops import REGISTER_WIDTH, ROW_MULTIPLE, write_residuals
from evopool_core.kernel.typed.programs import read, run, set_arguments
from evopool_core.kernel.typed.steps import loss_step
from evopool_core.kernel.workspace import ROW_FACTORS, Workspace, ones_at, scratch_at

STEP_NODES = 4  # writing a step costs as much work as so many nodes


@compiled
def loss_of_block(
    workspace: Workspace,
    out: int,
    target: int,
    mask: int,
    values: int,
    slope: float,
    offset: float,
    rows: int,
) -> float:
    """Sum the deviances. For a fit, also write the residuals and row factors of its step."""
    program, is_fitted = workspace.loss, workspace.keeps_values
    write_residuals(out, target, ones_at(workspace), values, slope, offset, rows)
    set_arguments(workspace, target, 1.0, out, 1.0)
    run(workspace, program, program.steps if is_fitted else program.value_steps, rows)
    losses, loss_weight = read(workspace, program.value)
    total: float = weighted_sum(mask, losses, loss_weight, rows)
    if is_fitted:
        workspace.work += STEP_NODES * rows
        slopes, slope_weight = read(workspace, program.right_slope)
        usual = total / weighted_sum(mask, ones_at(workspace), 1.0, rows)
        factors = scratch_at(workspace, ROW_FACTORS)
        write_loss_step(out, factors, mask, losses, loss_weight, slopes, slope_weight, usual, rows)
    return total


@compiled
def as_squares(workspace: Workspace, total: float) -> float:
    """Give the sum of squares that stands for a total loss, so that errors grow as residuals do."""
    if not workspace.loss_power:
        return total
    squares: float = workspace.rows * abs(total / workspace.rows) ** (2 / workspace.loss_power)
    return squares


@compiled
def rescale_normal(workspace: Workspace, total: float) -> None:
    """Make the normal equations promise their gains in `as_squares`."""
    if workspace.loss_power and total > 0:
        factor = 2 / workspace.loss_power * as_squares(workspace, total) / total
        for row in range(workspace.parameter_count + 1):
            for column in range(row + 1):
                workspace.normal[row][column] *= factor


@emitted(types.float64)
def weighted_sum(builder: Any, mask: Address, column: Address, weight: Real, rows: Integer) -> Any:
    """Sum a column times the squares of the mask. A row that is masked out may hold anything."""

    def body(at: Position) -> list[Lanes]:
        root = at.load(mask)
        return [elementary.where(root > 0, root * root * at.load_weighted(column, weight), 0)]

    return for_rows(builder, rows, ROW_MULTIPLE, body)[0]


@emitted()
def write_loss_step(
    builder: Any,
    residuals: Address,
    factors: Address,
    mask: Address,
    losses: Address,
    loss_weight: Real,
    slopes: Address,
    slope_weight: Real,
    usual: Real,
    rows: Integer,
) -> None:
    """Replace plain residuals by those of `loss_step`, and write its factors."""

    def body(at: Position) -> None:
        loss, slope = at.load_weighted(losses, loss_weight), at.load_weighted(slopes, slope_weight)
        mean, root = broadcast(builder, usual, at.width), at.load(mask)
        step = loss_step(elementary, at.load(residuals), loss, slope, mean)
        for address, lanes in zip((residuals, factors), step, strict=True):
            at.store(address, elementary.where(root > 0, root * lanes, 0))

    for_rows(builder, rows, 2 * REGISTER_WIDTH, body)
