"""A tree within a form: the form's own nodes are frozen, and only its holes vary.

Each constant and each hole hangs from a frozen node, which takes any factor that the form gives
it. That of a hole adds an offset to it. Where one occurs several times, the last is the leader
and the others follow it.
"""

from evopool_core.kernel.compiling import compiled
from evopool_core.kernel.nodes import (
    FOLLOWER,
    FROZEN,
    HOLE,
    NOWHERE,
    Form,
    Tree,
)
from evopool_core.kernel.opcodes import COLUMN, CONSTANT
from evopool_core.kernel.trees import append_node, append_nodes, append_subtree, link


@compiled
def locate(form: Form, tree: Tree) -> bool:
    """Find where each of the form's nodes lies in a linked tree. Tell whether they all do."""
    index = tree.count - 1
    for place in range(form.count - 1, -1, -1):
        opcode = form.nodes[place].opcode
        if index < 0 or not (opcode == HOLE or opcode == tree.nodes[index].opcode):
            return False
        form.places[place] = index
        index -= tree.nodes[index].span if opcode == HOLE else 1
    return index == NOWHERE


@compiled
def open_root(form: Form, tree: Tree) -> int:
    """Give the root of the hole that is being varied or, with no form, of the whole tree."""
    return form.places[form.hole] if form.count and locate(form, tree) else tree.count - 1


@compiled
def conform(form: Form, tree: Tree, fits_offsets: bool) -> None:
    """Write a tree anew from the form and its leaders, and `locate` it. The holes lack their roles.

    Whatever tree comes in, one of the form goes out.
    """
    whole, has_form = form.whole, locate(form, tree)
    whole.count = 0
    for place in range(form.count):
        own = form.nodes[place]
        source = form.places[own.leader] if has_form and own.leader != NOWHERE else NOWHERE
        if own.opcode != HOLE:
            whole.nodes[whole.count] = own
            whole.count += 1
            if source != NOWHERE:
                whole.nodes[whole.count - 1].weight = tree.nodes[source].weight
        elif source == NOWHERE or tree.nodes[source].span > form.largest_hole:
            append_node(whole, CONSTANT, own.weight, 0)
        else:
            append_subtree(whole, tree, source)
    tree.count, tree.slope, tree.offset = 0, form.slope, form.offset
    append_nodes(tree, whole, 0, whole.count)
    link(tree)
    locate(form, tree)
    for place in range(form.count):
        own, index = form.nodes[place], form.places[place]
        if own.leader != NOWHERE and own.leader != place:
            _follow(form, tree, place)
        elif place > 0 and form.nodes[place - 1].opcode == HOLE and not fits_offsets:
            tree.nodes[index].role = FROZEN


@compiled
def _follow(form: Form, tree: Tree, place: int) -> None:
    own, root = form.nodes[place], form.places[place]
    leader, distance = form.nodes[own.leader], form.places[own.leader] - root
    for index in range(root + 1 - tree.nodes[root].span, root + 1):
        node = tree.nodes[index]
        node.role, node.leader = FOLLOWER, index + distance
        for argument in range(own.span if node.opcode == COLUMN else 0):
            if node.column == form.arguments[leader.column + argument]:
                node.column = form.arguments[own.column + argument]
                break


@compiled
def follow_leaders(tree: Tree) -> None:
    for index in range(tree.count):
        node = tree.nodes[index]
        if node.role == FOLLOWER:
            node.weight = tree.nodes[node.leader].weight
