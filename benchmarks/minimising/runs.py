"""One run of an ask-and-tell optimiser, traced, and cached under the source that it ran."""

import hashlib
from functools import cache
from pathlib import Path

import numpy as np

from benchmarks.cache import cached
from benchmarks.minimising.functions import DIMENSIONS, FUNCTIONS
from evopool import ObjectiveError, minimize
from evopool_core import vector
from evopool_core.vector.optimizer import Optimizer

BUDGET = 300_000
MARKS = np.arange(500, BUDGET + 1, 500)
LARGEST_SHIFT = 0.6  # of half the box's width


@cache
def version(method):
    """A digest of the method's source, so that no cached result outlives a change to it."""
    folder = Path(vector.__file__).parent
    sources = sorted((folder if method == "default" else folder / "paper").rglob("*.py"))
    return hashlib.sha256(b"".join(path.read_bytes() for path in sources)).hexdigest()[:12]


def run_minimize(objective, bounds, **options):
    """Let an objective end the run by raising, as it does with the peers."""
    try:
        return minimize(objective, bounds, **options)
    except ObjectiveError as error:
        raise error.__cause__ from None


def best_so_far(optimizer, evaluate, budget, target):
    """Give the best value after each evaluation, up to the first that reaches the target."""
    batches, spent = [], 0
    while spent < budget and not optimizer.fun <= target:
        points = optimizer.ask()[: budget - spent]
        batches.append(evaluate(points))
        optimizer.tell(points, batches[-1])
        spent += len(points)
    best = np.minimum.accumulate(np.concatenate(batches))
    return best[: (best > target).sum() + 1]


def problem(name, seed, *, shifted):
    """Give a function's bounds, and the function with its noise."""
    function, random = FUNCTIONS[name], np.random.default_rng([seed, 13])
    shift = random.uniform(-LARGEST_SHIFT, LARGEST_SHIFT, (DIMENSIONS, 1))
    # f8's optimum is off centre as it is, and outside its box it has lower values.
    bounds = function.bound * (np.array([-1, 1]) + shift * (shifted and name != "f8"))
    return bounds, lambda x: function.values(x) + function.noise * random.random(len(x))


def run_to_target(name, method, seed, *, shifted):
    def run():
        bounds, evaluate = problem(name, seed, shifted=shifted)
        alone = {"batch": 1, "noisy": False} if method == "default" else {}
        optimizer = Optimizer(bounds, method=method, seed=seed, **alone)
        target = FUNCTIONS[name].target
        best = best_so_far(optimizer, evaluate, BUDGET, target)
        curve = best[np.minimum(MARKS, len(best)) - 1]
        return {"evaluations": len(best), "reached": bool(best[-1] <= target), "curve": [*curve]}

    return cached(f"minimising-{version(method)}-{method}-{name}-{seed}-{shifted}", run)
