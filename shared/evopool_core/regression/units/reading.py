"""Reads a unit or a constant that a user typed.

pint is asked only what each single name means. Its own parser works out any arithmetic that it is
given, and never returns from `m**9**9**9`.
"""

import math
import re
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from fractions import Fraction
from functools import cache
from typing import Any, NoReturn

from evopool_core.formula.parsing import Reader, nearest

LARGEST_POWER = 12  # of one dimension, in its numerator and in its denominator
LARGEST_FACTOR = 1e100

_NUMBER = r"(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?"
_RAISED = "⁻⁰¹²³⁴⁵⁶⁷⁸⁹"
_LOWERED = str.maketrans(_RAISED, "-0123456789")
_LETTER = rf"(?:[^\W\d{_RAISED}]|[°℃℉])"
_NAME = rf"[%‰]|{_LETTER}+(?:2O)?"  # as in cmH2O
_EXPONENT = r"[-+]?[0-9]+(?:\.[0-9]+)?"
# pint lacks these, or takes Nm for a count of yarn.
_SPELLINGS = {"°": "degree", "℃": "degC", "℉": "degF", "Nm": "joule"}
_PREFIXED = "m", "g", "s", "A", "mol", "N", "Pa", "J", "W", "V", "Hz", "L", "ohm", "F", "H", "eV"


@dataclass(frozen=True)
class Unit:
    """A value `x` in this unit is `factor * (x + shift)` in SI units."""

    dimension: Mapping[str, Fraction] = field(default_factory=dict)
    factor: float = 1.0
    shift: float = 0.0  # of a temperature scale that does not start at absolute zero
    names: Mapping[str, str] = field(default_factory=dict)  # each as it was typed, and in full

    def times(self, other: "Unit", power: Fraction = Fraction(1)) -> "Unit":
        """In a product, a degree Celsius is a difference of temperatures."""
        dimension: dict[str, Any] = Counter(self.dimension)
        for base, own in other.dimension.items():
            dimension[base] += own * power
        factor = self.factor * other.factor ** float(power)
        kept = {base: own for base, own in dimension.items() if own}
        return Unit(kept, factor, 0.0, {**self.names, **other.names})


def read_unit(text: str, owner: str) -> Unit:
    return _UnitReader(f"unit of {owner}", text).unit()


def read_constant(text: str, name: str) -> tuple[float, Unit]:
    return _UnitReader(f"constant {name}", text).quantity()


class _UnitReader(Reader):
    def __init__(self, kind: str, text: str) -> None:
        super().__init__(kind, text, ())
        self._place = 0

    def quantity(self) -> tuple[float, Unit]:
        number = self._take(rf"[-+]?{_NUMBER}")
        if number is None or not abs(value := float(number[0])) < LARGEST_FACTOR:
            self._fail_here("it should start with a number below 1e100, as in 9.81 m/s**2", 0)
        if self._take(r"(?=\s*[*/])", spaces=False):
            return value, self._ended(self._product(Unit()))
        return value, self.unit()

    def unit(self) -> Unit:
        if self._take(r"-?$"):
            return Unit()
        return self._ended(self._product(self._power()))

    def _ended(self, unit: Unit) -> Unit:
        if not self._take("$"):
            self._fail_here("this bracket was never opened")
        return unit

    def _product(self, unit: Unit) -> Unit:
        is_below = False
        while not self._take(r"(?=\)|$)"):
            start, sign = self._place, self._take(r"[*/]|[·⋅.]|")
            assert sign is not None
            if is_below and sign[0] not in ("*", "/"):
                self._fail_here(
                    "this could be above or below the line: use brackets, as in J/(kg*K)"
                    if self._take(f"(?={_NAME}|[(])")
                    else "*, / or a power belongs here"
                )
            is_below = sign[0] == "/"
            unit = self._times(unit, self._power(), Fraction(-1 if is_below else 1), start)
        return unit

    def _power(self) -> Unit:
        start, base, power = self._place, self._atom(), None
        if self._take(r"\*\*|\^"):
            found = self._take(rf"({_EXPONENT})|\(\s*({_EXPONENT}(?:/[1-9][0-9]*)?)\s*\)")
            if found is None:
                self._fail_here("a power is a number such as 2, -1, 0.5 or (1/3)")
            power = found[1] or found[2]
        elif found := self._take(rf"⁻?[{_RAISED[1:]}]+|(?<![0-9.])-?[0-9]+", spaces=False):
            power = found[0].translate(_LOWERED)  # as in m², m2 and s-1
        if power is None:
            return base
        above, _, below = power.partition("/")
        return self._times(Unit(), base, Fraction(above) / int(below or 1), start)

    def _times(self, unit: Unit, other: Unit, power: Fraction, start: int) -> Unit:
        try:
            unit = unit.times(other, power)
        except OverflowError:
            unit = Unit(other.dimension and {"": power}, math.inf)
        parts = (n for own in unit.dimension.values() for n in own.as_integer_ratio())
        if max(map(abs, parts), default=0) > LARGEST_POWER:
            reason = f"a power must be a whole number or a fraction, of at most {LARGEST_POWER}"
            self.fail_at(start, self._place, reason)
        if not 1 / LARGEST_FACTOR < unit.factor < LARGEST_FACTOR:
            self.fail_at(start, self._place, "this is too large or too small for a unit")
        return unit

    def _atom(self) -> Unit:
        if bracket := self._take(r"\("):
            unit = self._product(self._power())
            if not self._take(r"\)"):
                self.fail_at(*bracket.span(), "this bracket is never closed")
            return unit
        if number := self._take(_NUMBER):
            if not 1 / LARGEST_FACTOR < float(number[0]) < LARGEST_FACTOR:
                self.fail_at(*number.span(), "this is too large or too small for a unit")
            return Unit(factor=float(number[0]))
        if not (name := self._take(_NAME)):
            self._fail_here("a unit belongs here")
        try:
            return _named(name[0])
        except LookupError as error:
            self.fail_at(*name.span(), error.args[0])

    def _take(self, pattern: str, *, spaces: bool = True) -> re.Match[str] | None:
        while spaces and self._text[self._place : self._place + 1] == " ":
            self._place += 1
        found = re.compile(pattern).match(self._text, self._place)
        self._place = found.end() if found else self._place
        return found

    def _fail_here(self, reason: str, place: int | None = None) -> NoReturn:
        start = self._place if place is None else place
        self.fail_at(start, start + 1, reason)


@cache
def _registry() -> Any:
    import pint  # it takes 0.4 s, which only a fit with units should pay

    return pint.UnitRegistry()


def _named(typed: str) -> Unit:
    """Raise `LookupError`, with the reason, for a name that cannot be used."""
    registry = _registry()
    if (name := _full_name(_SPELLINGS.get(typed, typed))) is None:
        prefixed = [prefix + symbol for symbol in _PREFIXED for prefix in "kcmun"]
        cased = (one for one in (typed.lower(), typed.capitalize()) if _full_name(one))
        close = next(cased, None) or nearest(typed, [*registry, *prefixed], cutoff=0.7)
        hint = f"did you mean {close}?" if close else "write a product as in N*m, and none as 1"
        raise LookupError(f"{typed} is not a known unit; {hint}")
    zero, one, two = (registry.Quantity(x, name).to_base_units().magnitude for x in (0.0, 1.0, 2.0))
    if not math.isclose(two - one, one - zero):
        raise LookupError(f"{name} is a logarithmic scale: call it a pure number, with the unit 1")
    factor = float(registry.get_base_units(f"delta_{name}")[0] if zero else one)
    dimension = {
        base.strip("[]"): Fraction(power).limit_denominator(LARGEST_POWER)
        for base, power in registry.get_dimensionality(name).items()
    }
    return Unit(dimension, factor, float(f"{zero / factor:.12g}"), {typed: name or typed})


def _full_name(typed: str) -> str | None:
    from pint import PintError

    try:
        return str(_registry().get_name(typed))
    except PintError:
        return None
