"""`ask` and `tell` as a laboratory or a batch queue uses them."""

import pickle

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import rosen

from evopool_core.vector import portfolio
from evopool_core.vector.optimizer import METHODS, Optimizer

BOX = [(-5, 5)] * 3


def bowl(points):
    return ((np.asarray(points) - 1) ** 2).sum(axis=-1)


@pytest.mark.parametrize("method", METHODS)
def test_any_number_of_new_points_is_given_while_others_are_out(method):
    optimizer, asked = Optimizer(BOX, method=method, seed=0), []
    for count in (1, 0, 7, 500, 2):
        asked.append(optimizer.ask(count))
        assert asked[-1].shape == (count, 3)
    points = np.concatenate(asked)
    assert len(np.unique(points, axis=0)) == len(optimizer.ask()) == 510
    optimizer.tell(points, bowl(points))
    assert (optimizer.nfev, optimizer.fun) == (510, bowl(points).min())


@pytest.mark.parametrize("seed", range(2))
def test_a_queue_whose_jobs_end_in_any_order_is_as_good_as_a_batch(seed):
    optimizer, random = Optimizer(BOX, seed=seed), np.random.default_rng(0)
    queue = list(optimizer.ask(4))
    while optimizer.nfev < 300 and optimizer.fun > 1e-6:
        point = queue.pop(random.integers(4))
        optimizer.tell(point, rosen(point))
        queue += list(optimizer.ask(1))
    assert optimizer.fun <= 1e-6


def test_a_rounded_point_settles_the_nearest_one_that_is_out():
    optimizer = Optimizer(BOX, seed=0)
    points = optimizer.ask(3)
    optimizer.tell(points[1].round(1), 7)
    assert optimizer.ask().tolist() == points[[0, 2]].tolist()
    assert optimizer.x.tolist() == points[1].round(1).tolist()


def test_rounded_experiments_over_several_days_find_the_optimum():
    optimizer = Optimizer(BOX, seed=0)
    for _ in range(12):
        points = optimizer.ask(3).round(1)
        optimizer.tell(points, bowl(points))
        optimizer = pickle.loads(pickle.dumps(optimizer))
    assert (optimizer.x.tolist(), optimizer.fun_error) == ([1, 1, 1], None)


def test_earlier_experiments_in_a_frame_are_used():
    points = np.random.default_rng(0).uniform(-5, 5, (15, 3))
    optimizer = Optimizer(dict(zip("abc", BOX, strict=True)), seed=0)
    optimizer.tell(pd.DataFrame(points, columns=list("cab")), bowl(points))
    for _ in range(3):
        optimizer.tell(point := optimizer.ask(1), bowl(point))
    assert optimizer.nfev == 18 and optimizer.fun < 1e-4


def test_replicates_are_noise_only_if_they_differ():
    optimizer = Optimizer(BOX, seed=0)
    optimizer.tell([[0, 0, 0]] * 2, [3, 3])
    assert optimizer.fun_error is None
    optimizer.tell([[0, 0, 0]] * 4, [2, 4, 2.5, 3.5])
    assert (optimizer.nfev, optimizer.fun) == (6, pytest.approx(3))
    assert optimizer.fun_error == pytest.approx(np.std([3, 3, 2, 4, 2.5, 3.5]) / 2, rel=0.4)


def test_steps_have_their_decimal_digits_and_a_choice_is_an_index():
    bounds = {"t": {"low": 0, "high": 0.75, "step": 0.1}, "k": {"choice": ["a", "b"]}}
    optimizer = Optimizer(bounds, seed=0, maximize=True)
    points = optimizer.ask(100)
    assert sorted(map(tuple, points)) == [(t / 10, k) for t in range(8) for k in (0, 1)]
    optimizer.tell(points, points.sum(axis=1))
    assert (optimizer.parameters, optimizer.fun) == ({"t": 0.7, "k": "b"}, 1.7)


@pytest.mark.parametrize("options", [{"noisy": True}, {"residuals": True}, {"constraints": "s<=1"}])
def test_a_pickled_optimiser_keeps_its_models(options):
    def reply(x):
        return {"value": x - 1 if "residuals" in options else bowl(x), "s": x @ x}

    original = Optimizer(BOX, seed=0, batch=2, **options)
    copy = pickle.loads(pickle.dumps(original))
    for _ in range(25):
        for each in (original, copy := pickle.loads(pickle.dumps(copy))):
            each.tell(points := each.ask(), list(map(reply, points)))
    assert copy.parts(changed_only=False) == original.parts(changed_only=False)


def test_a_long_run_leaves_the_trust_region_and_loses_no_ground(monkeypatch):
    monkeypatch.setattr(portfolio, "MODELLED_CALLS", 150)
    optimizer = Optimizer([(-5, 5)] * 4, seed=0, batch=2)
    while optimizer.nfev < 700 and optimizer.fun > 1e-8:
        optimizer.tell(points := optimizer.ask(), rosen(points.T))
    assert optimizer.fun <= 1e-8
    assert optimizer.engine._state.archive is None and optimizer.nfev > 150
