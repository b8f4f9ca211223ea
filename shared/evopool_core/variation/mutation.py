"""Blind mutations of a copy of the parent. New nodes start with a weight of 1."""

from evopool_core.kernel.compiling import compiled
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
from evopool_core.kernel.trees import (
    NOWHERE,
    Tree,
    append_node,
    append_subtree,
    first_operand,
    replace_subtree,
)
from evopool_core.kernel.weights import NONLINEAR, is_term
from evopool_core.neat.randomness import below, chance, random_factor, random_sign
from evopool_core.regression.evolution.state import Search
from evopool_core.variation.random_trees import (
    ANY_OPERANDS,
    append_column,
    append_feature,
    append_function,
    append_random_tree,
    operand_count,
    random_function,
    random_site,
)

NEW_SUBTREE_LEVELS = 3


@compiled
def replace_by_random_subtree(search: Search, child: Tree) -> None:
    search.piece.count = 0
    append_random_tree(search, search.piece, 1 + below(search, NEW_SUBTREE_LEVELS), False)
    replace_subtree(child, random_site(search, child), search.piece)


@compiled
def change_node(search: Search, child: Tree) -> None:
    site, piece = random_site(search, child), search.piece
    node = child.nodes[site]
    operands = operand_count(node.opcode)
    if operands == 0:
        node.opcode, node.column = COLUMN, below(search, search.workspace.columns)
        return
    opcode = random_function(search, operands)
    if opcode != NOWHERE:
        piece.count = 0
        append_subtree(piece, child, first_operand(child, site))
        if operands == 2:
            append_subtree(piece, child, site - 1)
        append_function(search, piece, opcode)
        piece.nodes[piece.count - 1].weight = node.weight
        replace_subtree(child, site, piece)


@compiled
def insert_node(search: Search, child: Tree) -> None:
    site, piece = random_site(search, child), search.piece
    opcode = random_function(search, 2 if chance(search, 0.5) else ANY_OPERANDS)
    if opcode != NOWHERE:
        piece.count = 0
        append_subtree(piece, child, site)
        if operand_count(opcode) == 2:
            append_column(search, piece)
        append_function(search, piece, opcode)
        replace_subtree(child, site, piece)


@compiled
def remove_node(search: Search, child: Tree) -> None:
    """Put one of a function's operands in its place."""
    site = random_site(search, child)
    if child.nodes[site].span == 1:
        site = child.nodes[site].parent
    if site != NOWHERE:
        node, piece = child.nodes[site], search.piece
        keeps_last = operand_count(node.opcode) == 2 and chance(search, 0.5)
        piece.count = 0
        append_subtree(piece, child, site - 1 if keeps_last else first_operand(child, site))
        piece.nodes[piece.count - 1].weight *= node.weight
        replace_subtree(child, site, piece)


@compiled
def raise_to_power(search: Search, child: Tree) -> None:
    """An exponent of 1 changes nothing at first, and local search takes it from there."""
    if search.rules.allowed[POWER]:
        site, piece = random_site(search, child), search.piece
        piece.count = 0
        append_subtree(piece, child, site)
        append_node(piece, CONSTANT, 1.0, 0)
        append_node(piece, POWER, 1.0, 0)
        replace_subtree(child, site, piece)


@compiled
def round_exponent(search: Search, child: Tree) -> None:
    """Write a power as the nearest of a root, its base and a square, or the reciprocal of one."""
    site, powers, piece, allowed = NOWHERE, 0, search.piece, search.rules.allowed
    for index in range(child.count):
        powers += child.nodes[index].opcode == POWER
        if child.nodes[index].opcode == POWER and below(search, powers) == 0:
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
    opcode = SQUARE_ROOT if abs(exponent) < 0.7 else SQUARE if abs(exponent) > 1.4 else NOWHERE
    append_function(search, piece, opcode if opcode != NOWHERE and allowed[opcode] else NOWHERE)
    append_function(search, piece, DIVIDE if is_reciprocal else NOWHERE)
    piece.nodes[piece.count - 1].weight *= node.weight
    replace_subtree(child, site, piece)


@compiled
def add_term(search: Search, child: Tree, donor: Tree) -> None:
    """Add a term of the donor's, or a new one."""
    if search.rules.allowed[ADD]:
        piece, term = search.piece, random_site(search, donor)
        while not is_term(donor, term):
            term = donor.nodes[term].parent
        piece.count = 0
        append_subtree(piece, child, child.count - 1)
        if chance(search, 0.7) and donor.nodes[term].span < 48:
            append_subtree(piece, donor, term)
        else:
            append_feature(search, piece, donor)
        append_function(search, piece, ADD)
        replace_subtree(child, child.count - 1, piece)


@compiled
def shake_weight(search: Search, child: Tree) -> None:
    """Throw one weight far enough for local search to find another minimum."""
    for _ in range(child.count):
        node = child.nodes[below(search, child.count)]
        if node.role == NONLINEAR:
            node.weight *= random_factor(search, 2.0)
            node.weight *= random_sign(search) if chance(search, 0.3) else 1.0
            return
