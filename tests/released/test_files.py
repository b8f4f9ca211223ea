"""Model files, checkpoints and journals of release 0.1.0."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from evopool import SymbolicRegressor, minimize
from tests.released.stored import EXPECTED, assert_goes_on, holds

WEAR = EXPECTED["wear.json"]
every_checkpoint = pytest.mark.parametrize("name", ["default.checkpoint", "paper.checkpoint"])


def numbers(output):
    return [float(line) for line in output.splitlines()[1:]]


def test_a_model_predicts_as_it_did_at_every_size(evopool):
    """The largest formula has every function, and two columns are named `atan` and `hypot`."""
    command = "predict", "wear.json", "wear-new.csv"
    assert numbers(evopool(*command)) == pytest.approx(WEAR["chosen"], rel=1e-12)
    for size, predictions in WEAR["by_size"].items():
        assert numbers(evopool(*command, "--size", size)) == pytest.approx(predictions, rel=1e-12)


def test_a_model_opens_whole_in_python_and_can_be_saved_again():
    SymbolicRegressor.load("wear.json").save("again.json")
    stored, rows = json.loads(Path("wear.json").read_bytes()), pd.read_csv("wear-new.csv")
    for model in map(SymbolicRegressor.load, ["wear.json", "again.json"]):
        assert holds(model.result_, stored["result"])
        for size, predictions in WEAR["by_size"].items():
            assert model.predict(rows, size=int(size)) == pytest.approx(predictions, rel=1e-12)


def test_a_model_is_exported(evopool):
    size = max(WEAR["by_size"], key=int)
    for form in ("sympy", "latex", "mathml", "c"):
        assert "hypot" in evopool("export", "wear.json", "--to", form, "--size", size)
    exec(evopool("export", "wear.json", "--to", "numpy", "--size", size), module := {})
    rows = pd.read_csv("wear-new.csv")
    columns = [*rows.iloc[:, :3].to_numpy().T, rows.oil == "A+", rows.oil == "plain"]
    assert module["predict"](*np.array(columns)) == pytest.approx(WEAR["by_size"][size])


def test_a_model_with_only_the_required_fields_opens(evopool):
    Path("new.csv").write_text("oil,T (°C)\ny,4\n")
    assert numbers(evopool("predict", "least-model.json", "new.csv")) == [6]


@every_checkpoint
def test_a_checkpoint_holds_its_best_so_far_and_what_it_spent(evopool, name):
    then = EXPECTED[name]["so_far"]
    now = evopool(*EXPECTED[name]["arguments"], "--evaluations", then["evaluations"])
    assert now["evaluations"] == then["evaluations"]
    assert_goes_on(now, then)


@every_checkpoint
def test_the_same_command_takes_a_checkpoint_to_its_end_and_a_larger_budget_further(evopool, name):
    arguments, then = EXPECTED[name]["arguments"], EXPECTED[name]["so_far"]
    budget = int(arguments[arguments.index("--evaluations") + 1])
    now = evopool(*arguments)
    assert (now["evaluations"], now["stop_reason"]) == (budget, "evaluations")
    assert_goes_on(now, then)
    further = evopool(*arguments, "--evaluations", budget + 5000)
    assert further["evaluations"] == budget + 5000
    assert_goes_on(further, then)
    assert "began in evopool 0.1" in further["data"]["notes"][0]


@pytest.mark.parametrize("name", ["command.journal", "python.journal"])
def test_a_journal_goes_on_and_loses_no_call(evopool, cost, monkeypatch, name):
    earlier = EXPECTED[name]["calls"]
    least = min(map(cost, earlier))
    monkeypatch.setenv("CALLS_FILE", "calls")
    if name == "command.journal":
        bounds = "a=-5:5,rate=0.001:10:log,count=0:9:int"
        options = "--bounds", bounds, "--evaluations", 120, "--checkpoint", name, "--json"
        found = evopool("minimize", "objective:cost", *options)
    else:
        bounds = {"a": (-5, 5), "rate": (0.001, 10, "log"), "count": (0, 9, "int")}
        found = minimize(cost, bounds, evaluations=120, seed=0, checkpoint=name)
    calls = np.loadtxt("calls").tolist()
    new = [point for point in calls if point not in earlier]
    assert len(calls) - len(new) <= 1  # one may check that the objective is still the same
    assert (found["nfev"], len(earlier) + len(new), found["batch"]) == (120, 120, 8)
    assert found["fun"] == min(least, *map(cost, new))
