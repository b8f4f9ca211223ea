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
