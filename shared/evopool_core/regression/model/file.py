"""A fitted model, to and from its file. The nodes are the truth, and all text is printed anew."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

from evopool_core.errors import InputError
from evopool_core.formula.expression import Call, Expression, columns_used, size, walk
from evopool_core.formula.names import check_not_hidden, is_formula_name
from evopool_core.formula.printing import to_python
from evopool_core.regression.data.observations import Observations
from evopool_core.regression.model.constants import (
    constant_names,
    fitted_values,
    with_names,
    with_own_signs,
)
from evopool_core.regression.model.digits import (
    Probe,
    digits_without_rows,
    needed_digits,
    with_digits,
)
from evopool_core.regression.model.layout import ModelFile, StoredFormula
from evopool_core.regression.model.result import FitResult, FrontEntry
from evopool_core.regression.selection.selected import ScoredFront


@dataclass(frozen=True)
class Model:
    """A run's result, and an expression for each entry of its front."""

    result: FitResult
    expressions: tuple[Expression, ...]
    measured_digits: tuple[Sequence[int] | None, ...] = ()  # of each expression's numbers

    @classmethod
    def from_front(cls, result: FitResult, front: ScoredFront, data: Observations) -> Self:
        """Add to a search's result what a reader needs, and only the rows can tell."""
        expressions = tuple(scored.expression for scored in front.front)
        used = sorted({place for expression in expressions for place in columns_used(expression)})
        probes = [
            Probe.of(rows, used, is_held_back=rows is not data.train)
            for rows in (data.train, data.test)
            if rows
        ]
        pairs = zip(expressions, result.front, strict=True)
        digits = tuple(needed_digits(expression, entry, probes) for expression, entry in pairs)
        values = fitted_values(with_own_signs(front.chosen.expression))
        constants = tuple(
            constant.model_copy(update={"value": value})
            for constant, value in zip(result.constants, values, strict=True)
        )
        return cls(result, expressions, digits)._updated(constants=constants)._printed()

    @classmethod
    def from_json(cls, content: bytes) -> Self:
        """Read a model file, or raise `InputError` with the reason."""
        file = ModelFile.parse(content)
        front, inputs = file.outputs[0].front, len(file.result.data.inputs)
        try:
            expressions = tuple(formula.expression(inputs) for formula in front)
            model = cls(file.result, expressions, tuple(formula.digits for formula in front))
            model._check()
            return model._printed()
        except ValueError as error:
            raise InputError(f"the model file is damaged: {error}") from None

    def to_json(self) -> bytes:
        digits = self.measured_digits or [None] * len(self.expressions)
        front = list(map(StoredFormula.of, self.expressions, digits))
        return ModelFile.of(self.result, front).model_dump_json().encode() + b"\n"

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

    def digits(self, size: int | None = None) -> Sequence[int]:
        """Give the significant digits that each number of this formula is shown with."""
        entry, expression = self.pick(size)
        measured = self.measured_digits[self._place(size)] if self.measured_digits else None
        if measured is None:
            return digits_without_rows(expression, entry, self.result.data)
        return measured

    def shown(self, size: int | None = None) -> Expression:
        """Give this formula rounded for reading. It has its listed errors, to within 1%."""
        return with_digits(self.pick(size)[1], self.digits(size))

    def named(self) -> tuple[Expression, list[str]]:
        """Give the chosen formula with its constants as further variables, and all their names."""
        constants, names = self.result.constants, self.names
        values = [constant.value for constant in constants]
        expression = with_names(self.pick()[1], values, len(names))
        return expression, names + [constant.name for constant in constants]

    def _place(self, size: int | None) -> int:
        wanted, sizes = self.result.size if size is None else size, self._sizes()
        if wanted not in sizes:
            listed = ", ".join(map(str, sizes))
            raise InputError(f"the front has no formula of size {wanted}; its sizes are {listed}")
        return sizes.index(wanted)

    def _sizes(self) -> list[int]:
        return [entry.size for entry in self.result.front]

    def _updated(self, **fields: Any) -> Self:
        return replace(self, result=self.result.model_copy(update=fields))

    def _printed(self) -> Self:
        """Write every formula of the result from its nodes, and name the constants."""
        result, data = self.result, self.result.data
        texts = [to_python(expression, self.names) for expression in self.expressions]

        def printed(entry: FrontEntry) -> FrontEntry:
            return entry.model_copy(update={"formula": texts[self._place(entry.size)]})

        taken = [data.target, *self.names, *(variable.column for variable in data.inputs)]
        named = zip(result.constants, constant_names(len(result.constants), taken), strict=True)
        model = self._updated(
            **{key: printed(value) for key, value in result if isinstance(value, FrontEntry)},
            formula=texts[self._place(None)],
            front=tuple(map(printed, result.front)),
            constants=tuple(constant.model_copy(update={"name": name}) for constant, name in named),
        )
        return model._updated(named_formula=to_python(*model.named()))

    def _check(self) -> None:
        """Make sure that all that is printed as code is code that a search could have written."""
        names, data = self.names, self.result.data
        if not names or len(set(names)) < len(names) or not all(map(is_formula_name, names)):
            raise ValueError("its inputs' names are not distinct identifiers")
        if any((i.level is None) == (i.column in data.levels) for i in data.inputs):
            raise ValueError("its indicators do not match its text columns")
        if list(map(size, self.expressions)) != self._sizes():
            raise ValueError("it does not hold one expression for each formula")
        nodes = (node for expression in self.expressions for node in walk(expression))
        check_not_hidden({node.function for node in nodes if isinstance(node, Call)}, names)
