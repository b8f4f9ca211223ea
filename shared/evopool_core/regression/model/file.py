"""A fitted model, to and from its file. The nodes are the truth, and all text is printed anew."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain, repeat
from typing import Any, Self

import numpy as np

from evopool_core.errors import InputError, caller_spelling, option
from evopool_core.formula.evaluation import evaluate
from evopool_core.formula.expression import (
    Call,
    Column,
    Expression,
    columns_used,
    numbers_of,
    size,
    walk,
)
from evopool_core.formula.functions import DefinedName, definitions_in, expanded
from evopool_core.formula.names import check_not_hidden, formula_names, is_formula_name
from evopool_core.formula.printing import NAMED, print_in, to_python
from evopool_core.regression.data.observations import Observations, Rows, typical_magnitude
from evopool_core.regression.data.outputs import output_summary
from evopool_core.regression.data.summary import DataSummary
from evopool_core.regression.form.form import collapsed
from evopool_core.regression.model.behaviour import behaviour
from evopool_core.regression.model.constants import (
    constant_names,
    fitted_values,
    known_values,
    with_known_names,
    with_names,
    with_own_signs,
    with_plain_signs,
)
from evopool_core.regression.model.digits import (
    LOG_ODDS_ERROR,
    PROBED_ROWS,
    Probe,
    all_digits,
    digits_in_form,
    digits_that_keep,
    digits_without_rows,
    loss_probe,
    may_have_pole,
    needed_digits,
    with_digits,
)
from evopool_core.regression.model.held_back import held_back_warnings
from evopool_core.regression.model.layout import ModelFile, Output, StoredFormula
from evopool_core.regression.model.result import FitResult, FrontEntry
from evopool_core.regression.selection.selected import ScoredFront
from evopool_core.regression.typed_loss import Deviance
from evopool_core.regression.units.options import UnitOptions
from evopool_core.regression.validation.intervals import intervals_of
from evopool_core.tables.table import quoted


@dataclass(frozen=True)
class Model:
    """A run's result, and an expression for each entry of its front."""

    result: FitResult
    expressions: tuple[Expression, ...]
    starts: tuple[Expression, ...] = ()  # for the result's `starts`, which may not be on the front
    measured_digits: tuple[Sequence[int] | None, ...] = ()  # for the front, then for the starts
    further: tuple["Model", ...] = ()  # for the targets or classes after the first

    @classmethod
    def from_front(cls, result: FitResult, front: ScoredFront, data: Observations) -> Self:
        """Add to a search's result what a reader needs, and only the rows can tell."""
        found, starts = (tuple(s.expression for s in part) for part in (front.front, front.starts))
        chosen, scored = front.chosen.expression, data.test or data.train
        ordinary = without_rows(data.train, result.outliers)
        values = zip(result.constants, fitted_values(with_own_signs(chosen)), strict=True)
        contradictions = front.shapes.warnings(chosen, data) if front.shapes else []
        model = cls(result, found, starts)._updated(
            constants=tuple(one.model_copy(update={"value": value}) for one, value in values),
            warnings=(*front.warnings, *contradictions, *held_back_warnings(result, chosen, data)),
            effects=behaviour(chosen, result.data, ordinary),
            typical_error=typical_error(chosen, scored) if result.outliers else None,
            intervals=None if result.data.classes else intervals_of(front, data),
        )
        digits = tuple(model._measure_digits(data, ordinary, front.deviance))
        if result.settings.keys() & {"form", *UnitOptions.model_fields}:
            digits = tuple(map(digits_in_form, found + starts, digits))
        if shapes := front.shapes:
            digits = tuple(map(partial(digits_that_keep, shapes), found + starts, digits))
        return replace(model, measured_digits=digits)._printed()

    @classmethod
    def from_json(cls, content: bytes) -> Self:
        """Read a model file, or raise `InputError` with the reason."""
        file = ModelFile.parse(content)
        try:
            defined = [definition.defined() for definition in file.definitions]
            first, *further = (
                cls._read(one.result or file.result, one, defined) for one in file.outputs
            )
            _check_outputs([model.result.data for model in (first, *further)])
        except ValueError as error:
            raise InputError(f"the model file is damaged: {error}") from None
        return replace(first, further=tuple(further))._updated(
            further=tuple(model.result for model in further)
        )

    @classmethod
    def _read(cls, result: FitResult, output: Output, defined: Sequence[DefinedName]) -> Self:
        if output.link != result.data.link:
            raise ValueError(f"the link {output.link!r} does not suit its target")
        parts, inputs = (output.front, output.starts), len(result.data.inputs)
        front, starts = (tuple(one.expression(inputs, defined) for one in part) for part in parts)
        model = cls(result, front, starts, tuple(one.digits for one in chain(*parts)))
        model._check()
        return model._printed()

    def to_json(self) -> bytes:
        outputs = [model._stored(is_first=not place) for place, model in enumerate(self.outputs)]
        formulas = (one for model in self.outputs for one in model.expressions + model.starts)
        defined = chain(*map(definitions_in, formulas))
        return ModelFile.of(self.result, outputs, defined).model_dump_json().encode() + b"\n"

    def _stored(self, *, is_first: bool) -> Output:
        digits = self.measured_digits or repeat(None)
        formulas = list(map(StoredFormula.of, self.expressions + self.starts, digits))
        return Output.of(self.result, formulas, is_first=is_first)

    def with_further(self, further: Sequence["Model"]) -> Self:
        """Add the other outputs of a new model. The first's warnings then speak for all."""
        results, warnings = [self.result, *(m.result for m in further)], self.result.warnings
        if self.result.data.targets:
            warnings = tuple(f"For {r.data.target!r}: {w}" for r in results for w in r.warnings)
        model = replace(self, further=tuple(further))
        return model._updated(further=tuple(results[1:]), warnings=warnings)

    @property
    def outputs(self) -> tuple["Model", ...]:
        """Give each output as a model of its own."""
        return replace(self, further=()), *self.further

    def pick_all(self, size: int | None = None) -> list[Expression]:
        """Give a formula for each output. Only a lone one can be picked by its size."""
        if size is not None and self.result.data.targets:
            how = "for_target" if caller_spelling.get() == "keyword" else option("target")
            raise InputError(f"{option('size')} picks from one target's front: name it with {how}")
        if self.further and size not in (None, self.result.size):
            raise InputError(
                f"{option('size')} cannot pick among the formulas of several classes, which hold "
                f"only together: fit again with {option('max_size')}"
            )
        return [self.pick(size)[1], *(model.pick()[1] for model in self.further)]

    def for_target(self, target: str | None) -> "Model":
        """Give the part of the model that predicts this target: by default all of it."""
        if target is None:
            return self
        targets = self.result.data.targets or (self.result.data.target,)
        if target not in targets:
            raise InputError(f"the model predicts {quoted(list(targets))}, and not {target!r}")
        if len(targets) == 1:
            return self
        own = self.outputs[targets.index(target)]
        return own._updated(further=(), data=own.result.data.model_copy(update={"targets": ()}))

    def __reduce__(self) -> tuple[object, ...]:
        """Pickle as the file: it is versioned, and flat however deep a formula is."""
        return type(self).from_json, (self.to_json(),)

    @property
    def names(self) -> list[str]:
        return [variable.name for variable in self.result.data.inputs]

    def pick(self, size: int | None = None) -> tuple[FrontEntry, Expression]:
        """Give the front's formula of this size: by default the chosen one."""
        place = self._place(size)
        return self.result.front[place], self.expressions[place]

    def expression(self, entry: FrontEntry) -> Expression:
        return (self.expressions + self.starts)[self._index(entry)]

    def digits(self, entry: FrontEntry) -> Sequence[int]:
        """Give the significant digits that each number of this formula is shown with."""
        measured = self.measured_digits[self._index(entry)] if self.measured_digits else None
        if measured is None:
            return digits_without_rows(self.expression(entry), entry, self.result.data)
        return measured

    def shown(self, entry: FrontEntry) -> Expression:
        """Give this formula rounded for reading. It has its listed errors, to within 1%."""
        rounded = with_digits(self.expression(entry), self.digits(entry))
        return with_plain_signs(rounded) if "form" in self.result.settings else rounded

    def headline(self) -> tuple[Expression, list[str]]:
        """Give the chosen formula as it is shown, but with `K[state]` in place of its sum."""
        expression, names = self._by_label()
        if len(names) == len(self.names):
            return self.shown(self.result), names
        pairs = zip(numbers_of(self.pick()[1]), self.digits(self.result), strict=True)
        digits = dict(sorted(pairs, key=lambda pair: pair[1]))
        rounded = with_digits(expression, [digits[number] for number in numbers_of(expression)])
        return with_plain_signs(rounded), names

    def named(self) -> tuple[Expression, list[str]]:
        """Give the chosen formula with its constants as further variables, and all their names."""
        expression, names = self._by_label()
        constants = [one for one in self.result.constants if "[" not in one.name]
        expression = with_names(expression, [one.value for one in constants], len(names))
        return with_known_names(expression, names + [constant.name for constant in constants])

    def _by_label(self) -> tuple[Expression, list[str]]:
        data, names = self.result.data, self.names
        columns = dict(zip(data.levels, formula_names(list(data.levels)), strict=True))

        def by_label(name: str, indicator: int) -> Expression:
            names.append(f"{name}[{columns.get(data.inputs[indicator].column)}]")
            return Column(len(names) - 1)

        return collapsed(self.pick()[1], by_label), names

    @property
    def _entries(self) -> tuple[FrontEntry, ...]:
        return self.result.front + self.result.starts

    def _index(self, entry: FrontEntry) -> int:
        return self._place(None) if entry is self.result else self._entries.index(entry)

    def _place(self, size: int | None) -> int:
        wanted = self.result.size if size is None else size
        if wanted not in (sizes := [entry.size for entry in self.result.front]):
            listed = ", ".join(map(str, sizes))
            raise InputError(f"the front has no formula of size {wanted}; its sizes are {listed}")
        return sizes.index(wanted)

    def _measure_digits(
        self, data: Observations, ordinary: Rows, deviance: Deviance | None
    ) -> Iterator[list[int]]:
        result, expressions = self.result, self.expressions + self.starts
        used = sorted({place for expression in expressions for place in columns_used(expression)})
        probes = {
            f"{part}_{measure}": Probe.of(rows, used, in_percent=measure == "percent")
            for part, rows in (("train", data.train), ("test", data.test))
            for measure in ("rmse", "percent")
            if rows and (measure == "rmse" or result.train_percent is not None)
        }
        # An RMSE that wild rows have swollen would allow too few digits for all the other rows.
        typical = [(Probe.of(ordinary, used), result.typical_error)] if result.outliers else []
        is_sampled = max(result.data.train_rows, result.data.test_rows) > PROBED_ROWS
        for expression, entry in zip(expressions, self._entries, strict=True):
            if is_sampled and may_have_pole(expression, result.data):
                yield all_digits(expression)
                continue
            errors = [(probe, getattr(entry, score)) for score, probe in probes.items()]
            if result.data.classes:
                errors = [(probe, LOG_ODDS_ERROR) for probe in probes.values()]
            errors += [loss_probe(expression, data.train, deviance)] if deviance else []
            yield needed_digits(expression, errors + typical * (entry.size >= result.size))

    def _updated(self, **fields: Any) -> Self:
        return replace(self, result=self.result.model_copy(update=fields))

    def _printed(self) -> Self:
        """Write every formula of the result from its nodes, and name the constants."""
        result, data = self.result, self.result.data
        entries = tuple(
            entry.model_copy(update={"formula": to_python(expression, self.names)})
            for entry, expression in zip(self._entries, self.expressions + self.starts, strict=True)
        )
        picks = {key: value for key, value in result if isinstance(value, FrontEntry)}
        taken = [data.target, *self.names, *(variable.column for variable in data.inputs)]
        taken += known_values(self.pick()[1])
        named = zip(
            result.constants,
            constant_names(self.pick()[1], len(result.constants), taken),
            strict=True,
        )
        model = self._updated(
            **{key: entries[self._place(entry.size)] for key, entry in picks.items()},
            formula=entries[self._place(None)].formula,
            front=entries[: len(result.front)],
            starts=entries[len(result.front) :],
            constants=tuple(constant.model_copy(update={"name": name}) for constant, name in named),
        )
        return model._updated(named_formula=print_in(NAMED, *model.named()))

    def _check(self) -> None:
        """Make sure that all that is printed as code is code that a search could have written."""
        names, result, data = self.names, self.result, self.result.data
        if not names or len(set(names)) < len(names) or not all(map(is_formula_name, names)):
            raise ValueError("its inputs' names are not distinct identifiers")
        if any((i.level is None) == (i.column in data.levels) for i in data.inputs):
            raise ValueError("its indicators do not match its text columns")
        for expressions, entries in (self.expressions, result.front), (self.starts, result.starts):
            if list(map(size, expressions)) != [entry.size for entry in entries]:
                raise ValueError("it does not hold one expression for each formula")
        nodes = (
            node
            for expression in self.expressions + self.starts
            for node in walk(expanded(expression))
        )
        check_not_hidden({node.function for node in nodes if isinstance(node, Call)}, names)


def _check_outputs(summaries: list[DataSummary]) -> None:
    first = summaries[0]
    count = len(first.targets) or (len(first.classes) if len(first.classes) > 2 else 1)
    is_classes = len(first.classes) != 1 and not (first.classes and first.targets)
    if not is_classes or summaries != [output_summary(first, place) for place in range(count)]:
        raise ValueError("it does not hold one output for each target or class")


def without_rows(rows: Rows, places: Sequence[int]) -> Rows:
    if not places or rows.places is None:
        return rows
    return rows.take(np.flatnonzero(~np.isin(rows.places, places)))


def typical_error(expression: Expression, rows: Rows) -> float | None:
    error = typical_magnitude(rows.weighted(evaluate(expression, rows.inputs) - rows.target))
    return error if math.isfinite(error) else None
