"""The one table of costs, by which both the search and model selection compare formulas.

A formula's description is the logarithm of its error, plus its length in nats shared among the
rows, plus surcharges. Length guards against fitting the noise, so it fades as the rows grow.
Surcharges stand for what no number of rows changes: a formula must be read, and used on new rows.
"""

import math
from dataclasses import dataclass
from fractions import Fraction

from evopool_core.formula.expression import ROUND_DENOMINATOR, Number
from evopool_core.formula.functions import FUNCTIONS

# Lengths, in nats.
COLUMN = 1.5
OPERATOR = 0.7  # a function costs its `rarity` more
SIGN = 0.1  # `abs` and `neg`
FITTED_NUMBER = 0.65  # for each e-fold of the rows, which fix its digits
ROUND_NUMBER = 0.8  # for each e-fold of its numerator times its denominator
LINEAR_TERM = 0.6  # in fitted numbers: no search chose its form, nor that of a power law
POWER_LAW = 1.2  # besides its factors: a little more than an intercept, so that a line wins a tie
POWER_FACTOR = 1.5  # saved on each of its further factors, which have no order
FURTHER_TERM = 0.5  # of a linear model that is too long to read
INTERCEPT = 0.5  # of a rough fit, where one that is dropped is missed beyond the rows
FEW_COLUMNS, CHOICE_OF_COLUMNS = 9, 2.0  # among more, some column always fits the noise
MOST_COUNTED_ROWS = 5000  # beyond so many, any gain is significant

# Surcharges, in the logarithm of the error.
READABLE_SIZE, LONG_FORMULA = 35, 0.15  # a longer formula is no longer read, but only run
NODE = 0.0006  # for each node that is not in a linear term
CYCLE, BEND = 0.12, 0.4  # a periodic function whose period the rows show, and any other
LOOKUP = 0.8  # one whose angles are sparse, or any after the first whose frequency is fitted
KINK, STEEP_POWER = 0.2, 6  # for each `abs`, and for each power that is steeper than this
LEAST_PERIODS, VALUES_PER_PERIOD = 2, 6  # what it takes to show one
TAME_RANGE, RANGE = 20.0, 0.01  # for each e-fold of its bounds beyond so many ranges of the target
DISAGREEMENT = 1.0  # times its squared distance from the other formulas, away from the rows
UNDEFINED = 0.3  # if it has no value somewhere there
# A fit with far less error than this, as a share of the target's spread, may be the law itself.
ROUGH_ERROR = 0.1

# In a model of classes. Leaving rows out pays for the coefficients there.
ANY_SIGNAL = 5.0  # in nats, for not being a constant: random labels hardly ever gain as much
FREE_CHOICES = 5.5, 9.0  # of two classes and of more: so short a choice of columns fits no noise
CLASS_NODE = 0.0005  # as a share of the log loss

# The search takes every periodic function for a bend. Its front serves both preferences, so it
# charges only a share for bends and kinks, and ranks in whole places.
SEARCHED_SHARE = 0.2
SEARCHED_PERIODIC, SEARCHED_KINK = SEARCHED_SHARE * BEND, SEARCHED_SHARE * KINK
PLACE_LENGTH, PLACE_SURCHARGE = 2.0, 0.008  # each is about a node


@dataclass(frozen=True)
class Preference:
    """How much each part of a description counts."""

    length: float
    reading: float
    risk: float


SIMPLE = Preference(length=1.0, reading=1.0, risk=1.0)
ACCURATE = Preference(length=0.7, reading=0.0, risk=0.15)


def function_length(name: str) -> float:
    return SIGN if name in ("abs", "neg") else OPERATOR + FUNCTIONS[name].rarity


def fitted_length(rows: float) -> float:
    return FITTED_NUMBER * math.log(min(max(rows, 2), MOST_COUNTED_ROWS))


def number_length(number: Number, rows: float) -> float:
    """1, 2 and 1/2 are nearly free, while 119/12 is no shorter than a fitted number."""
    if number.fitted:
        return fitted_length(rows)
    fraction = Fraction(abs(number.value)).limit_denominator(ROUND_DENOMINATOR)
    digits = math.log(max(fraction.numerator * fraction.denominator, 1))
    return min(ROUND_NUMBER * digits, fitted_length(rows))


def columns_length(used: int, columns: int) -> float:
    """Of telling which columns of a wide table are used."""

    def subsets(among: int) -> float:
        return math.log(math.comb(among, min(used, among // 2)))

    return CHOICE_OF_COLUMNS * max(subsets(columns) - subsets(FEW_COLUMNS), 0.0)


def range_surcharge(reach: float) -> float:
    """`reach` is the width of a formula's bounds, in ranges of the target."""
    return RANGE * math.log(max(reach / TAME_RANGE, 1.0))


def roughness(error: float) -> float:
    """From 0 for a fit that may be a law, and so may hold anywhere, to 1 for an approximation."""
    ratio = min(error / ROUGH_ERROR, 100.0) ** 4
    return ratio / (1 + ratio)
