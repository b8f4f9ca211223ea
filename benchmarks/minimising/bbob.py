"""The default method beside `cma` and SciPy on the 24 BBOB functions. It resumes where it stopped.

python -m benchmarks.minimising.bbob [--tools evopool cma scipy]
"""

import argparse
from contextlib import suppress
from itertools import product

import cma
import cocoex
import numpy as np
import scipy
from scipy.optimize import differential_evolution

from benchmarks.cache import cached
from benchmarks.minimising.runs import run_minimize, version

DIMENSIONS, INSTANCES, BOUND = (5, 20), (1, 2, 3), 5
TARGETS = np.logspace(2, -8, 51)  # above the optimum
PER_DIMENSION = 1000
GROUPS = {
    "all": range(1, 25),
    "separable": range(1, 6),
    "moderate": range(6, 10),
    "ill-conditioned": range(10, 15),
    "multimodal with a trend": range(15, 20),
    "multimodal without": range(20, 25),
}


class Over(Exception):
    pass


class Objective:
    """Notes the evaluation that first reaches each target, and ends the run by raising."""

    def __init__(self, number, dimensions, instance, per_dimension=PER_DIMENSION):
        self._problem = cocoex.BareProblem("bbob", number, dimensions, instance)
        self._optimum = self._problem.best_value()
        self._budget, self._spent = per_dimension * dimensions, 0
        self.hits = []

    def __call__(self, point):
        value = self._problem(point)
        self._spent += 1
        while len(self.hits) < len(TARGETS) and value - self._optimum <= TARGETS[len(self.hits)]:
            self.hits.append(self._spent)
        if self._spent == self._budget or len(self.hits) == len(TARGETS):
            raise Over
        return value


def with_evopool(objective, dimensions, seed, batch=None):
    run_minimize(objective, [(-BOUND, BOUND)] * dimensions, seed=seed, batch=batch)


def with_cma(objective, dimensions, seed):
    """Restarts with a doubled population (IPOP), from where its authors start on BBOB."""
    random = np.random.default_rng(seed)
    options = {"bounds": [-BOUND, BOUND], "seed": seed, "verbose": -9}
    cma.fmin2(objective, lambda: random.uniform(-4, 4, dimensions), 2, options, restarts=20)


def with_scipy(objective, dimensions, seed):
    differential_evolution(objective, [(-BOUND, BOUND)] * dimensions, rng=seed, tol=0)


TOOLS = {
    "evopool": (with_evopool, version("default")),
    "cma": (with_cma, cma.__version__),
    "scipy": (with_scipy, scipy.__version__),
}


def hits(tool, number, dimensions, instance):
    minimise, its_version = TOOLS[tool]

    def run():
        objective = Objective(number, dimensions, instance)
        with suppress(Over):
            minimise(objective, dimensions, seed=100 * instance + number)
        return objective.hits

    return cached(f"bbob-{tool}-{its_version}-{number}-{dimensions}-{instance}", run)


def share_reached(runs, budgets):
    """The share of targets reached within each budget. A run lists the call that hit each."""
    found = sorted(hit for run in runs for hit in run)
    return np.searchsorted(found, budgets, side="right") / (len(runs) * len(TARGETS))


def shares(tool, dimensions, per_dimension, group="all"):
    cases = product(GROUPS[group], INSTANCES)
    runs = [hits(tool, number, dimensions, instance) for number, instance in cases]
    return share_reached(runs, np.multiply(per_dimension, dimensions))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tools", nargs="+", choices=TOOLS, default=list(TOOLS))
    arguments = parser.parse_args()
    print("| | 5-D, 100 | 5-D, 1,000 | 20-D, 100 | 20-D, 1,000 |\n" + "|---" * 5 + "|")
    for group, tool in product(GROUPS, arguments.tools):
        row = np.ravel([shares(tool, each, [100, PER_DIMENSION], group) for each in DIMENSIONS])
        print(f"| {group}: {tool} | {' | '.join(f'{share:.2f}' for share in row)} |", flush=True)


if __name__ == "__main__":
    main()
