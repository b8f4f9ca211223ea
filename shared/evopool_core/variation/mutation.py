"""Blind mutations of a copy of the parent. New nodes start with a weight of 1."""

from evopool_core.kernel.compiling import compiled
from evopool_core.kernel.nodes import FROZEN, NONLINEAR, NOWHERE, Tree
from evopool_core.kernel.opcodes import (
    ADD,
    COLUMN,
    CONSTANT,
    DIVIDE,
    MULTIPLY,
    POWER,
    SCALES_AS_PRODUCT,
    SCALING,
    SQUARE,
    SQUARE_ROOT,
)
from evopool_core.kernel.trees import append_node, append_subtree, first_operand, replace_subtree
from evopool_core.kernel.typed.forms import open_root
from evopool_core.kernel.weights import is_term
from evopool_core.neat.randomness import below, chance, random_factor, random_sign
from evopool_core.variation import tuning
from evopool_core.variation.breeder import Breeder
from evopool_core.variation.random_trees import (
    ANY_OPERANDS,
    append_column,
    append_feature,
    append_function,
    append_random_tree,
    operand_count,
    random_column,
    random_function,
    random_site,
)


@compiled
def replace_by_random_subtree(breeder: Breeder, child: Tree) -> None:
    breeder.piece.count = 0
    append_random_tree(breeder, breeder.piece, 1 + below(breeder, tuning.NEW_SUBTREE_LEVELS), False)
    replace_subtree(child, random_site(breeder, child), breeder.piece)


@compiled
def change_node(breeder: Breeder, child: Tree) -> None:
    site, piece = random_site(breeder, child), breeder.piece
    node = child.nodes[site]
    operands = operand_count(node.opcode)
    if operands == 0:
        node.opcode, node.column = COLUMN, random_column(breeder)
        return
    opcode = random_function(breeder, operands)
    if opcode != NOWHERE:
        piece.count = 0
        append_subtree(piece, child, first_operand(child, site))
        if operands == 2:
            append_subtree(piece, child, site - 1)
        append_function(breeder, piece, opcode)
        piece.nodes[piece.count - 1].weight = node.weight
        replace_subtree(child, site, piece)


@compiled
def insert_node(breeder: Breeder, child: Tree) -> None:
    site, piece = random_site(breeder, child), breeder.piece
    opcode = random_function(breeder, 2 if chance(breeder, 0.5) else ANY_OPERANDS)
    if opcode != NOWHERE:
        piece.count = 0
        append_subtree(piece, child, site)
        if operand_count(opcode) == 2:
            append_column(breeder, piece)
        append_function(breeder, piece, opcode)
        replace_subtree(child, site, piece)


@compiled
def remove_node(breeder: Breeder, child: Tree) -> None:
    """Put one of a function's operands in its place."""
    site = random_site(breeder, child)
    if child.nodes[site].span == 1:
        site = child.nodes[site].parent
    if site != NOWHERE and child.nodes[site].role != FROZEN:
        node, piece = child.nodes[site], breeder.piece
        keeps_last = operand_count(node.opcode) == 2 and chance(breeder, 0.5)
        piece.count = 0
        append_subtree(piece, child, site - 1 if keeps_last else first_operand(child, site))
        piece.nodes[piece.count - 1].weight *= node.weight
        replace_subtree(child, site, piece)


@compiled
def raise_to_power(breeder: Breeder, child: Tree) -> None:
    """An exponent of 1 changes nothing at first, and local search takes it from there."""
    if breeder.allowed[POWER]:
        site, piece = random_site(breeder, child), breeder.piece
        piece.count = 0
        append_subtree(piece, child, site)
        append_node(piece, CONSTANT, 1.0, 0)
        append_node(piece, POWER, 1.0, 0)
        replace_subtree(child, site, piece)


@compiled
def round_exponent(breeder: Breeder, child: Tree) -> None:
    """Write a power as the nearest of a root, its base and a square, or the reciprocal of one."""
    site, powers, piece, allowed = NOWHERE, 0, breeder.piece, breeder.allowed
    root = open_root(breeder.workspace.form, child)
    for index in range(root + 1 - child.nodes[root].span, root + 1):
        powers += child.nodes[index].opcode == POWER
        if child.nodes[index].opcode == POWER and below(breeder, powers) == 0:
            site = index
    if site == NOWHERE:
        return
    exponent, piece.count = child.nodes[site - 1].weight, 0
    is_reciprocal, node = exponent < 0 and allowed[DIVIDE] > 0, child.nodes[site]
    parent = child.nodes[site if node.parent == NOWHERE else node.parent]
    is_right_factor = node.parent == site + 1 and SCALING[parent.opcode] == SCALES_AS_PRODUCT
    if is_reciprocal and is_right_factor and allowed[MULTIPLY]:
        parent.opcode, is_reciprocal = MULTIPLY + DIVIDE - parent.opcode, False
        node.weight = 1 / node.weight
    if is_reciprocal:
        append_node(piece, CONSTANT, 1.0, 0)
    append_subtree(piece, child, first_operand(child, site))
    opcode = SQUARE_ROOT if abs(exponent) < tuning.ROOT_BELOW else NOWHERE
    opcode = SQUARE if abs(exponent) > tuning.SQUARE_ABOVE else opcode
    append_function(breeder, piece, opcode if opcode != NOWHERE and allowed[opcode] else NOWHERE)
    append_function(breeder, piece, DIVIDE if is_reciprocal else NOWHERE)
    piece.nodes[piece.count - 1].weight *= node.weight
    replace_subtree(child, site, piece)


@compiled
def add_term(breeder: Breeder, child: Tree, donor: Tree) -> None:
    """Add a term of the donor's, or a new one."""
    if breeder.allowed[ADD]:
        piece, term = breeder.piece, random_site(breeder, donor)
        while not is_term(donor, term):
            term = donor.nodes[term].parent
        root, piece.count = open_root(breeder.workspace.form, child), 0
        append_subtree(piece, child, root)
        if (
            chance(breeder, tuning.BORROWED_TERM)
            and donor.nodes[term].span <= tuning.LARGEST_BORROWED_TERM
        ):
            append_subtree(piece, donor, term)
        else:
            append_feature(breeder, piece, donor)
        append_function(breeder, piece, ADD)
        replace_subtree(child, root, piece)


@compiled
def shake_weight(breeder: Breeder, child: Tree) -> None:
    """Throw one weight far enough for local search to find another minimum."""
    for _ in range(child.count):
        node = child.nodes[below(breeder, child.count)]
        if node.role == NONLINEAR:
            node.weight *= random_factor(breeder, tuning.WEIGHT_SPREAD)
            node.weight *= random_sign(breeder) if chance(breeder, tuning.SIGN_FLIP) else 1.0
            return
