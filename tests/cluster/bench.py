"""Storage over a real Redis, called step by step, with a clock that a test can wind on."""

import asyncio
import inspect
from contextlib import contextmanager

from msgspec import msgpack

from evopool_core.pool.tasks import Result, Task
from evopool_services.storage import Storage
from evopool_services.storage.offers import Need
from tests.cluster.counting import CountingSearch, evolve


class Blocking:
    """Stands in for an object of coroutine functions, and runs each call to its end."""

    def __init__(self, target, runner):
        self._target, self._runner = target, runner

    def __getattr__(self, name):
        member = getattr(self._target, name)
        if inspect.iscoroutinefunction(member):
            return lambda *args, **kwargs: self._runner.run(member(*args, **kwargs))
        return Blocking(member, self._runner)


class Owner:
    """What a coordinator does with a run, one step at a time."""

    def __init__(self, storage, claim):
        self.ownership, self.claim, self.step = storage.ownership, claim, 0
        self.search = CountingSearch(None)
        self.pool = self.search.pool
        self.pool.restore(self.ownership.load(claim).parts)
        self.ownership.share_data(claim, self.pool.problem.data)
        self.pool.plan()
        self.commit()

    def commit(self):
        self.step += 1
        out = range(self.pool.ledger.merged, self.pool.ledger.planned)
        self.last_commit = (self.claim, self.step, out, self.pool.changes())
        self.ownership.commit(*self.last_commit)

    def collect(self):
        return self.ownership.collect(self.claim, self.step, self.pool.ledger.merged)

    def merge(self, most=None):
        for stored in self.collect().results[:most]:
            self.pool.merge(msgpack.decode(stored, type=Result))
            self.pool.plan()
        self.commit()


class Bench:
    def __init__(self, storage, redis):
        self.storage, self.redis = storage, redis
        self.leases, self.runs = storage.leases, storage.runs

    def create(self, run, evaluations=1000, seconds=None, data=b"table", most_live=10, need=""):
        search = CountingSearch(evaluations, seconds)
        digest = self.storage.blobs.put("dataset", data)
        return self.runs.create(
            run,
            spec=b'{"kind": "counting"}',
            datasets=(digest, digest),
            parts=search.pool.parts(),
            report=search.report(),
            most_live=most_live,
            need=Need.parse(need),
        )

    def own(self, run, coordinator="first"):
        claims = self.storage.ownership.claim(coordinator)
        return Owner(self.storage, next(claim for claim in claims if claim.run == run))

    def start(self, run, **options):
        self.create(run, **options)
        self.leases.tick()
        return self.own(run)

    def push(self, grant):
        result = evolve(msgpack.decode(grant.task, type=Task))
        pushed = self.leases.push(
            grant.lease, result.spent, msgpack.encode(result), take_next=False
        )
        return pushed[0]

    def pass_time(self, seconds):
        self.redis.hincrby("evopool:clock", "ms", round(1000 * seconds))
        return self.leases.tick()


@contextmanager
def open_bench(rig):
    rig.redis.flushall()
    with asyncio.Runner() as runner:
        storage = Blocking(Storage(rig.redis_url), runner)
        try:
            yield Bench(storage, rig.redis)
        finally:
            storage.connection.close()
