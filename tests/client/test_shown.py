"""A formula as a person reads it: its digits, and its constants' names and signs."""

import html
import json
import re
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
import sympy
from sympy.parsing.latex import parse_latex

from evopool import SymbolicRegressor
from evopool_core.formula.evaluation import evaluate
from evopool_core.formula.parsing import parse_formula
from evopool_core.regression.data.observations import Rows
from evopool_core.regression.model import Model
from evopool_core.regression.model.digits import Probe, needed_digits, with_digits
from evopool_core.regression.model.export import export
from evopool_core.report.wording import shown_constants, shown_formula
from tests.client.test_exports import from_mathml

NOISE = np.random.default_rng(0).normal(size=200)
STAMPS, YEARS = 1.7e9 + 60.0 * np.arange(200), 1990 + np.arange(200) / 12
TABLES = {
    "stamps": (STAMPS, 5 + 2e-3 * (STAMPS - 1.7e9) + 0.02 * NOISE, "0.002*t - 3399995.1"),
    "years": (YEARS, 354 + 0.01 * (YEARS - 1950) ** 2 + 0.05 * NOISE, "0.01*t**2 - 39.1*t + 38379"),
    "phase": (YEARS, np.sin(12370 - 6.3117 * YEARS) + 0.01 * NOISE, "sin(12370 - 6.3117*t)"),
}


def rmse(formula, t, y):
    values = eval(formula, vars(np) | {"t": t})
    return np.sqrt(np.mean((values - y) ** 2))


@pytest.fixture(params=TABLES)
def fitted(request, evopool, compiled):
    t, y, start = TABLES[request.param]
    pd.DataFrame({"t": t, "y": y}).to_csv("t.csv", index=False)
    options = "--evaluations", 3000, "--test-size", 0, "--start-from", start, "--out", "m.json"
    out = evopool("fit", "t.csv", *options).out
    return Model.from_json(Path("m.json").read_bytes()), out, t, y


def test_whatever_is_shown_has_the_error_listed_beside_it(fitted):
    model, out, t, y = fitted
    assert model.result.train_rmse < 0.1
    rows = re.findall(r"^[>ASG ] +\d+ +(\S+)  (?:.*%  )?([^( ].*|\(.*[^n]\))$", out, re.MULTILINE)
    assert len(rows) > 1
    for listed, formula in rows:
        assert rmse(formula, t, y) == pytest.approx(float(listed), rel=0.01)
    notebook = html.unescape(SymbolicRegressor.load("m.json")._repr_html_())
    assert shown_formula(model, model.result) in notebook
    for entry in model.result.front:
        mathml = from_mathml(ElementTree.fromstring(export(model, "mathml", entry.size)))
        assert rmse(mathml, t, y) == pytest.approx(entry.train_rmse, rel=0.01)
    latex = parse_latex(export(model, "latex"), backend="antlr")
    values = sympy.lambdify(sympy.Symbol("t"), latex)(t)
    assert rmse("t", values, y) == pytest.approx(model.result.train_rmse, rel=0.01)
    constants = {name: float(text.split()[0]) for name, text in shown_constants(model).items()}
    values = eval(model.result.named_formula, vars(np) | constants | {"t": t})
    assert rmse("t", values, y) == pytest.approx(model.result.train_rmse, rel=0.01)


def test_a_model_stored_without_digits_is_safe_to_read_too(fitted):
    model, _, t, y = fitted
    bare = Model(model.result, model.expressions, model.starts)
    for entry in model.result.front:
        assert rmse(shown_formula(bare, entry), t, y) == pytest.approx(entry.train_rmse, rel=0.01)
    assert len(shown_formula(bare, model.result)) < len(model.result.formula)


def test_without_rows_a_formula_with_a_pole_keeps_all_its_digits(model_of):
    model = model_of("x,y\n1,2\n3,4\n", parse_formula("1e-9/(x - 2.123456789)", ["x"]))
    assert shown_formula(model, model.result) == model.result.formula


@pytest.mark.parametrize(
    "formula", ["1.23456789*x**2.3456789", "sqrt(x - 0.999999999)", "3.14159265/(x - 0.99987654)"]
)
@pytest.mark.parametrize("is_weighted", [False, True])
def test_the_few_rows_that_rounding_would_hurt_are_found_in_a_large_table(formula, is_weighted):
    random = np.random.default_rng(0)
    x = np.append(random.uniform(2, 3, 100_000), [1, 1e4])[:, None]
    expression = parse_formula(formula, ["x"])
    y = evaluate(expression, x) + random.normal(0, 0.1, len(x))
    rows = Rows(x, y, random.lognormal(0, 4, len(x)) if is_weighted else None)
    error = rows.rmse(evaluate(expression, x) - y)
    digits = needed_digits(expression, [(Probe.of(rows, [0]), error)])
    shown = with_digits(expression, digits)
    assert rows.rmse(evaluate(shown, x) - y) == pytest.approx(error, rel=0.01)


@pytest.mark.usefixtures("compiled")
def test_constants_have_their_own_signs_and_names_that_no_column_has(evopool):
    table = pd.DataFrame(np.random.default_rng(0).uniform(1, 3, (200, 2)), columns=["C1", "k2"])
    table["y"] = 2.37 * table.C1 - 1.61 * table.k2 - 4.81 + 0.01 * NOISE
    table.to_csv("t.csv", index=False)
    options = "--evaluations", 3000, "--functions", "+,*", "--max-size", 9, "--out", "m.json"
    found = json.loads(evopool("fit", "t.csv", *options, "--json").out)
    assert found["named_formula"] == "a1*C1 + a2*k2 + a3"
    constants = {constant["name"]: constant["value"] for constant in found["constants"]}
    assert constants == pytest.approx({"a1": 2.37, "a2": -1.61, "a3": -4.81}, abs=0.02)
    named, plain = (
        eval(found[key], constants | dict(table)) for key in ("named_formula", "formula")
    )
    assert named.equals(plain)
    (output,) = found["outputs"]
    assert (output.pop("target"), output.pop("class")) == ("y", None)
    assert output == {key: found[key] for key in output} and {"formula", "front"} < set(output)
    model = SymbolicRegressor.load("m.json")
    assert model.to_latex(constants="named") == r"a_{1} \cdot C_{1} + a_{2} \cdot k_{2} + a_{3}"
    assert repr(constants["a1"]) in model.to_latex(constants="exact")
    assert re.fullmatch(r"2\.3\d{1,4} .*", model.to_latex())
