"""Random trees, and random parts of trees. All append to a tree that the caller then links."""

from evopool_core.kernel.compiling import compiled
from evopool_core.kernel.opcodes import (
    ADD,
    ARITY,
    COLUMN,
    CONSTANT,
    DIVIDE,
    DOES_NOT_SCALE,
    FIRST_FUNCTION,
    IS_PERIODIC,
    LOG,
    MULTIPLY,
    POWER,
    SCALING,
    SQUARE,
)
from evopool_core.kernel.trees import NOWHERE, Tree, append_node, append_subtree
from evopool_core.kernel.workspace import SCALE, SPREAD, cell
from evopool_core.neat.randomness import below, chance, random_factor, random_sign, uniform
from evopool_core.regression.evolution.state import Search

ANY_OPERANDS = 0
LARGEST_BORROWED_FEATURE = 9
# How often a feature is each of these.
BORROWED, RECIPROCAL, BENT, LOGARITHMIC, MULTIPLIED, SQUARED = 0.35, 0.08, 0.3, 0.08, 0.27, 0.15
IN_RADIANS, OF_TWO_COLUMNS = 0.3, 0.55  # how often a wave is


@compiled
def operand_count(opcode: int) -> int:
    """A power has one: its exponent is a fitted number, which variation never replaces."""
    return 1 if opcode == POWER else int(ARITY[opcode])


@compiled
def random_function(search: Search, operands: int) -> int:
    """Draw an allowed function with so many operands, or give NOWHERE if there is none."""
    count = 0
    for opcode in range(FIRST_FUNCTION, len(ARITY)):
        if search.rules.allowed[opcode] and operands in (ANY_OPERANDS, operand_count(opcode)):
            search.choices[count] = opcode
            count += 1
    return search.choices[below(search, count)] if count else NOWHERE


@compiled
def random_site(search: Search, tree: Tree) -> int:
    """Draw any node but an exponent."""
    site = below(search, tree.count)
    is_exponent = site + 1 < tree.count and tree.nodes[site + 1].opcode == POWER
    return site + is_exponent


@compiled
def append_column(search: Search, tree: Tree) -> None:
    append_node(tree, COLUMN, 1.0, below(search, search.workspace.columns))


@compiled
def append_function(search: Search, tree: Tree, opcode: int) -> None:
    """Apply a function to the operands that `tree` ends with."""
    if opcode == POWER:
        append_node(tree, CONSTANT, random_sign(search) * random_factor(search, 1.5), 0)
    if opcode != NOWHERE:
        append_node(tree, opcode, 1.0, 0)


@compiled
def append_random_tree(search: Search, tree: Tree, levels: int, full: bool) -> None:
    """Koza's full method, or his grow method with even odds of a leaf below the root."""
    # A stack of pairs: a function that waits for operands, and how many it still lacks.
    waiting, height = search.pending, 0
    while True:
        if height + 1 < levels and (full or height == 0 or chance(search, 0.5)):
            opcode = random_function(search, ANY_OPERANDS)
            waiting[2 * height], waiting[2 * height + 1] = opcode, operand_count(opcode)
            height += 1
            continue
        append_column(search, tree)
        while height > 0 and waiting[2 * height - 1] == 1:
            height -= 1
            append_function(search, tree, waiting[2 * height])
        if height == 0:
            return
        waiting[2 * height - 1] -= 1


@compiled
def append_feature(search: Search, tree: Tree, donor: Tree) -> None:
    """Append a small expression that may be worth adding to a formula, or multiplying into it."""
    allowed = search.rules.allowed
    is_reciprocal = allowed[DIVIDE] > 0 and chance(search, RECIPROCAL)
    if is_reciprocal:
        append_node(tree, CONSTANT, 1.0, 0)
    borrowed = random_site(search, donor)
    node = donor.nodes[borrowed]
    if chance(search, BORROWED) and node.span <= LARGEST_BORROWED_FEATURE:
        append_subtree(tree, donor, borrowed)
        if node.span == 1:
            tree.nodes[tree.count - 1].weight = 1.0
    else:
        append_column(search, tree)
    if is_reciprocal:
        append_function(search, tree, DIVIDE)
    kind = uniform(search)
    if kind < BENT:
        _append_bend(search, tree, random_function(search, 1))
    elif kind < BENT + LOGARITHMIC and allowed[LOG]:
        append_function(search, tree, LOG)
    if chance(search, MULTIPLIED):
        for _ in range(3):
            opcode = MULTIPLY if chance(search, 0.6) else DIVIDE
            if allowed[opcode]:
                append_column(search, tree)
                append_function(search, tree, opcode)
            if not chance(search, MULTIPLIED):
                break
        if allowed[SQUARE] and chance(search, SQUARED):
            append_function(search, tree, SQUARE)


@compiled
def _append_bend(search: Search, tree: Tree, opcode: int) -> None:
    """Apply a function, first moving a bare column to where the function has something to show."""
    if opcode == NOWHERE:
        return
    workspace, operand = search.workspace, tree.nodes[tree.count - 1]
    if IS_PERIODIC[opcode] and operand.opcode == COLUMN and chance(search, IN_RADIANS):
        _append_wave_in_radians(search, tree, opcode)
        return
    if SCALING[opcode] == DOES_NOT_SCALE:
        operand.weight *= random_sign(search) * random_factor(search, 2.0)
    if operand.opcode == COLUMN:
        operand.weight /= cell(workspace, operand.column, SPREAD)
        if search.rules.allowed[ADD] and chance(search, 0.5):
            centre = cell(workspace, operand.column, below(search, workspace.rows))
            append_node(tree, CONSTANT, -operand.weight * centre, 0)
            append_function(search, tree, ADD)
    append_function(search, tree, opcode)


@compiled
def _append_wave_in_radians(search: Search, tree: Tree, opcode: int) -> None:
    """Take a column in the user's units for an angle, or its difference or product with another."""
    workspace, operand = search.workspace, tree.nodes[tree.count - 1]
    operand.weight = cell(workspace, operand.column, SCALE)
    joint = ADD if chance(search, 0.5) else MULTIPLY
    if search.rules.allowed[joint] and chance(search, OF_TWO_COLUMNS):
        other = below(search, workspace.columns)
        append_node(tree, COLUMN, -cell(workspace, other, SCALE), other)
        append_function(search, tree, joint)
    append_function(search, tree, opcode)
