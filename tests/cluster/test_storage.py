from collections import Counter

import pytest

from evopool_core.errors import InputError
from evopool_services.storage.blobs import CHUNK_BYTES
from evopool_services.storage.connection import StorageFullError
from evopool_services.storage.ownership import RunLostError
from tests.cluster.counting import SPECIES

PAST_THE_LEASE = 7


def take_all(bench):
    return [bench.leases.take(f"w{number}") for number in range(SPECIES)]


def test_tasks_go_out_in_order_and_asking_twice_gives_the_same_one(bench):
    bench.start("a")
    assert [grant.lease.task for grant in take_all(bench)] == [0, 1, 2, 3]
    assert bench.leases.take("w2").lease.task == 2
    assert bench.leases.take("idle") is None


def test_an_expired_lease_goes_back_first_and_a_renewed_one_stays(bench):
    bench.start("a")
    kept, lost = bench.leases.take("alive"), bench.leases.take("dead")
    bench.pass_time(4)
    assert bench.leases.renew(kept.lease)
    assert [expiry.lease for expiry in bench.pass_time(4).expiries] == [lost.lease]
    assert bench.leases.take("other").lease.task == lost.lease.task


def test_the_first_result_wins_even_after_its_lease_ran_out(bench):
    owner = bench.start("a")
    slow = bench.leases.take("slow")
    bench.pass_time(PAST_THE_LEASE)
    second = bench.leases.take("second")
    assert [bench.push(slow), bench.push(slow)] == [True, False]
    assert bench.runs.get("a").repeated_evaluations == 0
    assert not bench.leases.renew(second.lease)
    assert [bench.push(second), bench.push(second)] == [False, False]
    owner.merge()
    record = bench.runs.get("a")
    assert record.repeated_tasks == 1
    assert record.repeated_evaluations == owner.pool.ledger.budget.spent > 0


def test_an_idle_worker_gets_one_copy_of_the_task_that_holds_up_the_merging(bench):
    bench.start("a")
    take_all(bench)
    assert bench.pass_time(1).waiting
    copy = bench.leases.take("idle")
    assert (copy.lease.task, copy.second_copy) == (0, True)
    assert bench.leases.take("also-idle") is None


def test_a_task_that_keeps_killing_workers_fails_its_run(bench):
    owner = bench.start("a")
    failed = []
    for number in range(5):
        assert bench.leases.take(f"victim{number}").lease.task == 0
        failed += [expiry.run_failed for expiry in bench.pass_time(PAST_THE_LEASE).expiries]
    assert failed == [False] * 4 + [True]
    record = bench.runs.get("a")
    assert record.state == "failed"
    assert "task 0 failed 5 times in a row" in record.error
    assert "victim4" in record.error
    assert bench.leases.take("survivor") is None
    with pytest.raises(RunLostError):
        owner.merge()


def test_handing_a_task_back_is_no_failure(bench):
    bench.start("a")
    for number in range(10):
        assert bench.leases.take(f"w{number}").lease.task == 0
        bench.leases.leave(f"w{number}")
    assert bench.leases.take("w0") is None  # a request that was under way
    assert bench.runs.get("a").state == "running"
    assert bench.leases.workers() == []


def test_a_broken_worker_rests_while_others_try(bench):
    bench.start("a")
    bench.leases.fail(bench.leases.take("broken").lease, "it raised")
    assert bench.leases.take("broken") is None
    assert bench.leases.take("sound").lease.task == 0
    bench.pass_time(PAST_THE_LEASE)
    assert bench.leases.take("broken")


def test_an_outage_does_not_age_a_lease(bench):
    bench.start("a")
    bench.leases.take("patient")
    bench.redis.hincrby("evopool:clock", "ticked", -3_600_000)  # the last tick was an hour ago
    assert bench.leases.tick().expiries == []


def test_a_run_has_its_time_counted_only_while_it_has_workers(bench):
    owner = bench.start("a")
    bench.pass_time(100)
    assert owner.collect().served_seconds == 0
    grant = bench.leases.take("worker")
    for _ in range(5):
        bench.pass_time(2)
        bench.leases.renew(grant.lease)
    bench.pass_time(1000)
    assert 10 <= owner.collect().served_seconds < 20


def test_runs_share_the_workers_time_and_not_their_number_of_tasks(bench):
    owners = {run: bench.start(run, evaluations=10**6) for run in ("long", "short")}
    task_seconds, received = {"long": 1.0, "short": 0.1}, Counter()
    for _ in range(300):
        grant = bench.leases.take("worker")
        run = grant.lease.run
        bench.pass_time(task_seconds[run])
        received[run] += task_seconds[run]
        bench.push(grant)
        owners[run].merge()
    assert received["short"] == pytest.approx(received["long"], rel=0.3)


def test_a_coordinator_that_lost_its_run_can_write_nothing(bench):
    old = bench.start("a")
    assert bench.storage.ownership.claim("second") == set()
    bench.storage.ownership.resign("first")
    new = bench.own("a", "second")
    with pytest.raises(RunLostError):
        old.commit()
    assert new.pool.tasks == old.pool.tasks


def test_coordinators_share_the_runs(bench):
    claim = bench.storage.ownership.claim
    claim("first"), claim("second")
    for run in "abcd":
        bench.create(run)
    assert [len(claim("first")), len(claim("second"))] == [2, 2]


def test_a_run_that_keeps_killing_coordinators_fails(bench):
    bench.create("a")
    for number in range(6):
        bench.storage.ownership.claim(f"victim{number}")
        bench.storage.ownership.resign(f"victim{number}")
    assert "5 coordinators in a row died" in bench.runs.get("a").error


def test_live_runs_are_limited_and_a_repeat_is_not_a_new_one(bench):
    outcomes = [bench.create(run, most_live=2) for run in "abac"]
    assert outcomes == ["done", "done", "repeated", "full"]


def test_deleting_runs_frees_all_they_held_and_no_more(bench):
    table = bytes(range(256)) * (CHUNK_BYTES // 100)
    bench.start("a", data=table), bench.start("b", data=table)
    digest = bench.storage.blobs.put("dataset", table)
    grants = take_all(bench)
    bench.push(grants[0])
    bench.runs.delete("a")
    assert bench.storage.blobs.get("dataset", digest) == table
    bench.runs.delete("b")
    assert not any(map(bench.push, grants))
    assert bench.redis.keys("evopool:run*") + bench.redis.keys("evopool:blob*") == []


def test_only_an_unused_dataset_expires(bench):
    key = f"evopool:blob:dataset:{bench.storage.blobs.put('dataset', b'table')}"
    assert bench.redis.ttl(key) > 3600
    bench.create("a", data=b"table")
    bench.storage.blobs.put("dataset", b"table")
    assert bench.redis.ttl(key) == -1


def test_a_full_redis_refuses_whole_changes_and_still_deletes(bench):
    owner = bench.start("a")
    bench.create("old", data=bytes(8 * CHUNK_BYTES))
    grant = bench.leases.take("worker")
    keys = set(bench.redis.keys())
    used = bench.redis.info("memory")["used_memory"]
    try:
        bench.redis.config_set("maxmemory", used + 3 * CHUNK_BYTES)
        with pytest.raises(StorageFullError, match="out of memory"):
            bench.storage.blobs.put("dataset", bytes(20 * CHUNK_BYTES))
        assert set(bench.redis.keys()) - {b"evopool:erasures"} == keys
        bench.redis.config_set("maxmemory", used - 3 * CHUNK_BYTES)
        with pytest.raises(StorageFullError):
            bench.push(grant)
        assert bench.runs.census().out_of_memory
        bench.runs.delete("old")
        assert bench.push(grant)
    finally:
        bench.redis.config_set("maxmemory", 0)
    owner.merge()
    assert owner.pool.ledger.merged == 1


def test_data_of_another_format_version_is_refused(bench):
    bench.storage.connection.check_server()
    assert bench.redis.incr("evopool:format") == 2
    with pytest.raises(InputError, match=r"version 2.*version 1"):
        bench.storage.connection.check_server()


def test_a_run_goes_only_to_workers_with_the_version_that_its_first_worker_had(bench):
    bench.start("a", need="model:cost@")
    old, new = ({"model:cost": version, "model:costs": "c"} for version in "ab")
    assert bench.leases.take("plain") is None
    assert bench.leases.take("other", {"model:costs": "a"}) is None
    assert bench.leases.take("first", old).lease.task == 0
    assert bench.leases.take("changed", new) is None
    assert bench.leases.take("second", old).lease.task == 1
    bench.start("b")
    assert bench.leases.take("changed", new).lease.run == "b"


def test_the_call_of_an_objective_gets_no_second_copy(bench):
    bench.start("a", need="model:cost@a")
    offers = {"model:cost": "a"}
    _, *others = [bench.leases.take(f"w{number}", offers) for number in range(SPECIES)]
    assert all(map(bench.push, others))
    assert not bench.pass_time(3).waiting
    assert bench.leases.take("idle", offers) is None
