"""What `minimize` gains from its models: few calls, residuals, constraints and noise."""

import math
from functools import partial

import numpy as np
import pytest
from scipy.optimize import LinearConstraint, NonlinearConstraint, curve_fit

from evopool import ObjectiveError, minimize
from tests.minimising.test_minimize import Noting, bowl

BOX = {"a": (-5, 5), "b": (-5, 5), "c": (-5, 5)}
TIMES = np.linspace(0, 3, 25)
DATA = 2 * np.exp(-1.3 * TIMES) + np.random.default_rng(0).normal(0, 0.02, 25)
run = partial(minimize, bounds=BOX, evaluations=60, seed=0)


def decay(times, height, rate):
    return height * np.exp(-rate * times)


def test_a_quadratic_takes_few_more_calls_than_it_has_coefficients():
    mixing = np.random.default_rng(0).normal(size=(3, 3))
    assert run(lambda x: ((mixing @ (x - 2)) ** 2).sum(), evaluations=25).fun < 1e-8


@pytest.mark.parametrize("batch", [1, 8])
def test_residuals_give_the_estimates_and_errors_of_a_nonlinear_regression(batch):
    bounds, (best, covariance) = [(0, 5), (0.01, 10, "log")], curve_fit(decay, TIMES, DATA)
    result = run(lambda x: decay(TIMES, *x) - DATA, bounds=bounds, residuals=True, batch=batch)
    assert result.x == pytest.approx(best, rel=1e-4) and not result.warnings
    assert result.fun == pytest.approx(((decay(TIMES, *best) - DATA) ** 2).sum())
    errors = np.sqrt(covariance.diagonal())
    assert list(result.standard_errors.values()) == pytest.approx(errors, rel=0.01)


def test_residuals_find_the_deepest_of_many_minima():
    def residuals(x):
        return x[0] * np.sin(x[1] * TIMES) - np.sin(11 * TIMES)

    result = run(residuals, bounds=[(0.5, 3), (0, 14)], x0=[1, 1], residuals=True, evaluations=150)
    assert result.x == pytest.approx([1, 11])


@pytest.mark.parametrize("data", [DATA, decay(TIMES, 2, 1.3)], ids=["measured", "exact"])
def test_parameters_that_the_data_cannot_tell_apart_are_named(data):
    bounds = dict.fromkeys(["a", "b", "k", "idle"], (0, 5))
    result = run(
        lambda a, b, k, idle: decay(TIMES, a * b, k) - data,
        bounds=bounds,
        by_name=True,
        residuals=True,
        evaluations=100,
    )
    said = " ".join(result.warnings)
    assert "cannot tell a and b apart" in said and "say nothing of idle" in said
    assert [name for name, error in result.standard_errors.items() if error < 0.02] == ["k"]
    assert result.standard_errors["a"] == math.inf


def test_a_change_in_the_number_of_residuals_is_an_error():
    noting = Noting(lambda x: x[: 3 if len(noting.points) < 3 else 2])
    with pytest.raises(ObjectiveError, match="returned 2 residuals, and before 3"):
        run(noting, residuals=True)


@pytest.mark.parametrize(
    ("constraints", "holds", "best"),
    [
        (["a + b <= 1"], lambda a, b, c: a + b <= 1, [0.5, 0.5, 1.25]),
        (["a + b + c == 0"], lambda a, b, c: abs(a + b + c) < 1e-8, [0, 0, 0]),
        (["a^2 + b^2 == 2", "2 <= c <= 3"], lambda a, b, c: c >= 2, [1, 1, 2]),
        (LinearConstraint([[1, 1, 0]], ub=1), lambda a, b, c: a + b <= 1, [0.5, 0.5, 1.25]),
        ([NonlinearConstraint(lambda x: x @ x, 0, 3)], lambda *x: np.dot(x, x) <= 3, [1, 1, 1]),
        ({"type": "ineq", "fun": lambda x: -x[2]}, lambda a, b, c: c <= 0, [1.25, 1.25, 0]),
    ],
)
def test_no_call_breaks_a_constraint_on_the_parameters(constraints, holds, best):
    result = run(noting := Noting(), constraints=constraints, x0=[4, 4, 4], evaluations=40)
    assert all(holds(*point) for point in noting.points)
    assert result.feasible and result.x == pytest.approx(best, abs=1e-2)


def test_nor_does_one_of_the_later_stages():
    noting = Noting(lambda x: bowl(x) + np.sin(9 * x).sum())
    run(noting, bounds=[(-5, 5), (0, 9, "int")], constraints="x0 + x1 <= 1", evaluations=500)
    assert len(noting.points) == 500 and np.sum(noting.points, axis=1).max() <= 1


@pytest.mark.parametrize("constraint", ["size <= 3", "size == 3"])
def test_an_output_is_modelled_like_the_value(constraint):
    result = run(lambda x: {"value": bowl(x), "size": x @ x}, constraints=constraint)
    assert result.success and result.x == pytest.approx([1, 1, 1], abs=1e-2)
    assert result.outputs["size"] == result.x @ result.x == pytest.approx(3, rel=1e-4)


def test_if_no_point_is_feasible_the_nearest_is_shown():
    called = run(lambda x: {"value": bowl(x), "size": x @ x}, constraints="size <= -1")
    never = run(bowl, constraints="a + b >= 11")
    assert called.x == pytest.approx([0, 0, 0], abs=1e-2)
    assert (never.nfev, never.x[:2].tolist()) == (0, [5, 5])
    for result in (called, never):
        assert not (result.feasible or result.success) and "no point was feasible" in result.message


def test_a_misspelt_name_in_a_constraint_is_pointed_out():
    with pytest.raises(ObjectiveError, match="no output 'aa'"):
        run(bowl, constraints="aa <= 1")


@pytest.mark.parametrize("evaluations", [12, 60])
def test_noise_is_noticed_and_the_stated_errors_hold(evaluations):
    random, misses = np.random.default_rng(0), []
    for seed in range(8):
        result = run(lambda x: bowl(x) + random.normal(), seed=seed, evaluations=evaluations)
        assert result.noisy and result.nfev == evaluations
        misses.append((result.fun - bowl(result.x)) / result.fun_error)
    assert 0.4 < np.sqrt(np.mean(np.square(misses))) < 1.6


def test_the_check_for_noise_costs_one_call_and_takes_rounding_for_none():
    def repeats(noise, **options):
        noting = Noting(lambda x: bowl(x) * (1 + noise * len(noting.points)))
        result = run(noting, evaluations=20, **options)
        return result.noisy, 20 - len(set(map(tuple, noting.points)))

    assert repeats(0) == repeats(1e-14) == (False, 1)
    assert repeats(0.1, noisy=False) == (False, 0)
    assert repeats(1e-5)[0] and repeats(0, noisy=True)[0]


def test_a_lucky_call_does_not_reach_the_target():
    random, values = np.random.default_rng(0), []
    result = run(lambda x: values.append(bowl(x) + random.normal()) or values[-1], target=-1)
    assert min(values) < -1 and (result.stop_reason, result.success) == ("evaluations", False)


@pytest.mark.parametrize("seed", range(3))
def test_with_noise_the_search_still_moves_to_a_better_choice(seed):
    def cost(k, t):
        return random.normal(0, 0.05) + (30 * t * t - 1 if k == "narrow" else t * t / 9)

    random, bounds = (
        np.random.default_rng(seed),
        {"k": {"choice": ["wide", "narrow"]}, "t": (-9, 7)},
    )
    result = run(cost, bounds=bounds, by_name=True, evaluations=100, seed=seed)
    assert result.parameters["k"] == "narrow" and result.fun == pytest.approx(-1, abs=0.3)
