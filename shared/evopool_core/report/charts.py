"""The charts of a fitted formula."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from evopool_core.formula.evaluation import evaluate_columns
from evopool_core.formula.expression import Expression, columns_used
from evopool_core.regression.model import Model
from evopool_core.regression.model.effects import Effect, inputs_by_column, strongest_effects
from evopool_core.regression.model.result import FrontEntry
from evopool_core.regression.validation.intervals import Intervals
from evopool_core.report.plots import Axis, Bars, Chart, Plot, Series, Values, band, palette
from evopool_core.report.samples import Sample
from evopool_core.report.wording import error_of, error_text, ranking_measure, shown_formula

CURVE_STEPS = 200
MOST_NOTED_POINTS = 200  # more cannot be pointed at one by one
MOST_CURVES = 8
LONGEST_NOTE = 300
COVERAGE = 0.9  # of the intervals that are drawn
_CHANGED = {"identity": "prediction", "logit": "log-odds", "softmax": "score"}


def front_chart(model: Model, marked: FrontEntry) -> Plot:
    result = model.result
    sizes = [entry.size for entry in result.front]
    parts = ["train", "test"] if result.data.test_rows else ["train"]
    notes = [_front_note(model, entry, parts) for entry in result.front]
    errors = {p: np.array([error_of(entry, p) for entry in result.front], float) for p in parts}
    series = [
        Series("halo", [marked.size], np.array([error_of(marked, "train")], float), tone="train"),
        *(Series("steps", sizes, errors[part], tone=part) for part in parts),
        *(Series("dots", sizes, errors[part], part, part, notes) for part in parts),
    ]
    if (linear := error_of(result.linear, parts[-1])) is not None:
        name = f"{'logistic regression' if result.data.classes else 'linear model'} ({parts[-1]})"
        series.append(guide([0, sizes[-1] + 1], [linear, linear], name))
    y = Axis.suiting(ranking_measure(result), list(errors.values()), includes=(0,))
    picks = list(zip(sizes, notes, strict=True))
    return Plot("Error against size", series, Axis("size", is_whole=True), y, picks)


@np.errstate(all="ignore")
def fit_charts(model: Model, size: int | None, samples: Sequence[Sample]) -> list[Chart]:
    """Rows without a prediction have no point."""
    result, expression = model.result, model.pick(size)[1]
    intervals = result.intervals if size in (None, result.size) else None
    agreement, residuals = [], []
    for sample in samples:
        predicted = _values(expression, sample)
        agreement += _points(model, sample, sample.target, predicted)
        residuals += _points(model, sample, predicted, sample.target - predicted)
    actual = np.concatenate([np.asarray(one.x) for one in agreement if one.sets_range])
    predicted = np.concatenate([np.asarray(one.y) for one in agreement if one.sets_range])
    both = Axis.suiting("", np.append(actual, predicted)) if result.loss == "relative" else Axis("")
    target = result.data.target
    across, up = (replace(both, title=f"{w} {target}") for w in ("actual", "predicted"))
    ends, span = (
        [actual.min(), actual.max()],
        [np.fmin.reduce(predicted), np.fmax.reduce(predicted)],
    )
    if intervals:
        steps = _steps(up, *span)
        low, high = _ends(intervals, steps, up)
        agreement.insert(0, _interval(*band(steps, low, high)[::-1]))
        residuals.insert(0, _interval(*band(steps, low - steps, high - steps)))
    misses, measured = Axis("actual \N{MINUS SIGN} predicted"), replace(both, title=target)
    return [
        Plot("Predicted against actual", [*agreement, guide(ends, ends)], across, up),
        Plot("Residuals", [*residuals, guide(span, [0, 0])], up, misses),
        *_curve_charts(model, expression, samples, measured, intervals),
    ]


def effect_charts(model: Model, size: int | None, sample: Sample | None) -> list[Chart]:
    """The strongest first, and all on one scale, so that they can be compared."""
    data = model.result.data
    effects = strongest_effects(model.pick(size)[1], data, sample.columns if sample else None)
    changes = np.concatenate([[0], *(e.low for e in effects), *(e.high for e in effects)])
    ends = float(np.nanmin(changes)), float(np.nanmax(changes))
    axis = Axis(f"change in {_CHANGED[data.link]}", includes=ends)
    return [_effect_chart(effect, axis) for effect in effects]


def guide(x: Sequence[float], y: Sequence[float], name: str = "") -> Series:
    return Series("guide", x, y, name, "ink")


def _effect_chart(effect: Effect, axis: Axis) -> Chart:
    title = f"Effect of {effect.column}"
    if effect.levels:
        return Bars(title, effect.levels, effect.low, effect.middle, effect.high, axis)
    series = [
        Series("area", *band(effect.steps, effect.low, effect.high)),
        Series("line", effect.steps, effect.middle),
        Series("rug", effect.seen, np.full(len(effect.seen), min(axis.includes)), tone="ink"),
    ]
    return Plot(title, series, Axis(effect.column, effect.is_logarithmic), axis)


def _curve_charts(
    model: Model,
    expression: Expression,
    samples: Sequence[Sample],
    y: Axis,
    intervals: Intervals | None,
) -> list[Plot]:
    """A formula of one column of numbers is a curve, or one for each label of a second column."""
    data, used = model.result.data, columns_used(expression)
    numeric = [place for place in used if data.inputs[place].level is None]
    labelled = [column for column in inputs_by_column(expression, data) if column in data.levels]
    levels = data.levels[labelled[0]] if labelled else ("",)
    if len(numeric) != 1 or len(labelled) > 1 or len(levels) > MOST_CURVES:
        return []
    place, column = numeric[0], data.inputs[numeric[0]].column
    seen = np.concatenate([sample.columns[place] for sample in samples])
    if not len(seen := seen[np.isfinite(seen)]):
        return []
    x = Axis.suiting(column, seen) if y.is_logarithmic else Axis(column)
    # With the rows' own values among the steps, a spike through one row shows.
    steps = np.union1d(_steps(x, seen.min(), seen.max()), seen[:CURVE_STEPS])
    series = [one for s in samples for one in _points(model, s, s.columns[place], s.target)]
    for number, level in enumerate(levels):
        inputs = {at: np.full(len(steps), float(data.inputs[at].level == level)) for at in used}
        curve = evaluate_columns(expression, inputs | {place: steps})
        tone = palette(number + 2) if level else "ink"
        series.append(Series("line", steps, curve, level or "formula", tone, sets_range=False))
        if intervals:
            around = _interval(*band(steps, *_ends(intervals, curve, y)))
            series.insert(0, replace(around, name="") if number else around)
    return [Plot(f"{data.target} against {column}", series, x, y)]


def _steps(axis: Axis, first: float, last: float) -> Values:
    return (np.geomspace if axis.is_logarithmic else np.linspace)(first, last, CURVE_STEPS)


def _ends(intervals: Intervals, predicted: Values, axis: Axis) -> tuple[Values, Values]:
    """On a logarithmic axis, an interval that reaches below zero runs off the chart."""
    low, high = intervals.around(predicted, COVERAGE)
    return np.maximum(low, predicted / 1e6) if axis.is_logarithmic else low, high


def _interval(x: Values, y: Values) -> Series:
    return Series("area", x, y, f"{COVERAGE:.0%} interval", "muted", sets_range=False)


def _points(model: Model, sample: Sample, x: Values, y: Values) -> list[Series]:
    """The rows that were set aside do not stretch the axes, or they would flatten all others."""
    count, tone = len(x), "test" if sample.label == "test" else "train"
    places = np.full(count, -1) if sample.places is None else sample.places
    is_aside = np.isin(places, model.result.outliers)
    series = []
    for rows, name, own_tone in ((~is_aside, sample.label, tone), (is_aside, "set aside", "aside")):
        points = zip(places[rows].tolist(), x[rows].tolist(), y[rows].tolist(), strict=True)
        notes = [
            f"row {row + 1:,}: " * (row >= 0) + f"{across:.6g}, {up:.6g}"
            for row, across, up in (points if rows.sum() <= MOST_NOTED_POINTS else ())
        ]
        if rows.any():
            series.append(Series("dots", x[rows], y[rows], name, own_tone, notes, own_tone == tone))
    return series


def _values(expression: Expression, sample: Sample) -> Values:
    values = np.full(len(sample.target), evaluate_columns(expression, sample.columns))
    return np.where(np.isfinite(values), values, np.nan)


def _front_note(model: Model, entry: FrontEntry, parts: Sequence[str]) -> str:
    scores = ", ".join(f"{part} {error_text(error_of(entry, part))}" for part in parts)
    formula = shown_formula(model, entry)
    cut = formula[:LONGEST_NOTE] + "…" * (len(formula) > LONGEST_NOTE)
    return f"size {entry.size}, {scores}\n{cut}"
