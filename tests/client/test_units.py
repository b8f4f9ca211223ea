"""Units and known constants. Consistency is judged by how the predictions scale."""

import json
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import sympy

from evopool import SymbolicClassifier, SymbolicRegressor
from evopool_core.errors import InputError
from evopool_core.formula.evaluation import evaluate
from evopool_core.regression.units.reading import read_constant, read_unit

pytestmark = pytest.mark.usefixtures("compiled")
RNG = np.random.default_rng(0)
NOISE = 1 + 0.03 * RNG.standard_normal(120)


def table(**ranges):
    random = np.random.default_rng(1)
    return pd.DataFrame({name: random.uniform(*ends, len(NOISE)) for name, ends in ranges.items()})


def fit(X, y, units, target_unit, **options):
    options = {"evaluations": 20_000, "random_state": 0, "n_jobs": 1} | options
    return SymbolicRegressor(units=units, target_unit=target_unit, **options).fit(X, y)


def heat_transfer(X):
    return 0.023 * X.k / X.D * (X.rho * X.v * X.D / X.mu) ** 0.8 * (X.cp * X.mu / X.k) ** 0.33


PIPE = table(rho=(700, 1200), v=(1, 5), D=(0.02, 0.2), mu=(3e-4, 3e-3), cp=(2e3, 4e3), k=(0.1, 0.7))
PIPE_UNITS = "rho=kg/m^3, v=m/s, D=m, mu=Pa s, cp=J/(kg K), k=W/m/K"
# The powers of mass, length, time and temperature in each column, and in the target.
PIPE_POWERS = [[1, -3, 0, 0], [0, 1, -1, 0], [0, 1, 0, 0], [1, -1, -1, 0], [0, 2, -2, -1]]
PIPE_POWERS += [[1, 1, -3, -1], [1, 0, -3, -1]]


def fit_pipe(**options):
    return fit(PIPE, heat_transfer(PIPE) * NOISE, PIPE_UNITS, "W/(m²·K)", **options)


def assert_holds_in_any_system(model):
    *inputs, target = np.prod(np.array([3.0, 0.2, 7.0, 1.8]) ** PIPE_POWERS, axis=1)
    assert len(model.expressions) > 1
    for expression in model.expressions:
        here, there = (evaluate(expression, PIPE.to_numpy() * k) for k in (1, np.array(inputs)))
        np.testing.assert_allclose(there, target * here, rtol=1e-6)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"prefer": "accurate", "functions": ["+", "-", "*", "/", "abs", "min", "max", "atan"]},
        {"define": ["bump(x)=exp(-x**2)", "mix(a, b)=a*b/(a + b)"], "functions": ["*"]},
        {"preset": "paper-neat-gp-ls", "evaluations": 2000},
        {"increasing": ["v", "k"], "decreasing": ["D", "mu"], "target_range": (0, None)},
        *({"loss": loss} for loss in ("robust", "poisson", "quantile:0.9", "log(p/y)**2")),
    ],
    ids=str,
)
def test_every_formula_of_the_front_holds_in_any_system_of_units(options):
    assert_holds_in_any_system(fit_pipe(**options)._model)


def test_a_correlation_comes_in_its_usual_groups_and_holds_for_a_far_wider_pipe():
    model, wide = fit_pipe(), PIPE.assign(D=10 * PIPE.D, v=PIPE.v / 10)
    assert model.named_formula_ == "c1*k*(rho*v*D/mu)**c2*(mu*cp/k)**c3/D"
    assert "The units leave k/D times a function of rho*v*D/mu, mu*cp/k." in model.notes_
    with pytest.warns(UserWarning, match="outside its range"):
        np.testing.assert_allclose(model.predict(wide), heat_transfer(wide), rtol=0.02)


def test_shapes_are_proved_of_a_column_that_several_groups_hold():
    model = fit_pipe(increasing=["v", "k"], decreasing=["D", "mu"], domain={"D": (0.001, 5)})
    assert model.named_formula_ == fit_pipe().named_formula_
    model = fit_pipe(increasing=["D"])._model
    for entry in model.result.front:
        for expression in model.expression(entry), model.shown(entry):
            wider = PIPE.assign(D=PIPE.D.max()).to_numpy()
            assert (evaluate(expression, wider) >= evaluate(expression, PIPE.to_numpy())).all()


def test_a_quantile_is_met():
    predicted = fit_pipe(loss="quantile:0.9").predict(PIPE)
    assert np.mean(heat_transfer(PIPE) * NOISE <= predicted) == pytest.approx(0.9, abs=0.04)
    np.testing.assert_allclose(predicted, 1.04 * heat_transfer(PIPE), rtol=0.04)


def test_other_units_give_the_same_law_with_the_same_doubt():
    X = PIPE.assign(D=1000 * PIPE.D, mu=1000 * PIPE.mu, v=3.6 * PIPE.v)
    units = "rho=g/L, v=km/h, D=mm, mu=cP, cp=J/(kg*degC), k=W/m/K"
    mixed, plain = fit(X, heat_transfer(PIPE) * NOISE / 1000, units, "kW m-2 K-1"), fit_pipe()
    np.testing.assert_allclose(1000 * mixed.predict(X), plain.predict(PIPE), rtol=1e-4)
    shares = ([c["standard_error"] / c["value"] for c in m.constants_] for m in (mixed, plain))
    np.testing.assert_allclose(*shares, rtol=1e-2)


TWO = table(a=(20, 90), b=(1, 15), c=(1, 3))


@pytest.mark.parametrize(
    ("law", "units", "target_unit", "constants", "named"),
    [
        ("a/1000 + b", "a=mm,b=m,c=1", "m", {}, "0.001*a + b"),
        ("a*b", "a=mm,b=MPa,c=1", "N/mm", {}, "a*b"),
        ("c*(a - b)", "a=degC,b=°C,c=W/K", "W", {}, "c*(a - b)"),
        ("a + b/c", "a=degC,b=J,c=J/K", "degC", {}, "a + b/c"),
        ("a + b + 273.15", "a=degC,b=delta_degC,c=1", "K", {}, "a + b + 273.15"),
        ("8.314*(a + 273.15)*c/b", "a=℃,b=L,c=mol", "kPa", "R=8.314 J/mol/K", "(a + 273.15)*c*R/b"),
        ("b*sin(a*0.017453292519943295)", "a=°,b=N,c=1", "N", {}, "b*sin(0.017453292519943295*a)"),
        ("9.81*a*b", "a=kg,b=m,c=1", "J", {"g": "9.81 m/s**2"}, "a*b*g"),
        ("(a*b**2/c)**0.2", "a=J,b=s,c=kg/m^3", "m", {}, "(a/c)**0.2*b**0.4"),
        ("9.81*a*b", None, None, {"g": 9.81}, "a*b*g"),
        ("a/9.81", None, None, {"g": "9.81 m/s**2"}, "a/g"),
    ],
)
def test_a_law_is_written_in_the_tables_own_units(law, units, target_unit, constants, named):
    y = TWO.eval(law)
    model = fit(TWO, y, units, target_unit, known_constants=constants)
    assert model.named_formula_ == named
    np.testing.assert_allclose(model.predict(TWO), y, rtol=1e-9)
    np.testing.assert_allclose(TWO.eval(model.formula_), y, rtol=1e-9)


def test_columns_may_be_negative_or_zero():
    X = table(x=(-3, 3), v=(-2, 2), t=(0, 4)).mask(np.eye(len(NOISE), 3) > 0, 0)
    model = fit(X, X.x + X.v * X.t, "x=m,v=m/s,t=s", "m")
    assert model.formula_ == "x + v*t"


PENDULUM = table(L=(20, 200), m=(1, 5)).eval("T = 6.2832*(L/981)**0.5")


def test_a_missing_dimension_is_named_before_the_search_and_a_constant_supplies_it(evopool):
    PENDULUM.assign(T=PENDULUM["T"] * NOISE).to_csv("t.csv", index=False)
    command = ("fit", "t.csv", "--units", "L=cm,m=kg", "--units", "T=s")
    refused = evopool(*command)
    assert refused.code == 2
    assert "a dimension of time is missing" in refused.err and "--constant" in refused.err

    command += ("--constant", "g=9.81 m/s**2", "--checkpoint", "run")
    fitted = evopool(*command, "--out", "m.json", "--report", "r.html")
    assert "The units leave only a multiple of L**(1/2)/g**(1/2)." in fitted.err
    assert "No consistent formula can use m," in fitted.err
    assert "Units: T in s, L in cm." in fitted.out and "  c1*sqrt(L/g)\n" in fitted.out
    result = json.loads(evopool(*command, "--json").out)
    assert (result["evaluations"], result["units"]) == (0, {"L": "cm", "m": "kg", "T": "s"})
    assert "had --constant" in evopool(*command[:-3], "g=1.62 m/s**2", *command[-2:]).err

    with pytest.warns(UserWarning, match="can use m"):
        model = SymbolicRegressor.load("m.json")
    assert model.named_formula_ == "c1*sqrt(L/g)"
    predicted = np.array(evopool("predict", "m.json", "t.csv").out.split()[1:], float)
    np.testing.assert_allclose(predicted, PENDULUM["T"], rtol=0.01)
    exported = {}
    exec(model.to_numpy(), exported)
    np.testing.assert_allclose(exported["predict"](PENDULUM.L), predicted)
    assert float(model.to_sympy().subs(sympy.Symbol("L"), 981)) == pytest.approx(6.28, abs=0.06)
    assert "L (in 'cm')" in model.to_c() and "9.81" in model.to_excel() + model.to_mathml()
    assert r"\frac{L}{g}" in model.to_latex(constants="named")


def test_a_search_goes_on_from_its_checkpoint_and_from_a_consistent_formula():
    start = "0.02*k/D*(rho*v*D/mu)**0.7*(cp*mu/k)**0.3"
    model = fit_pipe(evaluations=500, start_from=[start], warm_start=True, max_size=30)
    assert model.result_["starts"][0]["size"] == 23
    model.fit(PIPE, heat_transfer(PIPE) * NOISE)
    assert model.evaluations_ == 1000 and max(one["size"] for one in model.front_) <= 30


def test_the_units_that_a_table_states_are_used(evopool):
    rows = "".join(f"{a},{b},{c}%,{a / 1000 + b * c / 100}\n" for a, b, c in TWO.to_numpy())
    Path("t.csv").write_text("a,b,c,y\nmm,m,-,m\n" + rows)
    found = evopool("fit", "t.csv", "--units", "c=%,y=m", "--evaluations", 20_000, "--json")
    assert json.loads(found.out)["formula"] == "0.001*a + b*c"


def test_classes_and_several_targets_have_units_too():
    is_fast = TWO.a * TWO.c / TWO.b * NOISE > 15
    options = {"units": "a=m/s,b=m,c=s", "evaluations": 10_000, "random_state": 0}
    model = SymbolicClassifier(**options).fit(TWO, is_fast)
    assert model.score(TWO, is_fast) > 0.95
    with pytest.warns(UserWarning, match="outside its range"):
        np.testing.assert_allclose(model.predict_proba(TWO * [3, 6, 2]), model.predict_proba(TWO))
    targets = pd.DataFrame({"s": TWO.a * TWO.c + TWO.b, "t": TWO.b / TWO.a * 1000})
    model = SymbolicRegressor(**options | {"units": "a=m/s,b=m,c=s,s=m,t=ms"}).fit(TWO, targets)
    assert model.formulas_ == ["a*c + b", "1000*b/a"]


def test_wrong_units_are_suspected():
    model = fit(TWO, (TWO.a + 4 * TWO.b) * NOISE, "a=m,b=s,c=1", "m/s", evaluations=3000)
    assert "Check the units" in model.warnings_[0]
    model = fit(TWO, TWO.a * NOISE, "a=m,b=m", None, evaluations=100)
    assert "The target was given no unit" in model.warnings_[0]


@pytest.mark.parametrize(
    ("text", "factor", "same"),
    [
        ("kg m-3", 1, "kg/m**3"),
        ("g/cm³", 1000, "kg/m^3"),
        ("1/min", 1 / 60, "Hz"),
        ("N.m", 1, "Nm"),
        ("W/(m2*°F)", 1.8, "W m^-2 K⁻¹"),
        ("10^3 µm", 1e-3, "m"),
        ("MPa*m^(1/2)", 1e6, "Pa m^0.5"),
        ("cmH2O", 98.0665, "Pa"),
        ("%", 0.01, ""),
    ],
)
def test_units_are_read_as_people_write_them(text, factor, same):
    unit, other = read_unit(text, "x"), read_unit(same, "x")
    assert (unit.dimension, unit.shift) == (other.dimension, 0)
    assert unit.factor == pytest.approx(factor * other.factor)


def test_a_constant_may_be_a_temperature_or_start_with_a_division():
    value, unit = read_constant("-40 degF", "T")
    assert unit.factor * (value + unit.shift) == pytest.approx(233.15)
    assert read_constant("6.022e23/mol", "N")[1].dimension == {"substance": -1}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (
            {"units": "a=kg/metr"},
            "metr is not a known unit; did you mean metre?\n  kg/metr\n     ^^^^",
        ),
        ({"units": "a=Kg"}, "did you mean kg?"),
        ({"units": "a=J/kg K"}, "character 6: this could be above or below the line"),
        ({"units": "a=(m/s"}, "character 1: this bracket is never closed"),
        ({"units": "a=m/s)"}, "character 4: this bracket was never opened"),
        ({"units": "a=m/"}, "character 3: a unit belongs here"),
        ({"units": "a=m**9**9**9"}, "character 6: a unit belongs here"),
        ({"units": "a=m^99999999999"}, "of at most 12"),
        ({"units": "a=(((m^12)^12)^12)^12"}, "of at most 12"),
        ({"units": "a=10^999999"}, "too large or too small"),
        ({"units": "a=0 m"}, "too large or too small"),
        ({"units": "a=dB"}, "logarithmic"),
        ({"units": "a=__import__('os').abort()"}, "__import__ is not a known unit"),
        ({"units": "a=" + "(" * 199}, "a unit belongs here"),
        ({"units": "a=" + "m*" * 200}, "at most 200 characters"),
        ({"units": "aa=m"}, "there is no input 'aa'; did you mean 'a'?"),
        ({"units": "y=m", "target_unit": "s"}, "the target has two units"),
        ({"units": "a=m,b=m", "target_unit": "N"}, "of mass and time is missing"),
        ({"units": "a=m,b=s", "target_unit": "m/s", "max_size": 3}, "leaves no room"),
        ({"units": "a=m,b=s", "target_unit": "m", "start_from": "a + b"}, "the target's unit"),
        ({"known_constants": "g=big"}, "should start with a number"),
        ({"known_constants": "g=0"}, "is zero"),
        ({"known_constants": "a=2"}, "and so has a column"),
        ({"known_constants": {"sin": 2}}, "a formula cannot use"),
    ],
)
def test_a_mistake_is_named(options, message):
    with pytest.raises(InputError, match=re.escape(message)):
        SymbolicRegressor(**options).fit(TWO, NOISE)


def test_only_a_fit_with_units_loads_pint(start, tmp_path):
    fit_pipe(evaluations=100).save(tmp_path / "m.json")
    PIPE.to_csv(tmp_path / "t.csv", index=False)
    code = (
        "import sys; from evopool.cli.main import main; main(['predict', 'm.json', 't.csv']);"
        "main(['fit', 't.csv', '--evaluations', '100', '--constant', 'g=9.81']);"
        "print('pint' in sys.modules)"
    )
    assert start("-c", code).communicate()[0].endswith("False\n")


@pytest.mark.parametrize(
    ("form", "law", "units", "target_unit", "named"),
    [
        ("k*c*(a + b)", "2.5*c*(a + 1000*b)", "a=mm,b=m,c=s", "N", "k*c*(a + 1000*b)"),
        ("V*a/(K + a)", "7*a/(30 + a)", "a=ppm", "mol/min", "V*a/(K + a)"),
        ("k*a**n", "2*a**0.7", "a=kg", "W", "k*a**n"),
        ("k*b*g", "0.0004*b*9.81", "b=kg", "kN", "k*b*g"),
        ("k*exp(-E/a)", "9*exp(-800/(a + 273.15))", "a=degC", "1/s", "k*exp(-E/(a + 273.15))"),
        ("k*sin(a)", "3*sin(a*0.0174532925199433)", "a=°", "m", "k*sin(0.0174532925199433*a)"),
        ("bump(a/w)*part(b, K)", "exp(-(a/50)**2)*b/(b + 4)", "a=m,b=s", "1", None),
    ],
)
def test_a_form_is_converted_and_its_constants_take_any_unit(form, law, units, target_unit, named):
    options = {"known_constants": "g=9.81 m/s**2", "form": form, "evaluations": 500}
    options["define"] = ["bump(x)=exp(-x**2)", "part(x, k)=x/(x + k)"]
    model = fit(TWO, TWO.eval(law), units, target_unit, **options)
    assert re.sub(r"(\d{12})\d+", r"\1", model.named_formula_) == re.sub(
        r"(\d{12})\d+", r"\1", named or "bump(a/w)*(b/(b + K))"
    )
    assert len(model.front_) == 1
    np.testing.assert_allclose(model.predict(TWO), TWO.eval(law), rtol=1e-6)


def test_a_form_tells_the_units_of_its_constants(capsys):
    form, y = "A*exp(-k*b)/(a + w)", np.exp(-TWO.b / 5) / TWO.a
    fit(TWO, y, "a=cm,b=h", "mg/L", form=form, evaluations=100, verbose=True)
    assert "the constants A in cm*mg/L, k in 1/h, w in cm," in capsys.readouterr().err


def test_a_hole_is_a_function_of_groups(capsys):
    form = "f(rho, v, D, mu, k, cp)*(cp*mu/k)**n"
    model = fit_pipe(form=form, verbose=True)
    assert "the hole f(rho*v*D/mu, mu*cp/k, " in capsys.readouterr().err
    assert_holds_in_any_system(model._model)
    # Under this noise, a curve with an offset ties with the law, and may be chosen.
    np.testing.assert_allclose(model.predict(PIPE), heat_transfer(PIPE), rtol=0.06)
    ratios = (model.predict(PIPE, size=e["size"]) / heat_transfer(PIPE) for e in model.front_)
    assert min(np.abs(ratio - 1).max() for ratio in ratios) < 0.01


@pytest.mark.parametrize(
    ("form", "message"),
    [
        ("a + b", "b has the unit s, but a + b needs the unit m"),
        ("k*log(a)", "a has the unit m, but log(a) needs no unit"),
        ("a*b", "a*b has the unit m*s, but the target has the unit m/s"),
        ("f(a, c)", "no product of the arguments of f has the unit that it needs, m/s"),
        ("k*f(a, b)", "the arguments of f make no dimensionless group"),
        ("k*f(a, c)*f(b, c)", "f is called with arguments of other units"),
    ],
)
def test_a_form_that_the_units_rule_out_is_refused(form, message):
    with pytest.raises(InputError, match=re.escape(message)):
        fit(TWO, NOISE, "a=m,b=s", "m/s", form=form)


@pytest.mark.parametrize("share", [0.05, 0.9])
def test_the_one_formula_that_units_leave_is_fitted_under_a_quantile(share):
    y = 3 * TWO.a * TWO.b * NOISE**0.1
    model = fit(TWO[["a", "b"]], y, "a=m,b=s", "m*s", loss=f"quantile:{share}")
    assert model.result_["stop_reason"] == "exhausted"
    assert np.mean(y <= model.predict(TWO[["a", "b"]])) == pytest.approx(share, abs=0.03)


def test_the_search_beside_a_form_keeps_to_the_units():
    model = fit_pipe(form="c*v**n")
    (free,) = model.result_["starts"]
    assert free["train_rmse"] < model.result_["train_rmse"] / 3
    scale = sympy.Symbol("scale", positive=True)
    columns = {name: sympy.Symbol(name, positive=True) for name in PIPE}
    formula = sympy.sympify(free["formula"], columns)
    for powers in np.transpose(PIPE_POWERS).tolist():
        row = {columns[n]: PIPE[n][0] * scale**p for n, p in zip(PIPE, powers, strict=False)}
        one, two = (float(formula.subs(row).subs(scale, value)) for value in (1, 2))
        assert two == pytest.approx(one * 2.0 ** powers[-1])


def test_nothing_stands_beside_a_form_whose_constants_alone_reach_the_unit():
    result = fit(TWO, TWO.a * NOISE, "a=m,b=s", "kg", form="k*a").result_
    assert (result["starts"], result["evaluations"], result["stop_reason"]) == ([], 0, "exhausted")


def test_units_and_a_domain_may_name_a_column_that_is_left_out(evopool):
    TWO.assign(w=NOISE, y=TWO.a * NOISE).to_csv("t.csv", index=False)
    words = "fit", "t.csv", "--drop", "b", "--weights", "w", "--json"
    done = evopool(*words, "--units", "a=m,b=EUR,W=1,y=m", "--domain", "b=0:1")
    assert json.loads(done.out)["units"] == {"a": "m", "y": "m"}
    assert "'b' was left out" in evopool(*words, "--increasing", "b").err


def test_an_arrays_columns_go_by_their_places():
    X, y = TWO[["a", "b"]].to_numpy(), TWO.a / TWO.b
    model = fit(X, y, ["m", "s"], "m/s", increasing=[0], decreasing=[-1], domain={1: (0.5, 9)})
    settings = model.result_["settings"]
    assert (model.formula_, settings["units"]) == ("x0/x1", {"x0": "m", "x1": "s"})
    assert (settings["decreasing"], settings["domain"]) == (["x1"], {"x1": [0.5, 9]})
