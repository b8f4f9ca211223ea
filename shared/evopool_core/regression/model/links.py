"""How formulas become a classifier's probabilities, as the exports write it."""

from collections.abc import Sequence

from evopool_core.formula.expression import Expression, Number, call, sum_of

LARGEST_EXPONENT = Number(700.0)
_ONE = Number(1.0)

# For reading, the classes' scores are listed as s_1, s_2 and so on, above the last of these.
SCORE = {"latex": "s_{{{}}} = ", "mathml": "<msub><mi>s</mi><mn>{}</mn></msub><mo>=</mo>"}
_EXP_OF_SCORE = "<msup><mi>e</mi><msub><mi>s</mi><mi>{}</mi></msub></msup>"
SOFTMAX = {
    "latex": r"p_k = \frac{e^{s_k}}{\sum_j e^{s_j}}",
    "mathml": '<math xmlns="http://www.w3.org/1998/Math/MathML" display="block">'
    f"<msub><mi>p</mi><mi>k</mi></msub><mo>=</mo><mfrac>{_EXP_OF_SCORE.format('k')}<mrow>"
    f"<munder><mo>&#x2211;</mo><mi>j</mi></munder>{_EXP_OF_SCORE.format('j')}</mrow></mfrac></math>",
}


def probabilities_of(formulas: Sequence[Expression], *, capped: bool = False) -> list[Expression]:
    """Give each class's, or of two the second's. A cap is for tools that fail on an overflow."""

    def inverse(exponents: list[Expression]) -> Expression:
        terms = (call("exp", call("min", e, LARGEST_EXPONENT) if capped else e) for e in exponents)
        return call("/", _ONE, sum_of([_ONE, *terms]))

    if len(formulas) == 1:
        return [inverse([call("neg", formulas[0])])]
    return [
        inverse([call("-", other, own) for at, other in enumerate(formulas) if at != place])
        for place, own in enumerate(formulas)
    ]
