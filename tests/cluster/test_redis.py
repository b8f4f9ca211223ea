"""A Redis that is set up wrongly, that fails over, or that keeps what was deleted."""

import asyncio
import os
import resource
import subprocess
import sys
from contextlib import contextmanager

import pytest

from evopool_core.errors import InputError
from evopool_services.storage import Storage, blobs
from tests.rigs.cluster import free_port, open_rig, wait_for


@pytest.mark.parametrize(
    ("options", "password", "cause"),
    [
        (["--requirepass", "right"], "", "password in EVOPOOL_REDIS_URL is missing or wrong"),
        (["--requirepass", "right"], ":hunter2@", "password in EVOPOOL_REDIS_URL"),
        ([], ":hunter2@", "password in EVOPOOL_REDIS_URL"),
        (["--cluster-enabled", "yes", "--bind", "127.0.0.1"], "", "cluster mode"),
        (["--maxmemory-policy", "allkeys-lru"], "", "maxmemory-policy allkeys-lru"),
        (["--user", "default", "on", "nopass", "+@all", "-@scripting"], "", "refuses evopool"),
    ],
)
def test_a_redis_that_waiting_will_not_mend_is_refused(options, password, cause):
    async def check(url):
        connection = Storage(url).connection
        try:
            await asyncio.wait_for(connection.patiently(connection.check_server), 30)
        finally:
            await connection.close()

    with open_rig() as rig:
        rig.redis_answers = (rig.folder / "redis.sock").exists
        rig.start_redis(*options, "--cluster-port", free_port())
        with pytest.raises(InputError, match=cause) as refused:
            asyncio.run(check(rig.redis_url.replace("//", f"//{password}", 1)))
    assert "hunter2" not in str(refused.value)


@pytest.mark.parametrize("program", ["api", "coordinator"])
def test_a_service_ends_with_the_cause_in_one_line(rig, program):
    options = ["--port", str(free_port())] if program == "api" else []
    ended = subprocess.run(
        [sys.executable, "-m", f"evopool_services.{program}", *options],
        env=os.environ | {"EVOPOOL_REDIS_URL": rig.redis_url.replace("//", "//me:wrong@", 1)},
        capture_output=True,
        text=True,
        timeout=60,
    )
    assert (ended.returncode, ended.stderr.count("\n"), "password" in ended.stderr) == (2, 1, True)


@contextmanager
def refusing(redis, answer):
    """Bring about the answer as a failover does. Nothing listens where the primary should be."""
    redis.config_set("min-replicas-to-write", int(answer == "NOREPLICAS"))
    redis.config_set("replica-serve-stale-data", "no" if answer == "MASTERDOWN" else "yes")
    if answer != "NOREPLICAS":
        redis.replicaof("127.0.0.1", free_port())
    try:
        yield
    finally:
        redis.replicaof("NO", "ONE")
        redis.config_set("min-replicas-to-write", 0)


@pytest.mark.parametrize("answer", ["READONLY", "NOREPLICAS", "MASTERDOWN"])
def test_a_failover_is_an_outage(http, rig, answer):
    def have_logged(event, before):
        return all(rig.log(name).count(event) > before[name] for name in before)

    run, services = rig.submit(evaluations=10**6), ("store", "coordinator")
    outages = {name: rig.log(name).count("redis_back") for name in services}
    with refusing(rig.redis, answer):
        refusal = http.post(f"/v1/runs/{run}/cancel")
        assert (refusal.status_code, "cannot serve now" in refusal.text) == (503, True)
        wait_for(lambda: have_logged("redis_unavailable", outages))
    wait_for(lambda: have_logged("redis_back", outages))
    assert rig.store.cancel(run).state == "cancelled"
    assert rig.supervisor.first_dead() is None


def test_a_cancellation_at_any_moment_of_a_call_ends_it(redis_rig):
    async def keep_calling(storage):
        while True:
            await storage.runs.census()

    async def lost_cancellations():
        storage, lost = Storage(redis_rig.redis_url), 0
        for turns in range(60):
            calling = asyncio.create_task(keep_calling(storage))
            for _ in range(turns):
                await asyncio.sleep(0)
            calling.cancel()
            while (await asyncio.wait([calling], timeout=1))[1]:
                lost += calling.cancel()
        await storage.connection.close()
        return lost

    assert asyncio.run(lost_cancellations()) == 0


def on_disk(rig, text):
    files = [*rig.folder.glob("appendonlydir/*"), *rig.folder.glob("*.rdb")]
    try:
        return any(text in file.read_bytes() for file in files)
    except FileNotFoundError:  # Redis has just replaced one
        return on_disk(rig, text)


@pytest.fixture
def plain_snapshots(rig):
    rig.redis.config_set("rdbcompression", "no", "save", "3600 1")
    yield
    rig.redis.config_set("save", "")


def table(name):
    return f"{name},y\n".encode() + b"".join(b"%d.5,%d\n" % (n * n, n % 7) for n in range(30))


def test_a_deleted_run_leaves_the_disk_and_the_others_stay(rig, plain_snapshots):
    names = ("salary_of_the_director", "height_of_the_tower")
    runs = [rig.store.start({"dataset": rig.store.upload(table(name)).id}).id for name in names]
    for run in runs:
        rig.store.cancel(run)
    rig.redis.save()
    assert on_disk(rig, table(names[0]))
    rig.store.delete(runs[0])
    wait_for(lambda: not on_disk(rig, names[0].encode()))
    assert on_disk(rig, table(names[1]))


def test_an_upload_that_no_run_took_leaves_the_disk_when_it_expires(
    rig, plain_snapshots, monkeypatch
):
    async def upload():
        storage = Storage(rig.redis_url)
        await storage.blobs.put("dataset", table("forgotten"))
        await storage.connection.close()

    monkeypatch.setattr(blobs, "KEEP_UNUSED_MS", 200)
    asyncio.run(upload())
    assert on_disk(rig, b"forgotten")
    wait_for(lambda: not on_disk(rig, b"forgotten"))


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux shows another process's limits")
def test_the_store_raises_its_limit_on_open_files(rig):
    program = (sys.executable, "-m", "evopool_services.api", "--port", free_port())
    rig.start("limited", "sh", "-c", 'ulimit -Sn 256; ulimit -Hn 1000; exec "$@"', "sh", *program)
    wait_for(lambda: (rig.folder / "limited.log").exists() and "started" in rig.log("limited"))
    assert resource.prlimit(rig.pid("limited"), resource.RLIMIT_NOFILE) == (1000, 1000)
