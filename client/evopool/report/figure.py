"""The charts as one plotly figure, for Python."""

import textwrap
from collections.abc import Iterator, Sequence
from html import escape
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from plotly.subplots import make_subplots

from evopool_core.regression.model import Model
from evopool_core.report.charts import effect_charts, fit_charts, front_chart
from evopool_core.report.class_charts import class_charts
from evopool_core.report.plots import Axis, Bars, Chart, Confusion, Plot, Series, palette
from evopool_core.report.samples import Sample

Spec = dict[str, Any]

COLUMNS = 3
ROW_PIXELS, GAP_PIXELS = 230, 130
TITLE_WIDTH, LABEL_WIDTH, NOTE_WIDTH = 36, 16, 50  # characters; a longer text is wrapped
_HUES = ("#2563eb", "#d95f02", "#1b9e77", "#e7298a", "#7570b3", "#a6761d", "#66a61e", "#666666")
COLOURS = {"train": _HUES[0], "test": _HUES[1], "aside": "#b42323", "ink": "#1c2430"}
COLOURS |= {"muted": "#7b8494"} | {palette(number): hue for number, hue in enumerate(_HUES)}
# Rows differ in shape too, for readers who cannot tell the colours apart.
_SYMBOLS = {"test": "diamond", "aside": "x"}
_AXIS = {"gridcolor": "#e9ecf1", "zeroline": False, "automargin": True, "exponentformat": "power"}
LAYOUT: Spec = {
    "font": {"family": "system-ui, sans-serif", "size": 12, "color": COLOURS["ink"]},
    "plot_bgcolor": "white",
    "paper_bgcolor": "white",
    "hovermode": "closest",
    "hoverlabel": {"bgcolor": "white", "font": {"color": COLOURS["ink"]}, "align": "left"},
    "legend": {"orientation": "h", "x": 0, "y": 1, "yanchor": "bottom"},
    # By default plotly.js has a button that uploads a chart's data to its makers.
    "modebar": {"remove": ["sendChartToCloud", "select2d", "lasso2d"]},
}


def model_figure(model: Model, size: int | None, samples: Sequence[Sample]) -> Any:
    charts: list[Chart] = [front_chart(model, model.pick(size)[0])]
    if samples and model.result.data.classes:
        charts += class_charts(model, size, samples[-1])
    elif samples:
        charts += fit_charts(model, size, samples)
    sample, own_size = samples[0] if samples else None, None if model.further else size
    charts += [chart for one in model.outputs for chart in effect_charts(one, own_size, sample)]

    rows = (len(charts) + COLUMNS - 1) // COLUMNS
    height = rows * ROW_PIXELS + (rows - 1) * GAP_PIXELS
    figure = make_subplots(
        rows,
        min(COLUMNS, len(charts)),
        subplot_titles=[_text(chart.title, TITLE_WIDTH) for chart in charts],
        horizontal_spacing=0.09,
        vertical_spacing=GAP_PIXELS / height,
    )
    in_legend = {""}
    for place, chart in enumerate(charts):
        cell = {"row": place // COLUMNS + 1, "col": place % COLUMNS + 1}
        traces, x, y = _translated(chart)
        for trace in traces:
            name = trace.get("name", "")
            figure.add_trace(trace | {"showlegend": name not in in_legend}, **cell)
            in_legend.add(name)
        figure.update_xaxes(x, **cell).update_yaxes(y, **cell)
    margin = {"t": 80, "b": 60, "l": 60, "r": 20}
    return figure.update_annotations(font_size=14).update_layout(
        LAYOUT, template="none", height=height + 140, margin=margin, legend_y=1 + 40 / height
    )


def _translated(chart: Chart) -> tuple[list[Spec], Spec, Spec]:
    match chart:
        case Plot():
            return list(map(_trace, chart.series)), _axis(chart.x), _axis(chart.y)
        case Bars():
            return list(_bars(chart)), _labelled("", chart.labels), _axis(chart.axis)
        case Confusion():
            table = {"type": "heatmap", "z": chart.counts, "zmin": 0, "showscale": False}
            table |= {"texttemplate": "%{z}", "hovertemplate": "%{z} rows<extra></extra>"}
            table |= {"colorscale": [[0, "white"], [1, COLOURS["train"]]]}
            down = _labelled("actual", chart.labels) | {"autorange": "reversed"}
            return [table], _labelled("predicted", chart.labels), down


def _trace(series: Series) -> Spec:
    colour, x, name = COLOURS[series.tone], _listed(series.x), _text(series.name, TITLE_WIDTH)
    dot = {"size": 5, "opacity": 0.5} if len(x) > 100 else {"size": 7}
    looks: dict[str, Spec] = {
        "line": {"hoverinfo": "x+y"},
        "steps": {"line": {"color": colour, "shape": "hv", "width": 1.5}},
        "guide": {"line": {"color": colour, "dash": "dash", "width": 1}},
        "area": {"line": {"width": 0}, "fill": "toself", "fillcolor": colour, "opacity": 0.15},
        "dots": {"marker": dot | {"symbol": _SYMBOLS.get(series.tone)}, "hoverinfo": "x+y"},
        "halo": {"marker": {"size": 18, "opacity": 0.3}},
        "rug": {"marker": {"symbol": "line-ns-open", "size": 8, "opacity": 0.3}},
    }
    trace: Spec = {"x": x, "y": _listed(series.y), "name": name, "legendgroup": name}
    trace |= {"mode": "lines", "line": {"color": colour}, "hoverinfo": "skip"} | looks[series.shape]
    if "marker" in looks[series.shape]:
        trace |= {"mode": "markers", "marker": looks[series.shape]["marker"] | {"color": colour}}
    if series.notes:
        trace |= {"text": [_text(note, NOTE_WIDTH) for note in series.notes], "hoverinfo": "text"}
    return trace


def _bars(bars: Bars) -> Iterator[Spec]:
    spans = {
        "array": _listed(bars.high - bars.middle),
        "arrayminus": _listed(bars.middle - bars.low),
    }
    yield {
        "type": "bar",
        "x": list(range(len(bars.labels))),
        "y": _listed(bars.middle),
        "error_y": spans | {"color": COLOURS["ink"], "thickness": 1, "width": 0},
        "marker": {"color": COLOURS["train"], "opacity": 0.7},
        "hovertext": [_text(label, NOTE_WIDTH) for label in bars.labels],
        "hoverinfo": "text+y",
    }


def _axis(axis: Axis) -> Spec:
    spec = _AXIS | {"title": {"text": _text(axis.title, TITLE_WIDTH), "standoff": 8}}
    if axis.is_logarithmic:
        return spec | {"type": "log", "dtick": 1}
    return spec | ({"autorangeoptions": {"include": axis.includes}} if axis.includes else {})


def _labelled(title: str, labels: Sequence[str]) -> Spec:
    texts = [_text(label, LABEL_WIDTH) for label in labels]
    ticks = {"tickvals": list(range(len(labels))), "ticktext": texts, "showgrid": False}
    return _axis(Axis(title)) | ticks


def _text(text: str, width: int) -> str:
    """Keep plotly from reading tags, $maths$ or %{templates} in a user's text."""
    lines = (escape(line, quote=False) for line in textwrap.wrap(text, width))
    return "<br>".join(lines).replace("$", "&#36;").replace("%", "&#37;")


def _listed(values: ArrayLike) -> list[float | None]:
    return [value if np.isfinite(value) else None for value in np.asarray(values, float).tolist()]
