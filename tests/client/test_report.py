"""`evopool fit --report` and `SymbolicRegressor.plot`."""

import pickle
import re
from functools import reduce
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.exceptions import NotFittedError

from evopool import SymbolicRegressor
from evopool.report.figure import model_figure
from evopool_core.formula.expression import Column, Number, call
from evopool_core.formula.mathml import to_mathml
from evopool_core.formula.parsing import parse_formula
from evopool_core.regression.data.dataset import TableOptions, read_dataset
from evopool_core.regression.model.effects import MOST_EFFECTS, strongest_effects
from evopool_core.report.drawing import MARGIN, Scale
from evopool_core.report.page import MOST_CHARTED, report_page
from evopool_core.report.plots import Axis
from evopool_core.report.samples import MOST_POINTS, samples_of_fit
from evopool_core.report.typesetting import typeset
from tests.rigs.browser import PHONE, open_browser

TAG, MATHS, TEMPLATE = "</script><b>x</b>", "$a$ &amp; 'b'", "%{y} <br>"
A4_PRINTED_PIXELS = round((210 - 2 * 14) / 25.4 * 96)


@pytest.fixture(scope="module")
def browser():
    with open_browser() as browser:
        yield browser


@pytest.fixture
def page(browser):
    with browser.new_context(offline=True, viewport=PHONE) as context:
        yield context.new_page()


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
def test_the_page_draws_offline_and_names_stay_text(evopool, page):
    table = table_of(200, a=(1, 5), b=(1, 5)).assign(kind=["<i>oak</i>", "$1$"] * 100)
    table["y"] = table.a * table.b + 9 * (table.kind == "$1$") + np.sin(np.arange(200)) / 9
    table.set_axis([TAG, MATHS, "kind", TEMPLATE], axis=1).to_csv("t.csv", index=False)
    outcome = evopool("fit", "t.csv", "--evaluations", 20_000, "--report", "r.html")
    assert outcome.code == 0 and "Wrote the report to r.html" in outcome.err

    troubles, requests = [], []
    page.on("console", lambda message: troubles.append(message.text))
    page.on("request", lambda request: requests.append(request.url))
    page.goto(Path("r.html").resolve().as_uri())
    titles = page.locator(".x-title").all_text_contents()
    assert {TAG, MATHS, f"actual {TEMPLATE}", "size"} < set(titles)
    assert set(page.locator(".bars tbody th").all_text_contents()) == {"<i>oak</i>", "$1$"}
    assert page.locator("h1").text_content() == f"A formula for {TEMPLATE}"
    assert page.get_by_role("img", name="Predicted against").locator(".dots path").count() == 200
    assert "±" in page.locator(".constants td").first.text_content()
    assert page.locator(".shown math:visible").count() and not page.locator("script, i").count()
    assert page.evaluate("document.documentElement.scrollWidth") == PHONE["width"]
    assert troubles == [] and len(requests) == 1


@pytest.mark.parametrize("name", ["coarse_aggregate", "a_very_long_name" * 9])
def test_a_wide_formula_is_whole_on_a4_and_on_a_phone(page, fit_of, name):
    names = [f"{name}_{letter}" for letter in "abcdef"]
    total = " + ".join(f"1.2345*{name}" for name in names)
    formula = f"exp(({total})/sqrt({total}))/({names[0]} + {names[1]})**({total})"
    table = table_of(9, **dict.fromkeys([*names, "y"], (0, 0.1)))
    page.set_content(report_page(*fit_of(table, formula)).decode())
    assert page.locator(".shown").inner_text().count("_") == 20 * names[0].count("_")
    for media, width in (("print", A4_PRINTED_PIXELS), ("screen", PHONE["width"])):
        page.emulate_media(media=media)
        page.set_viewport_size({"width": width, "height": 900})
        assert page.evaluate("document.documentElement.scrollWidth") == width
        is_whole = "all => all.every(one => one.scrollWidth <= one.clientWidth)"
        assert page.locator(".formula, .whole").evaluate_all(is_whole)


def test_a_formula_too_wide_for_its_line_keeps_its_meaning():
    formula = parse_formula("sqrt(a + b)/(c*(a + b)**(a + b))", "abc")
    pieces = typeset(to_mathml(formula, "abc"), 2)
    assert re.sub("<.*?>", "", pieces) == "(√(a+b))/(c⋅(a+b)^(a+b))"


def test_labels_that_differ_only_at_their_end_are_told_apart(page, fit_of):
    grades = [f"Stainless steel grade {number}" for number in (304, 316)]
    table = table_of(30, y=(0, 1)).assign(steel=grades * 15)[["steel", "y"]]
    model, data = fit_of(table, "2*steel_Stainless_steel_grade_316")
    page.set_content(report_page(model, data).decode())
    assert page.locator(".bars tbody th").all_inner_texts() == grades
    ticks = model_figure(model, None, []).layout.xaxis2.ticktext
    assert [tick.replace("<br>", " ") for tick in ticks] == grades


@pytest.mark.parametrize(
    ("axis", "ends", "labels"),
    [
        (Axis(""), (0, 80), "0 20 40 60 80"),
        (Axis(""), (1550.001, 1550.004), "1,550.001 1,550.002 1,550.003 1,550.004"),
        (Axis(""), (1.01e9, 1.04e9), "1.01e9 1.02e9 1.03e9 1.04e9"),
        (Axis(""), (0, 1.7e308), "0 5e307 1.0e308 1.5e308"),
        (Axis("", is_whole=True), (1, 3), "1 2 3"),
        (Axis("", is_logarithmic=True), (0.9, 1100), "1 10 100 1,000"),
    ],
)
def test_ticks_are_round_distinct_and_where_their_values_are(axis, ends, labels):
    scale = Scale.of(axis, [ends])
    assert [tick.label for tick in scale.ticks()] == labels.split()
    values = [float(label.replace(",", "")) for label in labels.split()]
    along = np.log(values) if axis.is_logarithmic else np.array(values) / 2
    low, high = np.log(ends) if axis.is_logarithmic else np.array(ends) / 2
    shares = ((along - low) / (high - low) + MARGIN) / (1 + 2 * MARGIN)
    assert [tick.percent for tick in scale.ticks()] == pytest.approx(100 * shares, abs=0.1)


def test_the_bands_are_the_prediction_intervals(compiled):
    X = table_of(80, a=(1, 5))
    y = X.a.to_numpy() ** 2 + np.sin(np.arange(80) ** 2) / 3
    model = SymbolicRegressor(evaluations=3000, folds=2, random_state=0).fit(X, y)
    figure = model.plot()
    assert titles(figure)[3] == "y against a"
    around, *_, curve = figure.select_traces(row=2, col=1)
    steps = pd.DataFrame({"a": curve.x})
    low, high = model.predict_interval(steps, coverage=0.9)
    np.testing.assert_allclose(curve.y, model.predict(steps))
    np.testing.assert_allclose(around.y, [*low, *high[::-1]])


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
    body = report_page(*fit_of(table, formula)).decode()
    assert 'class="marks"' in body and not re.search(r'="[^"]*(?<![a-z])(nan|inf)(?![a-z])', body)


def test_the_page_stays_small_for_many_rows_and_columns(fit_of):
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(4000, 101)).round(3)).add_prefix("c")
    terms = [call("*", Number(n + 1.5), Column(n)) for n in range(100)]
    page = report_page(*fit_of(table, reduce(lambda a, b: call("+", a, b), terms))).decode()
    assert len(page) < 250_000 and page.count("<figcaption>Effect of") == MOST_EFFECTS
    assert f"a random {MOST_POINTS:,} are drawn" in page and "Effect of c99" in page


@pytest.mark.usefixtures("compiled")
def test_of_many_targets_all_have_their_formula_and_the_first_have_charts(evopool):
    table, targets = table_of(20, a=(1, 2)), [f"y{n}" for n in range(MOST_CHARTED + 2)]
    table.assign(**dict.fromkeys(targets, 3 * table.a)).to_csv("t.csv", index=False)
    options = (f"--target={target}" for target in targets)
    assert evopool("fit", "t.csv", *options, "--evaluations", 1200, "--report", "r.html").code == 0
    page = Path("r.html").read_text()
    assert page.count('<pre class="whole">') == len(targets)
    assert page.count("<figcaption>Residuals") == MOST_CHARTED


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
