"""Pickles of release 0.1.0."""

import pickle
import pickletools
from pathlib import Path

import pytest
from msgspec import msgpack

from evopool import Optimizer, SymbolicRegressor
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


def test_an_estimator_gets_the_parameters_and_attributes_that_came_later():
    content = Path("estimator-30-rows.pickle").read_bytes()
    assert b"named_formula" not in content
    # Under another name, the pickle lacks `verbose` as it lacks any newer parameter.
    model = pickle.loads(content.replace(b"verbose", b"ignored"))
    assert model.get_params().keys() == SymbolicRegressor().get_params().keys()
    assert model.verbose is False
    assert model.named_formula_ == model.result_["named_formula"] == "(x2 + c1)*x1**1.5"


@pytest.mark.parametrize("name", ["estimator-30-rows.pickle", "optimizer-default.pickle"])
def test_a_new_pickle_names_only_a_public_class(name):
    content = pickle.dumps(load(name), protocol=3)
    named = [text for opcode, text, _ in pickletools.genops(content) if opcode.name == "GLOBAL"]
    assert named == [f"evopool {type(load(name)).__name__}"]


def test_an_estimator_of_a_later_release_is_refused():
    state = SymbolicRegressor().__getstate__() | {"_format_version": 99}
    with pytest.raises(ValueError, match=r"version 99.*upgrade evopool"):
        SymbolicRegressor().__setstate__(state)
