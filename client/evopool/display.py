"""What a person sees of a run in a terminal: the summary and the result."""

import shutil
import sys
import textwrap
from collections.abc import Iterable, Sequence

from evopool_core.errors import option, printable
from evopool_core.formula.expression import columns_used
from evopool_core.formula.printing import plain_number, to_python
from evopool_core.regression.data.observations import Observations
from evopool_core.regression.data.outputs import output_observations
from evopool_core.regression.data.summary import DataSummary, Input
from evopool_core.regression.model import Model
from evopool_core.regression.model.constants import known_values
from evopool_core.regression.model.result import FitResult, FrontEntry
from evopool_core.report.wording import (
    baseline_text,
    class_table,
    error_columns,
    error_sentence,
    fold_lines,
    highlights,
    link_sentence,
    noise_lines,
    recurrence_lines,
    renamed_inputs,
    roles,
    run_text,
    shown_constants,
    shown_formula,
    summary_lines,
    unit_lines,
)

PROSE_WIDTH = 100
_MARKS = {"chosen": ">", "simplest": "S", "most accurate": "A", "given": "G", "free": "F"}


def summary_text(data: DataSummary, notes: Iterable[str] = ()) -> str:
    return "\n  ".join([*summary_lines(data), *notes])


def result_text(model: Model, data: Observations | None = None, width: int | None = None) -> str:
    """Lead with the answer. Only a terminal has a `width`, and only there are formulas wrapped."""
    result = model.result
    paragraphs = [_prose(width, *(f"Warning: {warning}" for warning in result.warnings))]
    for place, output in enumerate(model.outputs):
        paragraphs += _output_paragraphs(output, data and output_observations(data, place), width)
    if result.data.link == "softmax":
        paragraphs.append(_prose(width, link_sentence(result.data)) + _class_table(result))
        paragraphs.append(_prose(width, *fold_lines(result)[:1]))
    paragraphs.append([run_text(result)])
    return "\n\n".join("\n".join(lines) for lines in paragraphs if lines)


def _prose(width: int | None, *sentences: str) -> list[str]:
    return [line for text in sentences for line in _wrapped("", text, width or PROSE_WIDTH)]


def _output_paragraphs(
    model: Model, data: Observations | None, width: int | None
) -> list[list[str]]:
    result, target = model.result, printable(model.result.data.subject)

    def prose(*sentences: str) -> list[str]:
        return _prose(width, *sentences)

    def formula(start: str, text: str) -> list[str]:
        return _wrapped(start, text, width)

    def meanings(inputs: Sequence[Input]) -> list[str]:
        return [f"  where {variable.name} is {variable.meaning}" for variable in inputs]

    (headline, names), shown = model.headline(), highlights(result)
    used = [names[place] for place in columns_used(headline)]
    own = [variable for variable in renamed_inputs(model, [result]) if variable.name in used]
    others = [variable for variable in renamed_inputs(model, shown) if variable not in own]
    effects = [f"  {effect}" for effect in result.effects]
    constants = [f"  {printable(name)} = {text}" for name, text in shown_constants(model).items()]
    known = known_values(model.pick()[1])
    constants += [f"  {name} = {plain_number(value)} (known)" for name, value in known.items()]
    named = ["Its constants, with their standard errors:", *formula("  ", result.named_formula)]
    answer = formula(f"{target} ≈ ", to_python(headline, names)) + meanings(own)
    answer += _prose(width, *unit_lines(model))
    if result.data.link == "softmax":  # the scores are those of all classes together
        return [answer + prose(*recurrence_lines(result))]
    verdict = prose(error_sentence(result))
    if result.data.classes:
        verdict = [*prose(link_sentence(result.data)), *_class_table(result), *[""] * bool(effects)]
    return [
        answer,
        verdict + (effects and [f"In a typical row, {target}", *effects]),
        prose(*fold_lines(result)),
        prose(*noise_lines(result, data)),
        _table(model, shown, width) + meanings(others) + prose(_legend(result, shown)),
        constants and named + constants,
        ["The chosen formula with all its digits:", f"{target} = {result.formula}"],
    ]


def _class_table(result: FitResult) -> list[str]:
    return ["{:<28}{:>10}{:>10}{:>10}".format(*row) for row in class_table(result)]


def print_result(model: Model, data: Observations | None = None, *, as_json: bool) -> None:
    width = shutil.get_terminal_size().columns if sys.stdout.isatty() else None
    print(model.result.model_dump_json(indent=2) if as_json else result_text(model, data, width))


def _table(model: Model, shown: list[FrontEntry], width: int | None) -> list[str]:
    result, columns = model.result, error_columns(model.result)

    def row(mark: str, size: object, cells: Iterable[str], formula: str) -> list[str]:
        errors = "".join(
            f"{cell:>{max(len(key), 9)}}  " for key, cell in zip(columns, cells, strict=True)
        )
        return _wrapped(f"{mark:1} {size:>4}  {errors}", formula, width)

    lines = row("", "size", columns, "formula")
    for entry in shown:
        mark = next((_MARKS[role] for role in roles(result, entry)), "")
        cells = (cell(entry) for cell in columns.values())
        lines += row(mark, entry.size, cells, shown_formula(model, entry))
    cells = (cell(result.linear) for cell in columns.values())
    return lines + row("", "", cells, f"({baseline_text(result.data)})")


def _legend(result: FitResult, shown: list[FrontEntry]) -> str:
    hints = {
        "simplest": option("prefer", "simple"),
        "most accurate": option("prefer", "accurate"),
        "given": option("start_from"),
        "free": "what a search without the form chose",
    }
    marks = {}
    for first, *others in filter(None, (roles(result, entry) for entry in shown)):
        hint = f" ({hints[first]})" if first in hints else ""
        marks[first] = f"{_MARKS[first]} {' and '.join([first, *others])}{hint}"
    left_out = ", ".join(str(entry.size) for entry in result.front if entry not in shown)
    listed = ", ".join(marks[role] for role in _MARKS if role in marks)
    return f"Marks: {listed}." + (f" Sizes left out: {left_out}." if left_out else "")


def _wrapped(start: str, text: str, width: int | None) -> list[str]:
    if width is None:
        return [start + text]
    room = max(width - len(start), 30)
    first, *rest = textwrap.wrap(text, room, break_on_hyphens=False, break_long_words=False)
    return [start + first, *(" " * len(start) + piece for piece in rest)]
