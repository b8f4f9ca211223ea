"""A fitted model as a notebook shows it."""

from html import escape

from evopool.display import error_text, renamed_inputs, shown_constants, shown_formula
from evopool_core.regression.model import Model


def result_html(model: Model) -> str:
    result = model.result
    scored = result.data.test_rows > 0

    def row(tag: str, size: object, train: str, test: str, formula: str, style: str = "") -> str:
        numbers = "".join(f"<{tag}>{cell}</{tag}>" for cell in (size, train, test)[: 2 + scored])
        return (
            f'<tr style="{style}">{numbers}<{tag} style="text-align: left">{formula}</{tag}></tr>'
        )

    rows = [
        row(
            "td",
            entry.size,
            error_text(entry.train_rmse),
            error_text(entry.test_rmse),
            f"<code>{escape(shown_formula(model, entry))}</code>",
            "font-weight: bold" if entry.size == result.size else "",
        )
        for entry in result.front
    ]
    linear = error_text(result.linear.train_rmse), error_text(result.linear.test_rmse)
    rows.append(row("td", "", *linear, "a linear model of all inputs, for comparison"))
    heading = row("th", "size", "train RMSE", "test RMSE", "formula, with rounded constants")
    lines = [f"{result.data.target} = {result.formula}"]
    lines += [f"where {i.name} is {i.meaning}" for i in renamed_inputs(model, result.front)]
    if result.constants:
        lines.append(f"with standard errors: {', '.join(shown_constants(model).values())}")
    return (
        "".join(f"<p><code>{escape(line)}</code></p>" for line in lines)
        + f"<table><thead>{heading}</thead>"
        + f"<tbody>{''.join(rows)}</tbody></table>"
    )
