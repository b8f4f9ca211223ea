"""Whatever happens in whatever order, nothing is lost or doubled, and the end is the same."""

from contextlib import ExitStack, suppress

from hypothesis import HealthCheck, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, rule, run_state_machine_as_test
from msgspec import msgpack

from evopool_core.errors import InvalidResultError
from evopool_core.pool.tasks import Result
from evopool_services.storage.ownership import RunLostError
from tests.cluster.bench import open_bench
from tests.cluster.counting import INDIVIDUALS, SPECIES, CountingSearch, undisturbed

BUDGET = 83
workers = st.sampled_from(["w0", "w1", "w2", "w3", "w4"])
places = st.integers(0, 50)


class Events(RuleBasedStateMachine):
    """Old grants, commits and coordinators are kept, so that any of them can act again, late."""

    def __init__(self, rig):
        super().__init__()
        self.stack = ExitStack()
        self.bench = self.stack.enter_context(open_bench(rig))
        self.owners = [self.bench.start("a", evaluations=BUDGET)]
        self.coordinator, self.grants, self.commits = "first", [], [self.owners[0].last_commit]

    def pick(self, items, place):
        return items[-1 - place % len(items)]

    @rule(worker=workers)
    def lease(self, worker):
        if grant := self.bench.leases.take(worker):
            self.grants.append(grant)

    @rule(worker=workers, then_merge=st.booleans())
    def work(self, worker, then_merge):
        if grant := self.bench.leases.take(worker):
            self.grants.append(grant)
            self.bench.push(grant)
        if then_merge:
            self.merge(None)

    @rule(place=places, action=st.sampled_from(["push", "renew", "fail", "push nonsense"]))
    def use_any_lease(self, place, action):
        if not self.grants:
            return
        grant, leases = self.pick(self.grants, place), self.bench.leases
        if action == "push":
            self.bench.push(grant)
        elif action == "renew":
            leases.renew(grant.lease)
        elif action == "fail":
            leases.fail(grant.lease, "it raised")
        else:
            nonsense = msgpack.encode(Result(grant.lease.task, 1, b"nonsense"))
            leases.push(grant.lease, 1, nonsense, take_next=False)

    @rule(worker=workers)
    def leave(self, worker):
        self.bench.leases.leave(worker)

    @rule(seconds=st.sampled_from([1, 7]))
    def wait(self, seconds):
        self.bench.pass_time(seconds)

    @rule(most=st.integers(1, 4))
    def merge(self, most):
        owner = self.owners[-1]
        try:
            owner.merge(most)
        except InvalidResultError:
            owner.ownership.reject(owner.claim, owner.pool.ledger.merged, "nonsense")
            owner.commit()
        self.commits.append(owner.last_commit)

    @rule(place=places)
    def repeat_any_commit(self, place):
        if self.commits:
            with suppress(RunLostError):
                self.bench.storage.ownership.commit(*self.pick(self.commits, place))

    @rule()
    def replace_the_coordinator(self):
        self.bench.storage.ownership.resign(self.coordinator)
        self.coordinator += "+"
        self.owners.append(self.bench.own("a", self.coordinator))

    @rule(place=places)
    def wake_an_old_coordinator(self, place):
        if len(self.owners) > 1:
            stale = self.pick(self.owners[:-1], place)
            stale.pool.end("cancelled")
            with suppress(RunLostError):
                stale.commit()
                raise AssertionError("a coordinator wrote to a run that it had lost")

    @invariant()
    def all_is_conserved(self):
        redis = self.bench.redis
        redis.delete("evopool:run:a:strikes")  # giving a run up has tests of its own
        pool = CountingSearch(None).pool
        pool.restore({k.decode(): v for k, v in redis.hgetall("evopool:run:a:parts").items()})
        budget, problem = pool.ledger.budget, pool.problem
        assert pool.ledger == self.owners[-1].pool.ledger
        assert budget.reserved == sum(task.allowance for task in pool.tasks.values())
        assert budget.spent + budget.reserved <= BUDGET
        assert sorted(task.slot for task in pool.tasks.values()) == sorted(problem.out)
        assert [[name for name, _ in members] for members in problem.species] == [
            [f"{s}.{i}" for i in range(INDIVIDUALS)] for s in range(SPECIES)
        ]
        waiting = set(map(int, redis.zrange("evopool:run:a:waiting", 0, -1)))
        done = set(map(int, redis.hkeys("evopool:run:a:results")))
        holders = redis.zrange("evopool:run:a:holders", 0, -1, withscores=True)
        held = {int(task) for _, task in holders if task >= pool.ledger.merged} - done
        assert sorted([*waiting, *held, *done]) == sorted(pool.tasks)
        assert {name for name, _ in holders} == set(redis.zrange("evopool:leases", 0, -1))

    def teardown(self):
        with self.stack:
            owner = self.owners[-1]
            self.wait(7)
            for _ in range(BUDGET):
                if owner.pool.tasks:
                    self.work("finisher", then_merge=True)
            assert owner.search.report().result == undisturbed(BUDGET)


def test_budget_and_individuals_are_conserved_under_any_order_of_events(redis_rig):
    quick = settings(
        max_examples=60,
        stateful_step_count=60,
        derandomize=True,
        database=None,
        deadline=None,
        suppress_health_check=list(HealthCheck),
    )
    run_state_machine_as_test(lambda: Events(redis_rig), settings=quick)
