"""`executor=`: the same result wherever the tasks run."""

import pickle
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from multiprocessing import get_context

import joblib
import numpy as np
import pytest
from distributed import Client, LocalCluster
from joblib.externals.loky import get_reusable_executor
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV

from evopool import SymbolicRegressor, executors
from evopool_core.pool.local import job_count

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


def test_a_parallel_grid_search_keeps_the_executor_or_refuses(compiled):
    class Counting(ThreadPoolExecutor):
        tasks = 0

        def submit(self, *arguments):
            self.tasks += 1
            return super().submit(*arguments)

    with Counting(1) as executor:
        model = SymbolicRegressor(evaluations=100, executor=executor)
        grid = GridSearchCV(model, {"max_size": [5]}, cv=2, n_jobs=2, refit=False)
        with pytest.raises(ValueError, match="cannot follow the estimator into another process"):
            grid.fit(X, Y)
        get_reusable_executor().shutdown()
        with joblib.parallel_backend("threading"):
            grid.fit(X, Y)
    assert executor.tasks and pickle.loads(pickle.dumps(model)).executor is None


def test_all_cores_are_as_many_as_joblib_counts(monkeypatch):
    monkeypatch.setenv("LOKY_MAX_CPU_COUNT", "1")  # it counts beside a container's quota
    assert job_count(-1) == 1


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
        from evopool import executors

        def keep(*arguments, original=executors.keep):
            executors.deliveries += 1
            return original(*arguments)

        executors.deliveries, executors.keep = 0, keep

    def deliveries_and_runs_held():
        from evopool import executors

        return executors.deliveries, len(executors._evolvers)

    options = {"host": "127.0.0.1", "dashboard_address": None, "local_directory": tmp_path}
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, **options) as cluster,
        Client(cluster) as client,
    ):
        client.run(count_deliveries)
        model = fit(client)
        assert list(client.run(deliveries_and_runs_held).values()) == [(1, 0), (1, 0)]
    assert (model.front_, model.evaluations_) == (local.front_, local.evaluations_)
