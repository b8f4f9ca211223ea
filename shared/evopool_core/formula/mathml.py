"""An expression as MathML Core, which browsers draw by themselves."""

from collections.abc import Sequence
from html import escape
from html.entities import name2codepoint

from evopool_core.formula.expression import Expression
from evopool_core.formula.functions import Binding, Form
from evopool_core.formula.names import GREEK, NUMBERED
from evopool_core.formula.printing import Language, plain_number, print_in

_SUM, _PRODUCT, _SIGN, _POWER, _ATOM = Binding
_MINUS = "&#x2212;"
_BRACKETS = "<mrow><mo>(</mo>{}<mo>)</mo></mrow>"

# A sum is left as a run of terms, each with its sign. They become the children of <math>, where
# a page's CSS can wrap them: no browser breaks a formula's lines by itself.
_FORMS = {
    "+": Form('{0}<mrow><mo form="infix">+</mo>{1}</mrow>', _SUM, (_SUM, _PRODUCT)),
    "-": Form(f'{{0}}<mrow><mo form="infix">{_MINUS}</mo>{{1}}</mrow>', _SUM, (_SUM, _PRODUCT)),
    "*": Form("<mrow>{0}<mo>&#x22C5;</mo>{1}</mrow>", _PRODUCT, (_PRODUCT, _POWER)),
    "/": Form("<mfrac><mrow>{0}</mrow><mrow>{1}</mrow></mfrac>", _POWER),
    "pow": Form("<msup>{0}<mrow>{1}</mrow></msup>", _POWER, (_ATOM, _SUM)),
    "neg": Form(f"<mrow><mo>{_MINUS}</mo>{{0}}</mrow>", _SIGN, (_POWER,)),
    "square": Form("<msup>{0}<mn>2</mn></msup>", _POWER, (_ATOM,)),
    "sqrt": Form("<msqrt>{0}</msqrt>", _POWER),
    "abs": Form("<mrow><mo>|</mo><mrow>{0}</mrow><mo>|</mo></mrow>"),
}


def to_mathml(expression: Expression, names: Sequence[str]) -> str:
    """The text is well formed as both HTML and XML."""
    language = Language("mathml", _call, _number, _BRACKETS, _FORMS, "<msup>")
    terms = print_in(language, expression, [_name(name) for name in names])
    return f'<math xmlns="http://www.w3.org/1998/Math/MathML" display="block">{terms}</math>'


def _call(function: str, places: str) -> Form:
    name = "ln" if function == "log" else function
    arguments = _BRACKETS.format(places.replace(", ", "<mo>,</mo>"))
    return Form(f"<mrow><mi>{name}</mi><mo>&#x2061;</mo>{arguments}</mrow>", _POWER)


def _number(value: float) -> str:
    text = plain_number(value)
    if text.startswith("-"):
        return _FORMS["neg"].template.format(_number(-value))
    digits, _, exponent = text.partition("e")
    if not exponent:
        return f"<mn>{digits}</mn>"
    power = f"<msup><mn>10</mn>{_number(float(exponent))}</msup>"
    return f"<mrow><mn>{digits}</mn><mo>&#xD7;</mo>{power}</mrow>"


def _name(name: str) -> str:
    if name in GREEK:
        return f"<mi>{chr(name2codepoint[name.removesuffix('_')])}</mi>"
    if numbered := NUMBERED.fullmatch(name):
        return f"<msub><mi>{numbered[1]}</mi><mn>{numbered[2]}</mn></msub>"
    return f"<mi>{escape(name)}</mi>"
