"""Directions, ranges and domains: their proofs against dense grids, and whole fits."""

import math
import re

import numpy as np
import pandas as pd
import pytest

from evopool import SymbolicRegressor
from evopool_core.errors import InputError
from evopool_core.formula.evaluation import evaluate
from evopool_core.formula.expression import Column, Number, call
from evopool_core.formula.functions import FUNCTIONS
from evopool_core.formula.parsing import parse_formula
from evopool_core.formula.proving import stays_within
from evopool_core.regression.model.digits import digits_that_keep, with_digits
from evopool_core.regression.search.encoding import Decoder
from evopool_core.regression.search.tasks import read_result, read_task
from evopool_core.regression.shapes import Shapes
from tests.core.searching import NOISES, noisy, pool_for, steps, uniform


def on_grid(expression, box, points=41):
    axes = np.meshgrid(*(np.linspace(*ends, points) for ends in box), indexing="ij")
    return evaluate(expression, np.reshape(axes, (len(box), -1)).T).reshape(axes[0].shape)


def assert_shapes(expression, box, directions, low=-math.inf, high=math.inf, slack=1e-12):
    values = on_grid(expression, box)
    slack *= np.abs(values).max() + 1
    assert np.isfinite(values).all()
    assert low - slack <= values.min() and values.max() <= high + slack
    for column, direction in directions.items():
        assert (direction * np.diff(values, axis=column)).min() >= -slack


def random_formula(random, depth):
    if not depth or random.random() < 0.15:
        return Column(random.integers(2)) if random.random() < 0.7 else Number(random.normal(0, 2))
    function = FUNCTIONS[random.choice(["+", "*", *FUNCTIONS])]
    return call(function.name, *(random_formula(random, depth - 1) for _ in range(function.arity)))


def test_nothing_that_is_proved_of_random_formulas_fails_on_a_grid():
    random, proved = np.random.default_rng(0), 0
    for _ in range(1000):
        expression = random_formula(random, 3)
        box = [sorted(random.choice([-2, -0.7, 0, 0.3, 0.9, 4], 2, replace=False)) for _ in "ab"]
        for direction, limits in ((1, (0, math.inf)), (-1, (-math.inf, 0))):
            if stays_within(expression, box, -math.inf, math.inf):
                if stays_within(expression, box, *limits, slope_in=0):
                    assert_shapes(expression, box, {0: direction})
                    proved += np.ptp(on_grid(expression, box), axis=0).max() > 0
                if stays_within(expression, box, *limits):
                    assert_shapes(expression, box, {}, *limits)
    assert proved > 150


@pytest.mark.parametrize(
    ("text", "box", "rises"),
    [
        ("200*a/(0.06 + a)", [(0, 1.1)], True),
        ("a/(a + b)", [(1, 9), (1, 9)], True),
        ("a + 0.9*sin(a)", [(0, 50)], True),
        ("sqrt(a) + a**0.3*b", [(0, 5), (0, 1)], True),
        ("a + 0.4*a**2", [(-1, 1)], True),
        ("a**3", [(-1, 2)], True),
        ("a + 1.001*sin(a)", [(0, 50)], False),
        ("a - 1e-4*tanh(1e5*(a - 0.3183))", [(0, 1)], False),  # it falls between any grid's points
        ("a**a", [(0.2, 2)], False),
    ],
)
def test_subdivision_proves_what_is_true_and_misses_no_narrow_dip(text, box, rises):
    assert stays_within(parse_formula(text, "ab"), box, 0, math.inf, slope_in=0) == rises


INPUTS = uniform(150, 3, 0.5, 4)
WAVY = noisy(INPUTS[:, 0] * np.exp(-INPUTS[:, 1]) + np.sin(2 * INPUTS[:, 0]) / INPUTS[:, 2], 0.2)
DOMAIN = [(0, 6), (0.2, 4), (0.5, 8)]
SHAPES = {
    "increasing": ["x0"],
    "decreasing": ["x1"],
    "target_range": (-0.5, 3),
    "domain": dict(zip(["x0", "x1", "x2"], DOMAIN, strict=True)),
}


@pytest.mark.parametrize(
    "options",
    [
        {"functions": list(FUNCTIONS)},
        {"prefer": "accurate", "start_from": ["sin(2*x0)/x2"]},
        {"preset": "paper-neat-gp-ls", "evaluations": 3000},
        *({"loss": loss} for loss in NOISES),
    ],
)
def test_the_whole_front_keeps_the_shapes_exactly_and_as_it_is_shown(options):
    target = np.abs(WAVY) if options.get("loss") == "poisson" else WAVY
    options = {"evaluations": 25_000, "random_state": 1} | SHAPES | options
    model = SymbolicRegressor(**options).fit(INPUTS, target)._model
    assert len(model.expressions) > 1
    for entry in model.result.front:
        for expression in model.expression(entry), model.shown(entry):
            assert_shapes(expression, DOMAIN, {0: 1, 1: -1}, -0.5, 3)


def test_the_search_itself_keeps_to_the_shapes():
    pool, seen = pool_for(INPUTS, WAVY, evaluations=40_000, functions=list(FUNCTIONS), **SHAPES), 0
    decoder = Decoder(pool.problem._scaling)
    for task, result in steps(pool):
        for tree in read_result(read_task(task), result).front.trees():
            assert_shapes(decoder.literal(tree), DOMAIN, {0: 1, 1: -1}, -0.5, 3, slack=1e-5)
            seen += 1
    assert seen > 20


def test_a_formula_is_shown_with_the_digits_that_its_shape_needs():
    shapes = Shapes({0: 1}, -math.inf, math.inf, ((0.0, 1.0002),))
    peak = parse_formula("2.0049*a - 1.002*a**2", "a")
    assert not shapes.hold_for(with_digits(peak, [3, 3, 3]))
    assert shapes.hold_for(with_digits(peak, digits_that_keep(shapes, peak, [3, 3, 3])))


@pytest.mark.parametrize(
    ("law", "formula"),
    [(lambda a, b: a**2 * b, "x0**2*x1"), (lambda a, b: a / (a + b), "x0/(x0 + x1)")],
)
def test_a_law_that_touches_its_bounds_is_found(law, formula):
    shapes = {"increasing": "x0", "target_range": (0, None), "domain": {"x0": (0, None)}}
    model = SymbolicRegressor(evaluations=200_000, random_state=0, **shapes)
    assert model.fit(INPUTS[:, :2], law(*INPUTS.T[:2])).formula_ == formula


def test_a_domain_alone_keeps_out_a_pole_even_of_an_exact_law():
    model = SymbolicRegressor(evaluations=20_000, random_state=0, domain="x0=0:9")
    for expression in model.fit(INPUTS[:, :1], 1 / (5 - INPUTS[:, 0]))._model.expressions:
        assert_shapes(expression, [(0, 9)], {})
        assert np.isfinite(evaluate(expression, np.array([[5.0]]))).all()


TABLE = pd.DataFrame({"Age (days)": INPUTS[:, 0], "water": INPUTS[:, 1], "kind": ["a", "b"] * 75})


def test_a_constant_that_the_shapes_force_is_explained():
    model = SymbolicRegressor(evaluations=3000, random_state=0, decreasing=["Age (days)"])
    model.fit(TABLE[["Age (days)"]], noisy(INPUTS[:, 0], 0.1))
    assert model.result_["size"] == 1
    assert "the target rises with Age_days, which decreasing forbids" in model.warnings_[0]
    model.set_params(decreasing=None, target_range=(0, 1)).fit(TABLE, INPUTS[:, 0])
    assert "fitted rows lie outside target_range" in model.warnings_[0]
    assert model.predict(TABLE).max() <= 1


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"increasing": ["watr"]}, "increasing: there is no input 'watr'; did you mean 'water'?"),
        ({"decreasing": "kind"}, "'kind' holds labels, and became 'kind_b'"),
        ({"increasing": "water", "decreasing": "Water"}, "only a formula that is constant in it"),
        ({"target_range": "0:1o"}, "has '1o' for its high end"),
        ({"target_range": (math.nan, 1)}, "has nan for its low end"),
        ({"target_range": 3}, "needs a low and a high end"),
        ({"target_range": (2, 1)}, "low end, 2, above its high end, 1"),
        ({"target_range": (1, 1)}, "only a constant"),
        ({"target_range": (50, None)}, "wholly outside target_range"),
        ({"domain": "water=1:2,age"}, "has 'age', where something like age=1:3650 belongs"),
        ({"domain": "water=1:2,water=1:3"}, "names 'water' twice"),
        ({"domain": "water=1-2"}, "domain of 'water' needs LOW:HIGH"),
        ({"domain": {"water": (9, None)}}, "give both"),
        ({"domain": "a=1:2," * 20_000}, "at most 100,000 characters"),
    ],
)
def test_a_mistake_is_named(options, message):
    with pytest.raises(InputError, match=re.escape(message)):
        SymbolicRegressor(**options).fit(TABLE, WAVY)
