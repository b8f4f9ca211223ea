"""Levenberg-Marquardt on a tree's weights: the paper's trust-region local search."""

import math

from evopool_core.kernel.compiling import compiled, compiled_sum
from evopool_core.kernel.evaluation import squared_error
from evopool_core.kernel.jacobian import choose_parameters, linearise
from evopool_core.kernel.machine import Machine, afford
from evopool_core.kernel.trees import Tree
from evopool_core.kernel.weights import LINEAR, NONLINEAR

LEAST_DAMPING = 1e-6  # below this, float32's rounding in JᵀJ would decide the step
FIRST_DAMPING = 1e-3
TRUSTED_GAIN = 0.5  # a share of what a step promised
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
    squares, damping, is_stale = linearise(machine, tree), FIRST_DAMPING, False
    wanted_squares = wanted_error**2 * machine.rows
    for _ in range(evaluations - 1 if squares < math.inf else 0):
        if is_stale:
            if not afford(machine, machine.jacobian_cost * machine.rows):
                break
            choose_parameters(machine, tree, least_role)
            linearise(machine, tree)
        promised = _find_step(machine, damping)
        tree.converged = promised < CONVERGED_GAIN * squares
        if tree.converged or squares - 2 * promised > wanted_squares:
            break
        trusted, projects = squares - TRUSTED_GAIN * promised, least_role == NONLINEAR
        trial = math.inf
        if promised < math.inf:
            trial = _try_step(machine, tree, squares, trusted if projects else math.inf)
        is_stale = trial < squares or projects
        if trial < squares:
            squares, damping = trial, max(damping * (0.1 if trial < trusted else 1), LEAST_DAMPING)
        else:
            damping *= 10
    tree.error = math.sqrt(squares / machine.rows)


@compiled
def _try_step(machine: Machine, tree: Tree, squares: float, good_enough: float) -> float:
    """Take the step if it lowers the squared error, and give the squared error that it led to.

    If that is not `good_enough`, the linear weights are solved anew: in `a*exp(b/x)`, no straight
    step in `a` can keep up with one in `b`.
    """
    if not afford(machine, machine.rows):
        return math.inf
    slope, offset = tree.slope, tree.offset
    for index in range(tree.count):
        machine.saved[index] = tree.nodes[index].weight
    move_parameters(machine, tree, 1.0)
    trial = squared_error(machine, tree)
    if good_enough < trial < math.inf:
        is_gain = solve_linear_weights(machine, tree) ** 2 * machine.rows < squares
        is_measured = is_gain and afford(machine, machine.rows)
        trial = squared_error(machine, tree) if is_measured else math.inf
    if not trial < squares:
        tree.slope, tree.offset = slope, offset
        for index in range(tree.count):
            tree.nodes[index].weight = machine.saved[index]
    return trial
