"""Prints an expression in any language, with the very operations that `evaluate` performs."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import cycle

from evopool_core.formula.expression import Column, Expression, Number, walk
from evopool_core.formula.functions import FUNCTIONS, Binding, Form, Function, expanded


def plain_number(value: float) -> str:
    return repr(value).removesuffix(".0")


@dataclass(frozen=True)
class Language:
    name: str  # under which the function table spells its exceptions
    # A call, from the function's name and its arguments' places, such as "{0}, {1}".
    call: Callable[[str, str], Form] = lambda function, places: Form(f"{function}({places})")
    number: Callable[[float], str] = plain_number
    brackets: str = "({})"
    forms: Mapping[str, Form] = field(default_factory=dict)  # these go before the table's
    power_mark: str = "^"  # shows that a number was printed with a power of ten

    def form_of(self, function: Function) -> Form:
        tabled = function.forms.get(self.name) or function.forms.get("any")
        places = ", ".join(f"{{{place}}}" for place in range(function.arity))
        return self.forms.get(function.name) or tabled or self.call(function.name, places)


def _latex_number(value: float) -> str:
    digits, _, exponent = plain_number(value).partition("e")
    return rf"{digits} \times 10^{{{int(exponent)}}}" if exponent else digits


def _latex_call(function: str, places: str) -> Form:
    has_command = function in ("exp", "sin", "cos", "tan", "sinh", "cosh", "tanh")
    command = function if has_command else "operatorname{{" + function + "}}"
    return Form(rf"\{command}\left({places}\right)", Binding.POWER)


PYTHON = Language("python")
NAMED = Language("python")  # the same, but it calls the user's functions by their names
SYMPY = Language("sympy")
NUMPY = Language("numpy", lambda function, places: Form(f"np.{function}({places})"))
C = Language("c", number=repr)  # 1/2 would be 0
EXCEL = Language(
    "excel",
    lambda function, places: Form(f"{function.upper()}({places})"),
    lambda value: plain_number(value).upper(),
)
LATEX = Language("latex", _latex_call, _latex_number, r"\left({}\right)")


def to_python(expression: Expression, names: Sequence[str]) -> str:
    return print_in(PYTHON, expression, names)


def print_in(language: Language, expression: Expression, names: Sequence[str]) -> str:
    """`names` are the columns as they are to be printed: each must need no brackets."""
    printed: list[tuple[str, Binding]] = []
    for node in walk(expression if language is NAMED else expanded(expression)):
        if isinstance(node, Number):
            text = language.number(node.value)
            own = Binding.POWER if language.power_mark in text else Binding.ATOM
            printed.append((text, Binding.SIGN if math.copysign(1, node.value) < 0 else own))
        elif isinstance(node, Column):
            printed.append((names[node.index], Binding.ATOM))
        else:
            function = FUNCTIONS[node.function]
            form = language.form_of(function)
            arguments = [
                text if own >= least else language.brackets.format(text)
                for (text, own), least in zip(printed[-function.arity :], cycle(form.needs))
            ]
            printed[-function.arity :] = [(form.template.format(*arguments), form.binding)]
    return printed[0][0]
