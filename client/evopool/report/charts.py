"""The charts, as plain data in plotly's schema, which its Python and JavaScript sides both take."""

import math
import textwrap
from collections.abc import Sequence
from dataclasses import dataclass
from html import escape
from typing import Any

import numpy as np

from evopool.display import error_of, error_text, ranking_measure, shown_formula
from evopool.report.samples import Sample, Values
from evopool_core.formula.evaluation import evaluate_columns
from evopool_core.regression.model import Model
from evopool_core.regression.model.effects import Effect, strongest_effects
from evopool_core.regression.model.result import FrontEntry

BLUE, ORANGE, GREY, INK = "#2563eb", "#d95f02", "#7b8494", "#1c2430"
PALE_BLUE = "rgba(37,99,235,0.15)"
LONGEST_LABEL, LONGEST_LEVEL, HOVER_WIDTH, HOVER_LINES = 36, 14, 50, 6
LOGARITHMIC_RATIOS = (30, 1e8)  # of the front's errors. Beyond that, the least is as good as zero.

Spec = dict[str, Any]

_GRID = "#e9ecf1"
_AXIS = {"gridcolor": _GRID, "zerolinecolor": _GRID, "automargin": True, "exponentformat": "power"}
LAYOUT: Spec = {
    "font": {"family": "system-ui, sans-serif", "size": 12, "color": INK},
    "plot_bgcolor": "white",
    "paper_bgcolor": "white",
    "hovermode": "closest",
    "hoverlabel": {"bgcolor": "white", "font": {"color": INK}, "align": "left"},
    "legend": {"orientation": "h", "x": 0, "y": 1, "yanchor": "bottom"},
    # By default plotly.js has a button that uploads a chart's data to its makers.
    "modebar": {"remove": ["sendChartToCloud", "select2d", "lasso2d"]},
}


@dataclass(frozen=True)
class Chart:
    title: str  # plain text
    traces: list[Spec]
    x: Spec
    y: Spec


def as_text(text: str, longest: int = LONGEST_LABEL) -> str:
    """Keep plotly from reading tags, $maths$ or %{templates} in a user's text."""
    text = " ".join(text.split())
    text = text if len(text) <= longest else text[: longest - 1] + "…"
    return escape(text, quote=False).replace("$", "&#36;").replace("%", "&#37;")


def front_chart(model: Model, marked: FrontEntry) -> Chart:
    result = model.result
    front, is_scored = result.front, result.data.test_rows > 0
    parts = ("train", "test")[: 1 + is_scored]
    lines = {part: [error_of(entry, part) for entry in front] for part in parts}
    common = {
        "x": [entry.size for entry in front],
        "text": [_hover(entry, model) for entry in front],
        "hoverinfo": "text",
        "mode": "lines+markers",
    }
    traces = [
        common | _series(name) | {"y": errors, "line": {"shape": "hv", "width": 1.5}}
        for name, errors in lines.items()
    ]
    linear = error_of(result.linear, parts[-1])
    if linear is not None:
        name = f"{'logistic regression' if result.data.classes else 'linear model'} ({parts[-1]})"
        traces.append(guide([0, front[-1].size + 1], [linear, linear]) | _in_legend(name))
    ring = {"symbol": "circle-open", "size": 15, "color": INK, "line": {"width": 2}}
    point = {
        "x": [marked.size],
        "y": [error_of(marked, "train")],
        "mode": "markers",
        "hoverinfo": "skip",
    }
    name = "chosen" if marked.size == result.size else "shown"
    traces.append(point | {"marker": ring} | _in_legend(name))

    errors = [error for line in lines.values() for error in line if error is not None]
    least, most = LOGARITHMIC_RATIOS
    is_wide = 0 < least * min(errors) < max(errors) < most * min(errors)
    scale = {"type": "log", "dtick": 1} if is_wide else {"rangemode": "tozero"}
    sizes = axis("size", dtick=1 if front[-1].size < 10 else None)
    return Chart("Error against size", traces, sizes, axis(ranking_measure(result), **scale))


@np.errstate(all="ignore")
def fit_charts(model: Model, size: int | None, samples: Sequence[Sample]) -> list[Chart]:
    """Predicted against actual, and the residuals. Rows without a prediction have no point."""
    expression, target = model.pick(size)[1], as_text(model.result.data.target, 28)
    agreement, residuals = [], []
    for sample in samples:
        predicted = np.full(len(sample.target), evaluate_columns(expression, sample.columns))
        agreement.append(_points(sample, sample.target, predicted, "actual", "predicted"))
        residuals.append(
            _points(sample, predicted, sample.target - predicted, "predicted", "residual")
        )
    ends = [float(f(np.concatenate([s.target for s in samples]))) for f in (np.min, np.max)]
    predictions = axis(f"predicted {target}")
    misses = axis("actual \N{MINUS SIGN} predicted", zerolinecolor=GREY)
    return [
        Chart(
            "Predicted against actual",
            [*agreement, guide(ends, ends)],
            axis(f"actual {target}"),
            predictions,
        ),
        Chart(
            "Residuals",
            residuals,
            predictions,
            misses,
        ),
    ]


def effect_charts(model: Model, size: int | None, sample: Sample | None) -> list[Chart]:
    """The strongest first, and all on one scale, so that they can be compared."""
    effects = strongest_effects(
        model.pick(size)[1], model.result.data, sample.columns if sample else None
    )
    changes = np.concatenate([[0], *(e.low for e in effects), *(e.high for e in effects)])
    low, high = float(np.nanmin(changes)), float(np.nanmax(changes))
    margin = (high - low) / 10 or 1
    changed = {"identity": "prediction", "logit": "log-odds", "softmax": "score"}[
        model.result.data.link
    ]
    y = axis(f"change in {changed}", range=[low - margin, high + margin], zerolinecolor=GREY)
    return [
        _bars(effect, y) if effect.levels else _curve(effect, y, low - 0.75 * margin)
        for effect in effects
    ]


def _curve(effect: Effect, y: Spec, floor: float) -> Chart:
    line = {"x": _listed(effect.steps), "mode": "lines", "showlegend": False}
    edge = line | {"line": {"width": 0}, "hoverinfo": "skip"}
    ticks = {"symbol": "line-ns-open", "size": 8, "color": GREY, "opacity": 0.4}
    traces = [
        edge | {"y": _listed(effect.low)},
        edge | {"y": _listed(effect.high), "fill": "tonexty", "fillcolor": PALE_BLUE},
        line | {"y": _listed(effect.middle), "line": {"color": BLUE}} | _hover_xy("at", "change"),
        edge
        | {"x": _listed(effect.seen), "y": [floor] * len(effect.seen)}
        | {"mode": "markers", "marker": ticks},
    ]
    x = axis(as_text(effect.column), type="log" if effect.is_logarithmic else "linear")
    return Chart(effect.column, traces, x, y)


def _bars(effect: Effect, y: Spec) -> Chart:
    places = _listed(effect.steps)
    bars = {
        "type": "bar",
        "x": places,
        "y": _listed(effect.middle),
        "error_y": {
            "array": _listed(effect.high - effect.middle),
            "arrayminus": _listed(effect.middle - effect.low),
            "color": INK,
            "thickness": 1,
            "width": 0,
        },
        "marker": {"color": BLUE, "opacity": 0.7},
        "hovertext": [as_text(level) for level in effect.levels],
        "hoverinfo": "text+y",
        "showlegend": False,
    }
    labels = [as_text(level, LONGEST_LEVEL) for level in effect.levels]
    x = axis(as_text(effect.column), tickvals=places, ticktext=labels)
    return Chart(effect.column, [bars], x, y)


def _points(sample: Sample, x: Values, y: Values, x_name: str, y_name: str) -> Spec:
    points = _series(sample.label) | _hover_xy(x_name, y_name)
    points["marker"] |= {"size": 5, "opacity": 0.5} if len(x) > 100 else {"size": 7}
    return points | {"x": _listed(x), "y": _listed(y), "mode": "markers"}


def _series(name: str) -> Spec:
    """Held-back rows differ in shape too, for readers who cannot tell the colours apart."""
    colour, symbol = (ORANGE, "diamond") if name == "test" else (BLUE, "circle")
    return _in_legend(name) | {"marker": {"color": colour, "symbol": symbol}}


def _in_legend(name: str) -> Spec:
    return {"name": name, "legendgroup": name, "showlegend": True}


def guide(x: list[float], y: list[float]) -> Spec:
    line = {"color": INK, "width": 1, "dash": "dash"}
    return {"x": x, "y": y, "mode": "lines", "line": line, "hoverinfo": "skip", "showlegend": False}


def axis(title: str, **options: object) -> Spec:
    return _AXIS | {"title": {"text": title, "standoff": 8}} | options


def _hover_xy(x_name: str, y_name: str) -> Spec:
    return {"hovertemplate": f"{x_name} %{{x:.5~g}}<br>{y_name} %{{y:.5~g}}<extra></extra>"}


def _hover(entry: FrontEntry, model: Model) -> str:
    scores = f"size {entry.size}, train {error_text(entry.train_error)}"
    if model.result.data.test_rows:
        scores += f", test {error_text(error_of(entry, 'test'))}"
    lines = textwrap.wrap(shown_formula(model, entry), HOVER_WIDTH, max_lines=HOVER_LINES)
    return "<br>".join([f"<b>{scores}</b>", *(as_text(line, HOVER_WIDTH) for line in lines)])


def _listed(values: Values) -> list[float | None]:
    return [value if math.isfinite(value) else None for value in values.tolist()]
