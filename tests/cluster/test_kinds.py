"""The registry of run kinds, and what the store loads."""

import json
import sys
from pathlib import Path

import pytest
from msgspec import msgpack

from evopool_core.kinds import registry
from evopool_core.kinds.kind import Kind, NewRun, Spec
from evopool_core.kinds.minimising import LeastValuePoint
from evopool_core.pool.tasks import Task
from evopool_core.protocol.messages import Message, Request, content_hash
from evopool_core.vector.optimizer import METHODS
from tests.cluster.counting import CountingSearch, evolve, undisturbed
from tests.cluster.test_workers import true_result
from tests.rigs.cluster import EXAMPLE, open_rig, wait_for


class CountRun(Request):
    count_to: int


class Search(CountingSearch):
    def report(self):
        return super().report()._replace(headline=b'{"fun": 0}', model=b"")


class Counter:
    def evolve(self, task, stop):
        return evolve(task)


def plan(request, arrival):
    packed = b"%d" % request.count_to
    spec = Spec(kind="counting", name=None, input=content_hash(packed))
    return NewRun(spec, packed, Search(request.count_to))


KIND = Kind(
    name="counting",
    request=CountRun,
    marks=("count_to",),
    plan=plan,
    check_result=lambda task, result: None,
    result=Message,
    history_point=LeastValuePoint,
    idleness_advice=lambda spec, workers: None,
    reopen=lambda spec, fetch: Search(int(fetch(json.loads(spec)["input"]))),
    evolver=lambda data, objectives: Counter(),
)


def add_the_row():
    registry.KINDS = {KIND.name: KIND} | registry.KINDS


def test_one_module_and_one_row_add_a_kind_of_run():
    launch = (
        f"import runpy, sys; sys.path.append({str(Path(__file__).parents[2])!r});"
        "from tests.cluster.test_kinds import add_the_row; add_the_row();"
        "runpy.run_module(sys.argv.pop(1), run_name='__main__')"
    )
    with open_rig() as rig:
        rig.start_redis()
        rig.start("store", sys.executable, "-c", launch, "evopool_services.api", "--port", rig.port)
        rig.start("coordinator", sys.executable, "-c", launch, "evopool_services.coordinator")
        rig.start("worker", sys.executable, "-c", launch, "evopool_worker", "--url", rig.url)
        run = rig.store.start({"count_to": 60})
        assert (run.kind, run.budget) == ("counting", 60)
        wait_for(lambda: rig.store.status(run.id).state != "running", 180)
        assert rig.store.result(run.id) == undisturbed(60)
        history = rig.store.request("GET", f"/v1/runs/{run.id}/history").json()
        assert history[-1] == {"evaluations": 60, "best_error": 0}
        assert "count_to" in rig.store.request("GET", "/openapi.json").text


def test_a_task_is_stored_under_the_names_that_it_always_had():
    stored = {"number": 1, "species": 2, "allowance": 3, "payload": b""}
    assert msgpack.encode(Task(1, 2, 3, b"")) == msgpack.encode(stored)


@pytest.mark.skipif(sys.platform != "linux", reason="it reads the store's memory map")
def test_the_store_loads_neither_numba_nor_scipy(rig, http):
    dataset = rig.store.upload(EXAMPLE.read_bytes()).id
    run = rig.store.start({"dataset": dataset, "evaluations": 10**6, "start_from": ["age*2"]}).id
    lease = wait_for(lambda: rig.store.lease("worker"))
    rig.store.push(lease, true_result(rig.store, lease)[1], take_next=False)
    wait_for(lambda: rig.store.status(run).tasks)
    rig.store.cancel(run)
    exports = [f"export?to={to}" for to in ("sympy", "latex", "mathml", "numpy", "c", "excel")]
    for route in ("result", "model", "species", "species/0", "history", "front", *exports):
        assert http.get(f"/v1/runs/{run}/{route}").is_success, route
    for method in METHODS:
        run = rig.store.start({"objective": "a:b", "bounds": [[0, 1]] * 2, "method": method}).id
        for route in ("result", "history", "calls"):
            assert http.get(f"/v1/runs/{run}/{route}").is_success, route
    mapped = Path(f"/proc/{rig.pid('store')}/maps").read_text()
    loaded = {name for name in ("numpy", "numba", "llvmlite", "scipy") if f"/{name}/" in mapped}
    assert loaded == {"numpy"}
