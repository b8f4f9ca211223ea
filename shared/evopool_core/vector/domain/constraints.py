"""Constraints on the parameters, which cost nothing to test, and on the objective's outputs."""

import math
import re
import unicodedata
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from evopool_core.errors import InputError, option
from evopool_core.formula.evaluation import evaluate_nodes
from evopool_core.formula.expression import Call, Expression, Number, call, columns_used, walk
from evopool_core.formula.parsing import parse_formula
from evopool_core.tables.table import quoted
from evopool_core.vector.domain.box import Array
from evopool_core.vector.domain.space import Space

MOST_CONSTRAINTS, LONGEST_CONSTRAINT = 200, 2000
# How closely an equality must hold, as a share of its largest term.
PARAMETER_TOLERANCE, OUTPUT_TOLERANCE = 1e-9, 1e-6
UNDEFINED = 1e30  # the slack of a constraint that has no value, such as a root of a negative number
_NAME = re.compile(r"(?<![\w.])[^\W\d]\w*\b(?!\s*\()")
_JOINED = re.compile(r"\band\b|[&;]|^[^()]*,[^()]*$")  # between two comparisons


class _Constraint(NamedTuple):
    slacks: Callable[[Array], Array]  # of rows
    sizes: Callable[[Array], Array]  # of the terms, against which a slack is large or small
    is_equality: list[bool]
    columns: Sequence[int] = ()


class Group:
    """Constraints over the same columns. A slack is above 0 where an inequality is broken."""

    def __init__(self, constraints: Sequence[_Constraint], tolerance: float) -> None:
        self._constraints, self._tolerance = constraints, tolerance
        self.is_equality = np.array([flag for c in constraints for flag in c.is_equality], bool)

    def __len__(self) -> int:
        return len(self.is_equality)

    @np.errstate(all="ignore")
    def slacks(self, rows: Array) -> Array:
        slacks = np.column_stack([rows[:, :0], *(each.slacks(rows) for each in self._constraints)])
        return np.asarray(np.fmin(slacks, UNDEFINED).clip(min=-UNDEFINED))

    @np.errstate(all="ignore")
    def measure(self, rows: Array) -> tuple[Array, Array]:
        """Give the slacks of each row, and its violation, which is 0 if it is feasible."""
        slacks = self.slacks(rows)
        if not (slacks > 0).any() and not self.is_equality.any():
            return slacks, np.zeros(len(rows))
        sizes = np.column_stack([each.sizes(rows) for each in self._constraints])
        shares = slacks / np.where((sizes > 0) & (sizes < math.inf), sizes, 1)
        excess = np.where(self.is_equality, abs(shares) - self._tolerance, shares)
        return slacks, np.maximum(excess, 0).sum(axis=1)


class Constraints:
    """A name that is no parameter's is an output's."""

    def __init__(self, given: Any, space: Space) -> None:
        listed = as_list(given)
        if len(listed) > MOST_CONSTRAINTS:
            raise InputError(f"there may be at most {MOST_CONSTRAINTS} constraints")
        texts = [unicodedata.normalize("NFKC", each) for each in listed if isinstance(each, str)]
        known = {*(unicodedata.normalize("NFKC", name) for name in space.names), "pi"}
        names = dict.fromkeys(name for text in texts for name in _NAME.findall(text))
        self.outputs = tuple(name for name in names if name not in known)
        typed = [each for text in texts for each in _typed(text, space, self.outputs)]
        free = [each for each in typed if max(each.columns) < len(space.names)]
        objects = [_of_scipy(each, space) for each in listed if not isinstance(each, str)]
        self.on_parameters = Group([*free, *objects], PARAMETER_TOLERANCE)
        self.on_outputs = Group([each for each in typed if each not in free], OUTPUT_TOLERANCE)
        self.space = space

    def __bool__(self) -> bool:
        return bool(self.on_parameters or self.on_outputs)

    def of_positions(self, positions: Array) -> Array:
        """Give the slacks of the constraints on parameters. Integers may have any value."""
        return self.on_parameters.slacks(self.space.points(positions, rounded=False))

    def allow(self, positions: Array, *, rounded: bool = True) -> NDArray[np.bool_]:
        """Tell which of these positions may be called."""
        if not self.on_parameters:
            return np.ones(len(positions), bool)
        return np.asarray(
            self.on_parameters.measure(self.space.points(positions, rounded=rounded))[1] == 0
        )

    def of_calls(self, points: Array, outputs: Array) -> tuple[Array, Array]:
        """Give the slacks of the constraints on outputs, and the violation of all."""
        slacks, violations = self.on_outputs.measure(np.column_stack([points, outputs]))
        return slacks, violations + self.on_parameters.measure(points)[1]


def as_list(given: Any) -> list[Any]:
    """SciPy takes a single constraint without a list."""
    if isinstance(given, str | Mapping) or not np.iterable(given):
        return [] if given is None else [given]
    return list(given)


def _typed(text: str, space: Space, outputs: Sequence[str]) -> Iterator[_Constraint]:
    """Read `a + b <= 1`, or a chain such as `0 <= a - b <= 1`."""
    if len(text) > LONGEST_CONSTRAINT:
        raise InputError(f"a constraint may have at most {LONGEST_CONSTRAINT:,} characters")
    pieces = re.split("([<>=!]+)", text.replace("≤", "<=").replace("≥", ">="))
    if len(pieces) < 3 or set(pieces[1::2]) - {"<=", ">=", "=="}:
        raise InputError(f"write the constraint {text!r} with <=, >= or ==, as in 'a + b <= 1'")
    if any(_JOINED.search(side) for side in pieces[2:-1:2]):
        raise InputError(f"{text!r} holds several constraints: give each by itself")
    if "[" in text:
        raise InputError(f"in {text!r}, call the parameters by name: {quoted(list(space.names))}")
    sides = [parse_formula(side, [*space.names, *outputs]) for side in pieces[::2]]
    for left, sign, right in zip(sides, pieces[1::2], sides[1:], strict=False):
        if not (columns := [*columns_used(left), *columns_used(right)]):
            raise InputError(f"the constraint {text!r} names no parameter and no output")
        space.check_numeric(columns, text)
        less, more = (right, left) if sign == ">=" else (left, right)
        # In `g <= 0` nothing tells what is small, so the size is 1.
        terms = [term for term in _terms(less, more) if term != Number(0.0)]
        measures = [_function(term, space) for term in (terms if terms[1:] else [Number(1.0)])]
        slacks = _function(call("-", less, more), space)
        yield _Constraint(slacks, partial(_largest, measures), [sign == "=="], columns)


def _function(formula: Expression, space: Space) -> Callable[[Array], Array]:
    nodes = list(walk(formula))
    numbers = [np.float64(node.value) for node in nodes if isinstance(node, Number)]

    def values(rows: Array) -> Array:
        columns: Any = space.with_chosen_numbers(rows).T
        return np.full(len(rows), evaluate_nodes(nodes, columns, iter(numbers)))

    return values


def _largest(functions: Sequence[Callable[[Array], Array]], rows: Array) -> Array:
    return np.asarray(np.max([abs(function(rows)) for function in functions], axis=0))


def _terms(*sides: Expression) -> Iterator[Expression]:
    pending = list(sides)
    while pending:
        node = pending.pop()
        if isinstance(node, Call) and node.function in ("+", "-"):
            pending += node.arguments
        else:
            yield node


def _of_scipy(given: Any, space: Space) -> _Constraint:
    function, low, high = _scipy_parts(given, len(space.names))
    count = np.size(function(space.points((space.box.low + space.box.width / 2)[None])[0]))
    low, high = (np.broadcast_to(np.asarray(end, float), count) for end in (low, high))
    has_high, has_low = high < math.inf, (low > -math.inf) & (low != high)
    sizes = np.maximum(abs(np.concatenate([high[has_high], low[has_low]])), 1)

    def slacks(rows: Array) -> Array:
        values = np.array([np.ravel(function(row.copy())) for row in rows], float)
        values = values.reshape(len(rows), count)
        return np.column_stack([(values - high)[:, has_high], (low - values)[:, has_low]])

    is_equality = [*(low == high)[has_high], *[False] * has_low.sum()]
    return _Constraint(slacks, lambda rows: np.tile(sizes, (len(rows), 1)), is_equality)


def _scipy_parts(given: Any, parameters: int) -> tuple[Callable[[Array], Any], Any, Any]:
    if hasattr(given, "A"):
        if (columns := given.A.shape[-1]) != parameters:
            raise InputError(
                f"a LinearConstraint has {columns} columns for {parameters} parameters"
            )
        return lambda x: given.A @ x, given.lb, given.ub
    if hasattr(given, "fun"):
        return given.fun, given.lb, given.ub
    if isinstance(given, Mapping) and "fun" in given and given.get("type") in ("eq", "ineq"):
        high = 0 if given["type"] == "eq" else math.inf
        return lambda x: given["fun"](x, *given.get("args", ())), 0, high
    raise InputError(
        f"each of {option('constraints')} must be text such as 'a + b <= 1', or one of SciPy's "
        f"constraints, not {given!r}"
    )
