"""Reads a formula that a user typed. The text is only parsed: nothing in it is ever run."""

import ast
import keyword
import math
import re
import unicodedata
import warnings
from collections.abc import Iterable, Mapping, Sequence
from difflib import get_close_matches
from typing import NoReturn

from evopool_core.errors import InputError, inert
from evopool_core.formula.expression import Column, Expression, Number, call
from evopool_core.formula.functions import ALIASES, FUNCTIONS, DefinedName, expanded_size
from evopool_core.formula.names import check_not_hidden

MAX_FORMULA_CHARACTERS = 10_000
MAX_DEPTH = 250
MAX_EXPANDED_NODES = 10_000  # each use of a definition may repeat its arguments
QUOTED_CHARACTERS = 36  # on either side of a mistake

_OPERATORS = {ast.Add: "+", ast.Sub: "-", ast.Mult: "*", ast.Div: "/", ast.Pow: "pow"}
_CONSTANTS = {"pi": math.pi}


def parse_formula(
    text: str, names: Sequence[str], definitions: Iterable[DefinedName] = ()
) -> Expression:
    """Read Python arithmetic over the columns' names, where `^` also means a power."""
    return Reader("formula", text, names, definitions).expression()


def nearest(name: str, known: Iterable[str], cutoff: float = 0.6) -> str | None:
    by_folded = {one.casefold(): one for one in known}
    close = get_close_matches(name.casefold(), by_folded, n=1, cutoff=cutoff)
    return by_folded[close[0]] if close else None


class Reader:
    """Reads one text, which its errors call the `kind`. Subclasses know further names and calls."""

    not_a_variable = "is not an input column"
    advice = "write constants as numbers"

    def __init__(
        self, kind: str, text: str, names: Sequence[str], definitions: Iterable[DefinedName] = ()
    ) -> None:
        if len(text) > MAX_FORMULA_CHARACTERS:
            raise InputError(f"a {kind} may have at most {MAX_FORMULA_CHARACTERS:,} characters")
        self._kind, self._text = kind, inert(re.sub(r"\s", " ", text).strip())
        # Python's parser gives identifiers in this normal form.
        self.variables = {unicodedata.normalize("NFKC", name): at for at, name in enumerate(names)}
        self.definitions: Mapping[str, DefinedName] = {name: name for name in definitions}
        self._source = ""
        self._origins: list[int] = []  # for each character of the source, its place in the text
        for token in re.finditer(r"\w+|.", self._text):
            own = token[0]
            python = own + "_" if keyword.iskeyword(own) else {"^": "**", "#": "?"}.get(own, own)
            self._source += python
            self._origins += [min(token.start() + k, token.end() - 1) for k in range(len(python))]

    def expression(self) -> Expression:
        return self.whole(self.syntax())

    def syntax(self, start: int = 0, stop: int | None = None) -> ast.expr:
        """Parse the text, or a part of it. Places are counted in the whole."""
        pairs = enumerate(zip(self._source, self._origins, strict=True))
        places = [at for at, (_, origin) in pairs if start <= origin < (stop or math.inf)]
        if not (part := self._source[places[0] : places[-1] + 1] if places else "").strip():
            self.fail_at(start, start + 1, "a formula is missing")
        skipped = places[0] + len(part) - len(part.lstrip())
        try:
            with warnings.catch_warnings(action="ignore"):
                tree = ast.parse(part.strip(), mode="eval")
        except SyntaxError as error:
            is_placed = error.offset and error.offset <= len(part.strip())
            place = self._origins[skipped + (error.offset or 0) - 1 if is_placed else places[-1]]
            reason = error.msg.partition(". Perhaps")[0]
            if re.search(r"[\w)] +[\w(]|\b\d+[^\W\deE]", part) and reason.startswith("invalid"):
                reason += "; a product needs its *"
            self.fail_at(place, place + 1, reason)
        except (RecursionError, MemoryError):
            raise InputError(f"the {self._kind} is nested too deeply") from None
        before = len(self._source[:skipped].encode())
        for node in ast.walk(tree):
            if isinstance(node, ast.expr):
                node.col_offset += before
                node.end_col_offset = (node.end_col_offset or 0) + before
        return tree.body

    def whole(self, node: ast.expr) -> Expression:
        expression = self.read(node, 1)
        if expanded_size(expression) > MAX_EXPANDED_NODES:
            raise InputError(
                f"the {self._kind} has more than {MAX_EXPANDED_NODES:,} nodes once its definitions "
                "are written out"
            )
        return expression

    def read(self, node: ast.expr, depth: int) -> Expression:
        if depth > MAX_DEPTH:
            raise InputError(f"the {self._kind} is nested too deeply: the limit is {MAX_DEPTH}")
        match node:
            case ast.Constant(int(value) | float(value)):
                if not abs(value) < 1e308:
                    self.fail(node, "this number is too large")
                return self.number(float(value))
            case ast.Name(name) if name in self.variables:
                return Column(self.variables[name])
            case ast.Name(name) if name in _CONSTANTS:
                return Number(_CONSTANTS[name])
            case ast.Name():
                return self.other_name(node)
            case ast.UnaryOp(ast.UAdd(), operand):
                return self.read(operand, depth + 1)
            case ast.UnaryOp(ast.USub(), operand):
                inner = self.read(operand, depth + 1)
                if isinstance(inner, Number) and not inner.name:
                    return Number(-inner.value, inner.fitted)
                return call("neg", inner)
            case ast.BinOp(left, operator, right) if type(operator) in _OPERATORS:
                first, second = self.read(left, depth + 1), self.read(right, depth + 1)
                return call(_OPERATORS[type(operator)], first, second)
            case ast.Call(ast.Name() as name, arguments, []):
                return self._call(name, arguments, depth + 1)
        return self.other_syntax(node)

    def number(self, value: float) -> Number:
        return Number.of(value)

    def other_name(self, node: ast.Name) -> Expression:
        close = nearest(node.id, self.variables)
        hint = f"did you mean {close}?" if close else self.advice
        self.fail(node, f"{node.id} {self.not_a_variable}; {hint}")

    def other_call(self, name: ast.Name, arguments: list[ast.expr], depth: int) -> Expression:
        known = [*filter(str.isidentifier, FUNCTIONS), *self.definitions]
        if name.id in self.variables:
            self.fail(name, f"{name.id} is no function; a product needs its *")
        close = nearest(name.id, known)
        hint = f"; did you mean {close}?" if close else f" {', '.join(known)}"
        self.fail(name, f"{name.id} is not one of the functions{hint}")

    def other_syntax(self, node: ast.expr) -> Expression:
        self.fail(node, "this is not arithmetic")

    def fail(self, node: ast.expr, reason: str) -> NoReturn:
        ends = node.col_offset, node.end_col_offset
        start, stop = (len(self._source.encode()[:end].decode()) for end in ends)
        self.fail_at(self._origins[start], self._origins[stop - 1] + 1, reason)

    def fail_at(self, start: int, stop: int, reason: str) -> NoReturn:
        """Raise an error that quotes the text, with a mark under the mistake."""
        first, stop = max(start - QUOTED_CHARACTERS, 0), min(stop, start + QUOTED_CHARACTERS)
        before = "..." * (first > 0) + self._text[first:start]
        after = self._text[start : stop + QUOTED_CHARACTERS]
        after += "..." * (stop + QUOTED_CHARACTERS < len(self._text))
        raise InputError(
            f"the {self._kind} cannot be read at character {start + 1}: {reason[:300]}\n"
            f"  {before}{after}\n  {' ' * len(before)}{'^' * (stop - start)}"
        ) from None

    def _call(self, name: ast.Name, arguments: list[ast.expr], depth: int) -> Expression:
        own = self.definitions.get(name.id) or built_in(name.id)
        if own is None:
            return self.other_call(name, arguments, depth)
        if (arity := FUNCTIONS[own].arity) != len(arguments):
            wanted = {1: "one argument", 2: "two arguments"}.get(arity, f"{arity} arguments")
            self.fail(name, f"{own} takes {wanted}")
        check_not_hidden([own], self.variables)
        return call(own, *[self.read(argument, depth) for argument in arguments])


def built_in(name: str) -> str | None:
    """Give the table's name for a function, however a user spells it."""
    own = ALIASES.get(name.lower(), name.lower())
    return own if own in FUNCTIONS else None
