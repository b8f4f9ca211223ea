"""Moré and Wild's 53 problems and five ODE calibrations, beside DFO-LS. It resumes.

python -m benchmarks.minimising.least_squares [--part tuned held-out]

A problem is solved when the sum of squares has made all but 1e-5 of its way from the start to the
least known. Every other problem, and each calibration's first start, is the part that was tuned on.
"""

import argparse
from contextlib import suppress
from functools import partial

import dfols
import numpy as np
from optimagic.benchmarking.more_wild import MORE_WILD_PROBLEMS

from benchmarks.cache import cached
from benchmarks.minimising.bbob import Over
from benchmarks.minimising.calibrations import MODELS, calibration
from benchmarks.minimising.runs import run_minimize, version

BUDGETS, TOLERANCE = (5, 10, 20, 100), 1e-5
REACH = 20  # evopool needs a box: so many times each starting value, or 1, to either side
STANDARD = [name for name, each in MORE_WILD_PROBLEMS.items() if len(each["start_x"]) < 100]
PARTS = {
    "tuned": [*STANDARD[::2], *(f"{name}-0" for name in MODELS)],
    "held-out": [*STANDARD[1::2], *(f"{name}-1" for name in MODELS)],
}


class Problem:
    """Notes the call that solves it, and ends the run by raising."""

    def __init__(self, name):
        self.has_own_bounds = name not in MORE_WILD_PROBLEMS
        if self.has_own_bounds:
            model, _, seed = name.partition("-")
            self._residuals, self.bounds, least = calibration(model)
            self.start = np.random.default_rng([int(seed), len(model)]).uniform(*self.bounds.T)
        else:
            given = MORE_WILD_PROBLEMS[name]
            self._residuals, least = given["fun"], given["solution_criterion"]
            self.start = np.array(given["start_x"], float)
            self.bounds = self.start[:, None] + np.outer(
                np.maximum(abs(self.start), 1), [-REACH, REACH]
            )
        self._goal = least + TOLERANCE * ((self._residuals(self.start) ** 2).sum() - least)
        self.budget, self.spent, self.solved_at = BUDGETS[-1] * (len(self.start) + 1), 0, None

    @np.errstate(all="ignore")
    def __call__(self, x):
        residuals = self._residuals(x)
        self.spent += 1
        if (residuals**2).sum() <= self._goal:
            self.solved_at = self.spent / (len(x) + 1)
        if self.solved_at or self.spent == self.budget:
            raise Over
        return residuals


def with_evopool(problem):
    options = {"x0": problem.start, "evaluations": problem.budget, "seed": 0}
    run_minimize(problem, problem.bounds, residuals=True, **options)


def with_dfols(problem, restarts=0):
    """It gets only the calibrations' bounds, since it does best on the others without any."""
    options = {"maxfun": problem.budget, "do_logging": False}
    if problem.has_own_bounds:
        options |= {"bounds": tuple(problem.bounds.T), "scaling_within_bounds": True}
    starts = np.random.default_rng(0).uniform(*problem.bounds.T, (restarts, len(problem.start)))
    np.random.seed(0)
    for start in (problem.start, *starts):
        with suppress(np.linalg.LinAlgError, ValueError), np.errstate(all="ignore"):
            dfols.solve(problem, start.copy(), **options)


TOOLS = {
    "evopool": (with_evopool, version("default")),
    "DFO-LS": (with_dfols, dfols.__version__),
    "DFO-LS, restarted": (partial(with_dfols, restarts=100), dfols.__version__),
}


def solved_at(tool, name):
    """Give the calls that it took, over n + 1."""
    solve, its_version = TOOLS[tool]

    def run():
        problem = Problem(name)
        with suppress(Over):
            solve(problem)
        return problem.solved_at

    return cached(f"least-squares-{tool}-{its_version}-{name}", run) or np.inf


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--part", nargs="+", choices=PARTS, default=list(PARTS))
    print(f"| solved in | {' | '.join(f'{each}(n+1)' for each in BUDGETS)} |\n" + "|---" * 5 + "|")
    for part in parser.parse_args().part:
        for tool in TOOLS:
            calls = np.array([solved_at(tool, name) for name in PARTS[part]])
            counts = " | ".join(str((calls <= budget).sum()) for budget in BUDGETS)
            print(f"| {len(calls)} {part}: {tool} | {counts} |", flush=True)


if __name__ == "__main__":
    main()
