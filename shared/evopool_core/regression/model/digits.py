"""Numbers for reading: each is cut to the digits that matter."""

import math
import re
from collections.abc import Callable, Sequence

from evopool_core.regression.model.result import Constant

_NUMBER = re.compile(r"(?<![^-+*/( ])\d[\d.]*(?:e[-+]\d+)?")


def number_writer(constants: Sequence[Constant]) -> Callable[[float], str]:
    """Write these constants as their errors allow, and any other number with four digits."""
    errors = {abs(c.value): c.standard_error for c in constants if c.standard_error is not None}

    def write(value: float) -> str:
        if abs(value) in errors:
            return _digits_that_matter(value, errors[abs(value)])
        # Whole digits stay, since a timestamp needs them all.
        return f"{value:.0f}" if 1e3 <= abs(value) < 1e13 else f"{value:.4g}"

    return write


def rounded(formula: str, constants: Sequence[Constant] = ()) -> str:
    write = number_writer(constants)
    return _NUMBER.sub(lambda number: write(float(number[0])), formula)


def constant_text(constant: Constant) -> str:
    value, error = constant.value, constant.standard_error
    if error is None:
        return f"{value:.4g} (not determined)"
    two_digits = f"{error:#.2g}" if 0 < error < 9.9 else f"{float(f'{error:.2g}'):g}"
    return f"{_digits_that_matter(value, error)} ± {two_digits}"


def _digits_that_matter(value: float, error: float) -> str:
    """Round at the error's second digit, but keep from 2 to 12 digits."""
    digits = 12
    if value and error:
        digits = math.floor(math.log10(abs(value))) - math.floor(math.log10(error)) + 2
    text = f"{value:#.{min(max(digits, 2), 12)}g}"
    # A last 0 is a digit that matters, but not that of an exact number, nor in 1.20e+03 for 1200.
    return text.removesuffix(".") if digits < 12 and "e+" not in text else f"{float(text):.12g}"
