"""`evopool fit --report` and `SymbolicRegressor.plot`."""

import pickle
import shutil
from functools import reduce
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import sync_playwright
from sklearn.exceptions import NotFittedError

from evopool import SymbolicRegressor
from evopool.report.page import report_page
from evopool.report.samples import MOST_POINTS, samples_of_fit
from evopool_core.formula.expression import Column, Number, call
from evopool_core.formula.parsing import parse_formula
from evopool_core.regression.data.dataset import TableOptions, read_dataset
from evopool_core.regression.model.effects import MOST_EFFECTS, strongest_effects

TAG, MATHS, TEMPLATE = "</script><b>x</b>", "$a$ &amp; 'b'", "%{y} <br>"


def table_of(rows, **columns):
    random = np.random.default_rng(0)
    return pd.DataFrame({name: random.uniform(*ends, rows) for name, ends in columns.items()})


@pytest.fixture
def fit_of(model_of):
    """Make the model that has this formula, with the numbers of its table."""

    def make(table, formula):
        text = table.to_csv(index=False)
        data = read_dataset(text.encode(), TableOptions(test_size=0)).observations
        expression = parse_formula(formula, data.names) if isinstance(formula, str) else formula
        return model_of(text, expression), data

    return make


def effects_of(model, data=None):
    sample = data and samples_of_fit(model, data)[0].columns
    found = strongest_effects(model.pick()[1], model.result.data, sample)
    return {effect.column: effect for effect in found}


@pytest.mark.usefixtures("compiled")
def test_the_page_draws_offline_and_names_stay_text(evopool):
    table = table_of(200, a=(1, 5), b=(1, 5)).assign(kind=["<i>oak</i>", "$1$"] * 100)
    table["y"] = table.a * table.b + 9 * (table.kind == "$1$") + np.sin(np.arange(200)) / 9
    table.set_axis([TAG, MATHS, "kind", TEMPLATE], axis=1).to_csv("t.csv", index=False)
    outcome = evopool("fit", "t.csv", "--evaluations", 20_000, "--report", "r.html")
    assert outcome.code == 0 and "Wrote the report to r.html" in outcome.err

    troubles, requests = [], []
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(offline=True, viewport={"width": 380, "height": 800})
        page.on("console", lambda message: troubles.append(message.text))
        page.on("pageerror", lambda error: troubles.append(error))
        page.on("request", lambda request: requests.append(request.url))
        page.goto(Path("r.html").resolve().as_uri())
        page.locator(".chart .xtitle").nth(5).wait_for()
        titles = page.locator(".xtitle").all_text_contents()
        assert {TAG, MATHS, "kind", f"actual {TEMPLATE}", "size"} < set(titles)
        assert {"<i>oak</i>", "$1$"} < set(page.locator(".xtick").all_text_contents())
        assert page.locator("h1").text_content() == f"A formula for {TEMPLATE}"
        assert page.locator(".pair .chart").first.locator(".scatterlayer .point").count() == 200
        assert "±" in page.locator(".constants td").first.text_content()
        assert page.locator(".chosen math").is_visible()
        assert page.evaluate("document.documentElement.scrollWidth") == 380
        buttons = page.locator(".chart").first.locator(".modebar-btn")
        assert buttons.count() == 2  # save and reset: none sends the data anywhere
    assert troubles == [] and len(requests) == 1


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--report", "nowhere/r.html"], "there is no folder"),
        (["--report", "."], "it is a folder"),
        (["--report", "t.csv"], "would overwrite"),
        (["--report", "same", "--out", "same"], "would overwrite"),
        (["--report", "r.html", "--detach", "--url", "http://127.0.0.1:1"], "--detach returns"),
    ],
)
def test_a_report_that_cannot_be_written_is_refused_before_the_search(evopool, options, cause):
    Path("t.csv").write_text("a,y\n1,2\n3,4\n")
    code, out, err = evopool("fit", "t.csv", *options)
    assert (code, out, err.count("\n")) == (2, "", 1) and cause in err
    assert list(Path().iterdir()) == [Path("t.csv")]


def test_effects_are_changes_from_the_median_with_a_band_where_columns_interact(fit_of):
    table = table_of(200, a=(0, 1), b=(0, 1), c=(1, 2), unused=(0, 1), y=(0, 1))
    model, data = fit_of(table, "10*a + b*c")
    effects = effects_of(model, data)
    assert list(effects) == list(effects_of(model)) == ["a", "b", "c"]
    a, b = effects["a"], effects["b"]
    for line in (a.low, a.middle, a.high):
        np.testing.assert_allclose(line, 10 * (a.steps - table.a.median()))
    spans = (b.steps[-1] - table.b.median()) * table.c.quantile([0.1, 0.5, 0.9])
    np.testing.assert_allclose([b.low[-1], b.middle[-1], b.high[-1]], spans)


def test_a_text_column_has_one_effect_for_all_its_indicators(fit_of):
    table = table_of(30, y=(0, 1)).assign(kind=["ash", "elm", "oak"] * 10)[["kind", "y"]]
    model, data = fit_of(table, "2*kind_ash + 7*kind_oak")
    for effects in (effects_of(model, data), effects_of(model)):
        assert effects["kind"].levels == ("ash", "elm", "oak")
        assert effects["kind"].middle.tolist() == [0, -2, 5]


@pytest.mark.parametrize("formula", ["3", "sqrt(a - 0.5)", "exp(1e4*a)", "1e300*a", "log(-a)", "k"])
def test_any_formula_gets_a_page_of_valid_numbers(fit_of, formula):
    table = table_of(5, a=(0, 1)).assign(k=2.5, y=1)
    body = report_page(*fit_of(table, formula)).split(b"<script>")[0]
    assert b"data-figure" in body and b"NaN" not in body and b"Infinity" not in body


def test_the_page_stays_small_for_many_rows_and_columns(fit_of):
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(4000, 101)).round(3)).add_prefix("c")
    terms = [call("*", Number(n + 1.5), Column(n)) for n in range(100)]
    page = report_page(*fit_of(table, reduce(lambda a, b: call("+", a, b), terms))).decode()
    body = page.split("<script>")[0]
    assert len(body) < 500_000 and body.count("The effect of") == MOST_EFFECTS
    assert f"a random {MOST_POINTS:,} are drawn" in body and "The effect of c99" in body


@pytest.fixture(scope="module")
def fitted(compiled):
    X = table_of(80, a=(1, 5), b=(1, 5))
    y = 2 * X.a + X.b**2
    return SymbolicRegressor(evaluations=20_000, random_state=0).fit(X, y), X, y


def titles(figure):
    return [annotation.text for annotation in figure.layout.annotations]


def test_plot_shows_the_fitted_rows_or_the_given_ones(fitted):
    model, X, y = fitted
    figure = model.plot()
    charts = ["Error against size", "Predicted against actual", "Residuals"]
    assert titles(figure) == [*charts, "Effect of b", "Effect of a"]
    assert sorted(next(figure.select_traces(row=1, col=2)).x) == sorted(y)
    size = model.front_[1]["size"]
    points = next(model.plot(X[:9], y[:9], size=size).select_traces(row=1, col=2))
    expected = zip(y[:9], model.predict(X[:9], size=size), strict=True)
    assert sorted(zip(points.x, points.y, strict=True)) == sorted(expected)


def test_a_stored_model_has_no_rows_and_still_plots(fitted, tmp_path):
    model, X, y = fitted
    model.save(tmp_path / "m.json")
    assert np.float64(y[7]).tobytes() not in pickle.dumps(model)
    for stored in (SymbolicRegressor.load(tmp_path / "m.json"), pickle.loads(pickle.dumps(model))):
        assert titles(stored.plot()) == ["Error against size", "Effect of b", "Effect of a"]
        assert titles(stored.plot(X, y)) == titles(model.plot())
    assert "Residuals" in titles(model.plot())


def test_plot_refuses_bad_input(fitted):
    model, X, y = fitted
    for arguments, cause in [
        ((X,), "both X and y"),
        ((X, y[:5]), "y has 5"),
        ((X[["b", "a"]], y), "same order"),
        ((X, y * np.nan), "holds NaN"),
    ]:
        with pytest.raises(ValueError, match=cause):
            model.plot(*arguments)
    with pytest.raises(NotFittedError):
        SymbolicRegressor().plot()
