"""Runs the program of a user's function over a block of rows, with the built-in ones' loops."""

from evopool_core.kernel.compiling import compiled
from evopool_core.kernel.loops import apply_as_typed, multiply
from evopool_core.kernel.nodes import Operand, Program
from evopool_core.kernel.opcodes import FIRST_ON_REQUEST
from evopool_core.kernel.typed.tracing import FIRST_RESULT, LEFT, ONES, RIGHT
from evopool_core.kernel.workspace import OVERHEAD_ROWS, REGISTERS, Workspace, ones_at, scratch_at


@compiled
def set_arguments(
    workspace: Workspace, left: int, left_weight: float, right: int, right_weight: float
) -> None:
    """Point the first registers at weighted columns."""
    registers = workspace.registers
    registers[ONES].at, registers[ONES].weight = ones_at(workspace), 1.0
    registers[LEFT].at, registers[LEFT].weight = left, left_weight
    registers[RIGHT].at, registers[RIGHT].weight = right, right_weight


@compiled
def run(workspace: Workspace, program: Program, steps: int, rows: int) -> None:
    workspace.work += steps * (rows + OVERHEAD_ROWS)
    for step in range(steps):
        instruction, result = program.instructions[step], workspace.registers[FIRST_RESULT + step]
        result.at, result.weight = scratch_at(workspace, REGISTERS + step), 1.0
        left, left_weight = read(workspace, instruction.left)
        right, right_weight = read(workspace, instruction.right)
        apply_typed(instruction.opcode, result.at, left, left_weight, right, right_weight, rows)


@compiled
def apply_typed(
    opcode: int, out: int, left: int, left_weight: float, right: int, right_weight: float, rows: int
) -> None:
    """All callers share this one copy of the loops."""
    apply_as_typed(opcode, out, left, left_weight, right, right_weight, rows)


@compiled
def read(workspace: Workspace, operand: Operand) -> tuple[int, float]:
    register = workspace.registers[operand.register]
    return register.at, register.weight * operand.weight


@compiled
def apply_defined(workspace: Workspace, opcode: int, out: int, rows: int) -> None:
    """Write a defined function of the arguments that were set."""
    program = workspace.programs[opcode - FIRST_ON_REQUEST]
    run(workspace, program, program.value_steps, rows)
    _write_product(workspace, out, ones_at(workspace), 1.0, program.value, rows)


@compiled
def pass_adjoint_through(
    workspace: Workspace, opcode: int, adjoint: int, weight: float, left: int, right: int, rows: int
) -> None:
    """Write the adjoints of its operands. The left one's may take the place of its own."""
    program = workspace.programs[opcode - FIRST_ON_REQUEST]
    run(workspace, program, program.steps, rows)
    if right != left:
        _write_product(workspace, right, adjoint, weight, program.right_slope, rows)
    _write_product(workspace, left, adjoint, weight, program.left_slope, rows)


@compiled
def _write_product(
    workspace: Workspace, out: int, column: int, factor: float, operand: Operand, rows: int
) -> None:
    values, weight = read(workspace, operand)
    multiply(out, column, values, factor * weight, rows)
