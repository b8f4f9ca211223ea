"""`executor=`: the same result wherever the tasks run."""

import pickle
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from multiprocessing import get_context

import numpy as np
import pytest
from distributed import Client, LocalCluster
from sklearn.base import clone

from evopool import SymbolicRegressor, executors

RNG = np.random.default_rng(0)
X = RNG.uniform(1, 3, (200, 3))
Y = X[:, 0] * np.sin(X[:, 1]) + RNG.normal(0, 0.1, len(X))


def fit(executor, evaluations=30_000):
    return SymbolicRegressor(evaluations=evaluations, random_state=0, executor=executor).fit(X, Y)


@pytest.fixture(scope="module")
def local(compiled):
    return fit(None)


def test_threads_and_the_model_can_be_cloned_and_pickled(local):
    with ThreadPoolExecutor(2) as executor:
        model = fit(executor)
    assert model.front_ == local.front_ and executors._evolvers == {}
    assert clone(model).executor is executor
    assert pickle.loads(pickle.dumps(model)).formula_ == local.formula_


def test_processes(local):
    with ProcessPoolExecutor(2, get_context("spawn")) as executor:
        assert fit(executor).front_ == local.front_


def test_a_task_that_fails_fails_the_fit(compiled, monkeypatch):
    monkeypatch.setattr(executors, "keep", lambda *_: 1 / 0)
    with ThreadPoolExecutor(1) as executor, pytest.raises(ZeroDivisionError):
        fit(executor)


# Dask leaves sockets to the garbage collector.
@pytest.mark.filterwarnings(
    "ignore::ResourceWarning", "ignore::pytest.PytestUnraisableExceptionWarning"
)
def test_dask_gets_the_data_once_for_each_worker(local, tmp_path):
    def count_deliveries():
        from evopool import dask_plugin, executors

        def keep(*arguments, original=executors.keep):
            executors.deliveries += 1
            return original(*arguments)

        executors.deliveries, executors.keep, dask_plugin.keep = 0, keep, keep

    def deliveries_and_runs_held():
        from evopool import executors

        return executors.deliveries, len(executors._evolvers)

    options = {"host": "127.0.0.1", "dashboard_address": None, "local_directory": tmp_path}
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, **options) as cluster,
        Client(cluster) as client,
    ):
        client.run(count_deliveries)
        model = fit(client.get_executor())
        assert list(client.run(deliveries_and_runs_held).values()) == [(1, 0), (1, 0)]
    assert (model.front_, model.evaluations_) == (local.front_, local.evaluations_)
