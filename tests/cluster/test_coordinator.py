"""The coordinator itself, on a problem whose faults a test can choose."""

import asyncio
import json
import threading
from contextlib import contextmanager, suppress

from msgspec import msgpack

from evopool_core.pool.tasks import Result
from evopool_services.coordinator.coordinator import Coordinator
from evopool_services.storage import Storage
from tests.cluster.counting import CountingSearch, undisturbed
from tests.rigs.cluster import wait_for

COPY_TO_SECOND_DATABASE = """
for _, key in ipairs(redis.call('KEYS', '*')) do redis.call('COPY', key, key, 'DB', 1) end
"""


@contextmanager
def coordinating(rig, reopen=lambda spec, fetch: CountingSearch(None)):
    closing = threading.Event()

    async def coordinate():
        storage = Storage(rig.redis_url)
        serving = asyncio.create_task(Coordinator(storage, reopen).run())
        await asyncio.to_thread(closing.wait)
        serving.cancel()
        with suppress(asyncio.CancelledError):
            await serving
        await asyncio.sleep(0.2)  # for the runs' threads, which the program would end by exiting
        await storage.connection.close()

    thread = threading.Thread(target=asyncio.run, args=(coordinate(),))
    thread.start()
    try:
        yield
    finally:
        closing.set()
        thread.join()


def work(bench, tasks):
    for _ in range(tasks):
        bench.push(wait_for(lambda: bench.leases.take("worker")))


def work_to_the_end(bench, run):
    def ended():
        while grant := bench.leases.take("worker"):
            bench.push(grant)
        return bench.runs.get(run).state != "running"

    wait_for(ended)
    return bench.runs.get(run).state, bench.runs.document(run, "result")


def test_a_second_coordinator_goes_on_from_storage_alone(bench, redis_rig):
    bench.create("a", evaluations=200)
    with coordinating(redis_rig):
        work(bench, 10)
    with coordinating(redis_rig):
        assert work_to_the_end(bench, "a") == ("finished", undisturbed(200))


def test_a_redis_that_forgets_its_last_writes_changes_no_result(bench, redis_rig):
    bench.create("a", evaluations=200)
    with coordinating(redis_rig):
        work(bench, 4)
        wait_for(lambda: bench.redis.hget("evopool:run:a", "merged") == b"4")
        bench.redis.eval(COPY_TO_SECOND_DATABASE, 0)
        work(bench, 8)
        wait_for(lambda: bench.redis.hget("evopool:run:a", "merged") == b"12")
        bench.redis.swapdb(0, 1)
        assert work_to_the_end(bench, "a") == ("finished", undisturbed(200))


def test_a_result_that_fails_at_its_merge_is_done_again(bench, redis_rig):
    bench.create("a", evaluations=100)
    with coordinating(redis_rig):
        work(bench, 2)
        lease = wait_for(lambda: bench.leases.take("broken")).lease
        nonsense = msgpack.encode(Result(lease.task, 1, b"nonsense"))
        bench.leases.push(lease, 1, nonsense, take_next=False)
        assert work_to_the_end(bench, "a") == ("finished", undisturbed(100))


def test_a_cancelled_run_keeps_its_pool_and_is_extended_once(bench, redis_rig):
    bench.create("a", evaluations=10**6)
    with coordinating(redis_rig):
        work(bench, 6)
        bench.runs.cancel("a")
        state, result = work_to_the_end(bench, "a")
        assert state == "cancelled"
        more = b'{"evaluations": 50}'
        assert bench.runs.extend("a", more, key="one", most_live=9) == "done"
        assert bench.runs.extend("a", more, key="two", most_live=9) == "running"
        state, extended = work_to_the_end(bench, "a")
        assert bench.runs.extend("a", more, key="one", most_live=9) == "repeated"
    assert state == "finished"
    assert json.loads(extended)[0] == json.loads(result)[0] + 50 > 50


def test_a_failed_run_can_be_tried_again(bench, redis_rig):
    bench.create("a", evaluations=100)
    with coordinating(redis_rig):
        for number in range(5):
            grant = wait_for(lambda name=f"w{number}": bench.leases.take(name))
            bench.leases.fail(grant.lease, "it had no memory")
        assert "it had no memory" in bench.runs.get("a").error
        bench.runs.extend("a", b'{"evaluations": 30}', key="one", most_live=9)
        state, result = work_to_the_end(bench, "a")
    assert (state, json.loads(result)[0], bench.runs.get("a").error) == ("finished", 30, None)


def test_a_failed_run_keeps_the_results_that_had_come(bench, redis_rig):
    bench.create("a", evaluations=100)
    with coordinating(redis_rig):
        grant = wait_for(lambda: bench.leases.take("w0"))
        work(bench, 1)
        for number in range(5):
            bench.leases.fail(bench.leases.take(f"w{number}").lease, "it had no memory")
        assert (grant.lease.task, bench.runs.get("a").state) == (0, "failed")
        bench.runs.extend("a", b'{"evaluations": 30}', key="one", most_live=9)
        assert json.loads(work_to_the_end(bench, "a")[1])[0] > 30


def test_a_run_that_cannot_be_opened_fails_with_the_reason(bench, redis_rig):
    bench.create("a")
    with coordinating(redis_rig, reopen=lambda spec, fetch: fetch("0" * 64)):
        assert "is gone from Redis" in wait_for(lambda: bench.runs.get("a").error)
