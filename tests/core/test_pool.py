from itertools import islice

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec import msgpack
from msgspec.structs import replace

from evopool_core.errors import InputError, InvalidResultError
from evopool_core.pool.local import CtrlC, Threads, run_on
from evopool_core.pool.pool import LEDGER_PART
from evopool_core.pool.tasks import StopFlag
from evopool_core.regression.evolution.evolver import RegressionEvolver
from evopool_core.regression.search.packed import PackedTrees
from evopool_core.regression.search.settings import PRESETS
from evopool_core.regression.search.tasks import SpeciesResult, check_result
from tests.core.searching import finish, noisy, pool_for, steps, uniform

INPUTS = uniform(120, 3)
TARGET = noisy(INPUTS[:, 0] * np.sin(INPUTS[:, 1]) + INPUTS[:, 2] ** 1.3, 0.05)


@settings(max_examples=40)
@given(st.integers(1, 6000), st.sampled_from(list(PRESETS)), st.integers(1, 9), st.integers(0, 99))
def test_the_budget_is_spent_and_never_passed(evaluations, preset, species, seed):
    pool = pool_for(
        INPUTS, TARGET, evaluations=evaluations, preset=preset, species=species, seed=seed
    )
    budget = pool.ledger.budget
    for _ in steps(pool):
        assert budget.reserved == sum(task.allowance for task in pool.tasks.values())
        assert budget.spent + budget.reserved <= evaluations
        assert len({task.slot for task in pool.tasks.values()}) == len(pool.tasks)
    assert (budget.spent, budget.reserved) == (evaluations, 0)
    assert np.isfinite(pool.problem.report().chosen.train_rmse)


@pytest.mark.parametrize("preset", PRESETS)
def test_the_result_depends_on_the_seed_and_not_on_the_threads(preset):
    def front(jobs, seed):
        pool = pool_for(INPUTS, TARGET, evaluations=8000, preset=preset, species=3, seed=seed)
        run_on(pool, Threads(RegressionEvolver(pool.problem.data), jobs), lambda _: None, CtrlC())
        return pool.problem.report().front

    assert front(1, seed=1) == front(3, seed=1) != front(1, seed=2)


def test_a_pool_restored_from_its_changes_carries_on_as_if_never_stopped():
    def fresh():
        return pool_for(INPUTS, TARGET, evaluations=150_000, species=8)

    first = fresh()
    stored = first.parts()
    for _ in islice(steps(first), 20):
        stored |= first.changes()
    second = fresh()
    second.restore({name: part for name, part in stored.items() if part is not None})
    assert second.ledger.merged == 19
    assert finish(second) == finish(fresh())


def test_a_pool_of_a_later_format_is_refused():
    pool = pool_for(INPUTS, TARGET, evaluations=100)
    with pytest.raises(InputError, match="format version 99"):
        pool.restore({LEDGER_PART: msgpack.encode({"version": 99})})


def test_a_stopped_task_gives_a_valid_result_at_once():
    pool, stop = pool_for(INPUTS, TARGET, evaluations=10**6), StopFlag()
    stop.set()
    result = RegressionEvolver(pool.problem.data).evolve(pool.plan()[0], stop)
    pool.merge(result)
    assert result.spent == 1


def with_field(forest, array, field, value):
    records = getattr(forest, array).copy()
    records[field] = value
    return replace(forest, **{f"{array[:-1]}_bytes": records.tobytes()})


@pytest.mark.parametrize(
    "spoil",
    [
        lambda members: PackedTrees(),
        lambda members: replace(members, node_bytes=members.node_bytes[:-1]),
        lambda members: with_field(members, "nodes", "column", 3),
        lambda members: with_field(members, "nodes", "opcode", 200),
        lambda members: with_field(members, "nodes", "opcode", 1),
        lambda members: with_field(members, "nodes", "opcode", 2),
        lambda members: with_field(members, "heads", "count", 0),
        lambda members: with_field(members, "heads", "species", 10**6),
        lambda members: with_field(members, "heads", "error", np.nan),
    ],
)
def test_a_broken_result_is_refused_and_changes_nothing(spoil):
    pool = pool_for(INPUTS, TARGET, evaluations=20_000)
    task, result = next(steps(pool))
    harvest, before = msgpack.decode(result.payload, type=SpeciesResult), pool.parts()
    broken = replace(
        result, payload=msgpack.encode(replace(harvest, members=spoil(harvest.members)))
    )
    for refuse in (pool.merge, lambda result: check_result(task, result)):
        with pytest.raises(InvalidResultError):
            refuse(broken)
    with pytest.raises(InvalidResultError):
        pool.merge(replace(result, spent=task.allowance + 1))
    assert pool.parts() == before


def test_a_workers_false_score_does_not_reach_the_report():
    pool = pool_for(INPUTS, TARGET, evaluations=20_000)
    _, result = next(steps(pool))
    harvest = msgpack.decode(result.payload, type=SpeciesResult)
    boast = replace(harvest, front=with_field(harvest.front, "heads", "error", 0))
    pool.merge(replace(result, payload=msgpack.encode(boast)))
    assert pool.problem.ending is None
    assert pool.problem.report().front[-1].train_rmse > 0.04 * TARGET.std()
