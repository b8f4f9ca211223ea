"""Which of a tree's weights matter, and so how long the tree is when printed.

In `(a*x) * (b*y)` one weight does the work of all three. The scale of each subtree is therefore
carried by one of its nodes, or by none where a weight elsewhere already covers it.
"""

from evopool_core.kernel.compiling import compiled
from evopool_core.kernel.nodes import (
    FROZEN,
    LINEAR,
    NONLINEAR,
    NOWHERE,
    OFFSET_SIZE,
    REDUNDANT,
    WEIGHT_SIZE,
    Tree,
)
from evopool_core.kernel.opcodes import (
    ARITY,
    COLUMN,
    CONSTANT,
    EXP,
    LOG,
    MULTIPLY,
    POWER,
    SCALES_AS_POWER,
    SCALES_AS_PRODUCT,
    SCALES_AS_SUM,
    SCALING,
    SQUARE,
)
from evopool_core.kernel.trees import first_operand
from evopool_core.kernel.typed.forms import conform
from evopool_core.kernel.workspace import EXTRA_SIZE, Workspace, cell


@compiled
def assign_roles(workspace: Workspace, tree: Tree) -> None:
    """Set each node's `role` and `vanishing`, and the tree's size but for any `abs` and form."""
    form = workspace.form
    if form.count:
        conform(form, tree, workspace.fits_offset)
    tree.size = 0
    for hole in range(form.hole_count if form.count else 1):
        top = form.places[form.holes[hole]] if form.count else tree.count - 1
        tree.size += _assign_below(workspace, tree, top)


@compiled
def _assign_below(workspace: Workspace, tree: Tree, top: int) -> int:
    root = tree.nodes[top]
    root.role, root.vanishing = LINEAR, NOWHERE
    size = root.span + OFFSET_SIZE
    for index in range(top, top - root.span, -1):
        node = tree.nodes[index]
        if node.opcode == COLUMN:
            size += int(cell(workspace, node.column, EXTRA_SIZE))
        elif node.opcode != CONSTANT:
            _hand_down(tree, index)
        if node.role != REDUNDANT and node.opcode != CONSTANT:
            size += WEIGHT_SIZE
        size += node.opcode == SQUARE  # it prints with its exponent
    return size


@compiled
def is_term(tree: Tree, index: int) -> bool:
    """Tell whether there are only sums above a node, up to the root or to the form."""
    parent = tree.nodes[index].parent
    while parent != NOWHERE and SCALING[tree.nodes[parent].opcode] == SCALES_AS_SUM:
        if tree.nodes[parent].role == FROZEN:
            return True
        parent = tree.nodes[parent].parent
    return parent == NOWHERE


@compiled
def _hand_down(tree: Tree, index: int) -> None:
    node, first = tree.nodes[index], first_operand(tree, index)
    left, right = tree.nodes[first], tree.nodes[index - 1]
    scaling = SCALING[node.opcode]
    left.vanishing = right.vanishing = NOWHERE
    if scaling == SCALES_AS_SUM:
        left.role, right.role = node.role, max(node.role, NONLINEAR)
        left.vanishing, right.vanishing = first, index - 1
        node.role = REDUNDANT
    elif scaling == SCALES_AS_PRODUCT:
        # A sum is the better carrier: all its terms can then be solved for exactly.
        if node.opcode == MULTIPLY and SCALING[right.opcode] == SCALES_AS_SUM:
            left, right = right, left
        left.role, left.vanishing, right.role = node.role, node.vanishing, REDUNDANT
        node.role = REDUNDANT
    else:
        # The offset covers a factor inside a logarithm that is a term of the whole formula.
        covered = scaling == SCALES_AS_POWER or (node.opcode == LOG and is_term(tree, index))
        left.role = REDUNDANT if covered else NONLINEAR
        if ARITY[node.opcode] == 2:
            right.role = NONLINEAR
        # With an exponent of zero this is a factor of one.
        is_factor = node.parent != NOWHERE and tree.nodes[node.parent].opcode == MULTIPLY
        if is_factor and node.opcode in (POWER, EXP):
            right.vanishing = index
