"""Several targets in one run, budget, checkpoint and model file."""

import io
import json
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from evopool import SymbolicRegressor
from evopool.search import LocalSearch
from evopool_core.pool.tasks import StopFlag
from evopool_core.regression.data.dataset import TableOptions, read_dataset
from evopool_core.regression.evolution.evolver import RegressionEvolver
from evopool_core.regression.search.request import FitRequest
from evopool_core.regression.search.tasks import read_task

pytestmark = pytest.mark.usefixtures("compiled")
RNG = np.random.default_rng(0)
X = pd.DataFrame(RNG.uniform(1, 3, (200, 3)), columns=["a", "b", "c"])
Y = pd.DataFrame({"area": X.a * X.b, "heat": 1000 * np.sqrt(X.c) / X.a + RNG.normal(0, 20, 200)})
BOTH = ("--target", "area", "--target", "heat")


def write(**more):
    X.join(Y).assign(**more).to_csv("t.csv", index=False)
    return "t.csv"


def test_a_y_of_several_columns():
    model = SymbolicRegressor(evaluations=40_000, random_state=0).fit(X, Y)
    assert model.formulas_[0] == model.formula_ == "a*b" and model.evaluations_ <= 40_000
    predicted = model.predict(X)
    assert predicted.shape == (200, 2) and model.score(X, Y) > 0.99
    assert (pickle.loads(pickle.dumps(model)).predict(X) == predicted).all()
    exec(model.to_numpy(), space := {})
    np.testing.assert_allclose(space["predict"](X.a, X.b, X.c), predicted)
    assert len(model.to_sympy()) == len(model.to_excel().splitlines()) == 2

    heat = model.for_target("heat")
    assert heat.formula_ == model.formulas_[1] and (heat.predict(X) == predicted[:, 1]).all()
    assert np.ptp(heat.predict(X, size=1)) == 0 and heat.plot().data
    with pytest.raises(ValueError, match="for_target"):
        model.predict(X, size=1)


def test_each_target_has_its_own_constants_in_a_form():
    model = SymbolicRegressor(form="k*a**p*b**q*c**r", evaluations=4000, random_state=0).fit(X, Y)
    powers = [[c["value"] for c in one["constants"][1:]] for one in model.result_["outputs"]]
    np.testing.assert_allclose(powers, [[1, 1, 0], [-1, 0, 0.5]], atol=0.02)


def test_the_command_and_its_files(evopool):
    table = write(heat=2 * Y.area + RNG.normal(0, 0.1, 200))
    files = "--out", "m.json", "--report", "r.html"
    result = json.loads(evopool("fit", table, *BOTH, "--evaluations", 9000, "--json", *files).out)
    assert [output["target"] for output in result["outputs"]] == ["area", "heat"]
    assert [variable["name"] for variable in result["data"]["inputs"]] == ["a", "b", "c"]
    assert Path("r.html").read_text().count("<h1>") == 2
    predicted = pd.read_csv(io.StringIO(evopool("predict", "m.json", table).out))
    assert list(predicted) == ["predicted_area", "predicted_heat"]
    np.testing.assert_allclose(predicted, SymbolicRegressor.load("m.json").predict(X))
    assert evopool("export", "m.json", "--to", "sympy", "--target", "area").out == "a*b\n"
    assert "predicts 'area' and 'heat'" in evopool("predict", "m.json", table, "--target", "a").err


def test_a_checkpoint_holds_all_targets(evopool):
    def fit(*options):
        return evopool("fit", write(), *options, "--checkpoint", "c", "--json")

    first, again = (json.loads(fit(*BOTH, "--evaluations", 9000).out) for _ in range(2))
    assert again["outputs"] == first["outputs"]
    assert json.loads(fit(*BOTH, "--evaluations", 12_000).out)["evaluations"] == 12_000
    assert "other data" in fit("--target", "area", "--drop", "heat").err


def test_a_solved_target_hands_its_budget_on_and_a_restored_run_goes_on_alike():
    table = X.join(Y).to_csv(index=False).encode()
    dataset = read_dataset(table, TableOptions(target=("area", "heat")))
    request, spent = FitRequest(evaluations=400_000), [0, 0]
    search = LocalSearch(dataset, request, 1, 0.0)
    pool, evolver, halfway = search.pool, RegressionEvolver(search.pool.problem.data), None
    while pool.plan() or pool.tasks:
        if pool.ledger.merged == 9:
            halfway = search.checkpoint()
        task = pool.tasks[pool.ledger.merged]
        pool.merge(result := evolver.evolve(task, StopFlag()))
        spent[read_task(task).output] += result.spent
    assert sum(spent) == 400_000 and spent[1] > 2 * spent[0]
    resumed = LocalSearch(dataset, request, 2, 0.0, halfway).run(print).result
    assert resumed.outputs == search.run(print).result.outputs
