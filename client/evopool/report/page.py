"""The report: one HTML page that needs no other file and no network."""

from collections.abc import Sequence
from importlib.resources import files
from types import SimpleNamespace

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from evopool.display import (
    class_table,
    error_columns,
    error_text,
    highlights,
    link_sentence,
    noise_lines,
    percent_text,
    renamed_inputs,
    roles,
    run_text,
    shown_constants,
    shown_formula,
    summary_lines,
)
from evopool.report.charts import LAYOUT, Chart, Spec, effect_charts, fit_charts, front_chart
from evopool.report.class_charts import class_charts
from evopool.report.samples import Sample, samples_of_fit
from evopool_core.formula.mathml import to_mathml
from evopool_core.regression.data.observations import Observations, Rows
from evopool_core.regression.data.outputs import output_observations
from evopool_core.regression.model import Model
from evopool_core.regression.model.effects import inputs_by_column
from evopool_core.regression.model.result import FrontEntry

LARGEST_TYPESET = 150  # nodes; a larger formula reads better as wrapped text
MOST_NOTES = 40


def report_page(model: Model, data: Observations) -> bytes:
    result, samples = model.result, samples_of_fit(model, data)
    templates = Environment(
        loader=PackageLoader("evopool.report", "."), autoescape=True, undefined=StrictUndefined
    )
    templates.filters |= {
        "error": error_text,
        "percent": percent_text,
        "count": "{:,}".format,
        "spec": _spec,
    }
    page = templates.get_template("page.html").render(
        result=result,
        outputs=[
            _output(one, output_observations(data, k), [sample.for_output(k) for sample in samples])
            for k, one in enumerate(model.outputs)
        ],
        class_table=class_table(result) if result.data.classes else None,
        link=link_sentence(result.data),
        class_charts=class_charts(model, None, samples[-1]) if result.data.classes else [],
        samples=samples,
        notes=_abridged(summary_lines(result.data)),
        run=run_text(result),
        plotly=Markup((files("plotly") / "package_data/plotly.min.js").read_text("utf-8")),
    )
    return page.encode()


def _output(model: Model, data: Observations, samples: list[Sample]) -> SimpleNamespace:
    """Gather what the page shows of one target or class."""
    result = model.result
    rmse = result.test_rmse if data.test else result.train_rmse
    return SimpleNamespace(
        result=result,
        typeset=lambda entry: _typeset(model, entry),
        r_squared=_r_squared(rmse, data.test or data.train),
        renamed=lambda entries: renamed_inputs(model, entries),
        highlights=highlights(result),
        roles=lambda entry: roles(result, entry),
        error_columns=error_columns(result),
        named=Markup(to_mathml(*model.named())) if result.size <= LARGEST_TYPESET else "",
        noise=noise_lines(result, data),
        front=front_chart(model, result),
        constants=shown_constants(model),
        fits=[] if result.data.classes else fit_charts(model, None, samples),
        effects=effect_charts(model, None, samples[0]),
        columns=list(inputs_by_column(model.pick()[1], result.data)),
    )


def _typeset(model: Model, entry: FrontEntry) -> Markup:
    if entry.size > LARGEST_TYPESET:
        return Markup("<code>{}</code>").format(shown_formula(model, entry))
    return Markup(to_mathml(model.shown(entry), model.names))


def _r_squared(rmse: float | None, rows: Rows) -> str:
    spread = rows.rmse(rows.target - rows.mean(rows.target))
    if rmse is None or not spread:
        return "undefined"
    unexplained = (rmse / spread) * (rmse / spread)
    return f"{1 - unexplained:.{3 if unexplained > 0.01 else 6}g}"


def _spec(chart: Chart) -> Spec:
    margin = {"t": 10, "b": 10, "l": 10, "r": 10}
    return {
        "data": chart.traces,
        "layout": LAYOUT | {"xaxis": chart.x, "yaxis": chart.y, "margin": margin},
    }


def _abridged(notes: Sequence[str]) -> list[str]:
    rest = len(notes) - MOST_NOTES
    return [*notes[:MOST_NOTES], *([f"And {rest:,} more such notes."] if rest > 0 else [])]
