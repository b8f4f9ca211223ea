"""Redis data of release 0.1.0, with a finished and a live run of each kind."""

import shutil

import pytest

from tests.released.stored import EXPECTED, FOLDER, assert_goes_on, holds
from tests.rigs.cluster import TOKEN, open_rig, wait_for

RUNS = EXPECTED["cluster.rdb"]
# These depend on when the store is asked, or are advice.
PASSING = ("seconds", "workers", "notice")


@pytest.fixture(scope="module")
def stored():
    """The store alone, so that nothing moves until a test starts the rest."""
    with open_rig() as rig:
        shutil.copyfile(FOLDER / "cluster.rdb", rig.folder / "dump.rdb")
        shutil.copy(FOLDER / "objective.py", rig.folder)
        rig.start_redis("--appendonly", "no")
        rig.start_store()
        yield rig


@pytest.fixture(scope="module")
def working(stored):
    stored.start_coordinator()
    stored.start_worker("worker", None, "--objective", "objective:cost")
    return stored


@pytest.fixture(autouse=True)
def token(monkeypatch):
    monkeypatch.setenv("EVOPOOL_TOKEN", TOKEN)


def get(rig, name, route=""):
    return rig.store.request("GET", f"/v1/runs/{RUNS[name]['status']['id']}{route}").json()


def go_on(rig, name, more):
    """Let a live run end, or extend a finished one. Give its result and its whole budget."""
    status = RUNS[name]["status"]
    if status["state"] == "finished":
        rig.store.request("POST", f"/v1/runs/{status['id']}/extend", json={"evaluations": more})
    wait_for(lambda: get(rig, name)["state"] != "running", 180)
    assert get(rig, name)["state"] == "finished", get(rig, name)["error"]
    return get(rig, name, "/result"), status["budget"] + more * (status["state"] == "finished")


def test_every_run_is_listed(stored, evopool):
    listed = evopool("runs", "--url", stored.url, "--json")
    assert [run["id"] for run in listed] == [run["status"]["id"] for run in RUNS.values()][::-1]


@pytest.mark.parametrize("name", RUNS)
def test_a_run_reads_as_it_did(stored, name):
    routes = dict(RUNS[name])
    status = {key: value for key, value in routes.pop("status").items() if key not in PASSING}
    assert holds(get(stored, name), status)
    for route, answer in routes.items():
        assert holds(get(stored, name, f"/{route}"), answer), route


@pytest.mark.parametrize("name", RUNS)
def test_a_run_has_its_page(stored, name):
    parts = get(stored, name, "/view?size=3")["parts"]
    assert ("<math>" if "formulas" in name else "The value is") in parts["answer"]
    assert 'class="marks"' in parts["front"]


@pytest.mark.parametrize("name", ["finished formulas", "live formulas"])
def test_a_runs_model_and_formulas_are_served(stored, evopool, name):
    run, then = RUNS[name]["status"]["id"], RUNS[name]["result"]
    evopool("result", run, "--url", stored.url, "--out", "model.json")
    assert len(evopool("predict", "model.json", "growth.csv").splitlines()) == 1 + 80
    for route in ("front", "species/0", "export?to=numpy"):
        assert "dose" in stored.store.request("GET", f"/v1/runs/{run}/{route}").text
    assert holds(evopool("result", run, "--url", stored.url, "--json"), then)
    model, result = get(stored, name, "/model"), get(stored, name, "/result")
    assert model["format_version"] == 2 and model["result"] == result
    assert result["outputs"][0]["named_formula"] == result["named_formula"] != ""


@pytest.mark.parametrize("name", ["live formulas", "finished formulas"])
def test_a_fit_goes_on(working, name):
    result, budget = go_on(working, name, more=1)
    assert result["evaluations"] == budget
    assert_goes_on(result, RUNS[name]["result"])
    earlier = RUNS[name]["history"]
    assert holds(get(working, name, "/history")[: len(earlier) - 1], earlier[:-1])


@pytest.mark.parametrize("name", ["live minimising", "finished minimising"])
def test_a_minimisation_goes_on(working, cost, name):
    result, budget = go_on(working, name, more=20)
    calls, earlier = get(working, name, "/calls"), RUNS[name]["calls"]
    assert holds(calls[: len(earlier)], earlier)
    assert result["nfev"] == len({tuple(call["x"]) for call in calls}) == budget
    assert result["fun"] == min(cost(call["x"]) for call in calls)
