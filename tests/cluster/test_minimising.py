"""Runs that minimise an objective, on the same store, coordinator and workers as formulas."""

import json
import sys
import threading
from contextlib import contextmanager

import pytest
from scipy.optimize import rosen

from evopool import ObjectiveError, minimize
from evopool.cli.main import main
from evopool_core.errors import options_spelled_as
from evopool_core.pool.tasks import Result
from evopool_core.protocol.client import RefusedError, StoreClient
from evopool_worker.offers import Offers
from evopool_worker.worker import Worker
from tests.minimising.test_processes import has_ended
from tests.rigs.cluster import wait_for

MODEL = """
import os, time
from pathlib import Path

def seeded(x, call_seed):
    raise ValueError(f"{chr(27)}[2J {call_seed}")

def cost(x):
    with open("calls", "a") as calls:
        print(*x, file=calls)
    if x[0] == 4 and Path("broken").exists():
        raise ValueError("too hot")
    if x[0] == 4 and Path("stall").exists():
        Path("stall").write_text(str(os.getpid()))
        Path("stall").rename("stalled")
        time.sleep(600)
    return float(((x - 1) ** 2).sum())

def misfit(a, k, call_seed):
    return {"value": [a - 1, len(k), call_seed / 2**35], "size": a * a}
"""
SEARCH = {"bounds": [(-5, 5), (0, 9, "int")], "x0": [4, 4], "seed": 0, "batch": 8}
ARGUMENTS = ["model:cost", "--bounds", "-5:5,0:9:int", "--x0", "4,4"]


@pytest.fixture(autouse=True)
def folder(rig, monkeypatch):
    monkeypatch.chdir(rig.folder)
    for name in ("broken", "stall", "stalled"):
        (rig.folder / name).unlink(missing_ok=True)
    (rig.folder / "calls").write_text("")
    (rig.folder / "model.py").write_text(MODEL)
    return rig.folder


@pytest.fixture
def evopool(rig, capsys):
    def run(*arguments):
        return main([*map(str, arguments), "--url", rig.url]), *capsys.readouterr()

    return run


@contextmanager
def offering(rig, name="model:cost", jobs=1, commands=()):
    with Offers([name], commands) as offers:
        worker = Worker(rig.url, jobs, offers.evolver, offers.versions)
        thread = threading.Thread(target=worker.run)
        thread.start()
        try:
            yield offers.versions
        finally:
            worker.close()
            thread.join()


def start(rig, **fields):
    return rig.store.start({"objective": "model:cost"} | SEARCH | fields).id


def finish(rig, run):
    wait_for(lambda: rig.store.status(run).state != "running")
    return json.loads(rig.store.result(run))


def course(found):
    return list(found["x"]), found["fun"], found["nfev"]


def locally(evaluations):
    return course(minimize(lambda x: ((x - 1) ** 2).sum(), **SEARCH, evaluations=evaluations))


def calls(folder):
    return (folder / "calls").read_text().splitlines()


def test_the_commands_and_routes_work_on_such_a_run(rig, evopool, http, folder):
    with offering(rig, jobs=2) as versions:
        code, out, _ = evopool("minimize", *ARGUMENTS, "--evaluations", 21, "--json")
        assert (code, course(json.loads(out))) == (0, locally(21))
        run = next(rig.store.runs()).id
        assert evopool("extend", run, "--evaluations", 19)[0] == 0
        assert "40 evaluations" in evopool("watch", run, "--log", "log.csv")[1]
        workers = rig.store.workers()
    assert [worker.objectives for worker in workers] == [versions] * 2
    assert sum(worker.tasks for worker in workers) == len(calls(folder)) == 40
    found = json.loads(evopool("result", run, "--json")[1])
    assert course(found) == locally(40) and found == http.get(f"/v1/runs/{run}/result").json()
    rows = (folder / "log.csv").read_text().splitlines()
    assert len(rows) == 1 + 40 and rows[1].startswith("4.0,4,18.0,")
    assert "model:cost" in evopool("runs")[1]
    assert "no model for --out" in evopool("result", run, "--out", "model.json")[2]
    history = http.get(f"/v1/runs/{run}/history").json()
    assert history[-1] == {"evaluations": 40, "best_error": found["fun"]}
    for path in ("model", "export?to=c", "species", "species/0"):
        assert "kind is minimising" in http.get(f"/v1/runs/{run}/{path}").json()["detail"]


def test_a_run_says_when_no_worker_offers_its_objective_or_its_version(rig, evopool, folder):
    run = evopool("minimize", *ARGUMENTS, "--evaluations", 9, "--detach")[1].strip()
    assert "No worker offers model:cost." in rig.store.status(run).notice
    (folder / "model.py").write_text(MODEL.replace("x - 1", "x - 2"))
    with offering(rig):
        wait_for(lambda: "1 of 1 workers that offer model:cost" in rig.store.status(run).notice)
        (folder / "model.py").write_bytes(MODEL.replace("\n", "\r\n").encode())
        with offering(rig):
            assert course(finish(rig, run)) == locally(9)


def test_a_function_that_a_package_exports_goes_by_that_name_and_by_its_own_file(rig, folder):
    (folder / "exports.py").write_text("from model import cost")
    with Offers(["exports:cost"]) as before:
        (folder / "model.py").write_text(f"{MODEL}# changed")
        with Offers(["exports:cost"]) as after:
            assert before.versions != after.versions
    with offering(rig, "scipy.optimize:rosen"):
        wait_for(rig.store.workers)
        assert minimize(rosen, **SEARCH, evaluations=2, url=rig.url).nfev == 2


def test_an_error_fails_the_run_which_keeps_its_best_and_can_go_on(rig, evopool, folder):
    (folder / "broken").touch()
    with offering(rig):
        with pytest.raises(ObjectiveError, match=r"too hot \(model.py, line 12\) at x=\[4.0, 4\]"):
            minimize("model:cost", **SEARCH, url=rig.url)
        failed = next(rig.store.runs())
        code, out, err = evopool("result", failed.id)
        assert (failed.state, code) == ("failed", 1) and "too hot" in err and "(1 failed)" in out
        (folder / "broken").unlink()
        evopool("extend", failed.id, "--evaluations", 1 + 30 - failed.evaluations)
        assert course(finish(rig, failed.id)) == (*locally(30)[:2], 1 + 30)


def test_a_slow_call_keeps_its_lease_and_cancel_keeps_the_calls_behind_it(rig, evopool, folder):
    (folder / "stall").touch()
    run = start(rig, evaluations=5)
    with offering(rig, jobs=2):
        wait_for(lambda: rig.redis.hlen(f"evopool:run:{run}:results") == 4)
        first = wait_for(lambda: rig.redis.zrange("evopool:leases", 0, 0, withscores=True))
        wait_for(lambda: rig.redis.zrange("evopool:leases", 0, 0, withscores=True) > first)
        assert evopool("cancel", run)[0] == 0
        assert (finish(rig, run)["nfev"], len(calls(folder))) == (4, 5)
        wait_for(lambda: has_ended(int((folder / "stalled").read_text())))
        evopool("extend", run, "--evaluations", 16)
        assert (course(finish(rig, run)), len(calls(folder))) == (locally(20), 20 + 1)


def test_killing_the_worker_and_the_coordinator_costs_only_the_call_under_way(rig, folder):
    (folder / "stall").touch()
    run = start(rig, evaluations=20)
    rig.start_worker("victim", None, "--objective", "model:cost")
    wait_for((folder / "stalled").exists, 180)
    with offering(rig):
        wait_for(lambda: rig.redis.hlen(f"evopool:run:{run}:results") >= 4)
        rig.end("victim"), rig.end("coordinator")
        del rig.children["victim"]
        wait_for(lambda: has_ended(int((folder / "stalled").read_text())))
        rig.redis.delete("evopool:coordinators")  # as if they had been silent for long enough
        rig.redis.hincrby("evopool:clock", "ms", 6000)
        rig.start_coordinator()
        assert course(finish(rig, run)) == locally(20)
    for worker in rig.store.workers():
        rig.store.leave(worker.name)
    assert len(calls(folder)) == 20 + 1 and len(list(rig.store.calls(run))) == 20


def test_more_workers_than_points_get_advice(rig, http):
    run, other = start(rig), start(rig)
    for name in "abcdefghijkl":
        wait_for(lambda name=name: rig.store.lease(name, {"model:cost": "0" * 12}))
    rig.store.delete(other)
    assert "batch=12" in rig.store.status(run).notice
    assert '"batch": 12' in http.get(f"/v1/runs/{run}").json()["notice"]
    with options_spelled_as("flag"), StoreClient(rig.url, 5) as store:
        assert "--batch 12" in store.status(run).notice


def test_a_worker_runs_nothing_that_it_does_not_offer_and_pushes_only_outcomes(rig):
    start(rig)
    lease = wait_for(lambda: rig.store.lease("worker", {"model:cost": "0" * 12}))
    with pytest.raises(LookupError, match="does not offer model:cost"):
        Offers([]).evolver(lease.kind, rig.store.prepared(lease.prepared))
    with pytest.raises(RefusedError, match="not the outcome of a call"):
        rig.store.push(lease, Result(0, 1, b"\x01"), take_next=False)
    assert "model" not in sys.modules


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"objective": "model.cost"}, "objective: it should match"),
        ({"bounds": "1:0"}, "above its high"),
        ({"bounds": [{"name": "a", "low": 0, "high": 1, "scale": "log"}]}, "above 0"),
        ({"bounds": [[0, 10**400]]}, "number"),
        ({"bounds": None}, '"bounds" must be'),
        ({"x0": [1]}, '"x0" has 1 values'),
        ({"constraints": ["x0 < 1"]}, "<=, >= or =="),
        ({"known": [[[0, 0]], [1, 2]]}, "one value for each"),
        ({"command": "echo {x0} {x1}"}, "give either"),
        ({"by_name": True, "bounds": "k=choice:a:../b", "x0": None}, "only plain words"),
        ({"dataset": "0" * 64}, "unknown field 'dataset'"),
    ],
)
def test_a_bad_request_is_refused_with_its_cause(http, fields, cause):
    answer = http.post("/v1/runs", json={"objective": "model:cost"} | SEARCH | fields)
    assert answer.status_code == 422 and cause in answer.json()["detail"]


def test_call_seed_escape_codes_and_an_earlier_log_are_as_in_a_local_run(rig, evopool, capsys):
    words = ["minimize", "model:seeded", "--bounds", "0:1", "--seed", "5", "--log", "seeded.csv"]
    assert main([*words, "--batch", "8"]) == 1
    error = capsys.readouterr().err.splitlines()[-1]
    with offering(rig, "model:seeded"):
        code, _, err = evopool(*words)
    assert code == 1 and error in err and r"\x1b[2J" in error and "kept as seeded.1.csv" in err


def test_residuals_constraints_noise_and_known_calls_are_as_in_a_local_run(rig, evopool, capsys):
    (rig.folder / "known.csv").write_text('a,k,size,residuals\n0,xy,0,"[-1, 2, 0]"\n')
    words = ["minimize", "model:misfit", "--bounds", "a=-5:5,k=choice:x:xy", "--by-name", "--json"]
    words += ["--residuals", "--constraint", "size <= 0.25", "--known", "known.csv"]
    words += ["--evaluations", "30", "--batch", "3", "--patience", "99"]
    main([*words, "--log", "local.csv"])
    local = json.loads(capsys.readouterr().out)
    with offering(rig, "model:misfit", jobs=2):
        remote = json.loads(evopool(*words, "--log", "remote.csv")[1])
    best = next(rig.store.runs()).best
    assert (best.fun, best.fun_error, best.feasible) == (local["fun"], local["fun_error"], True)
    assert remote | {"seconds": 0} == local | {"seconds": 0}
    assert local["noisy"] and local["feasible"] and local["parameters"]["k"] == "x"
    logs = [(rig.folder / name).read_text().splitlines() for name in ("local.csv", "remote.csv")]
    here, there = ([row.rsplit(",", 2)[0] for row in rows] for rows in logs)
    assert here == there and here[0] == "a,k,size,residuals,value"


def test_a_worker_runs_only_the_commands_that_it_was_started_with(rig):
    wanted = {"bounds": "a=0:3:int", "maximize": True, "noisy": False}
    with offering(rig, commands=["echo {a}"]):
        offered, other = (
            rig.store.start(wanted | {"command": text}).id for text in ("echo  {a}", "touch {a}")
        )
        assert course(finish(rig, offered)) == ([3], 3, 4)
        assert "No worker offers this command" in rig.store.status(other).notice
    assert rig.store.status(other).evaluations == 0
