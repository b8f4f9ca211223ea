import ast

import numpy as np
import pytest
import scipy.special
from hypothesis import assume, given
from hypothesis import strategies as st

from evopool_core.errors import InputError
from evopool_core.formula.bounds import bounds
from evopool_core.formula.evaluation import evaluate
from evopool_core.formula.expression import Column, Number, call, size
from evopool_core.formula.functions import FUNCTIONS
from evopool_core.formula.parsing import parse_formula
from evopool_core.formula.printing import to_python
from evopool_core.formula.simplifying import Simplifier

NAMES = ("positive", "negative", "either")
BOX = [(0.5, 3.0), (-2.0, -0.25), (-1.5, 2.0)]
INPUTS = np.random.default_rng(0).uniform(*np.array(BOX).T, (200, 3))
NAMESPACE = vars(np) | {"min": np.minimum, "max": np.maximum, "erf": scipy.special.erf}
NUMBERS = st.sampled_from([1.0, -1.0, 2.0, 0.5, -0.5, 3.0, 1.7, -2.3]).map(Number)


@st.composite
def calls(draw, operands):
    function = draw(st.sampled_from(list(FUNCTIONS.values())))
    first = call("abs", draw(operands)) if function.takes_magnitude else draw(operands)
    second = NUMBERS if function.name == "pow" else operands
    return call(function.name, first, *[draw(second) for _ in range(function.arity - 1)])


EXPRESSIONS = st.recursive(NUMBERS | st.integers(0, 2).map(Column), calls, max_leaves=10)


def simplified(text):
    return to_python(Simplifier(BOX).simplify(parse_formula(text, NAMES)), NAMES)


@given(EXPRESSIONS)
def test_the_printed_formula_gives_the_same_values(expression):
    assume(np.isfinite(expected := evaluate(expression, INPUTS)).all())
    text = to_python(expression, NAMES)
    np.testing.assert_allclose(evaluate(parse_formula(text, NAMES), INPUTS), expected, rtol=1e-13)


@given(EXPRESSIONS)
def test_simplifying_keeps_the_values_and_size_counts_the_printed_nodes(expression):
    expected = evaluate(expression, INPUTS)
    assume(np.abs(expected).max() < 1e6)
    shorter = Simplifier(BOX).simplify(expression)
    assume(shorter is not None)
    text = to_python(shorter, NAMES)
    values = eval(text, NAMESPACE | dict(zip(NAMES, INPUTS.T, strict=True)))
    assert np.isclose(values, expected, rtol=1e-7, atol=1e-7).mean() > 0.98

    kinds = (ast.BinOp, ast.Call, ast.Constant, ast.Name, ast.UnaryOp)
    nodes = [node for node in ast.walk(ast.parse(text)) if isinstance(node, kinds)]
    function_names = sum(isinstance(node, ast.Call) for node in nodes)
    signs = sum(isinstance(n, ast.UnaryOp) and isinstance(n.operand, ast.Constant) for n in nodes)
    assert size(shorter) == len(nodes) - function_names - signs


@given(EXPRESSIONS)
def test_bounds_hold_every_value(expression):
    low, high = bounds(expression, BOX)
    assume(np.isfinite(low))
    values = evaluate(expression, INPUTS)
    assert (
        low - 1e-9 * (1 + abs(low)) <= values.min() <= values.max() <= high + 1e-9 * (1 + abs(high))
    )


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("2*(3*positive)*(either*0.5)", "3*positive*either"),
        ("either + 2*either - 3*either + 1", "1"),
        ("positive*either/positive*either", "either**2"),
        ("log(abs(positive))", "log(positive)"),
        ("log(abs(negative))", "log(-negative)"),
        ("log(abs(either))", "log(abs(either))"),
        ("sqrt(either**2)", "abs(either)"),
        ("sqrt(abs(positive - 4))", "sqrt(4 - positive)"),
        ("exp(2*log(positive))", "positive**2"),
        ("exp(either)*exp(positive)", "exp(positive + either)"),
        ("(2*positive + 4*either)*negative", "2*negative*(positive + 2*either)"),
        ("-1*either + positive", "positive - either"),
        ("-sin(-2*either)", "sin(2*either)"),
        ("cos(-either - positive)", "cos(positive + either)"),
        ("-either/(-positive - 2)", "either/(positive + 2)"),
        ("sqrt(-negative - 4*negative**3)", "sqrt(-negative - 4*negative**3)"),
    ],
)
def test_simplifying(text, expected):
    assert simplified(text) == expected


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("postive + 1", "did you mean positive"),
        ("k*either", "k is not an input column"),
        ("sinh(either)", "not one of the functions"),
        ("either +", "cannot be read"),
        ("either.real", "not arithmetic"),
        ("__import__('os')", "not one of the functions"),
        ("'text'", "not arithmetic"),
        ("-" * 5000 + "1", "nested too deeply"),
        ("1+" * 6000 + "1", "at most 10,000 characters"),
    ],
    ids=lambda value: value[:20],
)
def test_a_bad_formula_is_refused_with_its_cause(text, cause):
    with pytest.raises(InputError, match=cause):
        parse_formula(text, NAMES)
