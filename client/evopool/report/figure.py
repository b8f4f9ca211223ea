"""The charts as one plotly figure, for Python."""

from collections.abc import Sequence
from typing import Any

from plotly.subplots import make_subplots

from evopool.report.charts import LAYOUT, as_text, effect_charts, fit_charts, front_chart
from evopool.report.class_charts import class_charts
from evopool.report.samples import Sample
from evopool_core.regression.model import Model

COLUMNS = 3
ROW_PIXELS, GAP_PIXELS = 230, 110


def model_figure(model: Model, size: int | None, samples: Sequence[Sample]) -> Any:
    charts = [front_chart(model, model.pick(size)[0])]
    if samples and model.result.data.classes:
        charts += class_charts(model, size, samples[-1])
    elif samples:
        charts += fit_charts(model, size, samples)
    titles = [chart.title for chart in charts]
    sample, own_size = samples[0] if samples else None, None if model.further else size
    effects = [chart for one in model.outputs for chart in effect_charts(one, own_size, sample)]
    charts += effects
    titles += [f"Effect of {as_text(chart.title, 24)}" for chart in effects]

    rows = (len(charts) + COLUMNS - 1) // COLUMNS
    height = rows * ROW_PIXELS + (rows - 1) * GAP_PIXELS
    columns = min(COLUMNS, len(charts))
    figure = make_subplots(
        rows,
        columns,
        subplot_titles=titles,
        horizontal_spacing=0.09,
        vertical_spacing=GAP_PIXELS / height,
    )
    in_legend = set()
    for place, chart in enumerate(charts):
        cell = {"row": place // COLUMNS + 1, "col": place % COLUMNS + 1}
        for trace in chart.traces:
            is_repeat = trace.get("name") in in_legend
            figure.add_trace(trace | ({"showlegend": False} if is_repeat else {}), **cell)
            in_legend.add(trace.get("name"))
        figure.update_xaxes(chart.x, **cell).update_yaxes(chart.y, **cell)
    margin = {"t": 80, "b": 60, "l": 60, "r": 20}
    return figure.update_annotations(font_size=14).update_layout(
        LAYOUT, template="none", height=height + 140, margin=margin, legend_y=1 + 40 / height
    )
