"""Finds the best step within the unit ball and the bounds, on quadratic models."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from evopool_core.vector.domain.box import Array

MOST_ROUNDS = 4  # of holding parameters at the bounds that a step has crossed

Mask = NDArray[np.bool_]
Slopes = Callable[[Array], tuple[Array, Array]]  # from a vector to values and their Jacobian


class Limits(NamedTuple):
    """A step moves the parameters by `moves @ step`, which must be from `low` to `high`."""

    moves: Array
    low: Array
    high: Array

    def holding(self, held: Mask, at: Array) -> "Limits":
        return Limits(self.moves, np.where(held, at, self.low), np.where(held, at, self.high))


def subspace(normals: Array, levels: Array) -> tuple[Array, Array]:
    """Give the shortest solution of `normals @ step == levels`, and a basis of what is free."""
    if not len(normals):
        return np.zeros(normals.shape[1]), np.eye(normals.shape[1])
    lengths = np.maximum(np.linalg.norm(normals, axis=1), 1e-300)
    left, values, right = np.linalg.svd(normals / lengths[:, None])
    rank = int((values > 1e-9).sum())
    return right[:rank].T @ (levels / lengths @ left[:, :rank] / values[:rank]), right[rank:].T


def bounded_step(gradient: Array, hessian: Array, limits: Limits) -> Array:
    moves, low, high = limits
    best, least = np.zeros_like(gradient), 0.0
    held, at = low == high, low.copy()
    if ((low == 0) | (high == 0)).any():  # a bound that the slope presses against holds
        slopes = np.linalg.solve(moves.T, gradient)
        pressed = ~held & np.where(slopes > 0, low == 0, high == 0)
        held, at = held | pressed, np.where(pressed, 0, at)
    for _ in range(MOST_ROUNDS):
        step, free = subspace(moves[held], at[held])
        if free.size and (room := 1 - float(step @ step)) > 0:
            slopes, bends = free.T @ (gradient + hessian @ step), free.T @ hessian @ free
            step = step + free @ ball_step(slopes, bends, np.sqrt(room))
        moved = moves @ step
        at = moved.clip(low, high)
        crossed = ~held & (at != moved)
        if crossed.any():
            step = np.asarray(np.linalg.solve(moves, at))
        step = step / max(1.0, float(np.linalg.norm(step)))
        if (value := float(step @ (gradient + hessian @ step / 2))) < least or not best.any():
            best, least = step, value
        if not crossed.any():
            break
        held = held | crossed
    return best


def ball_step(gradient: Array, hessian: Array, radius: float) -> Array:
    """Solve the secular equation by Newton's method (Moré and Sorensen, 1983)."""
    curvatures, directions = np.linalg.eigh(hessian)
    slopes = directions.T @ gradient
    size = max(abs(curvatures).max(), abs(slopes).max() / radius)
    if not size > 0:
        return np.zeros_like(gradient)
    slopes, curvatures = slopes / size, curvatures / size
    curvatures += max(0, -curvatures[0]) + 1e-14
    for _ in range(30):
        step = slopes / curvatures
        if (length := np.sqrt(step @ step)) <= 1.01 * radius:
            break
        curvatures += (length / radius - 1) * length**2 / (step @ (step / curvatures))
    return np.asarray(-directions @ step)


def constrained_step(
    gradient: Array, hessian: Array, limits: Limits, constraints: Slopes, is_equality: Mask
) -> Array:
    """Constraints are in radii. If they cannot be met, the step comes as near as it can."""
    moves, low, high = limits
    held = low == high
    origin, free = subspace(moves[held], low[held])
    if not free.size:
        return origin
    lengths = np.linalg.norm(moves, axis=1)
    normals = np.vstack([moves, -moves]) / np.tile(lengths, 2)[:, None]
    walls = np.concatenate([high, -low]) / np.tile(lengths, 2)
    near = np.tile(~held, 2) & (walls < 1)
    normals, walls, size = normals[near], walls[near], np.linalg.norm(gradient) + abs(hessian).max()

    def value(vector: Array) -> tuple[float, Array]:
        step = origin + free @ vector
        slope = hessian @ step
        rise = float(step @ (gradient + slope / 2))
        return rise / (size or 1), (gradient + slope) @ free / (size or 1)

    def region(vector: Array) -> tuple[Array, Array]:
        step = origin + free @ vector
        slacks = np.append(normals @ step - walls, (step @ step - 1) / 2)
        return slacks, np.vstack([normals, step]) @ free

    def everything(vector: Array) -> tuple[Array, Array]:
        (slacks, slopes), (more, theirs) = constraints(origin + free @ vector), region(vector)
        return np.concatenate([slacks, more]), np.vstack([slopes @ free, theirs])

    def violation(vector: Array) -> tuple[float, Array]:
        slacks, slopes = constraints(origin + free @ vector)
        excess = np.where(is_equality, slacks, np.maximum(slacks, 0))
        length = np.sqrt(excess @ excess + 1e-12)
        return length, excess @ slopes @ free / length

    start, inequalities = np.zeros(free.shape[1]), np.zeros(len(walls) + 1, bool)
    vector = _minimum(value, everything, np.append(is_equality, inequalities), start)
    if violation(vector)[0] > 1e-4 or region(vector)[0].max() > 1e-4:
        vector = _minimum(violation, region, inequalities, start)
    return origin + free @ vector


def _minimum(
    objective: Callable[[Array], tuple[float, Array]],
    constraints: Slopes,
    is_equality: Mask,
    start: Array,
) -> Array:
    """Run SLSQP, where each constraint is to be at most 0 or, if it is an equality, 0."""
    from scipy.optimize import minimize

    latest: dict[bytes, tuple[Array, Array]] = {}

    def part(vector: Array, order: int, rows: Mask) -> Array:
        if (key := vector.tobytes()) not in latest:
            latest.clear()
            latest[key] = constraints(vector)
        return -latest[key][order][rows]

    kinds = [
        {"type": kind, "args": (rows,)}
        | {"fun": lambda v, rows: part(v, 0, rows), "jac": lambda v, rows: part(v, 1, rows)}
        for kind, rows in (("eq", is_equality), ("ineq", ~is_equality))
        if rows.any()
    ]
    options = {"maxiter": 20, "ftol": 1e-9}
    solved = minimize(
        objective, start, method="SLSQP", jac=True, constraints=kinds, options=options
    )
    return np.where(np.isfinite(solved.x), solved.x, start)
