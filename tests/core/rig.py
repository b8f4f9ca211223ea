"""Drives the compiled functions one at a time, beside a plain NumPy reading of the same trees."""

import numpy as np
from hypothesis import strategies as st

from evopool_core.formula.functions import FUNCTIONS
from evopool_core.kernel.bounding.intervals import bound_tree
from evopool_core.kernel.compiling import entry_point
from evopool_core.kernel.evaluation import KEEP_NOTHING, evaluate_block, load, squared_error
from evopool_core.kernel.jacobian import choose_parameters, linearise
from evopool_core.kernel.least_squares import fit_weights, solve_linear_weights
from evopool_core.kernel.loops import read_float
from evopool_core.kernel.nodes import NONLINEAR, REDUNDANT, Tree
from evopool_core.kernel.opcodes import COLUMN, CONSTANT, FUNCTION_OF, OPCODES, flags_of
from evopool_core.kernel.records import as_record, layout
from evopool_core.kernel.trees import link
from evopool_core.kernel.weights import assign_roles
from evopool_core.kernel.workspace import attach, lay_out_table, new_scratch, padded
from evopool_core.neat.selection import drop_members
from evopool_core.neat.sharing import share_and_rank
from evopool_core.neat.speciation import distance, speciate
from evopool_core.regression.data.observations import Rows
from evopool_core.regression.evolution.state import Search
from evopool_core.regression.search.request import FitRequest
from evopool_core.regression.search.resolved import resolve
from evopool_core.variation.growth import grow
from evopool_core.variation.offspring import vary
from evopool_core.variation.pruning import prune, tidy
from evopool_core.variation.wrapping import wrap

VALUES, ERROR, LINEARISE, SOLVE, FIT, FIT_ALL, BOUND = range(7)
DISTANCE, RANK, VARY, GROW, WRAP, PRUNE, TIDY = range(7, 14)


@entry_point
def _call(searches: list[Search], trees: list[Tree], action: int, out: list[float]) -> float:
    search, tree = searches[0], trees[0]
    workspace = search.workspace
    for index in range(search.member_count):
        link(trees[index])
        assign_roles(workspace, trees[index])
    if action == VALUES:
        load(workspace, tree, KEEP_NOTHING)
        for start in range(0, padded(workspace.rows), 32):
            at = evaluate_block(workspace, tree, start, 32)
            for row in range(32):
                out[start + row] = read_float(at + 4 * row)
    elif action == ERROR:
        return squared_error(workspace, tree)
    elif action == LINEARISE:
        choose_parameters(workspace, tree, REDUNDANT)
        return linearise(workspace, tree)
    elif action == SOLVE:
        return solve_linear_weights(workspace, tree)
    elif action in (FIT, FIT_ALL):
        fit_weights(workspace, tree, NONLINEAR if action == FIT else REDUNDANT, 40, np.inf)
        return tree.error
    elif action == BOUND:
        return bound_tree(workspace, tree)
    elif action == DISTANCE:
        return distance(search, tree, trees[1])
    elif action == RANK:
        speciate(search, trees, search.member_count)
        share_and_rank(search, trees, search.member_count)
        drop_members(search, trees)
    elif action == VARY:
        vary(search, trees[2], tree, trees[1])
    elif action == GROW:
        grow(search, tree, tree)
    elif action == WRAP:
        wrap(search, tree)
    elif action == PRUNE:
        prune(search, tree, 0.0)
    elif action == TIDY:
        tidy(search, tree)
    return 0.0


def parse(text):
    """Read postfix such as `x0 2.5 + sin@3`, where `@3` is a weight."""
    nodes = []
    for word in text.split():
        name, _, weight = word.partition("@")
        if name in OPCODES:
            nodes.append((OPCODES[name], float(weight or 1), 0))
        elif name.startswith("x"):
            nodes.append((COLUMN, float(weight or 1), int(name[1:])))
        else:
            nodes.append((CONSTANT, float(name), 0))
    return nodes


@np.errstate(all="ignore")
def reference(nodes, inputs, weights=None):
    """The tree's values in float64, by NumPy's own functions."""
    stack = []
    for index, (opcode, weight, column) in enumerate(nodes):
        if opcode in FUNCTION_OF:
            function = FUNCTION_OF[opcode]
            arguments = [stack.pop() for _ in range(function.arity)][::-1]
            if function.takes_magnitude:
                arguments[0] = np.abs(arguments[0])
            value = function.value(np, *arguments)
        else:
            value = inputs[:, column].astype(float) if opcode == COLUMN else np.ones(len(inputs))
        stack.append(value * (weight if weights is None else weights[index]))
    return stack.pop()


def postfix_trees(columns=3, functions=tuple(FUNCTIONS), max_leaves=6):
    weights = st.sampled_from([1.0, -1.0, 0.5, 1.25, -0.75, 2.0])
    leaves = st.tuples(
        st.sampled_from([COLUMN] * 3 + [CONSTANT]), weights, st.integers(0, columns - 1)
    )

    @st.composite
    def calls(draw, operands):
        name = draw(st.sampled_from(functions))
        nodes = draw(operands)
        if FUNCTIONS[name].arity == 2:
            nodes = nodes + ([(CONSTANT, draw(weights), 0)] if name == "pow" else draw(operands))
        return [*nodes, (OPCODES[name], draw(weights), 0)]

    return st.recursive(leaves.map(lambda leaf: [leaf]), calls, max_leaves=max_leaves)


class Rig:
    def __init__(self, inputs, target=None, seed=0, **request):
        inputs = np.asarray(inputs, np.float32)
        rows, columns = inputs.shape
        with np.errstate(all="ignore"):
            facts = np.column_stack(
                [np.ones(columns), inputs.min(0), inputs.max(0), inputs.std(0), np.zeros(columns)]
            )
        self._table = lay_out_table(
            inputs.T, np.zeros(rows) if target is None else target, 1, facts
        )
        self._scratch, self._stop = new_scratch(), np.zeros(1, np.uint8)
        self._searches, self.trees = np.zeros(1, layout(Search)), np.zeros(16, layout(Tree))
        self.search, self.out = self._searches[0], np.zeros(rows + 32)
        self.workspace = self.search["workspace"]
        attach(self.workspace, self._table, self._scratch)
        self.workspace["rows"], self.workspace["rows_allowed"] = rows, 2**60
        self.workspace["stop_at"], self.search["random_state"] = self._stop.ctypes.data, seed
        self.search["order"][:16] = range(16)
        resolved = resolve(FitRequest(**request), Rows(inputs, inputs[:, 0]), 1)
        self.search["settings"] = as_record(resolved.settings)
        self.search["allowed"] = flags_of(resolved.functions.names)
        self.search["avoids_poles"] = resolved.settings.reject_poles

    def put(self, *trees):
        for record, nodes in zip(self.trees, trees, strict=False):
            record["count"], record["slope"], record["offset"] = len(nodes), 1, 0
            record["species"] = -1
            record["nodes"][["opcode", "weight", "column"]][: len(nodes)] = nodes
        self.search["member_count"] = len(trees)
        return self

    def call(self, action):
        return _call(self._searches, self.trees, action, self.out)

    def nodes(self, index=0):
        tree = self.trees[index]
        return tree["nodes"][["opcode", "weight", "column"]][: tree["count"]].tolist()

    def values(self):
        self.call(VALUES)
        return self.out[: self.workspace["rows"]] * self.nodes()[-1][1]
