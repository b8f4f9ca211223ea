"""Levenberg-Marquardt on a tree's weights: the paper's trust-region local search."""

import math

from evopool_core.kernel.compiling import compiled, compiled_sum
from evopool_core.kernel.evaluation import squared_error
from evopool_core.kernel.jacobian import choose_parameters, linearise
from evopool_core.kernel.nodes import LINEAR, NONLINEAR, Tree
from evopool_core.kernel.typed.forms import follow_leaders
from evopool_core.kernel.workspace import Workspace, afford

LEAST_DAMPING = 1e-6  # below this, float32's rounding in JᵀJ would decide the step
FIRST_DAMPING = 1e-3
TRUSTED_GAIN = 0.5  # a share of what a step promised
CONVERGED_GAIN = 1e-5  # a share of the squared error


@compiled
def factorise(workspace: Workspace, damping: float) -> bool:
    """Take the Cholesky factor of JᵀJ with its diagonal damped. Tell whether there is one."""
    workspace.work += workspace.parameter_count**2 * (workspace.parameter_count // 6 + 20)
    for row in range(workspace.parameter_count):
        diagonal = workspace.normal[row][row] * (1 + damping) + 1e-30
        diagonal -= solve_lower(workspace, row, row)
        if not 0 < diagonal < math.inf:
            return False
        workspace.factor[row][row] = 1 / math.sqrt(diagonal)  # inverted, to spare divisions
    return True


@compiled_sum
def solve_lower(workspace: Workspace, row: int, count: int) -> float:
    """Solve L z = normal[row] into factor[row], for the first `count` unknowns. Give z·z."""
    given, unknowns, squares = workspace.normal[row], workspace.factor[row], 0.0
    for unknown in range(count):
        lower, total = workspace.factor[unknown], given[unknown]
        for known in range(unknown):
            total -= lower[known] * unknowns[known]
        total *= lower[unknown]
        unknowns[unknown] = total
        squares += total * total
    return squares


@compiled
def solve_upper(workspace: Workspace, row: int) -> None:
    """Solve Lᵀ x = factor[row] into `solution`."""
    solution = workspace.solution
    for unknown in range(workspace.parameter_count):
        solution[unknown] = workspace.factor[row][unknown]
    for known in range(workspace.parameter_count - 1, -1, -1):
        lower = workspace.factor[known]
        value = solution[known] = solution[known] * lower[known]
        for unknown in range(known):
            solution[unknown] -= lower[unknown] * value


@compiled
def move_parameters(workspace: Workspace, tree: Tree, scale: float) -> None:
    """Add a multiple of `solution` to the parameters."""
    for parameter in range(workspace.weight_count):
        tree.nodes[workspace.weights[parameter]].weight += scale * workspace.solution[parameter]
    if workspace.parameter_count > workspace.weight_count + 1:
        tree.slope += scale * workspace.solution[workspace.weight_count]
    tree.offset += scale * workspace.solution[workspace.parameter_count - 1]
    if workspace.form.count:
        follow_leaders(tree)


@compiled
def _find_step(workspace: Workspace, damping: float) -> float:
    """Put the damped step in `solution`. Give the fall in squared error it promises, or NaN."""
    count = workspace.parameter_count
    if not factorise(workspace, damping):
        return math.nan
    gain = solve_lower(workspace, count, count)
    solve_upper(workspace, count)
    for parameter in range(count):
        gain += (
            damping * workspace.normal[parameter][parameter] * workspace.solution[parameter] ** 2
        )
    return gain


@compiled
def solve_linear_weights(workspace: Workspace, tree: Tree) -> float:
    """Set the offset and every term's coefficient to their best. Estimate the error that leaves."""
    if not afford(workspace, (1 + workspace.jacobian_cost) * workspace.rows):
        return math.inf
    choose_parameters(workspace, tree, LINEAR)
    before = linearise(workspace, tree)
    after = before - _find_step(workspace, LEAST_DAMPING)
    if not after < math.inf:
        return math.inf
    move_parameters(workspace, tree, 1.0)
    return math.sqrt(max(after, 0.0) / workspace.rows)


@compiled
def fit_weights(
    workspace: Workspace, tree: Tree, least_role: int, evaluations: int, wanted_error: float
) -> None:
    """Fit with at most so many evaluations of the residuals, and set the tree's error.

    Give up early once even the linearised tree falls well short of `wanted_error`.
    """
    if not afford(workspace, (1 + workspace.jacobian_cost) * workspace.rows):
        return
    choose_parameters(workspace, tree, least_role)
    squares, damping, is_stale = linearise(workspace, tree), FIRST_DAMPING, False
    wanted_squares = wanted_error**2 * workspace.rows
    for _ in range(evaluations - 1 if squares < math.inf else 0):
        if is_stale:
            if not afford(workspace, workspace.jacobian_cost * workspace.rows):
                break
            choose_parameters(workspace, tree, least_role)
            linearise(workspace, tree)
        promised = _find_step(workspace, damping)
        tree.converged = promised < CONVERGED_GAIN * squares
        if tree.converged or squares - 2 * promised > wanted_squares:
            break
        trusted, projects = squares - TRUSTED_GAIN * promised, least_role == NONLINEAR
        trial = math.inf
        if promised < math.inf:
            trial = _try_step(workspace, tree, squares, trusted if projects else math.inf)
        is_stale = trial < squares or projects
        if trial < squares:
            squares, damping = trial, max(damping * (0.1 if trial < trusted else 1), LEAST_DAMPING)
        else:
            damping *= 10
    tree.error = math.sqrt(squares / workspace.rows)


@compiled
def _try_step(workspace: Workspace, tree: Tree, squares: float, good_enough: float) -> float:
    """Take the step if it lowers the squared error, and give the squared error that it led to.

    If that is not `good_enough`, the linear weights are solved anew: in `a*exp(b/x)`, no straight
    step in `a` can keep up with one in `b`.
    """
    if not afford(workspace, workspace.rows):
        return math.inf
    slope, offset = tree.slope, tree.offset
    for index in range(tree.count):
        workspace.saved[index] = tree.nodes[index].weight
    move_parameters(workspace, tree, 1.0)
    trial = squared_error(workspace, tree)
    if good_enough < trial < math.inf:
        is_gain = solve_linear_weights(workspace, tree) ** 2 * workspace.rows < squares
        is_measured = is_gain and afford(workspace, workspace.rows)
        trial = squared_error(workspace, tree) if is_measured else math.inf
    if not trial < squares:
        tree.slope, tree.offset = slope, offset
        for index in range(tree.count):
            tree.nodes[index].weight = workspace.saved[index]
    return trial
