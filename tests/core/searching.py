"""Runs a search in the calling thread."""

import numpy as np

from evopool_core.pool.tasks import StopFlag
from evopool_core.regression.data.observations import Observations, Rows
from evopool_core.regression.evolution.evolver import RegressionEvolver
from evopool_core.regression.problem import new_pool
from evopool_core.regression.search.request import FitRequest


def uniform(rows, columns, low=1, high=5, seed=0):
    return np.random.default_rng(seed).uniform(low, high, (rows, columns))


def noisy(target, share):
    return target + np.random.default_rng(1).normal(0, share * target.std(), len(target))


def with_wild_rows(target):
    moves = np.zeros(len(target))
    moves[list(WILD_ROWS)] = np.resize([2, -4, 3, -1.5], len(WILD_ROWS)) * target.std()
    return noisy(target, 0.01) + moves


WILD_ROWS = (3, 17, 58, 91, 140, 177)
# For each loss, what adds the noise that calls for it.
NOISES = {
    "squared": lambda target: noisy(target, 0.05),
    "relative": lambda target: target * np.random.default_rng(1).normal(1, 0.02, len(target)),
    "robust": with_wild_rows,
    "poisson": lambda target: np.random.default_rng(1).poisson(target).astype(float),
}


def noisy_table(loss):
    """A CSV file whose noise calls for this loss."""
    a, b = uniform(240, 2, 0.2, 10).T
    rows = np.column_stack([a, b, NOISES[loss](a / b + 0.3 * np.sqrt(a))]).tolist()
    return "\n".join(",".join(map(str, row)) for row in [["a", "b", "y"], *rows]).encode()


def pool_for(inputs, target, weights=None, **request):
    names = tuple(f"x{index}" for index in range(inputs.shape[1]))
    return new_pool(
        Observations(names, Rows(inputs, target, weights)), FitRequest.checked(**request)
    )


def steps(pool):
    """Do the pool's tasks one by one, and yield each with its result before it is merged."""
    evolver = RegressionEvolver(pool.problem.data)
    pool.plan()
    while pool.ledger.stop_reason is None:
        task = pool.tasks[pool.ledger.merged]
        result = evolver.evolve(task, StopFlag())
        yield task, result
        pool.merge(result)
        pool.plan()


def finish(pool):
    for _ in steps(pool):
        pass
    return pool.problem.report()


def search(inputs, target, evaluations=60_000, **request):
    return finish(pool_for(inputs, target, evaluations=evaluations, **request))
