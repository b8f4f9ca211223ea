"""BBOB with 10, 20 and 50 calls for each dimension, beside COBYQA and lq-CMA-ES. It resumes.

python -m benchmarks.minimising.few_calls [--instances 1 2 3] [--tools evopool cobyqa lq-cma]
"""

import argparse
from contextlib import suppress
from functools import partial
from itertools import product

import cma
import numpy as np
import scipy
from scipy.optimize import minimize

from benchmarks.cache import cached
from benchmarks.minimising.bbob import BOUND, Objective, Over, share_reached, with_evopool
from benchmarks.minimising.runs import version

DIMENSIONS, BUDGETS, FUNCTIONS = (2, 5, 10), (10, 20, 50), range(1, 25)


def with_cobyqa(objective, dimensions, seed):
    """It starts at the centre, and restarts from random points."""
    random, start = np.random.default_rng(seed), np.zeros(dimensions)
    bounds, options = [(-BOUND, BOUND)] * dimensions, {"final_tr_radius": 1e-8}
    while True:
        minimize(objective, start, method="COBYQA", bounds=bounds, options=options)
        start = random.uniform(-4, 4, dimensions)


def with_lq_cma(objective, dimensions, seed):
    random = np.random.default_rng(seed)
    starts = iter([np.zeros(dimensions), *random.uniform(-4, 4, (50, dimensions))])
    options = {"bounds": [-BOUND, BOUND], "seed": seed, "verbose": -9}
    cma.fmin_lq_surr2(objective, lambda: next(starts), 2, options, restarts=20)


TOOLS = {
    "evopool": (with_evopool, version("default")),
    "evopool-batch-8": (partial(with_evopool, batch=8), version("default")),
    "cobyqa": (with_cobyqa, scipy.__version__),
    "lq-cma": (with_lq_cma, cma.__version__),
}


def hits(tool, number, dimensions, instance):
    minimise, its_version = TOOLS[tool]

    def run():
        objective = Objective(number, dimensions, instance, BUDGETS[-1])
        with suppress(Over):
            minimise(objective, dimensions, seed=100 * instance + number)
        return objective.hits

    return cached(f"few-calls-{tool}-{its_version}-{number}-{dimensions}-{instance}", run)


def shares(tool, dimensions, instances):
    runs = [hits(tool, number, dimensions, one) for number, one in product(FUNCTIONS, instances)]
    return share_reached(runs, np.multiply(BUDGETS, dimensions))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tools", nargs="+", choices=TOOLS, default=list(TOOLS))
    parser.add_argument("--instances", nargs="+", type=int, default=[1, 2, 3])
    arguments, rows = parser.parse_args(), {}
    print("| | 2-D: 10, 20, 50 | 5-D | 10-D |\n" + "|---" * 4 + "|")

    def show(label, row, digits):
        cells = (", ".join(f"{share:.{digits}f}" for share in cell) for cell in row)
        print(f"| {label} | {' | '.join(cells)} |", flush=True)

    for tool in arguments.tools:
        rows[tool] = np.array([shares(tool, each, arguments.instances) for each in DIMENSIONS])
        show(tool, rows[tool], 3)
    if {"evopool", "cobyqa", "lq-cma"} <= set(rows):
        show("over the better peer", rows["evopool"] / np.fmax(rows["cobyqa"], rows["lq-cma"]), 2)


if __name__ == "__main__":
    main()
