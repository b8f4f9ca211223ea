"""What each column, the target and each known constant measure, and in which unit."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from evopool_core.errors import InputError, option
from evopool_core.formula.expression import Number
from evopool_core.formula.names import is_formula_name
from evopool_core.formula.parsing import built_in
from evopool_core.regression.data.observations import Observations, Rows
from evopool_core.regression.shapes import Shapes
from evopool_core.regression.units.dimensions import Powers
from evopool_core.regression.units.options import MAX_UNIT_CHARACTERS, UnitOptions
from evopool_core.regression.units.reading import Unit, read_constant, read_unit
from evopool_core.tables.table import fold


@dataclass(frozen=True)
class Quantities:
    """A fit works in coherent units, in which a law needs no factors, with constants as columns."""

    names: tuple[str, ...]  # of the inputs, and then of the known constants
    units: tuple[Unit, ...]  # likewise
    constants: tuple[Number, ...]  # as they were typed
    target: Unit
    texts: Mapping[str, str]  # the units that were given, by the name of an input or the target

    @classmethod
    def of(cls, options: UnitOptions, data: Observations) -> Self | None:
        if not (options.has_units or options.known_constants):
            return None
        constants, units = _constants(options.known_constants, data)
        names = (*data.names, *(constant.name for constant in constants))
        if not options.has_units:  # then a constant's unit has nothing to agree with
            return cls(names, (Unit(),) * len(names), constants, Unit(), {})
        of_inputs, of_target = _given_units(options, data)
        texts = {data.names[place]: text for place, text in sorted(of_inputs.items())}
        own = [read_unit(texts[name], name) if name in texts else Unit() for name in data.names]
        for place, variable in enumerate(data.summary.inputs if data.summary else ()):
            if variable.unit == "%":  # the reader of tables has divided it by 100 already
                own[place] = Unit()
        name = data.summary.target if data.summary else "y"
        target = Unit() if of_target is None else read_unit(of_target, repr(name[:80]))
        if data.classes and (target.dimension or target.factor != 1):
            raise InputError(f"{name!r} holds classes, which have no unit")
        texts |= {} if of_target is None else {name: of_target}
        return cls(names, (*own, *units), constants, target, texts)

    @property
    def inputs(self) -> int:
        return len(self.names) - len(self.constants)

    @property
    def pure_constants(self) -> dict[int, float]:
        places = range(self.inputs, len(self.names))
        return {
            place: self.factors[place] * constant.value
            for place, constant in zip(places, self.constants, strict=True)
            if not self.units[place].dimension
        }

    @cached_property
    def axes(self) -> list[str]:
        return sorted({axis for unit in (*self.units, self.target) for axis in unit.dimension})

    @cached_property
    def dimensions(self) -> Powers:
        return np.array([self.dimension(unit) for unit in self.units])

    def dimension(self, unit: Unit) -> Powers:
        return np.array([float(unit.dimension.get(axis, 0)) for axis in self.axes])

    @cached_property
    def factors(self) -> list[float]:
        """One base unit is not SI's, but such that the target and its errors keep their size."""
        axis, power = min(self.target.dimension.items(), default=("", 1))
        return [
            unit.factor / self.target.factor ** float(unit.dimension.get(axis, 0) / power)
            for unit in self.units
        ]

    def coherent(self, data: Observations) -> Observations:
        train, test = self.coherent_rows(data.train), data.test and self.coherent_rows(data.test)
        return Observations(self.names, train, test, data.summary)

    @np.errstate(over="ignore")
    def coherent_rows(self, rows: Rows) -> Rows:
        inputs = np.empty((len(rows.target), len(self.names)), order="F")
        for place, values in enumerate([*rows.inputs.T, *(c.value for c in self.constants)]):
            inputs[:, place] = self.factors[place] * (values + self.units[place].shift)
        return replace(rows, inputs=inputs, target=rows.target + self.target.shift)

    def coherent_shapes(self, shapes: Shapes) -> Shapes:
        ends = self.coherent_rows(Rows(np.transpose(shapes.domain), np.zeros(2))).inputs
        low, high = (end + self.target.shift for end in (shapes.low, shapes.high))
        return replace(shapes, low=low, high=high, domain=tuple(map(tuple, ends.T.tolist())))


def _constants(
    texts: Mapping[str, str], data: Observations
) -> tuple[tuple[Number, ...], list[Unit]]:
    taken = {*data.names, *((data.summary.target, *data.summary.targets) if data.summary else ())}
    constants, units = [], []
    for name, text in sorted(texts.items()):
        where = f"{option('known_constants')} has the name {name!r:.80}"
        if not is_formula_name(name) or built_in(name):
            raise InputError(f"{where}, which a formula cannot use: choose one such as g or k_B")
        if name in taken:
            raise InputError(f"{where}, and so has a column: choose another")
        value, unit = read_constant(text, name)
        if not value + unit.shift:
            raise InputError(f"the constant {name} is zero, so no formula could use it")
        constants.append(Number(value, name=name))
        units.append(unit)
    return tuple(constants), units


def _given_units(options: UnitOptions, data: Observations) -> tuple[dict[int, str], str | None]:
    """Give the inputs' units by their places, and the target's. The table's own fill the gaps."""
    summary, of_inputs, of_target = data.summary, dict[int, str](), options.target_unit
    inputs = summary.inputs if summary else ()
    targets = (summary.targets or (summary.target,)) if summary else ("y",)
    own = summary.target if summary else "y"
    spelt = {*data.names, *(variable.column for variable in inputs)}
    for name, text in options.units.items():
        meant = [t for t in targets if t == name or (fold(t) == fold(name) and name not in spelt)]
        if own in ([name] if name in meant else meant):
            if len(targets) == 1 and of_target not in (None, text):
                raise InputError(f"the target has two units: {text!r} and {of_target!r}")
            of_target = text
        elif data.leaves_out(name):
            continue  # so that one list of units serves any choice of columns
        elif summary and name in summary.levels and read_unit(text, repr(name)) == Unit():
            continue  # labels are pure numbers anyway
        elif not meant and of_inputs.setdefault(data.place_of(name, option("units")), text) != text:
            raise InputError(f"{option('units')} names {name!r} twice")
    for place, variable in enumerate(inputs):
        if place not in of_inputs and (text := variable.unit or variable.stated_unit):
            try:
                read_unit(text[:MAX_UNIT_CHARACTERS], variable.name)
            except InputError as error:
                advice = f"The table gives that unit: name another in {option('units')}."
                raise InputError(f"{error}\n{advice}") from None
            of_inputs[place] = text[:MAX_UNIT_CHARACTERS]
    return of_inputs, of_target
