"""What every output says of the chosen formula: what it does, and when not to trust it."""

import html
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from evopool import SymbolicRegressor
from evopool_core.formula.evaluation import evaluate
from evopool_core.formula.parsing import parse_formula
from evopool_core.regression.data.dataset import TableOptions, read_dataset
from evopool_core.regression.data.observations import Observations, Rows
from evopool_core.regression.model.behaviour import behaviour
from evopool_core.regression.model.held_back import held_back_warnings
from evopool_core.regression.model.result import FitResult, LinearScores

RANDOM = np.random.default_rng(0)
X, Z = np.linspace(0, 10, 120), RANDOM.permutation(np.linspace(-1, 1, 120))
NOISE = RANDOM.normal(size=120)
SMALL = ("--evaluations", 5000)
pytestmark = pytest.mark.usefixtures("compiled")


@pytest.mark.parametrize(
    ("formula", "phrase"),
    [
        ("2*x + z", "rises by 20 as x goes from 0 to 10"),
        ("5*exp(-x)", "falls by 5 as x goes from 0 to 10, mostly at first"),
        ("x**4", "rises by 10000 as x goes from 0 to 10, mostly late"),
        ("-(x - 3.03)**2", "peaks near x = 3.03"),
        ("sin(0.7*x)", "peaks near x = 2.22, and dips near x = 6.77"),
        ("sin(2*pi*x/0.101 + 1)", "cycles with period 0.101 in x"),
        ("sin(pi*x)**2", "cycles with period 1 in x"),
        ("3*x + cos(pi*x)", "rises by 30 as x goes from 0 to 10, and cycles with period 2 in x"),
        ("sin(x**2/4)", "goes up and down with x"),
        ("x*z", "rises with x in some rows, and falls in others"),
        ("sqrt(x - 5)", "is undefined for some values of x"),
        ("-2.5*kind_oak", "is 2.5 higher where 'kind' is 'elm' than where it is 'oak'"),
    ],
)
def test_what_a_formula_does_is_put_in_words(formula, phrase):
    table = pd.DataFrame({"x": X, "z": Z, "kind": ["elm", "oak"] * 60, "y": NOISE})
    read = read_dataset(table.to_csv(index=False).encode(), TableOptions(test_size=0))
    expression = parse_formula(formula, read.observations.names)
    assert phrase in behaviour(expression, read.summary, read.observations.train)


def warnings_of(formula, train, test, linear_rmse):
    def rows(x, y):
        return Rows(x[:, None], y, places=np.arange(len(y), dtype=np.int32))

    data, expression = Observations(("x",), rows(*train), rows(*test)), parse_formula(formula, "x")
    errors = {
        f"{name}_rmse": part.rmse(evaluate(expression, part.inputs) - part.target)
        for name, part in (("train", data.train), ("test", data.test))
    }
    linear = LinearScores(train_rmse=None, test_rmse=linear_rmse)
    result = FitResult.model_construct(linear=linear, **errors)
    return " ".join(held_back_warnings(result, expression, data))


@pytest.mark.parametrize(
    ("formula", "test", "linear_rmse", "expected"),
    [
        (
            "sqrt(x)**2",
            (X - 0.1, X),
            1,
            "undefined on 2 of the 120 held-back rows, such as data row 1",
        ),
        ("x", (X, 10 - X), 9, "worse than the mean"),
        ("x", (X, X + 1.5 * NOISE), 1, "worse than a linear model"),
        ("x", (X + 50, X + 50 + 4 * NOISE), 9, "far worse than on the fitted rows"),
        ("x", (X, X + 99 * (X == 10)), 99, "Most of its error there is on data row 120."),
    ],
)
def test_each_way_of_failing_on_held_back_rows_is_told(formula, test, linear_rmse, expected):
    assert expected in warnings_of(formula, (X, X + NOISE), test, linear_rmse)


@pytest.mark.parametrize("slope", [0.01, 1])
@pytest.mark.parametrize("freedom", [5, 100], ids=["heavy tails", "normal"])
def test_chance_on_a_dozen_rows_seldom_warns(slope, freedom):
    random, warned = np.random.default_rng(0), 0
    for _ in range(300):
        x = random.uniform(0, 10, 50)
        y = slope * x + random.standard_t(freedom, 50)
        line = np.polyfit(x[:38], y[:38], 1)
        linear_rmse = np.sqrt(np.mean((np.polyval(line, x[38:]) - y[38:]) ** 2))
        curve = "{}*x**2 + {}*x + {}".format(*np.polyfit(x[:38], y[:38], 2))
        warned += bool(warnings_of(curve, (x[:38], y[:38]), (x[38:], y[38:]), linear_rmse))
    assert warned <= 3


def test_an_exact_fit_gets_no_warning_for_its_rounding_errors():
    assert warnings_of("x", (X, X), (X, X + 1e-9), 1e-16) == ""


def test_a_warning_is_at_the_top_of_every_output(evopool):
    pd.DataFrame({"x": X, "y": np.minimum(X, 30 - 3 * X) + NOISE / 10}).to_csv("t.csv", index=False)
    options = *SMALL, "--split", "last", "--out", "m.json"
    out = evopool("fit", "t.csv", *options, "--report", "r.html").out
    found = json.loads(evopool("fit", "t.csv", *options, "--json").out)
    (warning,) = found["warnings"]
    assert " ".join(out.split()).startswith(f"Warning: {warning} y ≈ ")
    page = Path("r.html").read_text()
    assert page.index(warning) < page.index("<math")
    assert evopool("predict", "m.json", "t.csv").err.startswith(f"Warning: {warning}")
    with pytest.warns(UserWarning, match="On the held-back rows the formula"):
        model = SymbolicRegressor.load("m.json")
    assert model.warnings_ == [warning]
    notebook = model._repr_html_()
    assert notebook.index(warning) < notebook.index("≈")


def test_rows_set_aside_are_named_as_each_reader_counts_them(evopool, capsys):
    table = pd.DataFrame({"x": X, "y": 2.37 * X + 1.61 + NOISE / 100})
    table.loc[17, "y"] = 9999
    table.to_csv("t.csv", index=False)
    out = evopool("fit", "t.csv", *SMALL, "--test-size", 0, "--report", "r.html").out
    assert "from 1: row 18 (y = 9999)." in out and "row 18 (y = 9999)" in Path("r.html").read_text()
    assert "typically off by 0.0" in " ".join(out.split())
    shown = eval(out.splitlines()[0].removeprefix("y ≈ "), {"x": X})
    assert np.abs(shown - (2.37 * X + 1.61)).max() < 0.01
    model = SymbolicRegressor(evaluations=5000, random_state=0, verbose=True)
    model.fit(table[["x"]], table.y)
    assert model.notes_[-2:] == [
        model.result_["noise"],
        "Set aside, counting the data rows from 0: row 17.",
    ]
    assert "row 17 (y = 9999)" in capsys.readouterr().err
    assert model.effects_ == ["rises by 23.7 as x goes from 0 to 10"]
    notebook = html.unescape(model._repr_html_())
    assert all(text in notebook for text in model.notes_ + model.effects_)


def test_relative_errors_are_given_in_percent_and_hold_as_shown(evopool):
    x = np.exp(X)
    y = 2.37 * x**0.731 * (1 + NOISE / 50)
    pd.DataFrame({"x": x, "y": y}).to_csv("t.csv", index=False)
    out = evopool("fit", "t.csv", *SMALL, "--loss", "relative", "--test-size", 0).out
    listed = float(out.split("typically off by ")[1].split("%")[0])
    shown = eval(out.splitlines()[0].removeprefix("y ≈ "), vars(np) | {"x": x})
    assert 1.5 < listed < 2.5 and "train %" in out
    shares = np.abs(shown / y - 1)
    assert 100 * np.quantile(shares, 0.6827, method="nearest") == pytest.approx(listed, rel=0.01)


def test_a_given_formula_is_shown_even_if_it_is_poor_and_is_stored_with_its_nodes(evopool):
    pd.DataFrame({"x": X, "<z>": Z, "y": 2.37 * X + NOISE / 10}).to_csv("t.csv", index=False)
    options = *SMALL, "--start-from", "1.3*exp(0.3*z)", "--out", "m.json", "--report", "r.html"
    out = evopool("fit", "t.csv", *options).out
    (row,) = (line for line in out.splitlines() if line.startswith("G "))
    assert "G given (--start-from)" in out and "where z is the column '<z>'" in out
    notebook = SymbolicRegressor.load("m.json")._repr_html_()
    assert row.split("  ")[-1] in notebook and html.escape("'<z>'") in notebook
    assert "<small>given</small>" in Path("r.html").read_text()
