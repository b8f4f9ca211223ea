"""Random trees, and random parts of trees. Whoever appends to a tree must then link it."""

import math

from evopool_core.kernel.compiling import compiled
from evopool_core.kernel.nodes import HOLE, NOWHERE, Tree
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
from evopool_core.kernel.records import word_code
from evopool_core.kernel.trees import append_node, append_subtree, link
from evopool_core.kernel.typed.forms import open_root
from evopool_core.kernel.workspace import SCALE, SPREAD, cell
from evopool_core.neat.randomness import below, chance, random_factor, random_sign, uniform
from evopool_core.variation import tuning
from evopool_core.variation.breeder import Breeder
from evopool_core.variation.settings import VariationSettings

ANY_OPERANDS = 0
FULL_TREES = word_code(VariationSettings, "initial_trees", "full")


@compiled
def operand_count(opcode: int) -> int:
    """A power has one: its exponent is a fitted number, which variation never replaces.

    Where no function could be drawn, one operand stands in its place.
    """
    return 1 if opcode in (POWER, NOWHERE) else int(ARITY[opcode])


@compiled
def random_function(breeder: Breeder, operands: int) -> int:
    """Draw an allowed function with so many operands, or give NOWHERE if there is none."""
    count = 0
    for opcode in range(FIRST_FUNCTION, len(ARITY)):
        if breeder.allowed[opcode] and operands in (ANY_OPERANDS, operand_count(opcode)):
            breeder.choices[count] = opcode
            count += 1
    return breeder.choices[below(breeder, count)] if count else NOWHERE


@compiled
def random_site(breeder: Breeder, tree: Tree) -> int:
    """Draw any node that may vary, but an exponent."""
    root = open_root(breeder.workspace.form, tree)
    span = tree.nodes[root].span
    site = root + 1 - span + below(breeder, span)
    is_exponent = site + 1 < tree.count and tree.nodes[site + 1].opcode == POWER
    return site + is_exponent


@compiled
def random_column(breeder: Breeder) -> int:
    form = breeder.workspace.form
    if form.count:
        hole = form.nodes[form.hole]
        return form.arguments[hole.column + below(breeder, hole.span)]
    return below(breeder, breeder.workspace.columns)


@compiled
def append_column(breeder: Breeder, tree: Tree) -> None:
    append_node(tree, COLUMN, 1.0, random_column(breeder))


@compiled
def append_function(breeder: Breeder, tree: Tree, opcode: int) -> None:
    """Apply a function to the operands that `tree` ends with."""
    if opcode == POWER:
        append_node(
            tree, CONSTANT, random_sign(breeder) * random_factor(breeder, tuning.EXPONENT_SPREAD), 0
        )
    if opcode != NOWHERE:
        append_node(tree, opcode, 1.0, 0)


@compiled
def create_tree(breeder: Breeder, tree: Tree, place: int) -> None:
    """Write a first generation's tree: a full one, or one of Koza's ramped half-and-half."""
    tree.count, tree.slope = 0, 1.0
    tree.offset = 0.0 if breeder.workspace.fits_offset else breeder.target_zero
    depth, is_ramped = breeder.settings.initial_depth, breeder.settings.initial_trees != FULL_TREES
    levels = depth - place // 2 % max(depth - 1, 1) if is_ramped else depth
    if breeder.workspace.form.count:
        _append_form(breeder, tree, levels, not is_ramped or place % 2 == 0)
    else:
        append_random_tree(breeder, tree, levels, not is_ramped or place % 2 == 0)
    link(tree)


@compiled
def _append_form(breeder: Breeder, tree: Tree, levels: int, full: bool) -> None:
    """The form's weights are those of a first fit, which some trees stray from."""
    form = breeder.workspace.form
    strays = chance(breeder, tuning.STRAYS_FROM_FIRST_FIT)
    for place in range(form.count):
        own, start = form.nodes[place], tree.count
        if own.opcode == HOLE:
            form.hole = place
            append_random_tree(breeder, tree, min(levels, tuning.FIRST_HOLE_LEVELS), full)
            if own.leader != place or tree.count - start > form.largest_hole:
                tree.count = start
                append_node(tree, CONSTANT, 1.0, 0)
            tree.nodes[tree.count - 1].weight = own.weight
        else:
            tree.nodes[start], tree.count = own, start + 1
        if strays and own.leader == place:
            node = tree.nodes[tree.count - 1]
            node.weight = math.copysign(random_factor(breeder, tuning.WEIGHT_SPREAD), own.weight)
            node.weight *= (own.weight != 0) * (-1 if chance(breeder, tuning.SIGN_FLIP) else 1)


@compiled
def append_random_tree(breeder: Breeder, tree: Tree, levels: int, full: bool) -> None:
    """Koza's full method, or his grow method with even odds of a leaf below the root."""
    # A stack of pairs: a function that waits for operands, and how many it still lacks.
    waiting, height = breeder.pending, 0
    while True:
        if height + 1 < levels and (full or height == 0 or chance(breeder, 0.5)):
            opcode = random_function(breeder, ANY_OPERANDS)
            waiting[2 * height], waiting[2 * height + 1] = opcode, operand_count(opcode)
            height += 1
            continue
        append_column(breeder, tree)
        while height > 0 and waiting[2 * height - 1] == 1:
            height -= 1
            append_function(breeder, tree, waiting[2 * height])
        if height == 0:
            return
        waiting[2 * height - 1] -= 1


@compiled
def append_feature(breeder: Breeder, tree: Tree, donor: Tree) -> None:
    """Append a small expression that may be worth adding to a formula, or multiplying into it."""
    allowed = breeder.allowed
    is_reciprocal = allowed[DIVIDE] > 0 and chance(breeder, tuning.RECIPROCAL)
    if is_reciprocal:
        append_node(tree, CONSTANT, 1.0, 0)
    borrowed = random_site(breeder, donor)
    node = donor.nodes[borrowed]
    if chance(breeder, tuning.BORROWED) and node.span <= tuning.LARGEST_BORROWED_FEATURE:
        append_subtree(tree, donor, borrowed)
        if node.span == 1:
            tree.nodes[tree.count - 1].weight = 1.0
    else:
        append_column(breeder, tree)
    if is_reciprocal:
        append_function(breeder, tree, DIVIDE)
    kind = uniform(breeder)
    if kind < tuning.IN_FUNCTION:
        _append_wrapped(breeder, tree, random_function(breeder, 1))
    elif kind < tuning.IN_FUNCTION + tuning.LOGARITHMIC and allowed[LOG]:
        append_function(breeder, tree, LOG)
    if chance(breeder, tuning.TIMES_COLUMN):
        for _ in range(tuning.MOST_FACTORS):
            opcode = MULTIPLY if chance(breeder, tuning.MULTIPLIES) else DIVIDE
            if allowed[opcode]:
                append_column(breeder, tree)
                append_function(breeder, tree, opcode)
            if not chance(breeder, tuning.TIMES_COLUMN):
                break
        if allowed[SQUARE] and chance(breeder, tuning.SQUARED):
            append_function(breeder, tree, SQUARE)


@compiled
def _append_wrapped(breeder: Breeder, tree: Tree, opcode: int) -> None:
    """Apply a function, first moving a bare column to where the function has something to show."""
    if opcode == NOWHERE:
        return
    workspace, operand = breeder.workspace, tree.nodes[tree.count - 1]
    if IS_PERIODIC[opcode] and operand.opcode == COLUMN and chance(breeder, tuning.IN_RADIANS):
        _append_angle(breeder, tree, opcode)
        return
    if SCALING[opcode] == DOES_NOT_SCALE:
        operand.weight *= random_sign(breeder) * random_factor(breeder, tuning.WEIGHT_SPREAD)
    if operand.opcode == COLUMN:
        operand.weight /= cell(workspace, operand.column, SPREAD)
        if breeder.allowed[ADD] and chance(breeder, 0.5):
            centre = cell(workspace, operand.column, below(breeder, workspace.rows))
            append_node(tree, CONSTANT, -operand.weight * centre, 0)
            append_function(breeder, tree, ADD)
    append_function(breeder, tree, opcode)


@compiled
def _append_angle(breeder: Breeder, tree: Tree, opcode: int) -> None:
    """Take a column in the user's units for an angle, or its difference or product with another."""
    workspace, operand = breeder.workspace, tree.nodes[tree.count - 1]
    operand.weight = cell(workspace, operand.column, SCALE)
    joint = ADD if chance(breeder, 0.5) else MULTIPLY
    if breeder.allowed[joint] and chance(breeder, tuning.OF_TWO_COLUMNS):
        other = random_column(breeder)
        append_node(tree, COLUMN, -cell(workspace, other, SCALE), other)
        append_function(breeder, tree, joint)
    append_function(breeder, tree, opcode)
