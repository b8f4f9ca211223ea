"""Evaluates the same random trees with evopool's kernel and with Operon's, on one core.

python -m benchmarks.kernel
"""

import time

import numpy as np
import pyoperon

from benchmarks.scoring import geometric_mean
from evopool_core.kernel.compiling import entry_point
from evopool_core.kernel.evaluation import squared_error
from evopool_core.kernel.loops import REGISTER_WIDTH
from evopool_core.kernel.nodes import Tree
from evopool_core.kernel.opcodes import COLUMN, CONSTANT, OPCODES
from evopool_core.kernel.records import layout
from evopool_core.kernel.trees import link
from evopool_core.kernel.workspace import Workspace, attach, lay_out_table, new_scratch

ROW_COUNTS = (400, 5000, 100_000)
COLUMNS, TREES, SHORTEST, LONGEST = 10, 500, 10, 50
REPEATS = 7
# The functions that Operon searches with in the accuracy benchmark, each as often as the others.
OPERON_NAMES = {
    "Add": "+", "Sub": "-", "Mul": "*", "Div": "/", "Sin": "sin", "Cos": "cos", "Exp": "exp",
    "Logabs": "log", "Sqrtabs": "sqrt", "Tanh": "tanh", "Square": "square",
}  # fmt: skip


@entry_point
def link_all(trees: list[Tree]) -> None:
    for index in range(len(trees)):
        link(trees[index])


@entry_point
def score_all(machines: list[Workspace], trees: list[Tree]) -> None:
    for index in range(len(trees)):
        trees[index].error = squared_error(machines[0], trees[index])


def operon_trees(dataset):
    """Trees from Operon's own generator."""
    problem = pyoperon.Problem(dataset)
    kinds = [getattr(pyoperon.NodeType, name) for name in (*OPERON_NAMES, "Constant", "Variable")]
    problem.ConfigurePrimitiveSet(sum(int(kind) for kind in kinds))
    columns = [variable.Hash for variable in dataset.Variables]
    symbols = problem.PrimitiveSet  # the creator does not keep it alive
    create = pyoperon.BalancedTreeCreator(symbols, columns, 0.0)
    random, weigh = pyoperon.RandomGenerator(1), pyoperon.NormalCoefficientInitializer()
    weigh.ParameterizeDistribution(0, 1)
    lengths = np.random.default_rng(0).integers(SHORTEST, LONGEST + 1, TREES)
    trees = [create(random, int(length), 1, 100) for length in lengths]
    for tree in trees:
        weigh(random, tree)
    return trees


def as_postfix(nodes, index, columns):
    """Operon keeps a node's first operand nearest to it, and evopool its last."""
    node = nodes[index]
    if node.IsLeaf:
        return [
            (COLUMN if node.IsVariable else CONSTANT, node.Value, columns.get(node.HashValue, 0))
        ]
    operands, child = [], index - 1
    for _ in range(node.Arity):
        operands += as_postfix(nodes, child, columns)
        child -= nodes[child].Length + 1
    return [*operands, (OPCODES[OPERON_NAMES[node.Type.name]], node.Value, 0)]


def own_trees(trees, dataset):
    columns = {variable.Hash: variable.Index for variable in dataset.Variables}
    records = np.zeros(len(trees), layout(Tree))
    for record, tree in zip(records, trees, strict=True):
        postfix = as_postfix(tree.Nodes, tree.Length - 1, columns)
        record["count"], record["slope"] = len(postfix), 1
        record["nodes"][["opcode", "weight", "column"]][: len(postfix)] = postfix
    link_all(records)
    return records


def best_seconds(work):
    times = []
    for _ in range(REPEATS):
        started = time.perf_counter()
        work()
        times.append(time.perf_counter() - started)
    return min(times)


def compare(rows):
    """Give both rates in nodes times rows a second, and the share of trees on which they agree."""
    inputs = np.asfortranarray(np.random.default_rng(0).uniform(-2, 2, (rows, COLUMNS)), np.float32)
    dataset, everything = pyoperon.Dataset(inputs), pyoperon.Range(0, rows)
    trees, dispatch = operon_trees(dataset), pyoperon.DispatchTable()
    values = np.empty((TREES, rows), np.float32)
    # Operon gets the faster of its two ways. It writes values out; evopool sums their squares.
    theirs = min(
        best_seconds(lambda: pyoperon.EvaluateTrees(trees, dataset, everything, values.ravel(), 1)),
        best_seconds(
            lambda: [pyoperon.Evaluate(dispatch, t, dataset, everything)[0] for t in trees]
        ),
    )

    table = lay_out_table(inputs.T, 0, 1, np.zeros((COLUMNS, 4)))
    machines, scratch, records = (
        np.zeros(1, layout(Workspace)),
        new_scratch(),
        own_trees(trees, dataset),
    )
    attach(machines[0], table, scratch)
    machines["rows"] = rows
    ours = best_seconds(lambda: score_all(machines, records))

    with np.errstate(all="ignore"):
        expected = np.array([np.square(row, dtype=float).sum() for row in values])
    comparable = np.isfinite(expected) & np.isfinite(records["error"])
    agreeing = np.isclose(records["error"][comparable], expected[comparable], rtol=1e-2).mean()
    work = records["count"].sum() * rows
    return work / ours, work / theirs, agreeing


def main():
    print(f"Vectors of {32 * REGISTER_WIDTH} bits; billions of nodes times rows a second")
    print("| rows | evopool | Operon | ratio | results that agree |\n|---|---|---|---|---|")
    ratios = []
    for rows in ROW_COUNTS:
        ours, theirs, agreeing = compare(rows)
        ratios.append(ours / theirs)
        rates = f"{ours / 1e9:.1f} | {theirs / 1e9:.2f}"
        print(f"| {rows:,} | {rates} | {ratios[-1]:.1f} | {agreeing:.0%} |")
    print(f"Geometric mean of the ratio: {geometric_mean(ratios):.2f}")


if __name__ == "__main__":
    main()
