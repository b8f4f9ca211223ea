"""Forms: named constants, a constant for each label, and holes."""

import json
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import curve_fit
from sklearn.linear_model import LogisticRegression, PoissonRegressor, QuantileRegressor

from evopool import SymbolicClassifier, SymbolicRegressor
from evopool_core.errors import InputError

RNG = np.random.default_rng(0)
ROWS = 120
TABLE = pd.DataFrame({name: RNG.uniform(1, 3, ROWS) for name in ("conc", "u", "v")})
TABLE["state"] = RNG.choice(["treated", "untreated"], ROWS)
TABLE["batch"] = RNG.choice([10, 20, 30], ROWS)
CONC, U, V = (TABLE[name].to_numpy() for name in ("conc", "u", "v"))
IS_TREATED = (TABLE["state"] == "treated").to_numpy()
NOISE = RNG.normal(size=ROWS)
RATE = np.where(IS_TREATED, 210, 160) * CONC / (0.7 + CONC) + 3 * NOISE
KINETICS = "Vm[state]*conc/(K + conc)"
pytestmark = pytest.mark.usefixtures("compiled")


def fitted(form, y, table=TABLE, kind=SymbolicRegressor, **parameters):
    defaults = {"evaluations": 1000, "random_state": 0, "n_jobs": 1}
    return kind(form=form, **defaults | parameters).fit(table, y)


def values(model, key="value"):
    return {constant["name"]: constant[key] for constant in model.constants_}


def assert_as_scipy(model, function, y, start, **options):
    expected, covariance = curve_fit(function, None, y, start, ftol=1e-13, **options)
    np.testing.assert_allclose([*values(model).values()], expected, rtol=1e-5)
    errors = [*values(model, "standard_error").values()]
    np.testing.assert_allclose(errors, np.sqrt(covariance.diagonal()), rtol=1e-4)


def test_a_constant_for_each_label_is_fitted_saved_and_shown_by_name(tmp_path):
    model = fitted(KINETICS, RATE)
    assert list(values(model)) == ["Vm[treated]", "Vm[untreated]", "K"]
    assert model.named_formula_ == KINETICS
    assert_as_scipy(
        model,
        lambda _, a, b, k: np.where(IS_TREATED, a, b) * CONC / (k + CONC),
        RATE,
        [200, 150, 1],
    )
    model.save(tmp_path / "m.json")
    for again in (SymbolicRegressor.load(tmp_path / "m.json"), pickle.loads(pickle.dumps(model))):
        assert (again.constants_, again.named_formula_) == (model.constants_, KINETICS)
    with pytest.warns(RuntimeWarning, match="'boiled', which the fit never saw"):
        predicted = model.predict(TABLE[:2].assign(state=["treated", "boiled"]))
    assert np.isnan(predicted).tolist() == [False, True]
    assert r"_{\mathit{state}}" in model.to_latex(constants="named")


@pytest.mark.parametrize(
    ("form", "x", "answer"),
    [
        ("A*exp(-E/(8.314*x))", 300 + 50 * CONC, [3e12, 8e4]),
        ("a*exp(-(x - m)**2/(2*s**2)) + c", 1e-9 * (500 + 50 * CONC), [4e-20, 6.1e-7, 6e-9, 1e-20]),
        ("a*sin(w*x + phi) + c", CONC, [2, 23, 0.7, 5]),
        ("ka/(V*(ka - 0.1))*(exp(-0.1*x) - exp(-ka*x))", 4 * CONC - 3.9, [1.5, 30]),
    ],
)
def test_no_starting_values_are_needed_at_any_scale(form, x, answer):
    names = list(values(fitted(form, x, pd.DataFrame({"x": x}), evaluations=1)))

    def function(_, *constants):
        return eval(form, {**vars(np), "x": x, **dict(zip(names, constants, strict=True))})

    truth = function(None, *answer)
    y = truth + 0.02 * truth.std() * NOISE
    model = fitted(form, y, pd.DataFrame({"x": x}))
    assert model.result_["train_rmse"] <= np.sqrt(np.mean((y - truth) ** 2))
    np.testing.assert_allclose([*values(model).values()], answer, rtol=0.5)


def test_weights_and_repeated_rows_count_as_in_scipy():
    x, y = np.array([1.0, 1, 1, 2, 3, 4, 5]), np.array([2.0, 2, 2.2, 3.1, 3.5, 4.1, 4.2])
    assert_as_scipy(fitted("a*x0**b", y, x[:, None]), lambda _, a, b: a * x**b, y, [2, 0.5])
    model = SymbolicRegressor(form="a*u**b", evaluations=100).fit(TABLE, RATE, sample_weight=V)
    assert_as_scipy(model, lambda _, a, b: a * U**b, RATE, [100, 0.1], sigma=V**-0.5)


@pytest.mark.parametrize("volume", ["V", "V[batch]"])
def test_of_two_rates_that_can_trade_places_the_one_written_first_is_the_larger(volume):
    y = 3 * (np.exp(-0.2 * U) - np.exp(-1.5 * U)) + 1e-3 * NOISE
    found = values(fitted(f"ka/({volume}*(ka - ke))*(exp(-ke*u) - exp(-ka*u))", y))
    assert (found["ka"], found["ke"]) == pytest.approx((1.5, 0.2), rel=0.05)


def test_labels_whose_optima_lie_far_apart():
    centres = TABLE["batch"].map({10: 1.2, 20: 2.0, 30: 2.8})
    y = 5 * np.exp(-(((CONC - centres) / 0.15) ** 2)) + 0.01 * NOISE
    found = values(fitted("a*peak((conc - m[batch])/s)", y, define="peak(x)=exp(-x**2)"))
    np.testing.assert_allclose([*found.values()], [5, 1.2, 2.0, 2.8, 0.15], rtol=0.01)


def test_other_losses_give_the_constants_of_their_own_regressions():
    counts = RNG.poisson(np.exp(0.5 + 0.8 * U))
    exact = PoissonRegressor(alpha=0, tol=1e-10).fit(U[:, None], counts)
    for loss in ("poisson", "p - y*log(p)"):
        found = values(fitted("exp(a + b*u)", counts, loss=loss))
        np.testing.assert_allclose([*found.values()], [exact.intercept_, *exact.coef_], rtol=0.01)
    exact = QuantileRegressor(quantile=0.8, alpha=0).fit(CONC[:, None], RATE)
    found = values(fitted("a + b*conc", RATE, loss="quantile:0.8"))
    np.testing.assert_allclose([*found.values()], [exact.intercept_, *exact.coef_], rtol=0.01)
    wild = fitted(KINETICS, RATE + 500 * (np.arange(ROWS) < 5), loss="robust")
    assert wild.result_["outliers"] == [0, 1, 2, 3, 4]
    assert values(wild)["K"] == pytest.approx(0.7, abs=0.05)


def test_a_regression_is_by_least_squares_but_names_a_better_loss():
    y = np.exp(4 * U) * (1 + 0.05 * NOISE)
    plain, relative = (fitted("a*exp(b*u)", y, loss=loss) for loss in ("auto", "relative"))
    assert plain.result_["loss"] == "squared" and "loss='relative'" in plain.result_["noise"]
    assert values(relative)["b"] == pytest.approx(4, abs=0.02)


def test_a_form_gives_the_log_odds_of_two_classes():
    y = RNG.random(ROWS) < 1 / (1 + np.exp(4 - 2 * U))
    exact = LogisticRegression(C=1e9).fit(U[:, None], y)
    found = values(fitted("b*(u - ED50)", y, kind=SymbolicClassifier))
    expected = exact.coef_[0, 0], -exact.intercept_[0] / exact.coef_[0, 0]
    np.testing.assert_allclose([*found.values()], expected, rtol=0.02)
    holed = fitted("f(u) + b*v", y, kind=SymbolicClassifier, evaluations=4000)
    assert holed.named_formula_.endswith(" + b*v") and holed.score(TABLE, y) > 0.65
    with pytest.raises(InputError, match="two classes"):
        fitted("b*u", TABLE["batch"], kind=SymbolicClassifier)


def test_a_form_keeps_to_shapes():
    y = 2 * U - 3 + 0.1 * NOISE
    model = fitted("a*u + c", y, target_range=(0, None))
    slope = np.sum((U - U.min()) * y) / np.sum((U - U.min()) ** 2)
    np.testing.assert_allclose([*values(model).values()], [slope, -slope * U.min()], rtol=1e-3)
    assert model.predict(TABLE).min() >= 0
    holed = fitted("f(u)*v + c", np.sin(2 * U) * V + 3 * U * V, increasing="u", evaluations=8000)
    grid = TABLE.iloc[[0] * 500].assign(u=np.linspace(U.min(), U.max(), 500))
    for entry in holed.front_:
        assert np.diff(holed.predict(grid, size=entry["size"])).min() >= -1e-12
    with pytest.raises(InputError, match="keep to the shapes"):
        fitted("u + c", y, decreasing="u")


def test_shapes_are_proved_for_each_label():
    y = U / TABLE["batch"] * 10 + 0.01 * NOISE
    free, shaped = (fitted("u/K[batch]", y, **more) for more in ({}, {"target_range": (0, 3.1)}))
    assert values(shaped) == pytest.approx(values(free))
    capped = fitted("u/K[batch]", y, target_range=(0, 2))
    assert values(capped) == pytest.approx(values(free) | {"K[10]": U.max() / 2}, rel=1e-3)
    holed = fitted("f(u)/K[batch]", y * U, increasing="u", evaluations=8000)
    assert holed.score(TABLE, y * U) > 0.99


def test_a_hole_leaves_its_factor_and_offset_to_the_named_constants():
    model = fitted("a*f(u, v) + c", 37 * U / V + 500 + 0.1 * NOISE, evaluations=10_000)
    assert values(model) == pytest.approx({"a": 37, "c": 500}, rel=0.01)
    assert not model.warnings_


def test_constants_that_the_rows_cannot_part_are_called_so():
    model = fitted("a*b*u + c", 2 * U + NOISE)
    assert [error is None for error in values(model, "standard_error").values()] == [1, 1, 0]
    assert "do not determine 'a' and 'b'" in model.warnings_[0]


@pytest.mark.parametrize(
    ("form", "y", "named"),
    [
        ("f(u, v)*log(conc) + c", 3.7 * U / V * np.log(CONC) + 0.4, "c1*u/v*log(conc) + c"),
        (
            "f(u)/(K + conc)**2 + K",
            np.sqrt(U) / (0.7 + CONC) ** 2 + 0.7,
            "sqrt(u)/(K + conc)**2 + K",
        ),
        ("f(u) - f(v)", 1.3 * np.log(U / V), None),
        ("exp(-f(u - v))*g(conc)", np.exp(-1.3 * (U - V) ** 2) * (CONC + 0.4), None),
        ("a[state]*sqrt(1 + f(u, v))", (2 + IS_TREATED) * np.sqrt(1 + U**2 / V), None),
    ],
)
def test_holes_are_filled_exactly(form, y, named):
    model = fitted(form, y, evaluations=300_000)
    assert model.result_["stop_reason"] == "exact"
    assert model.named_formula_ == (named or model.named_formula_)
    np.testing.assert_allclose(model.predict(TABLE), y, atol=1e-9)


@pytest.mark.parametrize("loss", ["auto", "relative", "robust", "poisson", "quantile:0.5"])
def test_every_formula_keeps_to_its_form_under_every_loss(loss):
    y = (U**2 + V) * np.log(CONC) * (1 + 0.02 * NOISE) + 1
    model = fitted("f(u)*log(conc) + g(v, conc)", y, loss=loss, evaluations=6000, max_size=25)
    for entry in model.front_:
        first, _, second = entry["formula"].partition("*log(conc) + ")
        assert second and "v" not in first and "conc" not in first and "u" not in second
        assert entry["size"] <= 25
    assert model.score(TABLE, y) > 0.98


def test_each_of_several_targets_gets_its_own_constants():
    model = fitted("a*u", pd.DataFrame({"one": 2 * U, "other": 5 * U}))
    assert [values(model.for_target(t))["a"] for t in ("one", "other")] == pytest.approx([2, 5])


def test_the_command_line_says_what_it_understood_and_shows_a_free_search(evopool):
    gappy = np.where(np.arange(ROWS) < 9, np.nan, V)
    TABLE.assign(v=gappy, Subject=np.arange(ROWS) % 6, rate=RATE).to_csv("t.csv", index=False)
    form = "Vm[state]*conc/(K + conc) + d[Subject]*u"
    fit = "fit", "t.csv", "--evaluations", 2000, "--test-size", 0, "--form", form
    shown = evopool(*fit, "--report", "r.html", "--checkpoint", "run")
    assert "the constants Vm[state] (2 values), K, d[Subject] (6 values), and no hole" in shown.err
    assert f"{ROWS} of {ROWS} rows" in shown.err
    assert shown.out.startswith("rate ≈ Vm[state]*conc/(0.")
    assert "F free" in shown.out and "Vm[untreated] = 1" in shown.out
    assert "Vm[untreated]" in Path("r.html").read_text()
    assert json.loads(evopool(*fit, "--checkpoint", "run", "--json").out)["named_formula"] == form
    assert "is the group" in evopool(*fit, "--group", "Subject").err
    assert "left out" in evopool(*fit, "--drop", "u").err


@pytest.mark.parametrize(
    ("form", "message"),
    [
        ("a*cnoc", "character 3: cnoc is not a column; did you mean conc"),
        ("a*exq(u)", "did you mean exp"),
        ("k(u) + 1", "a hole is called f, g, h"),
        ("f(u, w)", "character 6: w is not an input column"),
        ("K[stat]*u", "did you mean state"),
        ("K[state] + K", r"written as K\[state\] before"),
        ("a*state", "holds labels"),
        ("f(a*u)", "a hole takes columns"),
        ("f(g(u))", "a hole takes columns"),
        ("f(u) + f(u, v)", "another number of arguments"),
        ("f()", "1 to 200"),
        ("y = a*u", "only the right side"),
        ("a*y", "is the target"),
        ("a*(u + 1", "never closed"),
        ("", "missing"),
        ("a*log(u - 2)", r"log\(u - 2\) is undefined on \d+ of the rows"),
        ("f(v)*log(u - 2)", "is undefined on"),
        ("a*u.real", "not arithmetic"),
        ("+".join(f"a{k}*u" for k in range(31)), "31 constants, and the limit is 30"),
        ("-" * 300 + "u", "nested too deeply"),
        ("u+" * 6000 + "a", "at most 10,000 characters"),
    ],
    ids=lambda text: text[:20],
)
def test_a_mistake_is_pointed_at(form, message):
    with pytest.raises(InputError, match=message):
        fitted(form, RATE)
