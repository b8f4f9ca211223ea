"""A fitted model and its file. Formulas are stored as lists of nodes, and no text in it is run."""

from dataclasses import dataclass
from typing import Literal, Self

from pydantic import Field, StrictFloat, StrictInt, ValidationError

from evopool_core import __version__
from evopool_core.errors import InputError
from evopool_core.formula.expression import Call, Column, Expression, Number, size, walk
from evopool_core.formula.functions import FUNCTIONS
from evopool_core.formula.names import is_formula_name
from evopool_core.formula.printing import to_python
from evopool_core.regression.data.summary import Record
from evopool_core.regression.model.result import FitResult, FrontEntry
from evopool_core.regression.selection.selected import ScoredFront

FORMAT_VERSION = 1
MAX_MODEL_BYTES = 32 * 2**20
MAX_NODES = 20_000  # of one formula


class _Input(Record):
    input: StrictInt = Field(ge=0)  # a place in the result's `data.inputs`


_Node = StrictFloat | _Input | str  # a number, an input, or the name of a function


class _Header(Record):
    format: Literal["evopool-model"]
    format_version: StrictInt = Field(ge=1)


class _ModelFile(_Header):
    result: FitResult
    expressions: list[list[_Node]]  # one for each entry of the front, in postfix order


@dataclass(frozen=True)
class Model:
    """A run's result, and an expression for each entry of its front."""

    result: FitResult
    expressions: tuple[Expression, ...]

    @classmethod
    def from_front(cls, result: FitResult, findings: ScoredFront) -> Self:
        return cls(result, tuple(scored.expression for scored in findings.front))

    @classmethod
    def from_json(cls, content: bytes) -> Self:
        """Read a model file, or raise `InputError` with the reason."""
        stored = _parsed(content)
        try:
            model = cls(stored.result, tuple(map(_expression, stored.expressions)))
            model._check()
        except ValueError as error:
            raise InputError(f"the model file is damaged: {error}") from None
        return model

    def to_json(self) -> bytes:
        stored = _ModelFile(
            format="evopool-model",
            format_version=FORMAT_VERSION,
            result=self.result,
            expressions=[list(map(_node, walk(expression))) for expression in self.expressions],
        )
        return stored.model_dump_json().encode() + b"\n"

    def __reduce__(self) -> tuple[object, ...]:
        """Pickle as the file: it is versioned, and flat however deep a formula is."""
        return type(self).from_json, (self.to_json(),)

    @property
    def names(self) -> list[str]:
        return [variable.name for variable in self.result.data.inputs]

    def pick(self, size: int | None = None) -> tuple[FrontEntry, Expression]:
        """Give the front's formula of this size: by default the chosen one."""
        wanted = self.result.size if size is None else size
        for entry, expression in zip(self.result.front, self.expressions, strict=True):
            if entry.size == wanted:
                return entry, expression
        sizes = ", ".join(str(entry.size) for entry in self.result.front)
        raise InputError(f"the front has no formula of size {wanted}; its sizes are {sizes}")

    def _check(self) -> None:
        """Make sure that all that is printed as code is code that a search could have written."""
        names, data = self.names, self.result.data
        if not names or len(set(names)) < len(names) or not all(map(is_formula_name, names)):
            raise ValueError("its inputs' names are not distinct identifiers")
        if any((i.level is None) == (i.column in data.levels) for i in data.inputs):
            raise ValueError("its indicators do not match its text columns")
        if len(self.expressions) != len(self.result.front):
            raise ValueError("it does not hold one expression for each formula")
        for entry, expression in zip(self.result.front, self.expressions, strict=True):
            if any(isinstance(n, Column) and n.index >= len(names) for n in walk(expression)):
                raise ValueError("a formula uses an input that the model does not have")
            if (entry.formula, entry.size) != (to_python(expression, names), size(expression)):
                raise ValueError(f"the formula of size {entry.size} differs from its expression")
        if self.pick()[0].formula != self.result.formula:
            raise ValueError("the chosen formula is not on the front")


def _parsed(content: bytes) -> _ModelFile:
    if len(content) > MAX_MODEL_BYTES:
        raise InputError(f"this is no model file: they are under {MAX_MODEL_BYTES >> 20} MiB")
    try:
        version = _Header.model_validate_json(content).format_version
    except ValidationError as error:
        raise InputError(f"this is no model file, or a damaged one: {_reason(error)}") from None
    if version > FORMAT_VERSION:
        raise InputError(
            f"the model file has format version {version}, and evopool {__version__} reads up "
            f"to version {FORMAT_VERSION}: upgrade evopool"
        )
    try:
        return _ModelFile.model_validate_json(content)
    except ValidationError as error:
        raise InputError(f"the model file is damaged: {_reason(error)}") from None


def _reason(error: ValidationError) -> str:
    problem = error.errors(include_input=False)[0]
    place = ".".join(map(str, problem["loc"][:4]))
    return f"{problem['msg']} at {place!r}" if place else problem["msg"]


def _node(node: Expression) -> _Node:
    if isinstance(node, Number):
        return float(node.value)
    return _Input(input=node.index) if isinstance(node, Column) else node.function


def _expression(nodes: list[_Node]) -> Expression:
    if len(nodes) > MAX_NODES:
        raise ValueError(f"a formula has more than {MAX_NODES:,} nodes")
    stack: list[Expression] = []
    for node in nodes:
        if not isinstance(node, str):
            stack.append(Column(node.input) if isinstance(node, _Input) else Number.of(node))
        elif node not in FUNCTIONS:
            raise ValueError(f"it uses the unknown function {node[:40]!r}")
        elif len(stack) < (arity := FUNCTIONS[node].arity):
            raise ValueError(f"{node!r} lacks an argument")
        else:
            stack[-arity:] = [Call(node, tuple(stack[-arity:]))]
    if len(stack) != 1:
        raise ValueError("a list of nodes is not one formula")
    return stack[0]
