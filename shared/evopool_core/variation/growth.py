"""Guided growth: of many small additions, take the one that the Jacobian says will help most.

Adding `gain * feature` at a node changes the predictions, to first order, by the gain times the
node's adjoint times the feature. What that can add to a refit of all the present weights is one
step of a Cholesky factorisation, at a small part of the cost of fitting the grown tree.
"""

from evopool_core.kernel.bounding.intervals import UNBOUNDED, bound_tree
from evopool_core.kernel.compiling import compiled
from evopool_core.kernel.evaluation import (
    KEEP_ADJOINTS,
    KEEP_NOTHING,
    evaluate_block,
    load,
    values_at,
)
from evopool_core.kernel.jacobian import choose_parameters, linearise_block, multiply_panel
from evopool_core.kernel.least_squares import factorise, move_parameters, solve_lower, solve_upper
from evopool_core.kernel.loops import ROW_MULTIPLE, multiply, sum_of_squares
from evopool_core.kernel.nodes import NONLINEAR, NOWHERE, Tree
from evopool_core.kernel.opcodes import ADD, CONSTANT, DIVIDE, EXP, LOG, MULTIPLY, POWER
from evopool_core.kernel.trees import (
    append_node,
    append_nodes,
    append_subtree,
    link,
    replace_subtree,
)
from evopool_core.kernel.typed.forms import open_root
from evopool_core.kernel.workspace import (
    ONES,
    PANEL,
    afford,
    column_at,
    padded,
    scratch_at,
)
from evopool_core.neat.randomness import below, chance, random_factor, random_sign
from evopool_core.variation import tuning
from evopool_core.variation.breeder import Breeder, Candidate
from evopool_core.variation.random_trees import append_feature, random_site


@compiled
def grow(breeder: Breeder, child: Tree, donor: Tree) -> None:
    workspace = breeder.workspace
    rows = min(padded(workspace.rows), tuning.GROWTH_ROWS)
    start = ROW_MULTIPLE * below(breeder, (padded(workspace.rows) - rows) // ROW_MULTIPLE + 1)
    candidates = breeder.settings.growth_candidates
    passes = 1 + workspace.jacobian_cost + candidates
    if not breeder.allowed[ADD] or not afford(workspace, passes * min(rows, workspace.rows)):
        return
    choose_parameters(workspace, child, NONLINEAR)
    load(workspace, child, KEEP_ADJOINTS)
    linearise_block(workspace, child, start, rows, False)
    _write_directions(breeder, child, donor, start, rows)
    first_row = workspace.parameter_count + 1
    multiply_panel(workspace, first_row, first_row + candidates, rows, False)
    if not factorise(workspace, tuning.GROWTH_DAMPING):
        return
    best, gain = _best_candidate(breeder, rows)
    if best != NOWHERE:
        # The present weights make way for the newcomer.
        solve_upper(workspace, first_row + best)
        move_parameters(workspace, child, -gain)
        _attach(breeder, child, breeder.candidates[best], gain)


@compiled
def _write_directions(breeder: Breeder, child: Tree, donor: Tree, start: int, rows: int) -> None:
    """Draw the candidates, and put the change that each would make in the panel."""
    workspace, allowed = breeder.workspace, breeder.allowed
    first_column = PANEL + workspace.parameter_count + 1
    candidates = breeder.settings.growth_candidates
    for number in range(candidates):
        candidate = breeder.candidates[number]
        site = (
            open_root(workspace.form, child)
            if chance(breeder, tuning.GROWS_AT_ROOT)
            else random_site(breeder, child)
        )
        candidate.site = site
        candidate.is_factor = allowed[MULTIPLY] > 0 and chance(breeder, tuning.AS_FACTOR)
        values, weight = column_at(workspace, ONES, 0), 1.0
        if candidate.is_factor:
            values, weight = values_at(workspace, site, start), child.nodes[site].weight
        direction = scratch_at(workspace, first_column + number)
        multiply(direction, workspace.slots[site].adjoint_at, values, weight, rows)
    # Only now may the features take the workspace over from the child.
    for number in range(candidates):
        feature = breeder.candidates[number].feature
        feature.count = 0
        if not breeder.candidates[number].is_factor and chance(breeder, tuning.AS_CONSTANT):
            append_node(feature, CONSTANT, 1.0, 0)
        else:
            append_feature(breeder, feature, donor if chance(breeder, 0.5) else child)
        link(feature)
        load(workspace, feature, KEEP_NOTHING)
        values = evaluate_block(workspace, feature, start, rows)
        direction = scratch_at(workspace, first_column + number)
        multiply(direction, direction, values, feature.nodes[feature.count - 1].weight, rows)


@compiled
def _best_candidate(breeder: Breeder, rows: int) -> tuple[int, float]:
    """Give the candidate that removes most error for its size, and its best gain."""
    workspace, count = breeder.workspace, breeder.workspace.parameter_count
    solve_lower(workspace, count, count)
    best, best_worth, best_gain = NOWHERE, 0.0, 0.0
    for number in range(breeder.settings.growth_candidates):
        row, candidate = count + 1 + number, breeder.candidates[number]
        length = sum_of_squares(scratch_at(workspace, PANEL + row), rows)
        novelty = length - solve_lower(workspace, row, count)
        agreement = workspace.normal[row][count]
        for parameter in range(count):
            agreement -= workspace.factor[row][parameter] * workspace.factor[count][parameter]
        added_size = candidate.feature.count + tuning.JOINT_SIZE + candidate.is_factor
        worth = agreement**2 / novelty / added_size
        is_best = novelty > tuning.GROWTH_DAMPING * length and worth > best_worth
        if is_best and breeder.avoids_poles:
            is_best = bound_tree(workspace, candidate.feature) != UNBOUNDED
        if is_best:
            best, best_worth, best_gain = number, worth, agreement / novelty
    return best, best_gain


@compiled
def _attach(breeder: Breeder, child: Tree, candidate: Candidate, gain: float) -> None:
    """A factor takes one of the forms that are 1 + gain*feature to first order."""
    piece, feature, allowed = breeder.piece, candidate.feature, breeder.allowed
    piece.count = 0
    append_subtree(piece, child, candidate.site)
    append_nodes(piece, feature, 0, feature.count)
    top = piece.nodes[piece.count - 1]
    top.weight *= gain
    joint = MULTIPLY if candidate.is_factor else ADD
    if joint == MULTIPLY and top.opcode == LOG and allowed[POWER]:
        top.opcode = CONSTANT  # exp(gain*log(x)) is x**gain
        append_node(piece, POWER, 1.0, 0)
    elif joint == MULTIPLY and allowed[EXP] and chance(breeder, tuning.AS_EXPONENTIAL):
        append_node(piece, EXP, 1.0, 0)
    elif joint == MULTIPLY:
        exponent = 1.0
        if allowed[POWER] and chance(breeder, tuning.AS_POWER):
            exponent = random_sign(breeder) * random_factor(breeder, tuning.EXPONENT_SPREAD)
        elif allowed[DIVIDE] and chance(breeder, tuning.AS_DIVISOR):
            joint, top.weight = DIVIDE, -top.weight
        top.weight /= exponent
        append_node(piece, CONSTANT, 1.0, 0)
        append_node(piece, ADD, 1.0, 0)
        if exponent != 1:
            append_node(piece, CONSTANT, exponent, 0)
            append_node(piece, POWER, 1.0, 0)
    append_node(piece, joint, 1.0, 0)
    replace_subtree(child, candidate.site, piece)
