"""Levenberg-Marquardt on a tree's weights: the paper's trust-region local search."""

import math

from evopool_core.kernel.compiling import compiled, compiled_sum
from evopool_core.kernel.evaluation import squared_error
from evopool_core.kernel.jacobian import choose_parameters, linearise
from evopool_core.kernel.machine import Machine, afford
from evopool_core.kernel.trees import Tree
from evopool_core.kernel.weights import LINEAR

LEAST_DAMPING = 1e-6  # below this, float32's rounding in JᵀJ would decide the step
FIRST_DAMPING = 1e-3
CONVERGED_GAIN = 1e-5  # a share of the squared error


@compiled
def factorise(machine: Machine, damping: float) -> bool:
    """Take the Cholesky factor of JᵀJ with its diagonal damped. Tell whether there is one."""
    machine.work += machine.parameter_count**2 * (machine.parameter_count // 6 + 20)
    for row in range(machine.parameter_count):
        diagonal = machine.normal[row][row] * (1 + damping) + 1e-30
        diagonal -= solve_lower(machine, row, row)
        if not 0 < diagonal < math.inf:
            return False
        machine.factor[row][row] = 1 / math.sqrt(diagonal)  # inverted, to spare divisions
    return True


@compiled_sum
def solve_lower(machine: Machine, row: int, count: int) -> float:
    """Solve L z = normal[row] into factor[row], for the first `count` unknowns. Give z·z."""
    given, unknowns, squares = machine.normal[row], machine.factor[row], 0.0
    for unknown in range(count):
        lower, total = machine.factor[unknown], given[unknown]
        for known in range(unknown):
            total -= lower[known] * unknowns[known]
        total *= lower[unknown]
        unknowns[unknown] = total
        squares += total * total
    return squares


@compiled
def solve_upper(machine: Machine, row: int) -> None:
    """Solve Lᵀ x = factor[row] into `solution`."""
    solution = machine.solution
    for unknown in range(machine.parameter_count):
        solution[unknown] = machine.factor[row][unknown]
    for known in range(machine.parameter_count - 1, -1, -1):
        lower = machine.factor[known]
        value = solution[known] = solution[known] * lower[known]
        for unknown in range(known):
            solution[unknown] -= lower[unknown] * value


@compiled
def move_parameters(machine: Machine, tree: Tree, scale: float) -> None:
    """Add a multiple of `solution` to the parameters."""
    for parameter in range(machine.weight_count):
        tree.nodes[machine.weights[parameter]].weight += scale * machine.solution[parameter]
    if machine.parameter_count > machine.weight_count + 1:
        tree.slope += scale * machine.solution[machine.weight_count]
    tree.offset += scale * machine.solution[machine.parameter_count - 1]


@compiled
def _find_step(machine: Machine, damping: float) -> float:
    """Put the damped step in `solution`. Give the fall in squared error it promises, or NaN."""
    count = machine.parameter_count
    if not factorise(machine, damping):
        return math.nan
    gain = solve_lower(machine, count, count)
    solve_upper(machine, count)
    for parameter in range(count):
        gain += damping * machine.normal[parameter][parameter] * machine.solution[parameter] ** 2
    return gain


@compiled
def solve_linear_weights(machine: Machine, tree: Tree) -> float:
    """Set the offset and every term's coefficient to their best. Estimate the error that leaves."""
    if not afford(machine, (1 + machine.jacobian_cost) * machine.rows):
        return math.inf
    choose_parameters(machine, tree, LINEAR)
    before = linearise(machine, tree)
    after = before - _find_step(machine, LEAST_DAMPING)
    if not after < math.inf:
        return math.inf
    move_parameters(machine, tree, 1.0)
    return math.sqrt(max(after, 0.0) / machine.rows)


@compiled
def fit_weights(
    machine: Machine, tree: Tree, least_role: int, evaluations: int, wanted_error: float
) -> None:
    """Fit with at most so many evaluations of the residuals, and set the tree's error.

    Give up early once even the linearised tree falls well short of `wanted_error`.
    """
    if not afford(machine, (1 + machine.jacobian_cost) * machine.rows):
        return
    choose_parameters(machine, tree, least_role)
    squares, damping, moved = linearise(machine, tree), FIRST_DAMPING, False
    wanted_squares = wanted_error**2 * machine.rows
    for _ in range(evaluations - 1 if squares < math.inf else 0):
        if moved:
            if not afford(machine, machine.jacobian_cost * machine.rows):
                break
            linearise(machine, tree)
        promised = _find_step(machine, damping)
        tree.converged = promised < CONVERGED_GAIN * squares
        if tree.converged or squares - 2 * promised > wanted_squares:
            break
        trial = _try_step(machine, tree, squares) if promised < math.inf else math.inf
        moved = trial < squares
        if not moved:
            damping *= 10
        else:
            trusted = squares - trial > 0.5 * promised
            squares, damping = trial, max(damping * (0.1 if trusted else 1.0), LEAST_DAMPING)
    tree.error = math.sqrt(squares / machine.rows)


@compiled
def _try_step(machine: Machine, tree: Tree, squares: float) -> float:
    """Take the step if it lowers the squared error, and give the squared error that it led to."""
    if not afford(machine, machine.rows):
        return math.inf
    slope, offset = tree.slope, tree.offset
    for index in range(tree.count):
        machine.saved[index] = tree.nodes[index].weight
    move_parameters(machine, tree, 1.0)
    trial = squared_error(machine, tree)
    if not trial < squares:
        tree.slope, tree.offset = slope, offset
        for index in range(tree.count):
            tree.nodes[index].weight = machine.saved[index]
    return trial
