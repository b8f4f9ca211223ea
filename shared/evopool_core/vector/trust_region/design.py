"""Positions from all over the box, among which a trust region finds its start."""

import math

import numpy as np

from evopool_core.vector.domain.box import Array
from evopool_core.vector.method import Setting
from evopool_core.vector.trust_region import tuning

PRIMES = (2, 3, 5, 7, 11, 13, 17, 19, 23, 29)  # with more, neighbouring coordinates move in step
LENGTHS = (0.15, 0.3, 0.6)  # of the Gaussian process, in widths of the box
CANDIDATES, NEAR_SPREAD = 200, 0.08


def sizes_with_choices(setting: Setting) -> tuple[int, int]:
    """Tell how many calls are spread evenly, and how many the design has in all."""
    box = setting.box
    even = min(tuning.EVEN_PER_CHOICE * int(box.width[box.is_choice].sum()), tuning.MOST_EVEN)
    guided = min(tuning.GUIDED_PER_DIMENSION * box.dimensions, tuning.MOST_GUIDED)
    return even, even + (0 if setting.is_informed else guided)


def even_positions(first: int, count: int, setting: Setting) -> Array:
    """Give points of a randomly shifted Halton sequence, of which any stretch fills the box."""
    box, shares = setting.box, np.zeros((count, setting.box.dimensions))
    if box.dimensions > len(PRIMES):
        return box.snap(box.draw(count, setting.random))
    numbers, primes = first + np.arange(count), np.array(PRIMES[: box.dimensions], float)
    for place in range(1, 24):
        shares += numbers[:, None] // primes ** (place - 1) % primes / primes**place
    shift = np.random.default_rng(setting.seed).random(box.dimensions)
    return box.snap(box.low + (shares + shift) % 1 * box.width)


def promising_positions(setting: Setting) -> Array:
    """Maximise the expected improvement, under a Gaussian process of the calls' ranks.

    No step leads from one choice to another, so only a model of the whole box can compare them.
    """
    from scipy.special import ndtr, ndtri

    box, archive, random = setting.box, setting.archive, setting.random
    ranks = np.column_stack([archive.violations, archive.values])
    _, level, ties = np.unique(ranks, axis=0, return_inverse=True, return_counts=True)
    scores = ndtri((ties.cumsum() - ties / 2) / len(ranks))[level.ravel()]
    leaders = archive.positions[random.choice(archive.ranking()[:3], CANDIDATES)]
    moves = random.normal(0, NEAR_SPREAD, leaders.shape) * box.width * ~box.is_choice
    candidates = box.snap(
        np.vstack([box.draw(CANDIDATES + setting.count, random), leaders + moves])
    )

    def fitted(length: float) -> tuple[float, float, Array]:
        kernel = _kernel(archive.positions, archive.positions, length, setting)
        inverse = np.asarray(np.linalg.inv(kernel + tuning.SCATTER * np.eye(len(kernel))))
        misfit = len(scores) * math.log(scores @ inverse @ scores + 1e-9)
        return misfit - np.linalg.slogdet(inverse)[1], length, inverse

    _, length, inverse = min(map(fitted, LENGTHS), key=lambda fit: fit[0])
    across = _kernel(candidates, archive.positions, length, setting)
    aim = (scores - tuning.SCATTER * inverse @ scores).min() - tuning.LEAST_IMPROVEMENT
    gains = aim - across @ inverse @ scores
    deviations = np.sqrt(np.maximum(1 - (across @ inverse * across).sum(axis=1), 1e-9))
    shares = gains / deviations
    worth = gains * ndtr(shares) + deviations * np.exp(-(shares**2) / 2) / math.sqrt(2 * math.pi)
    worth *= np.where(setting.constraints.allow(candidates), 1, 1e-9) * (across.max(axis=1) < 1)
    chosen = list(setting.out)
    worth *= np.prod(1 - _kernel(candidates, setting.out, length, setting), axis=1)
    for _ in range(setting.count):  # each makes those near it less worthwhile
        chosen.append(candidates[worth.argmax()])
        worth *= 1 - _kernel(candidates, chosen[-1][None], length, setting)[:, 0]
    return np.array(chosen[len(setting.out) :])


def _kernel(some: Array, others: Array, length: float, setting: Setting) -> Array:
    """Matérn's of order 5/2, times a constant for each choice that differs."""
    box = setting.box
    differences = (some[:, None] - others) / box.width
    apart = math.sqrt(5) / length * np.linalg.norm(differences[..., ~box.is_choice], axis=2)
    likeness = tuning.CHOICE_CORRELATION ** (differences[..., box.is_choice] != 0).sum(axis=2)
    return np.asarray(likeness * (1 + apart + apart**2 / 3) * np.exp(-apart))
