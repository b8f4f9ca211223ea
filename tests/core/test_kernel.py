import numpy as np
import pytest
from hypothesis import assume, given
from scipy.optimize import least_squares

from evopool_core.formula.functions import FUNCTIONS
from evopool_core.kernel.bounding.intervals import UNBOUNDED
from evopool_core.kernel.elementary import LARGEST_ANGLE
from tests.core import rig
from tests.core.rig import Rig, parse, postfix_trees, reference

INPUTS = np.random.default_rng(0).uniform(-2, 2, (700, 3)).astype(np.float32)
MAGNITUDES = np.geomspace(1e-37, 3e38, 20_000)
EVERY_SCALE = np.concatenate([MAGNITUDES, -MAGNITUDES, np.linspace(-100, 100, 20_001)])


def kernel_and_numpy(name, arguments):
    inputs = np.asarray(arguments, np.float32)[:, None]
    nodes = parse(f"x0 {name}")
    return Rig(inputs).put(nodes).values(), reference(nodes, inputs)


@pytest.mark.parametrize(
    ("name", "largest", "allowed_error"),
    [
        ("exp", 87, lambda x, y: (5e-7 + 1e-7 * abs(x)) * y),
        ("log", np.inf, lambda x, y: 5e-7 * abs(y)),
        ("tanh", np.inf, lambda x, y: 1e-6 * abs(y)),
        ("sqrt", np.inf, lambda x, y: 2e-7 * y),
        ("sin", 0.99 * LARGEST_ANGLE, lambda x, y: 1e-6 + 1e-7 * abs(x)),
        ("cos", 0.99 * LARGEST_ANGLE, lambda x, y: 1e-6 + 1e-7 * abs(x)),
        ("tan", 1.5, lambda x, y: 1e-6 * (1 + y * y)),
        ("asin", 1, lambda x, y: 1e-6 * abs(y)),
        ("acos", 1, lambda x, y: 1e-6 * y),
        ("atan", np.inf, lambda x, y: 1e-6 * abs(y)),
        ("erf", np.inf, lambda x, y: 2e-6 * abs(y)),
    ],
)
def test_functions_match_numpy_over_their_range(name, largest, allowed_error):
    arguments = EVERY_SCALE[(np.abs(EVERY_SCALE) < largest) & (EVERY_SCALE != 0)]
    ours, numpys = kernel_and_numpy(name, arguments)
    assert (np.abs(ours - numpys) <= allowed_error(arguments, numpys)).all()


@pytest.mark.parametrize("name", [name for name, f in FUNCTIONS.items() if f.arity == 1])
def test_special_values_match_numpy(name):
    ours, numpys = kernel_and_numpy(name, [np.nan, np.inf, -np.inf, 0.0, -0.0])
    if name == "log":
        numpys[1:3] = np.nan
    np.testing.assert_allclose(ours, numpys, atol=5e-7)


def test_overflow_is_infinite_and_a_huge_angle_is_undefined():
    assert (kernel_and_numpy("exp", [89, 1e10, 3e38])[0] == np.inf).all()
    assert (kernel_and_numpy("exp", [-88, -1e10])[0] < 1e-37).all()
    for name in ("sin", "cos", "tan"):
        assert np.isnan(kernel_and_numpy(name, [2 * LARGEST_ANGLE, -1e30])[0]).all()


@given(postfix_trees())
def test_trees_evaluate_as_in_numpy(nodes):
    expected = reference(nodes, INPUTS)
    # Compare where a nudge the size of float32's rounding does not matter.
    nudged = reference(
        nodes, INPUTS, [w * (1 + 3e-7 * np.sin(i + 1)) for i, (_, w, _) in enumerate(nodes)]
    )
    calm = np.isclose(expected, nudged, rtol=1e-5, atol=1e-6) & (np.abs(expected) < 1e4)
    assume(calm.mean() > 0.5)
    close = np.isclose(Rig(INPUTS).put(nodes).values(), expected, rtol=1e-3, atol=1e-3)
    assert close[calm].mean() > 0.98


@pytest.mark.parametrize("rows", [2, 31, 32, 33, 512, 513, 700])
def test_padding_rows_do_not_count(rows):
    nodes, inputs, target = parse("x0 x1 /@2 x2 cos +"), INPUTS[:rows], INPUTS[:rows, 0]
    expected = np.sum((target - reference(nodes, inputs)) ** 2)
    for action in (rig.ERROR, rig.LINEARISE):
        assert Rig(inputs, target).put(nodes).call(action) == pytest.approx(expected, rel=1e-5)


def test_one_undefined_row_makes_the_error_infinite():
    inputs = INPUTS.copy()
    inputs[600, 0] = 0
    assert Rig(inputs).put(parse("x1 x0 /")).call(rig.ERROR) == np.inf
    assert Rig(inputs).put(parse("x0 x0 /")).call(rig.ERROR) == np.inf


@pytest.mark.parametrize("name", FUNCTIONS)
@pytest.mark.parametrize("sign", [1, -1])
def test_normal_equations_match_finite_differences(name, sign):
    second = {"pow": "1.7"}.get(name, "x1@0.3 2 +" if FUNCTIONS[name].arity == 2 else "")
    if name in ("min", "max"):  # either argument must win on some rows, and never by a hair
        second = f"x1 x1 abs /@0.9 {0.8 * sign} +"
    sign *= 0.7 if name in ("asin", "acos") else 1
    nodes = parse(f"x2@0.5 x0@0.2 0.8 +@{sign} {second} {name}@1.3 * x1 -@0.9")
    target = np.sin(INPUTS[:, 0] * 3)
    start = np.array([*(weight for _, weight, _ in nodes), 1.5, 0.25])

    def predictions(parameters):
        return parameters[-2] * reference(nodes, INPUTS, parameters) + parameters[-1]

    steps = 1e-6 * np.eye(len(start))
    columns = [(predictions(start + step) - predictions(start - step)) / 2e-6 for step in steps]
    panel = np.array([*columns, target - predictions(start)])

    bench = Rig(INPUTS, target).put(nodes)
    bench.trees["slope"], bench.trees["offset"] = start[-2:]
    bench.call(rig.LINEARISE)
    lengths = np.linalg.norm(panel, axis=1)
    errors = bench.workspace["normal"][: len(panel), : len(panel)] - panel @ panel.T
    assert np.abs(np.tril(errors / np.outer(lengths, lengths))).max() < 1e-5


def test_a_column_with_zeros_can_still_be_fitted_under_a_power():
    inputs = np.abs(INPUTS)
    inputs[::5, 0] = 0
    assert Rig(inputs, 2 * inputs[:, 0] ** 0.6).put(parse("x0 1.1 pow")).call(rig.FIT) < 1e-5


@pytest.mark.parametrize("action", [rig.FIT, rig.FIT_ALL])
@pytest.mark.parametrize(
    ("start", "truth"),
    [
        ("x0 sin x1 +", "x0@1.3 sin@2 x1@-0.5 +"),
        ("x0 x1@0.2 exp *", "x0@3 x1@-0.7 exp *"),
        ("x0 x1 square 1 + /", "x0@2 x1 square@3 0.5 + /"),
        ("x0 3 + 1.2 pow x2 tanh +", "x0 2.5 + 1.8 pow@0.5 x2@2 tanh@-1.5 +"),
    ],
)
def test_local_search_reaches_scipys_minimum(start, truth, action):
    nodes = parse(start)
    target = reference(parse(truth), INPUTS) + 0.3 + np.random.default_rng(1).normal(0, 0.1, 700)
    scipys = least_squares(
        lambda p: reference(nodes, INPUTS, p) + p[-1] - target, [*(node[1] for node in nodes), 0]
    )
    bench = Rig(INPUTS, target).put(nodes)
    assert bench.call(action) == pytest.approx(np.sqrt(np.mean(scipys.fun**2)), rel=1e-3)
    assert bench.workspace["rows_spent"] <= 40 * 700


def test_one_linear_solve_finds_every_coefficient():
    target = reference(parse("x0@3 x1 * x2 sin@-2 + x0@0.5 -"), INPUTS) + 7
    bench = Rig(INPUTS, target).put(parse("x0 x1 * x2 sin + x0 -"))
    assert bench.call(rig.SOLVE) < 0.02
    assert bench.call(rig.ERROR) < 1e-6


@pytest.mark.parametrize(
    ("tree", "magnitudes"),
    [
        ("1 x0 /", UNBOUNDED),
        ("x0 log", UNBOUNDED),
        ("x0 tan", UNBOUNDED),
        ("x0 -0.5 pow", UNBOUNDED),
        ("1 x0 sin 0.9 + /", UNBOUNDED),
        ("1 x0 sin 1.1 + /", 0),
        ("1 x0 square 0.01 + /", 0),
        ("x0@0.7 tan", 0),
        ("x0 3 - log", 0),
        ("x0 sqrt", 1),
    ],
)
def test_poles_between_rows_are_found(tree, magnitudes):
    assert Rig(INPUTS).put(parse(tree)).call(rig.BOUND) == magnitudes


@given(postfix_trees())
def test_bounds_hold_every_value(nodes):
    bench = Rig(INPUTS).put(nodes)
    assume(bench.call(rig.BOUND) != UNBOUNDED)
    root, values = bench.workspace["slots"][len(nodes) - 1], bench.values()
    slack = 1e-3 * (1 + np.abs(values).max())
    assert root["low"] - slack <= values.min() <= values.max() <= root["high"] + slack
