"""Buckingham's theorem: a consistent formula is a scale times a function of dimensionless groups.

The scale is a product of powers with the target's dimension. The search finds the function, and
all its numbers are pure.
"""

import math
from dataclasses import replace

import numpy as np
from msgspec import structs

from evopool_core.errors import InputError, option
from evopool_core.formula import algebra
from evopool_core.formula.bounds import Box, bounds
from evopool_core.formula.evaluation import evaluate
from evopool_core.formula.expression import (
    Column,
    Expression,
    Number,
    call,
    size,
    with_columns,
)
from evopool_core.formula.printing import to_python
from evopool_core.formula.simplifying import Simplifier
from evopool_core.regression import tuning
from evopool_core.regression.data.observations import Rows, typical_magnitude
from evopool_core.regression.data.scaling import FAR_FROM_ZERO, TableScaling, choose_scaling
from evopool_core.regression.shapes import Shapes
from evopool_core.regression.space import Space
from evopool_core.regression.units.converting import in_table_units, over_table_columns
from evopool_core.regression.units.dimensions import (
    dimension_of,
    is_pure,
)
from evopool_core.regression.units.products import Product, Products
from evopool_core.regression.units.quantities import Quantities
from evopool_core.regression.units.simplifying import GroupSimplifier


class Groups(Space):
    """The target's dimension must be within reach. All rows are in coherent units."""

    def __init__(
        self, quantities: Quantities, train: Rows, sample: Rows, max_size: int | None = None
    ) -> None:
        super().__init__(quantities.pure_constants)
        self._quantities, self._max_size = quantities, max_size
        ranges = zip(train.inputs.min(0).tolist(), train.inputs.max(0).tolist(), strict=True)
        self._products = products = Products(quantities.dimensions, list(ranges))
        self._wanted = quantities.dimension(quantities.target)
        self.products = products.offered or [()]
        self.groups = list(map(products.written, self.products))
        self.scale_product = self._best_scale(sample.first(tuning.QUICK_ROWS))
        self.scale = products.written(self.scale_product)
        values = evaluate(self.scale, sample.inputs)
        values[~np.isfinite(values)] = 0
        self._unit = math.copysign(sample.rmse(values) or 1.0, np.median(values))

    @property
    def complete_set(self) -> list[Product]:
        """The groups that vary, of which all the others are products."""
        return list(filter(self._products.varies, self._products.complete.values()))

    def rows(self, rows: Rows) -> Rows:
        """A row on which a group is undefined, or the scale is zero, tells the search nothing."""
        inputs = np.array([evaluate(group, rows.inputs) for group in self.groups]).T
        scale = evaluate(self.scale, rows.inputs) / self._unit
        is_usable = np.isfinite(inputs).all(axis=1) & np.isfinite(scale) & (scale != 0)
        if not self.scale_product and is_usable.all():
            return replace(rows, inputs=inputs)
        if not is_usable.any():
            raise InputError(
                f"with these {option('units')}, every row has a zero where a formula must divide"
            )
        usable = np.where(is_usable, np.arange(len(scale)), is_usable.argmax())
        target = rows.target[usable] / scale[usable]
        factors = is_usable * rows.error_factors(target, scale[usable])
        weights = np.square(rows.weighted(factors)).clip(1e-300)
        return replace(rows, inputs=inputs[usable], target=target, weights=weights)

    def scaling(self, of_columns: TableScaling, sample: Rows, scaled: bool) -> TableScaling:
        """Errors stay shares of the target's own spread, however much the scale explains."""
        rows = self.rows(sample)
        box = self._box(of_columns.ranges, rows)
        own = choose_scaling(rows, rows, scaled, box)
        table = self._quantities
        scale = call("*", Number(1 / self._unit, fitted=True), self.scale)
        *groups, factor = (
            to_python(over_table_columns(part, table), table.names)
            for part in (*self.groups, scale)
        )
        shift = f" - {table.target.shift}" * bool(table.target.shift)
        return structs.replace(
            own,
            # A shift would leave a rounding error where a law has no intercept.
            target_shift=own.target_shift * (abs(own.target_shift) > FAR_FROM_ZERO * rows.span),
            target_scale=of_columns.target_scale,
            weighted_spread=of_columns.weighted_spread,
            groups=[group if group.isidentifier() else f"({group})" for group in groups],
            frame=f"{factor}*({{}}){shift}",
        )

    def shapes(self, shapes: Shapes) -> Shapes:
        """A direction carries over to a group if its column acts through that group alone."""
        box = [bounds(group, shapes.domain) for group in self.groups]
        domain = tuple(ends if ends[0] <= ends[1] else (1.0, 1.0) for ends in box)
        least, _ = bounds(self.scale, shapes.domain)
        if not least >= 0:
            return Shapes({}, -math.inf, math.inf, domain)
        directions: dict[int, int] = {}
        for column, direction in shapes.directions.items():
            holders = {at: dict(p) for at, p in enumerate(self.products) if column in dict(p)}
            if (
                column not in dict(self.scale_product)
                and len(set(map(tuple, holders.values()))) < 2
            ):
                for place, powers in holders.items():
                    if all(shapes.domain[own][0] >= 0 for own in powers) or len(powers) == 1:
                        directions[place] = direction if powers[column] > 0 else -direction
        if not self.scale_product:
            return Shapes(directions, shapes.low, shapes.high, domain)
        low, high = 0 if shapes.low >= 0 else -math.inf, 0 if shapes.high <= 0 else math.inf
        return Shapes(directions, low, high, domain)

    def formula(self, searched: Expression) -> Expression:
        function = with_columns(searched, self.groups)
        return call("/", call("*", self.scale, function), Number.of(self._unit))

    def searched(self, formula: Expression) -> Expression:
        """Choose units in which the basis' columns are 1. Each other column is then its group."""
        columns: list[Expression] = [Number(1.0)] * len(self._products.ranges)
        for place, (column, product) in enumerate(self._products.complete.items()):
            columns[column] = call("pow", Column(place), Number(1 / dict(product)[column]))
        ratio = call("/", call("*", Number.of(self._unit), formula), self.scale)
        box = [bounds(group, self._products.ranges) for group in self.groups]
        return Simplifier(box).simplify(with_columns(ratio, columns)) or Number(1.0)

    def simplifier(self, box: Box) -> Simplifier:
        positive = [
            own for own in self.products if all(self._products.ranges[c][0] > 0 for c, _ in own)
        ]
        groups = [tuple(((algebra.COLUMN, c), power) for c, power in own) for own in positive]
        return GroupSimplifier(box, self._quantities.dimensions, groups)

    def is_consistent(self, formula: Expression) -> bool:
        return is_pure(dimension_of(formula, self._quantities.dimensions) - self._wanted)

    def allows(self, formula: Expression) -> bool:
        if self._max_size and size(in_table_units(formula, self._quantities)) > self._max_size:
            return False
        return self.is_consistent(formula)

    @np.errstate(all="ignore")
    def _best_scale(self, rows: Rows) -> Product:
        """Prefer a short product that leaves the function little to explain."""

        def length(product: Product) -> float:
            ratios = rows.target / evaluate(self._products.written(product), rows.inputs)
            usual = np.median(np.nan_to_num(ratios))
            misfit = typical_magnitude(np.nan_to_num(np.log(ratios / usual), nan=10.0))
            return round(
                self._products.cost(product) + tuning.SCALE_MISFIT * math.log(0.01 + misfit), 6
            )

        return min(self._products.giving(self._wanted)[: tuning.SCALES_TRIED], key=length)

    def _box(self, ranges: Box, rows: Rows) -> Box:
        """Model selection looks for poles in the columns' whole box, so the search must too."""
        whole = [bounds(group, ranges) for group in self.groups]
        seen = zip(rows.inputs.min(axis=0).tolist(), rows.inputs.max(axis=0).tolist(), strict=True)
        return [
            (float(low), float(high)) if low <= high else own
            for (low, high), own in zip(whole, seen, strict=True)
        ]
