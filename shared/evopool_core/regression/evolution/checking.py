"""The list of checks, compiled."""

import math
from collections.abc import Callable
from functools import reduce

from evopool_core.kernel.bounding.intervals import UNBOUNDED, bound_tree
from evopool_core.kernel.bounding.proving import prove
from evopool_core.kernel.compiling import compiled
from evopool_core.kernel.nodes import Tree
from evopool_core.regression import tuning
from evopool_core.regression.checks import CHECKS, Constraints
from evopool_core.regression.complexity import SEARCHED_KINK
from evopool_core.regression.evolution.measuring import place_on_front, range_surcharge
from evopool_core.regression.evolution.state import Search

Check = Callable[[Tree, Constraints], float]


def _both(one: Check, other: Check) -> Check:
    @compiled
    def total(tree: Tree, constraints: Constraints) -> float:
        return one(tree, constraints) + other(tree, constraints)

    return total


_COMPILED: list[Check] = [compiled(check) for check in CHECKS]
violation = reduce(_both, _COMPILED)


@compiled
def set_bounds(search: Search, tree: Tree) -> None:
    """Bound a tree for the checks, and add to its size each `abs` that it must print with."""
    tree.low = tree.high = math.nan
    magnitudes = bound_tree(search.workspace, tree) if search.settings.reject_poles else UNBOUNDED
    if magnitudes != UNBOUNDED:
        root = search.workspace.slots[tree.count - 1]
        ends = tree.slope * root.low, tree.slope * root.high
        tree.low, tree.high = tree.offset + min(ends), tree.offset + max(ends)
        tree.size += magnitudes
        tree.surcharge += SEARCHED_KINK * magnitudes
        tree.surcharge += range_surcharge((tree.high - tree.low) / search.goals.target_range)


@compiled
def prove_shapes(search: Search, tree: Tree) -> None:
    """The tree must be bounded first. One that would reach the front is worth a longer proof."""
    prover = search.prover
    tree.unproved = False
    if prover.domain_at and tree.error < math.inf:
        is_best = tree.error < search.front_errors[place_on_front(tree)]
        prover.boxes_left = tuning.FRONT_PROOF_BOXES if is_best else tuning.PROOF_BOXES
        prover.slack = tuning.PROOF_SLACK if tree.error < tuning.NEARLY_EXACT_ERROR else 0.0
        prover.bounded_nodes = 0
        tree.unproved = not prove(search.workspace, prover, tree)
        search.workspace.work += tuning.PROOF_WORK * prover.bounded_nodes
