"""Functions on request, and the user's own."""

import json
import pickle

import numpy as np
import pytest
import sympy

from evopool import SymbolicRegressor
from evopool_core.errors import InputError
from evopool_core.formula.bounds import bounds
from evopool_core.formula.definitions import read_definitions
from evopool_core.formula.evaluation import evaluate
from evopool_core.formula.parsing import parse_formula

X = np.random.default_rng(0).uniform(-2, 2, (200, 2))
A, B = X.T
BUMP = "bump(x)=exp(-x**2)"


def fitted(y, **options):
    return SymbolicRegressor(evaluations=150_000, random_state=0, n_jobs=1, **options).fit(X, y)


@pytest.mark.parametrize(
    ("functions", "y"),
    [
        ("+,*,atan", 2 * np.arctan(1.5 * A) + B),
        ("+,*,asin", np.arcsin(0.2 * A * B)),
        ("+,*,max", np.maximum(A, 0.7 * B)),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_function_on_request_is_found(functions, y):
    model = fitted(y, functions=functions)
    assert model.result_["stop_reason"] == "exact" and functions[4:] in model.formula_


@pytest.mark.parametrize(
    ("define", "y"),
    [
        ([BUMP], 3 * np.exp(-((1.3 * A) ** 2)) + B),
        (["cube(x)=x^3", "odd(x)=cube(x)/(1 + abs(x))"], (1.7 * A) ** 3 / (1 + abs(1.7 * A))),
        (["norm(a, b) = sqrt(a**2 + b**2 + 1)"], np.sqrt(2.25 * A**2 + 0.49 * B**2 + 1)),
        (["ramp(x)=max(x, 0)"], 2.5 * np.maximum(A - 0.6, 0)),
    ],
    ids=["bump", "nested", "binary", "ramp"],
)
def test_a_defined_function_is_found_and_written_out(define, y, tmp_path):
    model, name = fitted(y, define=define, functions="+,*"), define[-1].partition("(")[0]
    assert f"{name}(" in model.named_formula_ and name not in model.formula_
    np.testing.assert_allclose(evaluate(parse_formula(model.formula_, ["x0", "x1"]), X), y, 0, 1e-7)

    model.save(tmp_path / "model.json")
    for copy in SymbolicRegressor.load(tmp_path / "model.json"), pickle.loads(pickle.dumps(model)):
        assert copy.result_ == model.result_ and (copy.predict(X) == model.predict(X)).all()
    exec(model.to_numpy(), module := {})
    columns = {"x0": A, "x1": B} if "x1" in model.formula_ else {"x0": A}
    np.testing.assert_allclose(module["predict"](**columns), y, 0, 1e-7)
    assert float(model.to_sympy().subs({"x0": A[0], "x1": B[0]})) == pytest.approx(y[0], abs=1e-7)
    assert not sympy.sympify(model.to_sympy()).atoms(sympy.core.function.AppliedUndef)
    others = model.to_c(), model.to_excel(), model.to_latex(), model.to_mathml()
    assert not any(name in text.lower() for text in others)


def test_a_defined_function_is_proved_to_keep_a_shape():
    options = {"define": "soft(x)=log(1 + exp(x))", "functions": "+,*"}
    y = np.log1p(np.exp(3 * A)) - B
    assert fitted(y, increasing=["x0"], **options).result_["stop_reason"] == "exact"
    assert "x0" not in fitted(y, decreasing=["x0"], **options).formula_


def test_bounds_look_inside_a_definition():
    defined = read_definitions((BUMP, "lift(x)=log(x + 1)"))
    assert bounds(parse_formula("bump(a - 1)", "a", defined), [(-1, 2)]) == (np.exp(-4), 1)
    assert np.isnan(bounds(parse_formula("lift(a)", "a", defined), [(-2, 2)])).all()


def test_a_start_may_call_a_definition_of_many_arguments():
    hill = "hill(x, K, n)=x**n/(K**n + x**n)"
    model = SymbolicRegressor(define=hill, start_from="2*hill(x0, 1.2, 2.1)", evaluations=500)
    y = 3 * abs(A) ** 2.5 / (0.8**2.5 + abs(A) ** 2.5)
    assert model.fit(abs(X), y).result_["starts"][0]["train_rmse"] < 1e-6


@pytest.mark.parametrize(
    ("define", "message"),
    [
        (
            ["bump(x) = exq(-x^2)"],
            "character 11: exq is not one of the functions; did you mean exp",
        ),
        (["bump(x)=x^2 + rate"], "rate is not an argument.*\n.*\n {16}\\^{4}$"),
        (["bump(x)=2 x"], "a product needs its"),
        (["bump"], "should look like"),
        (["bump(x)="], "a formula is missing"),
        (["bump(x, x)=x"], "a name of its own"),
        (["bump(x, z)=x"], "does not use z"),
        (["sin(x)=x"], "sin is a function already"),
        ([BUMP, BUMP], "bump is a function already"),
        (["loop(x)=loop(x)"], "loop is not one of the functions"),
        (["bad(x)=x + 1/0"], "undefined"),
        (["bad(x)=__import__('os')"], "not one of the functions"),
        (["x0(x)=x*x"], "both a function and a column"),
        (["twice(x)=x*x", "big(x)=" + "twice(" * 60 + "x" + ")" * 60], "more than 10,000 nodes"),
        ([f"own{n}(x)=x + {n}" for n in range(7)], "at most 6 functions of one argument"),
    ],
    ids=lambda value: value[:20] if isinstance(value, str) else "",
)
def test_a_bad_definition_is_refused_with_its_cause(define, message):
    with pytest.raises(InputError, match=message):
        fitted(A, define=define)


def test_a_model_file_with_a_damaged_definition_is_refused(tmp_path):
    fitted(np.exp(-(A**2)), define=BUMP, functions="bump").save(path := tmp_path / "model.json")
    file = json.loads(path.read_text())
    file["definitions"][0]["body"]["nodes"] = [{"input": 0}, "bump"]
    path.write_text(json.dumps(file))
    with pytest.raises(InputError, match="damaged"):
        SymbolicRegressor.load(path)
