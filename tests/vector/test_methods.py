"""Budgets are about twice what the methods need, so only a real loss of efficiency fails."""

import numpy as np
import pytest

from evopool_core.vector.domain.box import Box
from evopool_core.vector.optimizer import METHODS, Optimizer
from evopool_core.vector.surrogate_cma.boundary import BoundaryTransform

CENTRE = np.array([1.5, -2.0, 3.1, 0.4, -3.7, 2.2])
BOX = [(-5, 5)] * len(CENTRE)
ROTATION = np.linalg.qr(np.random.default_rng(0).normal(size=(6, 6)))[0]


def minimised(function, bounds, evaluations, target=-np.inf, **options):
    optimizer = Optimizer(bounds, seed=0, **options)
    while optimizer.nfev < evaluations and optimizer.fun > target:
        points = optimizer.ask()
        assert np.isfinite(points).all()
        optimizer.tell(points, function(points))
    return optimizer


def bowl(points):
    return ((points - CENTRE) ** 2).sum(axis=1)


def valley(points):
    return (((points - CENTRE) @ ROTATION * np.geomspace(1, 1000, 6)) ** 2).sum(axis=1)


def egg_box(points):
    return bowl(points) + 10 * (1 - np.cos(2 * np.pi * (points - CENTRE))).sum(axis=1)


def cone(points):
    return abs(points - CENTRE).sum(axis=1)


def stairs(points):
    return np.floor(abs(points - CENTRE) * 2).sum(axis=1)


@pytest.mark.parametrize(
    ("function", "evaluations"),
    [(bowl, 300), (valley, 700), (cone, 2500), (stairs, 600), (egg_box, 12_000)],
)
def test_the_default_method_solves(function, evaluations):
    assert minimised(function, BOX, evaluations, target=1e-8).fun <= 1e-8


def test_screening_saves_evaluations():
    plain, screened = (
        minimised(bowl, BOX, 20_000, target=1e-6, method=method) for method in ("code", "cbs-code")
    )
    assert max(plain.fun, screened.fun) <= 1e-6
    assert screened.nfev < 0.7 * plain.nfev


@pytest.mark.parametrize("method", METHODS)
def test_units_and_the_origin_make_no_difference(method):
    scales, shifts = 2.0 ** np.array([-60, -9, 0, 7, 30, 200]), np.array([9, -8, 0, 5, 64, 1])
    moved = (np.array(BOX) + shifts[:, None]) * scales[:, None]
    plain = minimised(bowl, BOX, 100, method=method)
    other = minimised(lambda points: bowl(points / scales - shifts), moved, 100, method=method)
    assert other.x / scales - shifts == pytest.approx(plain.x, abs=1e-6)


def test_an_optimum_on_bounds_is_found_as_fast_as_one_inside():
    bounds = [(2, 5), (-5, -2.5), (-5, 3.1), *BOX[3:]]
    assert minimised(bowl, bounds, 400, target=0.5 + 1e-8).fun <= 0.5 + 1e-8


def test_an_optimum_at_zero_is_resolved_far_below_the_rounding_of_the_box():
    assert (
        minimised(lambda points: (points**2).sum(axis=1), [(-1, 7)] * 3, 2000, 1e-60).fun <= 1e-60
    )


def test_integers_and_reals_are_solved_together():
    bounds = [(-50, 50, "int")] * 3 + BOX[3:]
    assert minimised(bowl, bounds, 1500, target=0.26 + 1e-8).fun == pytest.approx(0.26, abs=2e-8)


@pytest.mark.parametrize("failure", [np.nan, -np.inf, 1e300])
def test_an_optimum_beside_a_region_of_failure_is_found(failure):
    def fragile(points):
        return np.where((points > CENTRE + 0.01)[:, :3].any(axis=1), failure, bowl(points))

    assert 0 <= minimised(fragile, BOX, 2500, target=1e-8).fun <= 1e-8


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(
    "function",
    [
        lambda points: np.zeros(len(points)),
        lambda points: np.full(len(points), np.nan),
        lambda points: points[:, 0] / 1e300 * 1.7e308,
        lambda points: abs(points[:, 0]) / 1e300 * 1e-320,
    ],
)
def test_extreme_values_and_bounds_break_nothing(method, function):
    assert minimised(function, [(-1e300, 1e300)], 600, method=method).nfev >= 600


def test_generations_are_multiples_of_the_batch():
    optimizer, sizes = Optimizer(BOX[:2], seed=0, batch=20), []
    while optimizer.nfev < 4000:
        points = optimizer.ask()
        sizes.append(len(points))
        optimizer.tell(points, np.sin(points * 9).sum(axis=1))
    assert {20, 40} <= set(sizes)
    assert np.mean([size % 20 == 0 for size in sizes]) > 0.9  # known points are left out


def test_the_boundary_transform_covers_the_box_and_can_be_undone():
    box = Box(np.array([0.0, -3.0]), np.array([1.0, 900.0]), np.zeros(2), np.zeros(2, bool))
    transform, positions = BoundaryTransform(box), np.linspace(box.low, box.high, 201)
    assert transform.positions(transform.coordinates(positions)) == pytest.approx(positions)
    assert np.array_equal(transform.positions(transform.outer.low), box.low)


def test_a_good_guess_is_refined_before_the_box_is_explored():
    def well(points):
        return np.minimum(bowl(points), 3 + abs(points).sum(axis=1))

    assert minimised(well, BOX, 400, target=1e-8, x0=CENTRE + 0.2).fun <= 1e-8
