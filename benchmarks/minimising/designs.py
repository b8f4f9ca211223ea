"""Four classic engineering designs in 300 calls. It resumes.

python -m benchmarks.minimising.designs [--first-seed 0]

Each is run with its constraints as outputs of the objective, as a simulation would give them, and
as formulas over the parameters. Other seeds of the spring and the vessel were tuned on.
"""

import argparse
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from benchmarks.cache import cached
from benchmarks.minimising.bbob import Over
from benchmarks.minimising.runs import run_minimize, version
from evopool_core.formula.evaluation import evaluate
from evopool_core.formula.parsing import parse_formula

CALLS, SEEDS, WITHIN = 300, 10, 1.01


class Design(NamedTuple):
    bounds: dict
    cost: str
    limits: list  # each is to be at most 0
    best_known: float


PRIMARY, RADIUS = "(6000/(sqrt(2)*h*l))", "sqrt(l^2/4 + (h + t)^2/4)"
TORSION = f"(6000*(14 + l/2)*{RADIUS}/(2*sqrt(2)*h*l*(l^2/12 + (h + t)^2/4)))"
VESSEL = Design(
    {"s": (0.0625, 6.1875), "h": (0.0625, 6.1875), "r": (10, 200), "l": (10, 200)},
    "0.6224*s*r*l + 1.7781*h*r^2 + 3.1661*s^2*l + 19.84*s^2*r",
    ["0.0193*r - s", "0.00954*r - h", "1296000 - pi*r^2*l - 4/3*pi*r^3"],
    5885.33,
)
PLATE = {"low": 0.0625, "high": 6.1875, "step": 0.0625}
DESIGNS = {
    "spring": Design(
        {"w": (0.05, 2), "d": (0.25, 1.3), "n": (2, 15)},
        "(n + 2)*d*w^2",
        [
            "1 - d^3*n/(71785*w^4)",
            "(4*d^2 - w*d)/(12566*(d*w^3 - w^4)) + 1/(5108*w^2) - 1",
            "1 - 140.45*w/(d^2*n)",
            "(w + d)/1.5 - 1",
        ],
        0.012665,
    ),
    "pressure vessel": VESSEL,
    "pressure vessel, plates in steps": VESSEL._replace(
        bounds=VESSEL.bounds | {"s": PLATE, "h": PLATE}, best_known=6059.71
    ),
    "welded beam": Design(
        {"h": (0.1, 2), "l": (0.1, 10), "t": (0.1, 10), "b": (0.1, 2)},
        "1.10471*h^2*l + 0.04811*t*b*(14 + l)",
        [
            f"sqrt({PRIMARY}^2 + {PRIMARY}*{TORSION}*l/{RADIUS} + {TORSION}^2) - 13600",
            "504000/(b*t^2) - 30000",
            "h - b",
            "0.10471*h^2 + 0.04811*t*b*(14 + l) - 5",
            "0.125 - h",
            "2.1952/(t^3*b) - 0.25",
            "6000 - 4.013*30e6*t*b^3/6/196*(1 - t/28*sqrt(30/48))",
        ],
        1.724852,
    ),
    "speed reducer": Design(
        {"b": (2.6, 3.6), "m": (0.7, 0.8), "z": (17, 28, "int"), "k": (7.3, 8.3), "l": (7.3, 8.3)}
        | {"d": (2.9, 3.9), "e": (5, 5.5)},
        "0.7854*b*m^2*(3.3333*z^2 + 14.9334*z - 43.0934) - 1.508*b*(d^2 + e^2)"
        " + 7.4777*(d^3 + e^3) + 0.7854*(k*d^2 + l*e^2)",
        [
            "27/(b*m^2*z) - 1",
            "397.5/(b*m^2*z^2) - 1",
            "1.93*k^3/(m*z*d^4) - 1",
            "1.93*l^3/(m*z*e^4) - 1",
            "sqrt((745*k/(m*z))^2 + 16.9e6)/(110*d^3) - 1",
            "sqrt((745*l/(m*z))^2 + 157.5e6)/(85*e^3) - 1",
            "m*z/40 - 1",
            "5*m/b - 1",
            "b/(12*m) - 1",
            "(1.5*d + 1.9)/k - 1",
            "(1.1*e + 1.9)/l - 1",
        ],
        2994.47,
    ),
}


def simulation(design, calls):
    """Give a function of a point, which notes each call and ends the run at a good design."""
    formulas = [parse_formula(text, list(design.bounds)) for text in (design.cost, *design.limits)]

    def simulate(x):
        cost, *slacks = (evaluate(formula, x[None])[0] for formula in formulas)
        calls.append(max(slacks) <= 0 and cost <= WITHIN * design.best_known)
        if calls[-1]:
            raise Over
        return {"value": cost} | {f"g{place}": slack for place, slack in enumerate(slacks)}

    return simulate


def with_outputs(design, simulate, seed):
    limits = [f"g{place} <= 0" for place in range(len(design.limits))]
    run_minimize(simulate, design.bounds, constraints=limits, evaluations=CALLS, seed=seed)


def with_formulas(design, simulate, seed):
    limits = [f"{limit} <= 0" for limit in design.limits]
    run_minimize(simulate, design.bounds, constraints=limits, evaluations=CALLS, seed=seed)


TOOLS = {"outputs": with_outputs, "formulas": with_formulas}


def calls_needed(tool, name, seed):
    """Give the first call that is feasible and within 1% of the best known."""
    solve, design = TOOLS[tool], DESIGNS[name]

    def run():
        with suppress(Over):
            solve(design, simulation(design, calls := []), seed)
        return len(calls) if calls[-1] else None

    return cached(f"design-{tool}-{version('default')}-{name}-{seed}", run) or np.inf


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--first-seed", type=int, default=0)
    seeds = parser.parse_args().first_seed + np.arange(SEEDS)
    print(f"| seeds within 1% (median calls) | {' | '.join(TOOLS)} |\n" + "|---" * 3 + "|")
    for name in DESIGNS:
        runs = np.array([[calls_needed(tool, name, int(seed)) for seed in seeds] for tool in TOOLS])
        cells = (f"{(calls <= CALLS).sum()} ({np.median(calls):.0f})" for calls in runs)
        print(f"| {name} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
