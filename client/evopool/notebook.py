"""A fitted model as a notebook shows it."""

from collections.abc import Iterable
from html import escape

from evopool_core.regression.model import Model
from evopool_core.regression.model.result import FitResult, FrontEntry
from evopool_core.report.wording import (
    baseline_text,
    class_table,
    error_columns,
    error_sentence,
    fold_lines,
    link_sentence,
    noise_lines,
    recurrence_lines,
    renamed_inputs,
    roles,
    shown_constants,
    shown_formula,
    with_starts,
)

_WARNING = "border-left: 4px solid #d97706; padding-left: 0.6em"


def result_html(model: Model) -> str:
    result = model.result
    parts = [f'<p style="{_WARNING}"><b>Warning:</b> {escape(w)}</p>' for w in result.warnings]
    parts += (part for output in model.outputs for part in _parts(output))
    if result.data.link == "softmax":
        parts += [_scores(result), *map(_paragraph, [*fold_lines(result)[:1], *result.data.notes])]
    # Jupyter would take the text between two dollar signs in a column's name for LaTeX.
    return f'<div class="tex2jax_ignore mathjax_ignore">{"".join(parts)}</div>'


def _scores(result: FitResult) -> str:
    rows = ("".join(f"<td>{cell}</td>" for cell in row) for row in class_table(result))
    return (
        f"{_paragraph(link_sentence(result.data))}<table><tr>{'</tr><tr>'.join(rows)}</tr></table>"
    )


def _parts(model: Model) -> list[str]:
    result, target = model.result, model.result.data.subject
    entries = with_starts(result, result.front)
    meanings = [f"where {i.name} is {i.meaning}" for i in renamed_inputs(model, entries)]
    constants = [f"{name} = {text}" for name, text in shown_constants(model).items()]
    answer = f"<p><b>{_code(f'{target} ≈ {shown_formula(model, result)}')}</b></p>"
    if result.data.link == "softmax":
        return [answer, *map(_paragraph, meanings + recurrence_lines(result))]
    return [
        answer,
        *map(_paragraph, meanings),
        _scores(result) if result.data.classes else _paragraph(error_sentence(result)),
        _listed(_paragraph(f"In a typical row, {target}"), result.effects),
        *map(_paragraph, [*fold_lines(result), *noise_lines(result), *result.data.notes]),
        _table(model, entries),
        _listed(f"<p>{_code(result.named_formula)}, with standard errors:</p>", constants),
        f"<p>With all its digits: {_code(f'{target} = {result.formula}')}</p>",
    ]


def _table(model: Model, entries: list[FrontEntry]) -> str:
    result, columns = model.result, error_columns(model.result)

    def row(tag: str, cells: Iterable[object], formula: str, style: str = "") -> str:
        start = "".join(f"<{tag}>{cell}</{tag}>" for cell in cells)
        return f'<tr style="{style}">{start}<{tag} style="text-align: left">{formula}</{tag}></tr>'

    rows = []
    for entry in entries:
        own = roles(result, entry)
        cells = [", ".join(own), entry.size, *(cell(entry) for cell in columns.values())]
        style = "font-weight: bold" if "chosen" in own else ""
        rows.append(row("td", cells, _code(shown_formula(model, entry)), style))
    linear = ["", "", *(cell(result.linear) for cell in columns.values())]
    rows.append(row("td", linear, baseline_text(result.data)))
    heading = row("th", ["", "size", *columns], "formula")
    return f"<table><thead>{heading}</thead><tbody>{''.join(rows)}</tbody></table>"


def _listed(heading: str, items: Iterable[str]) -> str:
    listed = "".join(f"<li>{escape(item)}</li>" for item in items)
    return listed and f"{heading}<ul>{listed}</ul>"


def _paragraph(text: str) -> str:
    return f"<p>{escape(text)}</p>"


def _code(text: str) -> str:
    return f"<code>{escape(text)}</code>"
