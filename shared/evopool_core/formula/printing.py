"""Prints an expression as Python arithmetic that parses back to the very same operations."""

from collections.abc import Sequence

from evopool_core.formula.expression import Column, Expression, Number, walk

_SUM, _PRODUCT, _SIGN, _POWER, _ATOM = range(5)

# function: (template, how tightly it binds, how tightly each argument must bind)
_OPERATORS = {
    "+": ("{} + {}", _SUM, (_SUM, _PRODUCT)),
    "-": ("{} - {}", _SUM, (_SUM, _PRODUCT)),
    "*": ("{}*{}", _PRODUCT, (_PRODUCT, _POWER)),
    "/": ("{}/{}", _PRODUCT, (_PRODUCT, _POWER)),
    "neg": ("-{}", _SIGN, (_POWER,)),
    "pow": ("{}**{}", _POWER, (_ATOM, _SIGN)),
    "square": ("{}**2", _POWER, (_ATOM,)),
}


def to_python(expression: Expression, names: Sequence[str]) -> str:
    printed: list[tuple[str, int]] = []
    for node in walk(expression):
        if isinstance(node, Number):
            printed.append(
                (repr(node.value).removesuffix(".0"), _SIGN if node.value < 0 else _ATOM)
            )
        elif isinstance(node, Column):
            printed.append((names[node.index], _ATOM))
        else:
            as_call = (node.function + "({})", _ATOM, (_SUM,))
            template, binding, needed = _OPERATORS.get(node.function, as_call)
            arguments = [
                text if own >= least else f"({text})"
                for (text, own), least in zip(printed[-len(needed) :], needed, strict=True)
            ]
            printed[-len(needed) :] = [(template.format(*arguments), binding)]
    return printed[0][0]
