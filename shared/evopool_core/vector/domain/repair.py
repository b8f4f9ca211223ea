"""Moves a position to a nearby one that meets the constraints on the parameters."""

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from evopool_core.vector.domain.box import Array
from evopool_core.vector.domain.constraints import Constraints

DIFFERENCE = 1e-7  # in widths of the box
MARGIN = 1e-14  # to land on the right side of a boundary, in the same unit
MOST_STEPS = 20
STALLED = 0.9  # a step that leaves this much of the gap to unmet constraints is the last
ROUNDINGS = 8  # of the integers, which are tried in turn


def slacks_and_slopes(position: Array, constraints: Constraints) -> tuple[Array, Array]:
    """Differentiate the constraints on the parameters, in widths of the box."""
    box = constraints.space.box
    if not constraints.on_parameters:
        return np.empty(0), np.empty((0, box.dimensions))
    steps = np.where(position - box.low < box.width / 2, DIFFERENCE, -DIFFERENCE)
    rows = np.vstack([position, position + np.diag(steps * box.width)])
    slacks = constraints.of_positions(rows)
    return slacks[0], (slacks[1:] - slacks[0]).T / steps


def repaired(position: Array, constraints: Constraints, random: Generator) -> Array:
    """Give the nearest position that may be called or, if none is found, the last one tried."""
    box, allow = constraints.space.box, constraints.allow
    found = box.snap(position)
    if not constraints.on_parameters or allow(found[None])[0]:
        return found
    is_integer = box.grain > 0
    relaxed = _projected(found, box.is_choice, constraints)
    if not is_integer.any():
        return relaxed
    jitter = random.uniform(-1, 1, (ROUNDINGS, box.dimensions)) * box.grain
    starts = box.snap(relaxed + np.linspace(0, 1.5, ROUNDINGS)[:, None] * jitter)
    for start in dict.fromkeys(map(tuple, starts)):
        found = _projected(np.array(start), is_integer, constraints)
        if allow(found[None])[0]:
            break
    return found


def _projected(position: Array, held: NDArray[np.bool_], constraints: Constraints) -> Array:
    """Newton's method: each step is the shortest that meets the linearised constraints."""
    box, group = constraints.space.box, constraints.on_parameters
    low, high = box.low + box.grain / 2, box.high - box.grain / 2
    identity, gap = np.eye(int((~held).sum())), np.inf
    for _ in range(MOST_STEPS if len(identity) else 0):
        if constraints.allow(position[None], rounded=False)[0]:
            break
        slacks, slopes = slacks_and_slopes(position, constraints)
        lengths = np.maximum(np.linalg.norm(slopes[:, ~held], axis=1), 1e-300)
        normals, distances = slopes[:, ~held] / lengths[:, None], slacks / lengths
        worst = np.where(group.is_equality, abs(distances), distances).max()
        margins = np.where(group.is_equality, -1e-6 * worst, MARGIN + min(1e-3, worst) * worst)
        walls = (np.array([position - high, low - position]) / box.width)[:, ~held].ravel()
        mirrored = (margins - distances)[group.is_equality]
        step = _shortest(
            np.vstack([normals, -normals[group.is_equality], identity, -identity]),
            np.concatenate([distances + margins, mirrored, walls]),
        )
        if step is None:  # they cannot be met from here, so it only comes nearer
            excess = np.where(group.is_equality, distances, distances.clip(min=0))
            gap, earlier = float(np.linalg.norm(excess)), gap
            is_rounded = box.grain.any() and held[box.grain > 0].all()  # another rounding may do
            if is_rounded or not gap < min(1e6, STALLED * earlier):
                break
            step = (-excess @ normals / np.count_nonzero(excess)).clip(-0.3, 0.3)
        position = position.copy()
        position[~held] += step * box.width[~held]
        position = position.clip(low, high)
    return position


def _shortest(normals: Array, distances: Array) -> Array | None:
    """Solve `normals @ step + distances <= 0`, by least distance programming (Lawson, Hanson)."""
    from scipy.optimize import nnls

    unit = distances.max()
    matrix = np.vstack([-normals.T, (distances / unit).clip(min=-1e6)])
    target = np.eye(len(matrix))[-1]
    try:
        misfit = matrix @ nnls(matrix, target)[0] - target
    except (RuntimeError, ValueError):  # too many iterations, or numbers that are not finite
        return None
    return np.asarray(-unit * misfit[:-1] / misfit[-1]) if misfit[-1] < -1e-9 else None
