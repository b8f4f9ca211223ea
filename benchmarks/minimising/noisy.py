"""100 runs on noisy functions: how true the reported value is, and how good the point. It resumes.

python -m benchmarks.minimising.noisy [--first-seed 0]

The first five functions were tuned on, with other seeds. evopool is not told of the noise.
"""

import argparse

import numpy as np
import pybobyqa
from scipy.optimize import rosen
from scipy.stats import gmean

from benchmarks.cache import cached
from benchmarks.minimising.runs import version
from evopool import minimize

SEEDS, PER_DIMENSION, BOUND = 10, 50, 4
# Each has its dimensions, a function with a least value of 0, and the noise's deviation at a value.
FUNCTIONS = {
    "sphere": (4, lambda z: z @ z, lambda value: 1.0),
    "ellipsoid": (5, lambda z: np.geomspace(1, 100, 5) @ z**2, lambda value: 0.1),
    "rosenbrock": (2, lambda z: rosen(z / 2 + 1), lambda value: 0.5),
    "relative": (3, lambda z: z @ z, lambda value: 0.1 * (1 + value)),
    "cone": (3, lambda z: np.sqrt(z @ z), lambda value: 0.1),
    "loud sphere": (2, lambda z: z @ z, lambda value: 10.0),
    "quartic": (4, lambda z: (z**4).sum(), lambda value: 0.3),
    "partial sums": (8, lambda z: (z.cumsum() ** 2).sum(), lambda value: 1.0),
    "well": (3, lambda z: 1 - np.exp(-z @ z / 8), lambda value: 0.03),
    "skewed": (4, lambda z: (np.exp(z) - z - 1).sum(), lambda value: 0.05 + 0.05 * value),
}


def with_evopool(noisy, dimensions, seed):
    bounds = [(-BOUND, BOUND)] * dimensions
    found = minimize(noisy, bounds, evaluations=PER_DIMENSION * dimensions, seed=seed)
    return found.x, found.fun, found.fun_error


def with_bobyqa(noisy, dimensions, seed):
    np.random.seed(seed)
    ends = np.full(dimensions, float(BOUND))
    options = {"objfun_has_noise": True, "scaling_within_bounds": True, "do_logging": False}
    found = pybobyqa.solve(
        noisy, 0 * ends, bounds=(-ends, ends), maxfun=PER_DIMENSION * dimensions, **options
    )
    return found.x, found.f, 0.0


TOOLS = {
    "evopool": (with_evopool, version("default")),
    "Py-BOBYQA": (with_bobyqa, pybobyqa.__version__),
}


def outcome(tool, name, seed):
    """Give the true value at the point, the reported one, and its stated error."""
    (solve, its_version), (dimensions, function, deviation) = TOOLS[tool], FUNCTIONS[name]

    def run():
        random = np.random.default_rng([seed, len(name)])
        optimum = random.uniform(-2.5, 2.5, dimensions)

        def noisy(x):
            value = function(x - optimum)
            return value + deviation(value) * random.standard_normal()

        x, reported, error = solve(noisy, dimensions, seed)
        return float(function(x - optimum)), float(reported), error or 0.0

    return cached(f"noisy-{tool}-{its_version}-{name}-{seed}", run)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--first-seed", type=int, default=0)
    seeds = range(first := parser.parse_args().first_seed, first + SEEDS)
    print("| | within two errors | true value | Py-BOBYQA's | runs ahead |\n" + "|---" * 5 + "|")
    for label, names in [*((name, [name]) for name in FUNCTIONS), ("all", FUNCTIONS)]:
        ours, theirs = (
            np.array([outcome(tool, name, seed) for name in names for seed in seeds]).T
            for tool in TOOLS
        )
        within, ahead = (abs(ours[1] - ours[0]) <= 2 * ours[2]).sum(), (ours[0] <= theirs[0]).sum()
        print(
            f"| {label} | {within} | {gmean(ours[0]):.2g} | {gmean(theirs[0]):.2g} | {ahead} |",
            flush=True,
        )


if __name__ == "__main__":
    main()
