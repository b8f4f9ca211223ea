"""Pickles of release 0.1.0."""

import pickle
from pathlib import Path

import pytest
from msgspec import msgpack

from evopool import Optimizer
from tests.released.stored import EXPECTED, INPUTS, TARGET, assert_goes_on, holds


def load(name):
    return pickle.loads(Path(name).read_bytes())


@pytest.mark.parametrize("name", ["estimator-80-rows.pickle", "estimator-30-rows.pickle"])
def test_an_estimator_predicts_as_it_did_and_starts_warm(name):
    model, rows, then = load(name), EXPECTED[name]["rows"], EXPECTED[name]["result"]
    assert holds(model.result_, then)
    assert model.predict(INPUTS[rows[:8]]) == pytest.approx(EXPECTED[name]["predictions"])
    assert model.get_params()["warm_start"]
    # One evaluation finds nothing new, so the formulas must come from the pickle.
    for more in (1, 5000):
        spent = model.evaluations_
        model.set_params(evaluations=more).fit(INPUTS[rows], TARGET[rows])
        assert model.evaluations_ == spent + more
        assert_goes_on(model.result_, then, train=rows, test=None)
        model = pickle.loads(pickle.dumps(model))


@pytest.mark.parametrize("method", ["default", "code", "cbs-code"])
def test_an_optimizer_takes_the_points_that_were_out_and_goes_on(cost, method):
    name = f"optimizer-{method}.pickle"
    optimizer, then = load(name), EXPECTED[name]
    assert (optimizer.nfev, optimizer.fun) == (then["nfev"], then["fun"])
    assert (optimizer.x.tolist(), optimizer.ask().tolist()) == (then["x"], then["out"])
    optimizer.tell(then["out"], list(map(cost, then["out"])))
    assert optimizer.nfev == then["nfev"] + len(then["out"])
    while optimizer.nfev < 1000:
        optimizer.tell(points := optimizer.ask(), list(map(cost, points)))
    assert cost(optimizer.x) == optimizer.fun < then["fun"]


@pytest.mark.parametrize("phase", range(3), ids=["descent", "sweep", "code"])
def test_an_optimizer_goes_on_from_each_phase(phase):
    state, evaluations, least = msgpack.decode(Path("optimizers.msgpack").read_bytes())[phase]
    optimizer = Optimizer.__new__(Optimizer)
    optimizer.__setstate__(state)
    assert (optimizer.nfev, optimizer.fun) == (evaluations, least)
    seen = set()
    while optimizer.nfev < evaluations + 200:
        points = optimizer.ask()
        seen.update(map(tuple, points))
        optimizer.tell(points, [least + 1] * len(points))
    assert (optimizer.nfev, optimizer.fun) == (evaluations + len(seen), least)
