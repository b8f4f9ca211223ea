"""A form under units: it is checked and converted, and its holes become functions of groups.

A named constant takes whatever unit the form needs, so units are worked out with unknowns in them.
A unit is a vector here: its dimension, and then the logarithm of its factor.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import numpy as np

from evopool_core.errors import InputError, option
from evopool_core.formula.bounds import Box, bounds
from evopool_core.formula.evaluation import evaluate_columns
from evopool_core.formula.expression import (
    Call,
    Column,
    Expression,
    Number,
    call,
    columns_used,
    numbers_of,
    rebuilt,
    with_columns,
)
from evopool_core.formula.functions import FUNCTIONS, DefinedName
from evopool_core.regression.units.converting import with_factor
from evopool_core.regression.units.dimensions import (
    ALIKE,
    TOLERANCE,
    Powers,
    in_si_units,
    independent,
    is_pure,
    powers_giving,
    product_text,
)
from evopool_core.regression.units.products import Products
from evopool_core.regression.units.quantities import Quantities
from evopool_core.regression.units.reading import Unit, read_unit

HoleCalls = list[tuple[str, list[Expression]]]  # `Column(~k)` stands for the k-th
_HOLE, _POWER = "()", "**"  # they end the names of the unknowns that are no constants


@dataclass(frozen=True)
class _Unit:
    """A known unit times powers of unknown ones."""

    known: Powers
    unknown: dict[str, float] = field(default_factory=dict)

    def times(self, other: "_Unit", power: float = 1.0) -> "_Unit":
        names = {**self.unknown, **other.unknown}
        sums = {n: self.unknown.get(n, 0) + power * other.unknown.get(n, 0) for n in names}
        kept = {name: total for name, total in sums.items() if abs(total) > TOLERANCE}
        return _Unit(self.known + power * other.known, kept)


class FormInUnits:
    def __init__(
        self,
        outline: Expression,
        calls: HoleCalls,
        quantities: Quantities,
        ranges: Box,
        show: Callable[[Expression], str],
    ) -> None:
        self._quantities, self._ranges, self._show = quantities, ranges, show
        self._pure, self._solved = _Unit(self._vector(Unit())), dict[str, _Unit]()
        self._calls, self._constants = calls, dict[str, None]()
        converted, unit = self._read(outline)
        converted = self._equal(converted, unit, _Unit(self._vector(quantities.target)), "target")
        arguments = [[self._read(argument) for argument in own] for _, own in calls]
        fillings = self._fillings(arguments)
        self.calls: HoleCalls = []
        scales = []
        for (name, _), own in zip(calls, arguments, strict=True):
            columns = [*(argument for argument, _ in own), *self._known()]
            scale, *groups = (with_columns(part, columns) for part in fillings[name])
            self.calls.append((name, groups))
            scales.append(scale)

        def scaled(node: Expression) -> Expression:
            if isinstance(node, Column) and node.index < 0 and scales[~node.index] != Number(1.0):
                return call("*", scales[~node.index], node)
            return node

        self.outline = rebuilt(converted, scaled)
        if shift := quantities.target.shift:
            self.outline = call("-", self.outline, Number(shift))

    def units_of_constants(self) -> dict[str, str]:
        """Give those that the form settles, in the user's own units where these can say them."""
        typed = (unit.names for unit in (*self._quantities.units, self._quantities.target))
        units = {name: read_unit(name, name) for names in typed for name in names}
        vectors = {name: self._vector(unit) for name, unit in units.items() if not unit.shift}
        known = np.array([*vectors.values(), self._pure.known])
        basis, texts = independent(known, range(len(known))), {}
        for name in self._constants:
            unit = self._resolved(_Unit(self._pure.known, {name: 1.0}))
            if unit.unknown or is_pure(unit.known):
                continue
            powers = powers_giving(unit.known[None], known, basis)[0]
            factor = f"{math.exp(unit.known[-1]):.6g} "
            texts[name] = factor * (factor != "1 ") + self._text(unit.known)
            if is_pure(powers @ known - unit.known):
                texts[name] = product_text(list(zip(vectors, powers.tolist(), strict=False)))
        return texts

    def _vector(self, unit: Unit) -> Powers:
        return np.append(self._quantities.dimension(unit), math.log(unit.factor))

    def _text(self, unit: Powers) -> str:
        return in_si_units(unit[:-1], self._quantities.axes)

    def _known(self) -> list[Expression]:
        return [self._read(constant)[0] for constant in self._quantities.constants]

    def _read(self, node: Expression) -> tuple[Expression, _Unit]:
        """Give it with the factors that it needs, and its unit."""
        quantities, pure = self._quantities, self._pure
        match node:
            case Call():
                return self._call(node)
            case Column(index) if index < 0:
                return node, _Unit(pure.known, {self._calls[~index][0] + _HOLE: 1.0})
            case Number(_, True, name):
                self._constants[bare := name.partition("[")[0]] = None
                return node, _Unit(pure.known, {bare: 1.0})
            case Number(name=""):
                return node, pure
        place = node.index if isinstance(node, Column) else quantities.names.index(node.name)
        unit = quantities.units[place]
        return call("+", node, Number(unit.shift)) if unit.shift else node, _Unit(
            self._vector(unit)
        )

    def _call(self, node: Call) -> tuple[Expression, _Unit]:
        pairs = [self._read(argument) for argument in node.arguments]
        parts, (first, *others) = zip(*pairs, strict=True)
        same, last = Call(node.function, parts), node.arguments[-1]
        match node.function:
            case "*" | "/":
                return same, first.times(others[0], 1 if node.function == "*" else -1)
            case "square" | "sqrt":
                return same, self._pure.times(first, 2 if node.function == "square" else 0.5)
            case "pow" if (exponent := _fixed_value(last)) is not None:
                return same, self._pure.times(first, exponent)
            case "pow" if self._has_dimension(first):  # as in a*x**n, where a's unit follows n
                unit = _Unit(self._pure.known, {self._show(node) + _POWER: 1.0})
                return call("pow", parts[0], self._equal(*pairs[1], self._pure, node)), unit
            case name if name in ALIKE:
                converted = (self._equal(*pair, first, node) for pair in pairs[1:])
                return call(name, parts[0], *converted), first
            case DefinedName() as name if any(map(self._has_dimension, (first, *others))):
                if min(columns_used(node), default=0) >= 0:
                    return self._read(with_columns(FUNCTIONS[name].body or node, node.arguments))
        return call(node.function, *(self._equal(*p, self._pure, node) for p in pairs)), self._pure

    def _has_dimension(self, unit: _Unit) -> bool:
        unit = self._resolved(unit)
        return not (unit.unknown or is_pure(unit.known[:-1]))

    def _resolved(self, unit: _Unit) -> _Unit:
        total = _Unit(unit.known)
        for name, power in unit.unknown.items():
            if name in self._solved:
                self._solved[name] = self._resolved(self._solved[name])
            total = total.times(self._solved.get(name, _Unit(self._pure.known, {name: 1.0})), power)
        return total

    def _equal(self, part: Expression, unit: _Unit, wanted: _Unit, user: Call | str) -> Expression:
        """Give a part in the wanted unit: an unknown takes up the difference, or else a factor."""
        ratio = self._resolved(unit.times(wanted, -1))
        if ratio.unknown:
            name = min(ratio.unknown, key=lambda own: (own.endswith(_HOLE), own.endswith(_POWER)))
            rest = ratio.times(_Unit(self._pure.known, {name: 1.0}), -ratio.unknown[name])
            self._solved[name] = self._pure.times(rest, -1 / ratio.unknown[name])
            return part
        if is_pure(ratio.known[:-1]):
            return with_factor(part, math.exp(ratio.known[-1]))
        units = (self._text(self._resolved(one).known) for one in (unit, wanted))
        found, needed = ("no unit" if text == "1" else f"the unit {text}" for text in units)
        where = "the target has" if isinstance(user, str) else f"{self._show(user):.200} needs"
        raise InputError(
            f"in the form, {self._show(part):.200} has {found}, but {where} {needed}. A named "
            "constant takes any unit, a number has none, and temperatures are converted for you"
        )

    def _fillings(
        self, arguments: Sequence[Sequence[tuple[Expression, _Unit]]]
    ) -> dict[str, list[Expression]]:
        """Give each hole its scale and then its groups, over its arguments and the constants."""
        products: dict[str, Products] = {}
        dimensions: dict[str, Powers] = {}
        known = self._quantities.dimensions[self._quantities.inputs :]
        for (name, _), own in zip(self._calls, arguments, strict=True):
            found = np.vstack([[unit.known[:-1] for _, unit in own], known])
            if not is_pure(dimensions.setdefault(name, found) - found):
                raise InputError(f"in the form, {name} is called with arguments of other units")
            ranges = [
                bounds(one, self._ranges) for one in (*(one for one, _ in own), *self._known())
            ]
            products[name] = Products(found, [r if r[0] <= r[1] else (-1, 1) for r in ranges])
        fillings = {}
        for name, wanted in self._hole_dimensions(dimensions).items():
            own_products = products[name]
            groups = [one for one in own_products.offered if own_products.varies(one)]
            if not groups:
                raise InputError(
                    f"in the form, the arguments of {name} make no dimensionless group, so it has "
                    f"nothing to search for: give it more, or a {option('known_constants')}"
                )
            scale = own_products.giving(wanted)[0]
            fillings[name] = list(map(own_products.written, (scale, *groups)))
        return fillings

    def _hole_dimensions(self, arguments: dict[str, Powers]) -> dict[str, Powers]:
        """Find products of the holes' arguments that settle what no constant has taken up."""
        holes, axes = list(arguments), len(self._quantities.axes)
        ties = {
            h: self._resolved(self._solved[h + _HOLE]) for h in holes if h + _HOLE in self._solved
        }
        if not ties:
            return dict.fromkeys(holes, np.zeros(axes))
        shares = {
            hole: [(hole == h) - tie.unknown.get(hole + _HOLE, 0) for h, tie in ties.items()]
            for hole in holes
        }
        effects = np.vstack([np.kron([shares[hole]], arguments[hole]) for hole in holes])
        wanted = np.concatenate([tie.known[:-1] for tie in ties.values()])
        basis = independent(effects, range(len(effects)))
        powers = powers_giving(wanted[None], effects, basis)[0]
        if not is_pure(powers @ effects - wanted):
            name, tie = next(iter(ties.items()))
            raise InputError(
                f"in the form, no product of the arguments of {name} has the unit that it needs, "
                f"{self._text(tie.known)}: multiply it by a named constant, or add a "
                f"{option('known_constants')}"
            )
        parts = np.split(powers, np.cumsum([len(arguments[hole]) for hole in holes])[:-1])
        return {hole: own @ arguments[hole] for hole, own in zip(holes, parts, strict=True)}


def _fixed_value(expression: Expression) -> float | None:
    """Give the value of an exponent such as 2 or 1/3."""
    if columns_used(expression) or any(number.fitted for number in numbers_of(expression)):
        return None
    return float(evaluate_columns(expression, {}))
