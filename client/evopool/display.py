"""What a person sees of a run, local or on a cluster: the summary and the front."""

import shutil
import sys
import textwrap
from collections.abc import Sequence
from itertools import pairwise
from operator import itemgetter

from evopool.progress import printable
from evopool_core.formula.expression import columns_used, numbers_of
from evopool_core.formula.printing import to_python
from evopool_core.regression.data.summary import DataSummary, Input
from evopool_core.regression.model import Model
from evopool_core.regression.model.digits import ALL_DIGITS, constant_text
from evopool_core.regression.model.result import FitResult, FrontEntry
from evopool_core.tables.table import counted

MOST_ROWS = 12
_STOPPED = {
    None: "Still running",
    "evaluations": "The budget was spent",
    "seconds": "The time was up",
    "exact": "The fit is exact",
    "interrupted": "Interrupted",
    "cancelled": "Cancelled",
}


def summary_text(data: DataSummary) -> str:
    return "\n  ".join(summary_lines(data))


def summary_lines(data: DataSummary) -> list[str]:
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
        lines.append(f"{column!r} holds labels, and became 0 or 1 in {', '.join(names)}.")
    return lines


def result_text(model: Model, width: int | None = None) -> str:
    """Lay the front out as a table. The chosen formula also stands alone, whole, to be copied."""
    result = model.result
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
        lines.append(row(mark, entry.size, *errors, shown_formula(model, entry)))
    errors = error_text(result.linear.train_rmse), error_text(result.linear.test_rmse)
    lines += [row("", "", *errors, "(a linear model of all inputs, for comparison)"), ""]
    lines += textwrap.wrap(_abridgement(result, shown), width or 100)
    lines.append("")
    lines.append(f"{printable(result.data.target)} = {result.formula}")
    lines += [f"  where {i.name} is {i.meaning}" for i in renamed_inputs(model, result.front)]
    if result.constants:
        lines.append(f"\nAs {result.named_formula}, with standard errors:")
        lines += [f"  {name} = {text}" for name, text in shown_constants(model).items()]
    return "\n".join([*lines, "", run_text(result)])


def run_text(result: FitResult) -> str:
    return (
        f"{_STOPPED[result.stop_reason]}: {counted(result.evaluations, 'evaluation')} "
        f"in {result.seconds:.1f} s, seed {result.seed}."
    )


def highlights(result: FitResult) -> list[FrontEntry]:
    """Thin a long front out: each time, the formula goes that gains least on the one before."""
    shown = list(result.front)
    while len(shown) > MOST_ROWS:
        steps = [(a, b) for a, b in pairwise(shown) if b.size != result.size]
        shown.remove(max(steps, key=lambda step: step[1].train_rmse / (step[0].train_rmse or 1))[1])
    return shown


def shown_formula(model: Model, entry: FrontEntry) -> str:
    return to_python(model.shown(entry.size), model.names)


def shown_constants(model: Model) -> dict[str, str]:
    """Give each constant with its error, by name. None has fewer digits than the formula needs."""
    numbers = zip(numbers_of(model.pick()[1]), model.digits(), strict=True)
    digits = {abs(number.value): count for number, count in sorted(numbers, key=itemgetter(1))}
    return {
        constant.name: constant_text(constant, digits.get(abs(constant.value), ALL_DIGITS))
        for constant in model.result.constants
    }


def _abridgement(result: FitResult, shown: list[FrontEntry]) -> str:
    others = ", ".join(str(entry.size) for entry in result.front if entry not in shown)
    omitted = f" and leaves out the sizes {others}" if others else ""
    return f"The table rounds the constants{omitted}. The chosen formula (>) in full:"


def print_result(model: Model, *, as_json: bool) -> None:
    width = shutil.get_terminal_size().columns if sys.stdout.isatty() else None
    print(model.result.model_dump_json(indent=2) if as_json else result_text(model, width))


def renamed_inputs(model: Model, entries: Sequence[FrontEntry]) -> list[Input]:
    """The inputs of these formulas whose names are not their columns' own."""
    used = {place for entry in entries for place in columns_used(model.pick(entry.size)[1])}
    inputs = (model.result.data.inputs[place] for place in sorted(used))
    return [variable for variable in inputs if variable.name != variable.column]


def error_text(error: float | None) -> str:
    return "undefined" if error is None else f"{error:.4g}"
