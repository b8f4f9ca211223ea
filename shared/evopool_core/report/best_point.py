"""What is shown of a minimisation's best point: its parameters, and its constraints."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from evopool_core.minimising.request import Bound, MinimiseRequest
from evopool_core.minimising.result import Minimum
from evopool_core.vector.domain.constraints import Constraints

DIGITS = 6  # at least, and one fewer of a value's place between its bounds
_SCALES = {"linear": "", "log": ", log", "int": ", whole"}


class ParameterRow(NamedTuple):
    name: str
    value: str
    bounds: str
    share: float | None = None  # of the way from the low bound to the high one


def parameter_rows(found: Minimum) -> Iterator[ParameterRow]:
    errors = found.standard_errors or {}
    for bound, value in zip(_request(found).bounds, found.x or (), strict=False):
        if bound.choice:
            choices = list(map(str, bound.choice))
            yield ParameterRow(bound.name, choices[int(value)], ", ".join(choices))
            continue
        error = errors.get(bound.name)
        text = f"{value:.{_digits(bound, value, error)}g}"
        if bound.name in errors:
            text += " ± ∞" if error is None else f" ± {error:.2g}"
        scale = f", by {bound.step:.15g}" if bound.step else _SCALES[bound.scale]
        ends = f"{bound.low:.15g} to {bound.high:.15g}{scale}"
        yield ParameterRow(bound.name, text, ends, _share(bound, value))


def value_text(found: Minimum) -> str:
    value, error = found.fun or 0.0, found.fun_error
    if not error:
        return f"{value:.10g}"
    return f"{value:.{_digits_down_to(value, error / 10, 1)}g} ± {error:.2g}"


def constraint_rows(found: Minimum) -> Iterator[tuple[str, bool, str]]:
    """Give each constraint, whether it holds at the best point, and by what margin."""
    space, point = _request(found).space(), np.array([found.x], float)
    for text in found.settings.get("constraints", ()):
        own = Constraints([text], space)
        outputs = np.array([[found.outputs.get(name) for name in own.outputs]], float)
        if np.isnan(outputs).any():  # with noise, the point is an estimate that nobody has called
            yield (
                text,
                found.feasible,
                "is estimated to hold" if found.feasible else "may be broken",
            )
            continue
        slacks, violation = own.of_calls(point, outputs)
        slacks = np.append(slacks, own.on_parameters.slacks(point))
        worst = float((np.abs(slacks) if "==" in text else slacks).max())
        if violation[0]:
            yield text, False, f"is broken by {worst:.3g}"
        else:
            yield text, True, "holds" + f", with {abs(worst):.3g} to spare" * ("==" not in text)


def _request(found: Minimum) -> MinimiseRequest:
    return MinimiseRequest(bounds=found.settings["bounds"])


def _digits(bound: Bound, value: float, error: float | None) -> int:
    """Narrow bounds, such as 1550.001 to 1550.004, need more, and so does a small error."""
    width = bound.high - bound.low
    finest = min(width / 10 ** (DIGITS - 1), error / 100 if error else math.inf)
    return 16 if bound.scale == "int" else _digits_down_to(value, finest, DIGITS)


def _digits_down_to(value: float, finest: float, fewest: int) -> int:
    if not (value and finest):
        return 16
    needed = math.floor(math.log10(abs(value))) - math.floor(math.log10(finest)) + 1
    return min(max(needed, fewest), 17)


def _share(bound: Bound, value: float) -> float | None:
    along = math.log if bound.scale == "log" else float
    width = along(bound.high) - along(bound.low)
    return round((along(value) - along(bound.low)) / width, 3) if width else None
