"""The table as a fit works on it: as it is, or in coherent units and with the known constants."""

from collections.abc import Sequence
from dataclasses import replace

from evopool_core.errors import InputError, option
from evopool_core.formula.definitions import read_definitions
from evopool_core.formula.expression import Expression, Number, call, numbers_of, size
from evopool_core.formula.functions import DefinedName, expanded
from evopool_core.formula.parsing import parse_formula
from evopool_core.formula.printing import to_python
from evopool_core.regression.data.loss_rows import under_loss
from evopool_core.regression.data.observations import Observations, Rows, check_magnitudes
from evopool_core.regression.data.outputs import output_count, output_observations
from evopool_core.regression.data.scaling import TableScaling, draw_sample
from evopool_core.regression.form.reading import read_form
from evopool_core.regression.search.encoding import simplified_start
from evopool_core.regression.search.request import FitRequest
from evopool_core.regression.selection.selected import Constant, ScoredFormula, ScoredFront
from evopool_core.regression.shapes import Shapes
from evopool_core.regression.space import Space
from evopool_core.regression.typed_loss import read_loss
from evopool_core.regression.units import understanding
from evopool_core.regression.units.converting import in_coherent_units, in_table_units
from evopool_core.regression.units.groups import Groups
from evopool_core.regression.units.quantities import Quantities


class WorkingTable:
    def __init__(self, data: Observations, request: FitRequest, sample: Rows | None = None) -> None:
        check_magnitudes(data)
        sample = sample or draw_sample(data.train, request.resolved_settings().sample_rows)
        self._given, self._request = data, request
        self._given_shapes = shapes = Shapes.of(request, data)
        quantities = Quantities.of(request, data)
        self._units = quantities.texts if quantities else {}
        self.notes: list[str] = []  # what was understood of the units
        self.warnings: list[str] = []
        if quantities and request.has_units:
            self.notes += understanding.readings(quantities, data)
            self.warnings += understanding.bare_target(quantities, data)
        # A form is converted as it is read, and so is fitted in the table's own units.
        self._quantities = quantities = None if request.form else quantities
        if quantities:
            data, sample = quantities.coherent(data), quantities.coherent_rows(sample)
            check_magnitudes(data)
            self._given_shapes = shapes = shapes and replace(shapes, has_groups=request.has_units)
            shapes = shapes and quantities.coherent_shapes(shapes)
        if loss := read_loss(request.loss, request.define):
            data, sample = under_loss(data, sample, loss, request.define)
        self.data, self.sample, self.shapes = data, sample, shapes
        self.space = Space(quantities.pure_constants if quantities else {})
        if quantities and request.has_units:
            self._take_groups(quantities)

    def start(
        self, text: str, scaling: TableScaling, definitions: Sequence[DefinedName]
    ) -> Expression:
        """Read a formula to start from, which is written in the table's own units."""
        given = expanded(parse_formula(text, self.data.names, definitions), least_arity=3)
        if self._quantities:
            given = in_coherent_units(given, self._quantities)
        start = simplified_start(
            text, given, self.space.simplifier(scaling.box), self._request.max_size
        )
        if not self.space.is_consistent(start):
            raise InputError(
                f"the formula {text!r} does not have the target's unit throughout. Its numbers "
                f"count as pure, so give one that has a unit by {option('known_constants')}"
            )
        return start

    def in_table_units(self, found: ScoredFront) -> ScoredFront:
        """No error changes, but factors and shifts can make two formulas of one size."""
        warnings = *found.warnings, *self.warnings, *self._doubts(found)
        found = replace(found, units=self._units, unit_notes=tuple(self.notes), warnings=warnings)
        if (quantities := self._quantities) is None:
            return found

        def converted(one: ScoredFormula) -> ScoredFormula:
            expression = in_table_units(one.expression, quantities)
            text = to_python(expression, self._given.names)
            return replace(one, expression=expression, formula=text, size=size(expression))

        chosen, picks = converted(found.chosen), (found.simplest, found.most_accurate)
        kept = {one.size: one for one in (*map(converted, filter(None, picks)), chosen)}
        front: list[ScoredFormula] = []
        for one in map(converted, reversed(found.front)):  # the most accurate first
            if one.size not in kept and all(one.size < other.size for other in front):
                kept[one.size] = one
            front += [one] * (kept.get(one.size) == one)
        simplest, most_accurate = (pick and kept[converted(pick).size] for pick in picks)
        values = (number.value for number in numbers_of(chosen.expression) if number.fitted)
        return replace(
            found,
            front=tuple(sorted(front, key=lambda one: one.size)),
            chosen=chosen,
            simplest=simplest,
            most_accurate=most_accurate,
            starts=tuple(map(converted, found.starts)),
            constants=tuple(map(_rescaled, found.constants, values)),
            shapes=self._given_shapes,
        )

    def _take_groups(self, quantities: Quantities) -> None:
        understanding.check_reach(quantities, self._given)
        limit = self._request.max_size
        self.space = groups = Groups(quantities, self.data.train, self.sample, limit)
        simplest = call("*", Number(2.0, fitted=True), groups.scale)
        if groups.scale_product and limit and not groups.allows(simplest):
            raise InputError(
                f"{option('max_size', limit)} leaves no room for a multiple of "
                f"{to_python(groups.scale, quantities.names)}, which the units call for"
            )
        self.notes += understanding.group_notes(quantities, groups)
        self.warnings += understanding.unused_columns(quantities, groups)

    def _doubts(self, found: ScoredFront) -> list[str]:
        best, linear = found.front[-1], found.linear_percents[0] or found.linear_train_rmse
        error = best.train_percent or best.train_rmse
        if not (self.space.groups and self.sample.is_squared and error and linear):
            return []
        return understanding.misfit(error / linear, self.data)


def understood(data: Observations, request: FitRequest) -> list[str]:
    """Say before a search what its form and units mean, or raise `InputError`."""
    notes, definitions = [], read_definitions(request.define)
    for output in range(1 if data.classes else output_count(data)):
        own = output_observations(data, output) if request.form or request.has_units else data
        if request.form and own.summary:
            notes.append(read_form(request.form, own.summary, definitions, request).sentence)
        if request.has_units:
            table = WorkingTable(own, request)
            notes += table.notes + table.warnings
    return list(dict.fromkeys(notes))


def _rescaled(constant: Constant, value: float) -> Constant:
    return Constant(value, constant.standard_error * abs(value / (constant.value or 1) or 1))
