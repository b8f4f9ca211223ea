"""Removing the parts of a tree that buy least, or nothing at all."""

import math

from evopool_core.kernel.compiling import compiled
from evopool_core.kernel.jacobian import choose_parameters, linearise
from evopool_core.kernel.least_squares import (
    LEAST_DAMPING,
    factorise,
    move_parameters,
    solve_lower,
    solve_upper,
)
from evopool_core.kernel.nodes import FROZEN, NONLINEAR, NOWHERE, Tree
from evopool_core.kernel.opcodes import (
    CONSTANT,
    DIVIDE,
    MULTIPLY,
    SCALES_AS_SUM,
    SCALING,
    SUBTRACT,
)
from evopool_core.kernel.trees import append_node, append_subtree, first_operand, replace_subtree
from evopool_core.kernel.weights import is_term
from evopool_core.kernel.workspace import Workspace, afford
from evopool_core.neat.randomness import random_factor
from evopool_core.variation.breeder import Breeder


@compiled
def prune(breeder: Breeder, tree: Tree, noise: float) -> bool:
    """Remove the operand that is missed least for its size once the other weights make up for it.

    Holding weight j at zero adds w² / (JᵀJ)⁻¹[j, j] to the squared error, to second order.
    Each such cost is judged with a random factor of spread `noise`.
    """
    workspace = breeder.workspace
    if not afford(workspace, (1 + workspace.jacobian_cost) * workspace.rows):
        return False
    choose_parameters(workspace, tree, NONLINEAR)
    linearise(workspace, tree)
    if not factorise(workspace, LEAST_DAMPING):
        return False
    cheapest, least_cost = NOWHERE, math.inf
    for parameter in range(workspace.weight_count):
        node = tree.nodes[workspace.weights[parameter]]
        if node.vanishing != NOWHERE:
            cost = node.weight**2 / _variance(workspace, parameter) * random_factor(breeder, noise)
            cost /= tree.nodes[node.vanishing].span + 3
            if cost < least_cost:
                cheapest, least_cost = parameter, cost
    if cheapest == NOWHERE:
        return False
    node = tree.nodes[workspace.weights[cheapest]]
    scale = -node.weight / _variance(workspace, cheapest)
    solve_upper(workspace, workspace.parameter_count)
    move_parameters(workspace, tree, scale)
    _remove_operand(breeder, tree, node.vanishing)
    return True


@compiled
def _variance(workspace: Workspace, parameter: int) -> float:
    """Give one diagonal entry of (JᵀJ)⁻¹. `solve_upper` can then give its whole column."""
    count = workspace.parameter_count
    for other in range(count):
        workspace.normal[count][other] = other == parameter
    return solve_lower(workspace, count, count)


@compiled
def tidy(breeder: Breeder, tree: Tree) -> None:
    """Remove the constants that a weight or the offset already stands for."""
    index = 0
    while index < tree.count:
        node, count = tree.nodes[index], tree.count
        if node.span > 1 and node.role > FROZEN:
            first = first_operand(tree, index)
            left, right = tree.nodes[first].opcode, tree.nodes[index - 1].opcode
            if left == CONSTANT and right == CONSTANT:
                breeder.piece.count = 0
                append_node(breeder.piece, CONSTANT, node.weight, 0)
                replace_subtree(tree, index, breeder.piece)
            elif left == CONSTANT or right == CONSTANT:
                is_offset = SCALING[node.opcode] == SCALES_AS_SUM and is_term(tree, index)
                is_divisor = node.opcode == DIVIDE and right == CONSTANT
                constant = first if left == CONSTANT else index - 1
                if is_offset and breeder.workspace.form.count and breeder.workspace.fits_offset:
                    _add_to_offset(tree, constant)
                if is_offset or is_divisor or node.opcode == MULTIPLY:
                    _remove_operand(breeder, tree, constant)
        index = index + 1 if tree.count == count else 0


@compiled
def _add_to_offset(tree: Tree, index: int) -> None:
    """A form may bend its hole, and then no linear solve would bring a lost term back."""
    value, above = tree.nodes[index].weight, tree.nodes[index].parent
    while tree.nodes[above].role != FROZEN:
        is_subtracted = tree.nodes[above].opcode == SUBTRACT and index == above - 1
        value *= tree.nodes[above].weight * (-1 if is_subtracted else 1)
        index, above = above, tree.nodes[above].parent
    tree.nodes[above - 1].weight += value


@compiled
def _remove_operand(breeder: Breeder, tree: Tree, index: int) -> None:
    """Remove a term as if it were 0, or a factor as if it were just its weight."""
    operand, piece = tree.nodes[index], breeder.piece
    parent, is_last = tree.nodes[operand.parent], index == operand.parent - 1
    piece.count = 0
    append_subtree(piece, tree, index - operand.span if is_last else operand.parent - 1)
    kept = piece.nodes[piece.count - 1]
    kept.weight *= parent.weight
    if parent.opcode == MULTIPLY:
        kept.weight *= operand.weight
    elif parent.opcode == DIVIDE:
        kept.weight /= operand.weight
    elif parent.opcode == SUBTRACT and not is_last:
        kept.weight = -kept.weight
    replace_subtree(tree, operand.parent, piece)
