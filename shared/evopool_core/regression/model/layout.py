"""The layout of a model file. Formulas are lists of nodes, and no text in it is ever run."""

from collections.abc import Iterable, Sequence
from typing import Literal, Self

from pydantic import Field, StrictBool, StrictFloat, StrictInt, ValidationError
from pydantic_core import from_json

from evopool_core import __version__
from evopool_core.errors import InputError
from evopool_core.formula.definitions import MAX_ARGUMENTS, MAX_BODY_NODES, define
from evopool_core.formula.expression import (
    Call,
    Column,
    Expression,
    Number,
    columns_used,
    size,
    walk,
)
from evopool_core.formula.functions import FUNCTIONS, DefinedName, expanded_size
from evopool_core.formula.names import is_formula_name
from evopool_core.regression.data.summary import Link, Record
from evopool_core.regression.migrations import MODEL_FILE
from evopool_core.regression.model.digits import ALL_DIGITS
from evopool_core.regression.model.result import FitResult

MAX_MODEL_BYTES = 32 * 2**20
MAX_NODES = 20_000  # of one formula


class _Number(Record):
    number: StrictFloat
    fitted: StrictBool
    name: str = Field("", pattern=r"^([^\W\d]\w*(#\d+|\[(?s:.*)\])?)?$")


class _Input(Record):
    input: StrictInt = Field(ge=0)  # a place in the result's `data.inputs`


_Node = _Number | _Input | str  # a text is the name of a function


class StoredFormula(Record):
    nodes: list[_Node]  # in postfix order
    digits: tuple[StrictInt, ...] | None  # with which each number is shown, if they were measured

    @classmethod
    def of(cls, expression: Expression, digits: Sequence[int] | None) -> Self:
        return cls(nodes=list(map(_node, walk(expression))), digits=digits)

    def expression(self, inputs: int, defined: Sequence[DefinedName] = ()) -> Expression:
        known = {name: name for name in (*FUNCTIONS, *defined)}
        if len(self.nodes) > MAX_NODES:
            raise ValueError(f"a formula has more than {MAX_NODES:,} nodes")
        stack: list[Expression] = []
        for node in self.nodes:
            if isinstance(node, _Number):
                stack.append(Number(node.number, node.fitted, node.name))
            elif isinstance(node, _Input):
                if node.input >= inputs:
                    raise ValueError("a formula uses an input that the model does not have")
                stack.append(Column(node.input))
            elif node not in known:
                raise ValueError(f"it uses the unknown function {node[:40]!r}")
            elif len(stack) < (arity := FUNCTIONS[known[node]].arity):
                raise ValueError(f"{node!r} lacks an argument")
            else:
                stack[-arity:] = [Call(known[node], tuple(stack[-arity:]))]
        if len(stack) != 1:
            raise ValueError("a list of nodes is not one formula")
        if defined and expanded_size(stack[0]) > MAX_NODES:
            raise ValueError(f"a formula has more than {MAX_NODES:,} nodes")
        if self.digits is not None and (
            len(self.digits) != sum(isinstance(node, _Number) for node in self.nodes)
            or not all(0 < count <= ALL_DIGITS for count in self.digits)
        ):
            raise ValueError("a formula's digits do not suit its numbers")
        return stack[0]


class StoredDefinition(Record):
    """A function of the user's own. The inputs of its body are its arguments."""

    name: str
    arity: StrictInt = Field(ge=1, le=MAX_ARGUMENTS)
    body: StoredFormula

    @classmethod
    def of(cls, name: DefinedName) -> Self:
        body = StoredFormula.of(name.function.body or Column(0), None)
        return cls(name=str(name), arity=name.function.arity, body=body)

    def defined(self) -> DefinedName:
        body = self.body.expression(self.arity)
        is_whole = len(columns_used(body)) == self.arity and size(body) <= MAX_BODY_NODES
        if not (is_whole and is_formula_name(self.name)) or self.name in FUNCTIONS:
            raise ValueError(f"its function {self.name[:40]!r} is not one that can be defined")
        return define(self.name, self.arity, body)


class Output(Record):
    target: str
    link: Link
    front: list[StoredFormula]  # one for each entry of the result's front
    starts: list[StoredFormula] = Field(default_factory=list)  # and for each of its `starts`
    result: FitResult | None = None  # the first output's is the file's own

    @classmethod
    def of(cls, result: FitResult, formulas: list[StoredFormula], *, is_first: bool) -> Self:
        return cls(
            target=result.data.target,
            link=result.data.link,
            front=formulas[: len(result.front)],
            starts=formulas[len(result.front) :],
            result=None if is_first else result,
        )


class _Header(Record):
    format: Literal["evopool-model"]
    format_version: StrictInt = Field(ge=1)


class ModelFile(_Header):
    functions: list[str]  # all that its formulas call
    definitions: list[StoredDefinition] = Field(default_factory=list)  # of the user's own
    result: FitResult
    outputs: tuple[Output, ...] = Field(min_length=1)

    @classmethod
    def of(cls, result: FitResult, outputs: list[Output], defined: Iterable[DefinedName]) -> Self:
        formulas = [one for output in outputs for one in output.front + output.starts]
        return cls(
            format="evopool-model",
            format_version=MODEL_FILE.version,
            functions=sorted({n for one in formulas for n in one.nodes if isinstance(n, str)}),
            definitions=list(map(StoredDefinition.of, sorted(set(defined)))),
            result=result,
            outputs=tuple(outputs),
        )

    @classmethod
    def parse(cls, content: bytes) -> Self:
        """Read a file of this or any earlier version, or raise `InputError` with the reason."""
        version = version_of(content)
        try:
            file = cls.model_validate(MODEL_FILE.upgrade(from_json(content), version))
        except ValidationError as error:
            raise InputError(f"the model file is damaged: {_reason(error)}") from None
        except (LookupError, TypeError, ArithmeticError):
            raise InputError(f"the model file is damaged: it is not of version {version}") from None
        known = {*FUNCTIONS, *(definition.name for definition in file.definitions)}
        if unknown := [name for name in file.functions if name not in known]:
            raise InputError(
                f"the model uses the function {unknown[0][:40]!r}, which evopool {__version__} "
                "does not have: upgrade evopool"
            )
        return file


def version_of(content: bytes) -> int:
    if len(content) > MAX_MODEL_BYTES:
        raise InputError(f"this is no model file: they are under {MAX_MODEL_BYTES >> 20} MiB")
    try:
        return _Header.model_validate_json(content).format_version
    except ValidationError as error:
        raise InputError(f"this is no model file, or a damaged one: {_reason(error)}") from None


def _reason(error: ValidationError) -> str:
    problem = error.errors(include_input=False)[0]
    place = ".".join(map(str, problem["loc"][:6]))
    return f"{problem['msg']} at {place!r}" if place else problem["msg"]


def _node(node: Expression) -> _Node:
    if isinstance(node, Number):
        return _Number(number=float(node.value), fitted=bool(node.fitted), name=node.name)
    return _Input(input=node.index) if isinstance(node, Column) else str(node.function)
