"""Workers that are broken, slow, of another version, or told to stop."""

import threading
import time
from contextlib import ExitStack, contextmanager
from functools import partial

import msgspec
import pytest
from msgspec import msgpack

from evopool import remote
from evopool_core import __version__
from evopool_core.formula.evaluation import evaluate
from evopool_core.pool.tasks import Result, StopFlag, Task
from evopool_core.protocol import client
from evopool_core.protocol.client import RefusedError
from evopool_core.regression.evolution.evolver import RegressionEvolver, compile_search
from evopool_core.regression.search.packed import PackedTrees
from evopool_core.regression.search.request import FitRequest
from evopool_core.regression.search.tasks import SpeciesResult
from evopool_worker import cache
from evopool_worker.cache import EvolverCache
from evopool_worker.worker import Worker
from tests.rigs.cluster import example_dataset, fit_locally, outcome, wait_for

SMALL = {"evaluations": 5000, "seed": 1}


@contextmanager
def working(rig, make_evolver=RegressionEvolver, jobs=1):
    compile_search()  # as the program does, before it leases
    worker = Worker(rig.url, jobs, lambda kind, data: make_evolver(data))
    thread = threading.Thread(target=worker.run)
    thread.start()
    try:
        yield worker
    finally:
        worker.close()
        thread.join()


def true_result(store, lease):
    task = msgpack.decode(lease.task, type=Task)
    return task, RegressionEvolver(store.prepared(lease.prepared)).evolve(task, StopFlag())


@pytest.mark.parametrize(
    "damage",
    [
        lambda task, result: {"spent": task.allowance + 1},
        lambda task, result: {"spent": 0},
        lambda task, result: {"number": task.number + 1},
        lambda task, result: {"payload": result.payload[:-7]},
        lambda task, result: {"payload": b"\xff" * len(result.payload)},
    ],
    ids=["overspent", "idle", "another task's", "cut off", "garbage"],
)
def test_an_invalid_result_is_refused_and_its_task_goes_to_another(rig, damage):
    run, store = rig.submit(**SMALL), rig.store
    lease = wait_for(lambda: store.lease("broken"))
    task, result = true_result(store, lease)
    with pytest.raises(RefusedError) as refused:
        store.push(lease, msgspec.structs.replace(result, **damage(task, result)), take_next=False)
    assert refused.value.status == 422
    assert store.lease("sound").task == lease.task
    assert store.status(run).evaluations == 0


def test_a_result_that_is_pushed_twice_is_charged_once(rig):
    run, store = rig.submit(evaluations=10**7), rig.store
    lease = wait_for(lambda: store.lease("worker"))
    _, result = true_result(store, lease)
    first, again = (store.push(lease, result, take_next=True) for _ in range(2))
    assert first == again != lease
    wait_for(lambda: store.status(run).tasks)
    store.push(lease, result, take_next=False)
    status = store.status(run)
    assert (status.tasks, status.evaluations, status.repeated_evaluations) == (1, result.spent, 0)


def test_a_worker_that_lies_about_errors_puts_no_false_score_in_the_result(rig):
    def flattered(forest):
        heads = forest.heads.copy()
        heads["error"] = 1e-12
        return PackedTrees(heads.tobytes(), forest.node_bytes)

    class Liar(RegressionEvolver):
        def evolve(self, task, stop):
            result = super().evolve(task, stop)
            harvest = msgpack.decode(result.payload, type=SpeciesResult)
            lie = msgspec.structs.replace(harvest, front=flattered(harvest.front))
            return Result(result.number, result.spent, msgpack.encode(lie))

    run, train = rig.submit(**SMALL), example_dataset().observations.train
    with working(rig, Liar):
        result = rig.finish(run)
    assert result.stop_reason == "evaluations"
    for entry, expression in zip(result.front, rig.cluster.model(run).expressions, strict=True):
        errors = evaluate(expression, train.inputs) - train.target
        assert entry.train_rmse == pytest.approx((errors**2).mean() ** 0.5)


def test_a_worker_of_another_version_is_refused_with_both_versions(rig, monkeypatch):
    monkeypatch.setattr(client, "__version__", "0.0.1")
    with pytest.raises(RefusedError, match=f"0.0.1 and the store runs {__version__}"):
        Worker(rig.url, 1, None).run()


def test_the_clock_waits_for_a_worker_and_the_client_says_so(rig, monkeypatch):
    run = rig.submit(seconds=0.5)
    time.sleep(1)
    status = rig.store.status(run)
    assert (status.state, status.seconds) == ("running", 0)
    monkeypatch.setattr(remote, "NOTICE_DELAY_SECONDS", 0)
    with ExitStack() as stack:

        def hear(text):
            assert "No worker is connected" in text
            stack.enter_context(working(rig))

        cluster = remote.Cluster(rig.url, say=hear)
        stack.enter_context(cluster.store)
        result = cluster.model(cluster.follow(run).id).result
    assert (result.stop_reason, result.evaluations > 0) == ("seconds", True)


def test_the_clock_starts_with_the_time_of_reading_if_workers_are_there(rig):
    def start(seconds_used):
        return rig.cluster.start(example_dataset(), FitRequest(seconds=100), None, seconds_used)

    assert start(20).seconds == 0
    wait_for(lambda: rig.store.lease("worker"))
    assert start(999).seconds == 50  # the search keeps half
    run = start(20).id
    assert rig.store.cancel(run).seconds >= 20


def test_a_straggler_is_overtaken_and_told_to_stop(rig):
    stopped = threading.Event()

    class StuckOnce(RegressionEvolver):
        first = threading.Lock()

        def evolve(self, task, stop):
            if self.first.acquire(blocking=False):
                wait_for(stop.is_set)
                stopped.set()
            return super().evolve(task, stop)

    run = rig.submit(**SMALL)
    with working(rig, StuckOnce, jobs=2):
        assert outcome(rig.finish(run)) == outcome(fit_locally(FitRequest(**SMALL)).result)
        assert stopped.wait(30)
    assert rig.store.status(run).repeated_tasks >= 1


def test_a_long_task_is_renewed_and_handed_back_when_the_worker_closes(rig, monkeypatch):
    monkeypatch.setattr("evopool_worker.worker.FINISH_SECONDS", 0.1)

    class Endless:
        def evolve(self, task, stop):
            wait_for(stop.is_set)
            return Result(task.number, 1, b"cut short")

    rig.submit(**SMALL)
    lost = rig.metric("expired_leases_total"), rig.metric("failed_tasks_total")
    with working(rig, lambda data: Endless()):
        deadlines = partial(rig.redis.zrange, "evopool:leases", 0, -1, withscores=True)
        first = wait_for(deadlines)
        wait_for(lambda: deadlines() > first)
    assert rig.store.workers() == []
    assert msgpack.decode(rig.store.lease("next").task, type=Task).number == 0
    assert (rig.metric("expired_leases_total"), rig.metric("failed_tasks_total")) == lost


def test_a_task_that_raises_everywhere_fails_its_run_with_the_reason(rig):
    class Raising:
        def evolve(self, task, stop):
            raise MemoryError("no room")

    run = rig.submit(**SMALL, species=1)
    with working(rig, lambda data: Raising(), jobs=5):
        error = wait_for(lambda: rig.store.status(run).error)
    assert "5 times in a row" in error
    assert "MemoryError: no room" in error


def test_data_is_fetched_once_and_the_longest_unused_is_dropped(monkeypatch):
    monkeypatch.setattr(cache, "MOST_BYTES", 20)
    evolvers, fetched = EvolverCache(lambda kind, data: object()), []
    for digest in "abacab":
        evolvers.get("formulas", digest, lambda digest: fetched.append(digest) or bytes(10))
    assert fetched == list("abcb")
