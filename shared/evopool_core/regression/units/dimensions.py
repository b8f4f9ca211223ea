"""Dimensional analysis. A dimension is a vector of powers: of length, of mass and so on."""

import math
from collections.abc import Iterable, Sequence
from fractions import Fraction
from itertools import combinations

import numpy as np
from numpy.typing import NDArray

from evopool_core.formula.expression import Call, Column, Expression, Number, walk
from evopool_core.formula.functions import expanded

Powers = NDArray[np.float64]
TOLERANCE = 1e-9
ALIKE = ("+", "-", "neg", "abs", "min", "max")  # their arguments and value have one dimension
MOST_BASES, MOST_SOLVED = 500, 5000  # the second counts bases times columns

_SYMBOLS = {"mass": "kg", "length": "m", "time": "s", "current": "A", "temperature": "K"}
_SYMBOLS |= {"substance": "mol", "luminosity": "cd"}


def is_pure(dimension: Powers) -> bool:
    return bool(np.abs(dimension).max(initial=0) < TOLERANCE)


def dimension_of(expression: Expression, dimensions: Powers) -> Powers:
    """Take every number as pure, and `dimensions[column]`. Give NaN if its parts do not agree."""
    pure, stack = np.zeros(dimensions.shape[1]), list[Powers]()
    for node in walk(expanded(expression)):
        if isinstance(node, Call):
            arity = len(node.arguments)
            stack[-arity:] = [applied(node, stack[-arity:])]
        else:
            stack.append(dimensions[node.index] if isinstance(node, Column) else pure)
    return stack[0]


def applied(node: Call, arguments: Sequence[Powers]) -> Powers:
    first, last = arguments[0], arguments[-1]
    match node:
        case Call("*" | "/"):
            return first + last if node.function == "*" else first - last
        case Call("square" | "sqrt"):
            return first * (2 if node.function == "square" else 0.5)
        case Call("pow", (_, Number(exponent, fitted=False))):
            return first * exponent
    agree = is_pure(first - last) if node.function in ALIKE else is_pure(first) and is_pure(last)
    return first if agree else first * math.nan


def independent(vectors: Powers, order: Iterable[int]) -> list[int]:
    """Take the vectors in this order, each only if no combination of the earlier ones gives it."""
    chosen: list[int] = []
    rest = vectors.copy()
    for place in order:
        if not is_pure(own := rest[place].copy()):
            chosen.append(place)
            pivot = np.abs(own).argmax()
            rest -= np.outer(rest[:, pivot] / own[pivot], own)
    return chosen


def powers_giving(wanted: Powers, dimensions: Powers, basis: Sequence[int]) -> Powers:
    """Give `[wanted, column]`: the powers of the basis' columns that come nearest to each."""
    powers = np.zeros((len(wanted), len(dimensions)))
    if len(basis):
        powers[:, basis] = np.linalg.lstsq(dimensions[list(basis)].T, wanted.T)[0].T
    return as_fractions(powers)


def as_fractions(powers: Powers) -> Powers:
    """Remove the rounding errors of linear algebra, which differ from machine to machine."""
    values, places = np.unique(powers, return_inverse=True)
    exact = np.array([float(Fraction(value).limit_denominator(1000)) for value in values])
    return exact[places].reshape(powers.shape)


def bases(dimensions: Powers) -> list[list[int]]:
    """List the least sets of columns that can express all the others, or a sample of very many."""
    columns = [place for place, own in enumerate(dimensions) if not is_pure(own)]
    rank = len(independent(dimensions, columns))
    most = min(MOST_BASES, MOST_SOLVED // len(dimensions))
    if math.comb(len(columns), rank) > most:
        random = np.random.default_rng(0)
        return [independent(dimensions, random.permutation(columns).tolist()) for _ in range(most)]
    chosen = (independent(dimensions, subset) for subset in combinations(columns, rank))
    return [basis for basis in chosen if len(basis) == rank]


def missing_axes(wanted: Powers, dimensions: Powers) -> list[list[int]]:
    """Give each smallest set of base dimensions with which the columns would reach `wanted`."""
    axes, count = np.eye(len(wanted)), len(dimensions)
    extended = np.vstack([dimensions, axes])
    options: set[tuple[int, ...]] = set()
    for order in (np.roll(np.arange(len(axes)), turn) for turn in range(len(axes))):
        basis = independent(extended, [*range(count), *(count + order).tolist()])
        powers = powers_giving(wanted[None], extended, basis)[0, count:]
        options.add(tuple(np.flatnonzero(powers).tolist()))
    fewest = min(map(len, options), default=0)
    return [list(own) for own in sorted(options) if len(own) == fewest > 0]


def in_si_units(dimension: Powers, axes: Sequence[str]) -> str:
    symbols = [_SYMBOLS.get(axis, axis) for axis in axes]
    return product_text(sorted(zip(symbols, dimension.tolist(), strict=True)))


def product_text(powers: Sequence[tuple[str, float]]) -> str:
    def factors(sign: int) -> list[str]:
        own = ((name, Fraction(sign * power).limit_denominator(1000)) for name, power in powers)
        return [
            name + ("" if power == 1 else f"**({power})" if power % 1 else f"**{power}")
            for name, power in own
            if power > 0
        ]

    above, below = "*".join(factors(1)) or "1", "*".join(factors(-1))
    return above + (f"/({below})" if len(factors(-1)) > 1 else below and f"/{below}")
