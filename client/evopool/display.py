"""What a person sees of a run, local or on a cluster: the summary and the front."""

import math
import re
import shutil
import sys
import textwrap
from collections.abc import Sequence
from itertools import pairwise

from evopool.progress import printable
from evopool_core.regression.result import Constant, FitResult, FrontEntry
from evopool_core.regression.summary import DataSummary, Input
from evopool_core.tables.table import counted

MOST_ROWS = 12
_NUMBER = re.compile(r"(?<![^-+*/( ])\d[\d.]*(?:e[-+]\d+)?")
_STOPPED = {
    None: "Still running",
    "evaluations": "The budget was spent",
    "seconds": "The time was up",
    "exact": "The fit is exact",
    "interrupted": "Interrupted",
    "cancelled": "Cancelled",
}


def summary_text(data: DataSummary) -> str:
    held_back = {
        "none": "none held back",
        "random": f"{data.test_rows:,} held back at random (split seed {data.split_seed})",
        "last": f"the last {data.test_rows:,} held back",
    }[data.split]
    lines = [
        f"Predicting {data.target!r} from {counted(len(data.inputs), 'input')}: "
        f"{data.train_rows:,} of {data.rows:,} rows to fit, {held_back}.",
        *data.notes,
    ]
    for column in data.levels:
        names = [variable.name for variable in data.inputs if variable.column == column]
        lines.append(f"{column!r} holds text, and became 0 or 1 in {', '.join(names)}.")
    return "\n  ".join(lines)


def result_text(result: FitResult, width: int | None = None) -> str:
    """Lay the front out as a table. The chosen formula also stands alone, whole, to be copied."""
    scored = result.data.test_rows > 0

    def row(mark: str, size: object, train: str, test: str, formula: str) -> str:
        start = f"{mark:1} {size:>4}  {train:>10}  " + (f"{test:>10}  " if scored else "")
        if width is None:
            return start + formula
        pieces = textwrap.wrap(formula, max(width - len(start), 30), break_on_hyphens=False)
        return start + ("\n" + " " * len(start)).join(pieces)

    lines = [row("", "size", "train RMSE", "test RMSE", "formula")]
    shown = highlights(result)
    for entry in shown:
        mark = ">" if entry.size == result.size else ""
        errors = error_text(entry.train_rmse), error_text(entry.test_rmse)
        lines.append(row(mark, entry.size, *errors, shown_formula(entry, result)))
    errors = error_text(result.linear.train_rmse), error_text(result.linear.test_rmse)
    lines += [row("", "", *errors, "(a linear model of all inputs, for comparison)"), ""]
    lines += textwrap.wrap(_abridgement(result, shown), width or 100)
    lines.append("")
    lines.append(f"{printable(result.data.target)} = {result.formula}")
    lines += [f"  where {i.name} is {i.meaning}" for i in renamed_inputs(result)]
    if result.constants:
        lines.append("\nIts fitted constants, in order, with their standard errors:")
        lines += [f"  {constant_text(constant)}" for constant in result.constants]
    lines.append(
        f"\n{_STOPPED[result.stop_reason]}: {counted(result.evaluations, 'evaluation')} "
        f"in {result.seconds:.1f} s, seed {result.seed}."
    )
    return "\n".join(lines)


def highlights(result: FitResult) -> list[FrontEntry]:
    """Thin a long front out: each time, the formula goes that gains least on the one before."""
    shown = list(result.front)
    while len(shown) > MOST_ROWS:
        steps = [(a, b) for a, b in pairwise(shown) if b.size != result.size]
        shown.remove(max(steps, key=lambda step: step[1].train_rmse / (step[0].train_rmse or 1))[1])
    return shown


def shown_formula(entry: FrontEntry, result: FitResult) -> str:
    return rounded(entry.formula, result.constants if entry.size == result.size else ())


def rounded(formula: str, constants: Sequence[Constant] = ()) -> str:
    """Shorten the numbers for reading. Whole digits stay, since a timestamp needs them all."""
    known = {abs(c.value): c.standard_error for c in constants if c.standard_error is not None}

    def shorten(number: re.Match[str]) -> str:
        value = float(number[0])
        if value in known:
            return _digits_that_matter(value, known[value])
        return f"{value:.0f}" if 1e3 <= value < 1e13 else f"{value:.4g}"

    return _NUMBER.sub(shorten, formula)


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
    return f"{float(f'{value:.{min(max(digits, 2), 12)}g}'):.12g}"


def _abridgement(result: FitResult, shown: list[FrontEntry]) -> str:
    others = ", ".join(str(entry.size) for entry in result.front if entry not in shown)
    omitted = f" and leaves out the sizes {others}" if others else ""
    return f"The table rounds the constants{omitted}. The chosen formula (>) in full:"


def print_result(result: FitResult, *, as_json: bool) -> None:
    if as_json:
        print(result.model_dump_json(indent=2))
    else:
        print(
            result_text(result, shutil.get_terminal_size().columns if sys.stdout.isatty() else None)
        )


def renamed_inputs(result: FitResult) -> list[Input]:
    """The inputs on the front whose names are not their columns' own."""
    symbols = str.maketrans("+-*/()", "      ")
    used = {word for entry in result.front for word in entry.formula.translate(symbols).split()}
    return [i for i in result.data.inputs if i.name != i.column and i.name in used]


def error_text(error: float | None) -> str:
    return "undefined" if error is None else f"{error:.4g}"
