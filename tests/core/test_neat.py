import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from evopool_core.kernel.opcodes import ARITY, COLUMN, CONSTANT, OPCODES, POWER
from tests.core import rig
from tests.core.rig import Rig, parse, postfix_trees, reference

INPUTS = np.random.default_rng(0).uniform(0.5, 2, (400, 3)).astype(np.float32)
PAPER = {"preset": "paper-neat-gp-ls"}


@pytest.mark.parametrize(
    ("one", "other", "expected"),
    [
        ("x0", "x1", 0),
        ("x0 x1 +", "x2 x2 *", 0),
        ("x0", "x0 x1 +", 1),
        ("x0 sin", "x0 x1 +", 1),
        # 3 and 4 nodes share 2; 2 and 3 levels share 2.
        ("x0 x1 +", "x0 x1 sin *", 0.5 * 3 / 5 + 0.5 * 1 / 3),
        # 5 and 5 nodes share 1; 3 and 3 levels share 1.
        ("x0 x1 + x2 *", "x0 x1 x2 + *", 1),
    ],
)
def test_distance_is_equation_1(one, other, expected):
    assert Rig(INPUTS, **PAPER).put(parse(one), parse(other)).call(rig.DISTANCE) == pytest.approx(
        expected
    )


@given(postfix_trees(), postfix_trees())
def test_distance_is_symmetric_and_within_one(one, other):
    bench = Rig(INPUTS, **PAPER)
    forth, back = (bench.put(*pair).call(rig.DISTANCE) for pair in ((one, other), (other, one)))
    assert 0 <= forth == back <= 1
    assert bench.put(one, one).call(rig.DISTANCE) == 0


def test_a_species_shares_fitness_but_spares_its_best_and_drops_its_worse_half():
    shapes = ["x0 x1 +", "x0 sin", "x1 x2 *", "x2 x2 -", "x0 x0 +"]
    bench = Rig(INPUTS, **PAPER).put(*map(parse, shapes))
    trees = bench.trees[:5]
    trees["fitness"] = [2, 9, 1, 3, 4]
    bench.call(rig.RANK)
    assert trees["species"].tolist() == [0, 1, 0, 0, 0]
    assert trees["shared_fitness"].tolist() == [8, 9, 1, 12, 16]
    assert bench.search["order"][:5].tolist() == [2, 0, 1, 3, 4]
    assert trees["dropped"].tolist() == [False, False, False, True, True]


@pytest.mark.parametrize(
    "settings",
    [
        {"crossover_probability": 1, "crossover": "subtree"},
        {"crossover_probability": 1, "crossover": "neat"},
        {"crossover_probability": 0, "mutation": "subtree"},
        {"crossover_probability": 0, "mutation": "mixed"},
    ],
)
@given(parent=postfix_trees(), mate=postfix_trees(), seed=st.integers(0, 2**32))
def test_variation_gives_a_whole_tree_and_leaves_the_parents_alone(settings, parent, mate, seed):
    bench = Rig(INPUTS, INPUTS[:, 0] ** 2, seed, settings=settings).put(parent, mate)
    bench.call(rig.VARY)
    child = bench.nodes(2)
    heights = np.cumsum([1 - ARITY[opcode] for opcode, _, _ in child])
    assert heights.min() == heights[-1] == 1
    assert all(column < 3 for opcode, _, column in child if opcode == COLUMN)
    assert all(child[i - 1][0] == CONSTANT for i, node in enumerate(child) if node[0] == POWER)
    assert (bench.nodes(0), bench.nodes(1)) == (parent, mate)


@pytest.mark.parametrize("crossover", ["subtree", "neat"])
def test_weights_travel_with_their_nodes(crossover):
    parent, mate = parse("x0@2 x1@3 +@4"), parse("x1@5 sin@6 x2@7 *@8")
    children = set()
    for seed in range(40):
        settings = {"crossover_probability": 1, "crossover": crossover}
        bench = Rig(INPUTS, seed=seed, settings=settings, **PAPER).put(parent, mate)
        bench.call(rig.VARY)
        assert set(bench.nodes(2)) <= {*parent, *mate}
        children.add(tuple(bench.nodes(2)))
    assert len(children) >= 4


def test_subtree_mutation_starts_new_nodes_at_one_and_keeps_to_the_functions():
    parent, new = parse("x0@2 x1@3 +@4"), set()
    for seed in range(40):
        request = {"settings": {"crossover_probability": 0}, "functions": "sin,*", **PAPER}
        bench = Rig(INPUTS, seed=seed, **request).put(parent, parent)
        bench.call(rig.VARY)
        new |= {(opcode, weight) for opcode, weight, _ in set(bench.nodes(2)) - set(parent)}
    assert new == {(COLUMN, 1), (OPCODES["sin"], 1), (OPCODES["*"], 1)}


def test_growth_finds_the_missing_column():
    target = 2 * INPUTS[:, 0] - 0.5 * INPUTS[:, 2]
    errors = []
    for seed in range(15):
        bench = Rig(INPUTS, target, seed).put(parse("x0"))
        bench.call(rig.SOLVE)
        bench.call(rig.GROW)
        errors.append(bench.call(rig.FIT))
    assert np.median(errors) < 1e-4


def test_wrapping_keeps_the_values_close_and_can_find_an_outer_function():
    nodes = parse("x0 x1 +")
    before, likenesses, errors = reference(nodes, INPUTS), [], []
    for seed in range(60):
        bench = Rig(INPUTS, np.exp(0.8 * before), seed, functions="+,/,exp,log").put(nodes)
        bench.call(rig.WRAP)
        likenesses.append(np.corrcoef(before, bench.values())[0, 1])
        bench.call(rig.SOLVE)
        errors.append(bench.call(rig.FIT))
    assert 0.95 < np.median(likenesses) < 1
    assert min(errors) < 1e-4


def test_a_fit_follows_a_curved_valley():
    target = 1e6 * np.exp(-20 / (1 + INPUTS[:, 0] / 4))
    bench = Rig(INPUTS, target).put(parse("-3 1 x0@0.25 + / exp"))
    bench.call(rig.SOLVE)
    assert bench.call(rig.FIT) < 1e-3 * target.std()


def test_pruning_removes_the_term_that_buys_nothing():
    target = reference(parse("x0@2 x1 sin@3 +"), INPUTS)
    bench = Rig(INPUTS, target).put(parse("x0@2 x2 square@0.001 + x1 sin@3 +"))
    bench.call(rig.PRUNE)
    assert [node[::2] for node in bench.nodes()] == [node[::2] for node in parse("x0 x1 sin +")]


def test_tidying_folds_constant_factors_and_keeps_the_values():
    nodes = parse("3 x0 * 2 / x1 1.5 + log -@2")
    bench = Rig(INPUTS).put(nodes)
    bench.call(rig.TIDY)
    assert len(bench.nodes()) == 6
    np.testing.assert_allclose(reference(bench.nodes(), INPUTS), reference(nodes, INPUTS))
