"""Reads a formula that a user typed. The text is only parsed: nothing in it is ever run."""

import ast
import math
import unicodedata
from collections.abc import Sequence
from difflib import get_close_matches

from evopool_core.errors import InputError
from evopool_core.formula.expression import Column, Expression, Number, call
from evopool_core.formula.functions import FUNCTIONS
from evopool_core.formula.names import check_not_hidden

MAX_FORMULA_CHARACTERS = 10_000

_OPERATORS = {ast.Add: "+", ast.Sub: "-", ast.Mult: "*", ast.Div: "/", ast.Pow: "pow"}
_CONSTANTS = {"pi": math.pi}


def parse_formula(text: str, names: Sequence[str]) -> Expression:
    """Read Python arithmetic over the columns' names, where `^` also means a power."""
    if len(text) > MAX_FORMULA_CHARACTERS:
        raise InputError(f"a formula may have at most {MAX_FORMULA_CHARACTERS:,} characters")
    # Python's parser gives identifiers in this normal form.
    columns = {unicodedata.normalize("NFKC", name): index for index, name in enumerate(names)}
    try:
        return _read(ast.parse(text.strip().replace("^", "**"), mode="eval").body, columns)
    except SyntaxError as error:
        raise InputError(f"the formula {text!r} cannot be read: {error.msg}") from None
    except (RecursionError, MemoryError):
        raise InputError("the formula is nested too deeply") from None
    except (ValueError, OverflowError) as error:
        raise InputError(f"the formula {text!r} cannot be read: {error}") from None


def _read(node: ast.expr, columns: dict[str, int]) -> Expression:
    match node:
        case ast.Constant(int(value) | float(value)):
            return Number.of(float(value))
        case ast.Name(name) if name in columns:
            return Column(columns[name])
        case ast.Name(name) if name in _CONSTANTS:
            return Number(_CONSTANTS[name])
        case ast.Name(name):
            close = get_close_matches(name, columns, n=1)
            hint = f"did you mean {close[0]}?" if close else "write constants as numbers"
            raise ValueError(f"{name} is not an input column; {hint}")
        case ast.UnaryOp(ast.UAdd(), operand):
            return _read(operand, columns)
        case ast.UnaryOp(ast.USub(), operand):
            inner = _read(operand, columns)
            return (
                Number(-inner.value, inner.fitted)
                if isinstance(inner, Number)
                else call("neg", inner)
            )
        case ast.BinOp(left, operator, right) if type(operator) in _OPERATORS:
            return call(_OPERATORS[type(operator)], _read(left, columns), _read(right, columns))
        case ast.Call(ast.Name(name), arguments, []):
            function = FUNCTIONS.get(name.lower())
            if function is None:
                known = ", ".join(filter(str.isidentifier, FUNCTIONS))
                raise ValueError(f"{ast.unparse(node)} is not one of the functions {known}")
            if function.arity != len(arguments):
                wanted = "one argument" if function.arity == 1 else "two arguments"
                raise ValueError(f"{function.name} takes {wanted}")
            check_not_hidden([function.name], columns)
            return call(function.name, *(_read(argument, columns) for argument in arguments))
    raise ValueError(f"{ast.unparse(node)} is not arithmetic")
