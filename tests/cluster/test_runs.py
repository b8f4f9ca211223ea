"""Whole runs on a cluster with two workers."""

import json
import resource
import signal
import sys
import warnings

import numpy as np
import pandas as pd
import pytest

from evopool import SymbolicClassifier, SymbolicRegressor
from evopool.search import LocalSearch
from evopool_core.protocol.client import RefusedError, StoreClient
from evopool_core.protocol.messages import Extension
from evopool_core.regression.data.dataset import TableOptions, read_dataset
from evopool_core.regression.data.scaling import sample_places
from evopool_core.regression.model.export import export
from evopool_core.regression.search.request import FitRequest
from tests.core.searching import noisy_table
from tests.rigs.cluster import (
    EXAMPLE,
    TOKEN,
    example_dataset,
    fit_locally,
    free_port,
    outcome,
    wait_for,
)

WORKERS = 2


def test_many_runs_at_once_each_end_as_they_do_locally(rig):
    requests = [
        {"evaluations": 20_000, "seed": 1},
        {"evaluations": 20_000, "seed": 2, "species": 3, "functions": ("add", "mul")},
        {"evaluations": 9_000, "increasing": "age", "target_range": "0:", "domain": "age=1:3650"},
        {"evaluations": 2_000, "preset": "paper-neat-gp-ls"},
    ]
    endless = rig.submit(seconds=3600)
    runs = [rig.submit(**request) for request in requests]
    for run, request in zip(runs, requests, strict=True):
        assert outcome(rig.finish(run)) == outcome(fit_locally(FitRequest(**request)).result)
    assert rig.store.status(endless).evaluations > 0


def test_table_options_and_search_options_pass_through_http(rig):
    table = {"weights": "coarse_aggregate", "drop": ["fly_ash"], "split": "last", "test_size": 0.1}
    table |= {"group": "fine_aggregate", "categorical": ["age"]}
    search = {"evaluations": 3000, "start_from": ["cement/water"], "no_nesting": ["sin", "cos"]}
    upload = rig.store.upload(EXAMPLE.read_bytes())
    run = rig.store.start({"dataset": upload.id} | table | search).id
    dataset = read_dataset(EXAMPLE.read_bytes(), TableOptions(**table))
    locally = LocalSearch(dataset, FitRequest(**search), 1, 0.0).run(print).result
    assert outcome(rig.finish(run)) == outcome(locally)


@pytest.mark.parametrize("loss", ["relative", "robust"])
def test_an_inferred_loss_gives_the_result_that_it_does_locally(rig, loss):
    dataset, request = (
        read_dataset(noisy_table(loss), TableOptions()),
        FitRequest(evaluations=15_000),
    )
    result = rig.finish(rig.cluster.start(dataset, request).id)
    assert result.loss == loss
    assert outcome(result) == outcome(LocalSearch(dataset, request, 1, 0.0).run(print).result)


@pytest.mark.parametrize(
    "table",
    [{"target": "two", "classify": True}, {"target": "three"}, {"target": ["a", "b"]}],
    ids=["two classes", "three classes", "two targets"],
)
def test_classes_and_several_targets_give_the_result_that_they_do_locally(rig, table):
    a, b, c, noise = np.random.default_rng(0).normal(size=(4, 200))
    three = np.array(["p", "q", "r"])[np.digitize(a + noise, [-1, 1])]
    frame = pd.DataFrame({"a": a, "b": b, "c": c, "two": (a * b > noise / 3) * 1, "three": three})
    content = frame.to_csv(index=False).encode()
    run = rig.store.start({"dataset": rig.store.upload(content).id, "evaluations": 9000} | table).id
    dataset = read_dataset(content, TableOptions(**table))
    locally = LocalSearch(dataset, FitRequest(evaluations=9000), 1, 0.0).run(print)
    rig.finish(run)
    assert outcome(rig.cluster.model(run).result) == outcome(locally.result)

    def get(path):
        return rig.store.request("GET", f"/v1/runs/{run}/{path}")

    assert get("result").json()["outputs"] == json.loads(locally.to_json())["result"]["outputs"]
    assert get("export?to=c").text == export(locally, "c") + "\n"
    assert get("species").json()[0]["best"]["formula"] and get("front").json()


@pytest.mark.parametrize("split", ["random", "last"])
def test_folds_give_the_result_that_they_do_locally(rig, split):
    dataset = read_dataset(EXAMPLE.read_bytes(), TableOptions(split=split))
    request = FitRequest(evaluations=20_000, folds=3)
    locally = LocalSearch(dataset, request, 1, 0.0).run(print).result
    fields = {"dataset": rig.store.upload(EXAMPLE.read_bytes()).id, "split": split}
    run = rig.store.start(fields | {"evaluations": 20_000, "folds": 3}).id
    assert outcome(result := rig.finish(run)) == outcome(locally)
    assert result.cross_validation == locally.cross_validation
    assert result.intervals == locally.intervals and result.cross_validation.folds == 3


@pytest.mark.parametrize("kind", ["weights", "units", "classes"])
def test_a_long_table_sends_only_its_sample_and_gives_the_local_result(rig, monkeypatch, kind):
    random, sizes, upload = np.random.default_rng(0), [], StoreClient.upload
    X = random.lognormal(0, 0.5, (270_000, 2))
    y, weights = X[:, 0] / X[:, 1] + random.normal(0, 0.1, len(X)), np.ones(len(X))
    make, options = SymbolicRegressor, {"evaluations": 60, "random_state": 0}
    unsampled = np.setdiff1d(range(len(X)), sample_places(*X.shape, bounded=True))[:2]
    if kind == "weights":
        weights[unsampled], options["increasing"] = 0.5, ["x0"]
    elif kind == "units":
        options |= {"units": {"x0": "km", "x1": "m"}, "target_unit": "1"}
    else:
        make, y = SymbolicClassifier, 2 * (y > 1)
        y[unsampled] = 1
    monkeypatch.setenv("EVOPOOL_TOKEN", TOKEN)
    monkeypatch.setattr(StoreClient, "upload", lambda c, b: sizes.append(len(b)) or upload(c, b))
    with warnings.catch_warnings(action="ignore"):  # of the small class
        there, here = (make(url=url, **options).fit(X, y, weights) for url in (rig.url, None))
    assert there.result_ | {"seconds": 0} == here.result_ | {"seconds": 0}
    assert sizes[0] < 0.6 * (X.nbytes + 2 * y.nbytes) and not list(rig.store.runs())


def test_species_and_history_are_shown(rig):
    run = rig.submit(evaluations=20_000, species=3)
    result = rig.finish(run)

    def get(path):
        return rig.store.request("GET", f"/v1/runs/{run}/{path}").json()

    species, last = get("species"), get("species/2")
    assert [one["number"] for one in species] == [0, 1, 2]
    assert len(last["individuals"]) == last["population"] == result.settings["population_size"]
    assert last["best"] == species[2]["best"] == last["individuals"][0]
    assert get("history")[-1]["evaluations"] == result.evaluations
    with pytest.raises(RefusedError, match="from 0 to 2"):
        get("species/3")


def test_extend_goes_on_from_the_stored_pool(rig):
    request = FitRequest(evaluations=10_000)
    run = rig.submit(**request.model_dump())
    rig.finish(run)
    status = rig.store.extend(run, Extension(evaluations=10_000))
    assert (status.state, status.budget > 10_000) == ("running", True)
    locally = LocalSearch(example_dataset(), request, 1, 0.0)
    locally.run(print)
    locally.add_budget()
    assert outcome(rig.finish(run)) == outcome(locally.run(print).result)


def test_a_cancelled_run_keeps_its_best_and_can_go_on(rig):
    run = rig.submit(seconds=3600)
    wait_for(lambda: rig.cluster.model(run).result.evaluations)  # a report beside the search
    rig.store.cancel(run)
    cancelled = rig.finish(run)
    assert (cancelled.stop_reason, rig.store.status(run).state) == ("cancelled", "cancelled")
    rig.store.extend(run, Extension(seconds=0.5))
    assert rig.finish(run).evaluations > cancelled.evaluations


def test_deleting_a_running_run_frees_all_that_it_held(rig):
    run = rig.submit(seconds=3600)
    wait_for(lambda: rig.store.status(run).tasks > 10)
    rig.store.delete(run)
    wait_for(lambda: not rig.metric("busy_workers"))
    assert rig.redis.keys("evopool:run*") + rig.redis.keys("evopool:blob*") == []


def test_sigterm_ends_a_worker_without_losing_a_lease(rig):
    run, expired = rig.submit(seconds=600), rig.metric("expired_leases_total")
    wait_for(lambda: rig.store.status(run).tasks)
    assert rig.end("worker0", signal.SIGTERM) == 0
    assert len(rig.store.workers()) == 1
    assert rig.metric("expired_leases_total") == expired
    rig.revive()
    wait_for(lambda: len(rig.store.workers()) == WORKERS)


def test_too_few_species_for_the_workers_are_pointed_out(rig):
    assert "species=8" in rig.store.status(rig.submit(seconds=3600, species=1)).notice


def test_a_run_waits_out_a_redis_without_memory(rig):
    request = {"evaluations": 50_000, "seed": 3}
    with rig.paused("worker0"), rig.paused("worker1"):
        run = rig.submit(**request)
        rig.redis.config_set("maxmemory", 1)
    try:
        assert "out of memory" in rig.store.status(run).notice
        wait_for(lambda: "out of memory" in rig.log("worker1"))
    finally:
        rig.redis.config_set("maxmemory", 0)
    assert outcome(rig.finish(run)) == outcome(fit_locally(FitRequest(**request)).result)


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux can limit another process")
def test_a_run_waits_out_a_redis_without_disk(rig):
    request = {"evaluations": 50_000, "seed": 4}
    with rig.paused("worker0"), rig.paused("worker1"):
        run = rig.submit(**request)
        room = max(file.stat().st_size for file in rig.folder.glob("appendonlydir/*incr*")) + 50_000
        resource.prlimit(rig.pid("redis"), resource.RLIMIT_FSIZE, (room, room))
    assert rig.children["redis"].process.wait(60) in (1, -signal.SIGXFSZ)  # a write was cut short
    wait_for(lambda: "disk is full" in rig.log("worker1"))
    rig.revive()
    assert outcome(rig.finish(run)) == outcome(fit_locally(FitRequest(**request)).result)


def test_a_second_store_and_coordinator_share_the_work(rig):
    port, requests = free_port(), [{"evaluations": 30_000, "seed": seed} for seed in (6, 7)]
    rig.start_store("store2", port)
    rig.start_coordinator("coordinator2")
    rig.start_worker("worker2", f"http://127.0.0.1:{port}")
    wait_for(lambda: (rig.metric("workers"), rig.metric("coordinators")) == (3, 2))
    with rig.paused("worker0"), rig.paused("worker1"), rig.paused("worker2"):
        runs = [rig.submit(**request) for request in requests]
        wait_for(lambda: "run_claimed" in rig.log("coordinator2"))
    for run, request in zip(runs, requests, strict=True):
        assert outcome(rig.finish(run)) == outcome(fit_locally(FitRequest(**request)).result)
    for name in ("worker2", "coordinator2", "store2"):
        assert rig.end(name, signal.SIGTERM) == 0
