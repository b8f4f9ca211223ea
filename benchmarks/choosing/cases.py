"""The cases. Each fits one table, and gives what must hold of the result, claim by claim."""

import re
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import sympy

from benchmarks.scoring import rmse
from benchmarks.tables import public_frame

ALL_ROWS = "--test-size=0"


def drawn(rows, names, low=1, high=5, seed=0):
    """Give a frame of uniform inputs, and standard normal noise for its rows."""
    random = np.random.default_rng(seed)
    frame = pd.DataFrame(random.uniform(low, high, (rows, len(names))), columns=list(names))
    return frame, random.standard_normal(rows)


def printable(fit, nodes=35):
    return {f"at most {nodes} nodes": fit.size <= nodes, "no sine": not fit.is_periodic}


def concrete(fitter):
    table = pd.read_csv(Path(__file__).parents[2] / "examples/concrete.csv")
    fit = fitter(table)
    stronger = fit.predict(table.assign(water=table.water + 5)) > fit.predict(table)
    return printable(fit) | {
        "more water raises the strength in at most 2% of rows": stronger.mean() <= 0.02,
        "well below the linear model": (
            fit.result["test_rmse"] < 0.8 * fit.result["linear"]["test_rmse"]
        ),
    }


def mammals(fitter):
    fit = fitter(public_frame("MASS", "mammals", "brain"))
    bodies = np.geomspace(0.005, 7000, 30)
    brains = fit.predict(pd.DataFrame({"body": bodies}))
    with np.errstate(all="ignore"):
        exponents = np.diff(np.log(brains)) / np.diff(np.log(bodies))
    return {"a power near 0.75 throughout": np.all(np.abs(exponents - 0.75) <= 0.1)}


def pressure(fitter):
    table = public_frame("datasets", "pressure", "pressure")
    misses = fitter(table).predict(table) / table.pressure - 1
    return {f"within 20% on every row, not {misses.abs().max():.0%}": all(misses.abs() <= 0.2)}


def nusselt(fitter):
    """Heat transfer in a pipe, by Dittus and Boelter's correlation, with 5% noise."""
    low, high = [700, 1, 0.02, 3e-4, 1800, 0.12], [1200, 5, 0.2, 3e-3, 4200, 0.68]
    powers = pd.Series({"rho": 0.8, "v": 0.8, "D": -0.2, "mu": -0.4, "cp": 0.4, "k": 0.6})
    inputs, noise = drawn(300, powers.index, low, high)
    fit = fitter(inputs.assign(h=0.023 * (inputs**powers).prod(axis=1) * (1 + 0.05 * noise)))
    doubled = [fit.predict(inputs.assign(**{name: 2 * inputs[name]})) for name in inputs]
    found = np.log2(np.abs(doubled / fit.predict(inputs))).T
    return {
        "a product of powers": np.ptp(found, axis=0).max() < 1e-6,
        "the exponents within 0.07": np.abs(found - powers.to_numpy()).max() < 0.07,
    }


def diamonds(fitter):
    table = public_frame("ggplot2", "diamonds", "price", ["x", "y", "z"])
    fit, some = fitter(table), table.sample(200, random_state=0)
    prices = [fit.predict(some.assign(carat=carat)) for carat in np.arange(0.25, 3.1, 0.25)]
    return {"rises with carat up to 3": np.all(np.diff(prices, axis=0) > 0)}


def spoilt_line(column, rows, value, fitter):
    clean, noise = drawn(100, "ab")
    truth = 2 * clean.a + clean.b
    table = clean.assign(y=truth + 0.05 * noise)
    table.loc[rows, column] = value
    fit = fitter(table)
    # Rows that are held back are never fitted, so only a fit of all rows must name every one.
    whole = fitter(table, ALL_ROWS)
    return {
        "the line": all(f.size <= 9 and rmse(f.predict(clean), truth) < 0.05 for f in (fit, whole)),
        "the odd rows are named, and no others": fit.outliers <= whole.outliers == set(rows),
        "--missing is proposed where it fits": ("--missing=-999" in fit.printed) == (value == -999),
    }


def stars(fitter):
    table = public_frame("robustbase", "starsCYG", "log.light")
    fit, giants = fitter(table, ALL_ROWS), set(np.flatnonzero(table["log.Te"] < 3.6))
    slopes = np.diff(fit.predict(pd.DataFrame({"log.Te": np.linspace(4, 4.6, 7)})))
    return {
        "a rising line": slopes.min() > 0 and np.ptp(slopes) < 1e-9,
        "the four giants are named": giants <= fit.outliers,
    }


def specimens(fitter):
    """Each of 40 specimens is measured six times, and has an error of its own."""
    (inputs, own), (new, new_own) = drawn(40, "abc", 1, 10), drawn(1000, "abc", 1, 10, seed=1)
    table = inputs.assign(y=2 * inputs.a + 3 * own).loc[inputs.index.repeat(6)]
    fit = fitter(table.assign(y=table.y + 0.1 * drawn(240, "a")[1]))
    new_error = rmse(fit.predict(new), 2 * new.a + 3 * new_own)
    return {
        "2*a": fit.size <= 5 and rmse(fit.predict(new), 2 * new.a) < 1.2,
        "the test error is like that on new rows": 0.5 < fit.result["test_rmse"] / new_error < 2,
    }


def repeated_rows(fitter):
    inputs, noise = drawn(20, "ab")
    return {"a constant": fitter(pd.concat([inputs.assign(y=noise)] * 5)).size == 1}


def theophylline(fitter):
    fit = fitter(public_frame("datasets", "Theoph", "conc"))
    return {"Subject is the group": fit.data.get("group") == "Subject"} | printable(fit)


def likely_group(item, target, column, fitter):
    fit = fitter(public_frame("datasets", item, target))
    return {f"--group {column} is proposed": f"--group {column}" in fit.printed} | printable(fit)


def in_time_order(columns, fitter):
    walk = drawn(120, "a")[1].cumsum()
    split = fitter(pd.DataFrame(columns | {"y": walk})).data["split"]
    return {"the latest rows are held back": split == "last"}


def carbon_dioxide(fitter):
    table = public_frame("Stat2Data", "CO2Hawaii", "CO2")
    fit = fitter(pd.DataFrame({"time": table.Year + (table.Month - 0.5) / 12, "CO2": table.CO2}))
    years = fit.predict(pd.DataFrame({"time": 1988 + np.arange(80 * 12) / 12})).reshape(-1, 12)
    rises = np.diff(years, axis=0)
    return {
        "one wave": len(re.findall(r"\b(sin|cos)\(", fit.formula)) == 1,
        "of period 1": np.ptp(years[:30], axis=1).min() > 4 and np.ptp(rises[:30], 1).max() < 0.5,
        "a tame trend for 50 more years": np.all((rises > 0) & (rises < 10)),
    }


def coin(fitter):
    inputs, noise = drawn(200, "abcde", 1, 10)
    return {"a constant": fitter(inputs.assign(y=(noise > 0).astype(int))).size == 1}


def pima(fitter):
    table = public_frame("MASS", "Pima.tr", "type")
    table = table.assign(type=(table["type"] == "Yes").astype(int))
    fit = fitter(table)
    return printable(fit, 20) | {"better than the mean": fit.result["test_rmse"] < table.type.std()}


def wide_line(fitter):
    names = [f"v{index}" for index in range(30)]
    (inputs, noise), slopes = drawn(200, names), drawn(30, "a", seed=1)[1]
    result = fitter(inputs.assign(y=inputs @ slopes + noise)).result
    ratio = result["test_rmse"] / result["linear"]["test_rmse"]
    return {f"within 1.1 of the linear model's error, not {ratio:.2f}": ratio <= 1.1}


def stack_loss(fitter):
    """Compare the standard errors with those of a fit in which every term has a free number."""
    table = public_frame("datasets", "stackloss", "stack.loss")
    result = fitter(table, ALL_ROWS, "--loss=squared").result
    values = {sympy.Symbol(one["name"]): one["value"] for one in result["constants"]}
    formula = sympy.sympify(result["named_formula"])
    rounded = [term for term in sympy.Add.make_args(formula) if not term.has(*values)]
    inputs = result["data"]["inputs"]
    parts = [part.subs(values) for part in [*map(formula.diff, values), *rounded]]
    columns = sympy.lambdify([one["name"] for one in inputs], parts)(
        *(table[one["column"]].to_numpy(float) for one in inputs)
    )
    jacobian = np.column_stack([column + np.zeros(len(table)) for column in columns])
    full = result["train_rmse"] * np.linalg.norm(np.linalg.pinv(jacobian), axis=1)
    shown = [one["standard_error"] or np.inf for one in result["constants"]]
    return {"errors count what was rounded away": np.all(shown >= 0.95 * full[: len(shown)])}


def puromycin(fitter):
    table = public_frame("datasets", "Puromycin", "rate")
    fit = fitter(table, "--start-from=200*conc/(0.1 + conc)")
    starts = fit.result["starts"]
    shape = r"[\d.]+\*conc/\((conc \+ [\d.]+|[\d.]+ \+ conc)\)"
    return {
        "the user's formula is scored": len(starts) == 1 and starts[0]["train_rmse"] < 25,
        "and shown": re.search(shape, fit.printed),
    }


DAYS = pd.date_range("2024-01-01", periods=60).strftime("%Y-%m-%d").tolist()
PANEL = {"date": DAYS * 2, "shop": np.repeat(["a", "b"], 60), "x": drawn(120, "a", seed=1)[1]}
CASES = {
    "concrete": concrete,
    "mammals": mammals,
    "pressure": pressure,
    "nusselt": nusselt,
    "diamonds": diamonds,
    "outlier": partial(spoilt_line, "y", [5], 1e6),
    "sentinel-target": partial(spoilt_line, "y", [7, 31, 64], -999),
    "sentinel-input": partial(spoilt_line, "a", [7, 31, 64, 90], -999),
    "stars": stars,
    "specimens": specimens,
    "repeated-rows": repeated_rows,
    "theophylline": theophylline,
    "chicks": partial(likely_group, "ChickWeight", "weight", "Chick"),
    "dnase": partial(likely_group, "DNase", "density", "Run"),
    "oranges": partial(likely_group, "Orange", "circumference", "Tree"),
    "years": partial(in_time_order, {"year": 1900 + np.arange(120)}),
    "panel": partial(in_time_order, PANEL),
    "decimal-years": partial(in_time_order, {"time": 2000 + np.arange(120) / 12}),
    "co2": carbon_dioxide,
    "coin": coin,
    "pima": pima,
    "wide-line": wide_line,
    "stack-loss": stack_loss,
    "puromycin": puromycin,
}
