"""What a formula does, in plain words: a phrase for each column, whose subject is the target."""

import math

import numpy as np

from evopool_core.formula.evaluation import evaluate_columns
from evopool_core.formula.expression import Call, Expression, columns_used, walk
from evopool_core.formula.functions import FUNCTIONS
from evopool_core.regression.data.observations import Rows
from evopool_core.regression.data.summary import DataSummary, Input
from evopool_core.regression.model.effects import Columns, Effect, Values, strongest_effects

TYPICAL_ROWS = 64
SLIGHT = 0.05  # of a column's whole effect: a smaller move is not worth a word
CURVED = 0.75  # the share of a rise that one half of the range must have for it to be called curved
FEWEST_CYCLES = 1.5


@np.errstate(all="ignore")
def behaviour(expression: Expression, data: DataSummary, train: Rows) -> tuple[str, ...]:
    """The strongest effect comes first. Each is over the column's range in these rows."""
    count = len(train.target)
    drawn = np.random.default_rng(0).choice(count, min(count, TYPICAL_ROWS), replace=False)
    rows = {place: train.inputs[drawn, place] for place in columns_used(expression)}
    inputs, phrases = list(data.inputs), []
    for place in rows:
        ends = {"low": train.inputs[:, place].min(), "high": train.inputs[:, place].max()}
        inputs[place] = inputs[place].model_copy(update=ends)
    data = data.model_copy(update={"inputs": tuple(inputs)})
    for effect in strongest_effects(expression, data, rows):
        variable = data.inputs[effect.place]
        if not np.isfinite(effect.middle).all():
            phrases.append(f"is undefined for some values of {variable.name}")
        elif effect.levels:
            phrases.append(_by_level(effect))
        elif cycle := _cycle(expression, rows, effect.place, variable):
            phrases.append(cycle)
        else:
            phrases.append(_course(effect, variable))
    return tuple(phrases)


def _by_level(effect: Effect) -> str:
    if not (gap := float(np.ptp(effect.middle))):
        return f"depends on {effect.column!r} only in some rows"
    high, low = (effect.levels[pick(effect.middle)] for pick in (np.argmax, np.argmin))
    return f"is {_figure(gap)} higher where {effect.column!r} is {high!r} than where it is {low!r}"


def _course(effect: Effect, variable: Input) -> str:
    name, steps, changes = variable.name, effect.steps, effect.middle
    slight = SLIGHT * max(np.ptp(effect.low), np.ptp(effect.high))
    is_mixed = any(effect.low[end] < -slight and effect.high[end] > slight for end in (0, -1))
    if is_mixed and np.ptp(changes) < np.max(effect.high - effect.low) / 2:
        return f"rises with {name} in some rows, and falls in others"
    if not np.ptp(changes) > 0:
        return f"depends on {name} only in some rows"
    turns, span = _turns(changes), variable.high - variable.low
    if len(turns) > 2:
        return f"goes up and down with {name}"
    if turns:
        words = ("peaks", "dips")[:: 1 if changes[turns[0]] > changes[0] else -1]
        places = (f"near {name} = {_figure(steps[turn], span / 10)}" for turn in turns)
        return ", and ".join(f"{word} {place}" for word, place in zip(words, places, strict=False))
    change = changes[-1] - changes[0]
    early = (np.interp(variable.low + span / 2, steps, changes) - changes[0]) / change
    pace = ", mostly at first" if early > CURVED else ", mostly late" if early < 1 - CURVED else ""
    return _trend(change, variable) + pace


def _trend(change: float, variable: Input) -> str:
    low, high = (
        _figure(end, variable.high - variable.low) for end in (variable.low, variable.high)
    )
    way = "rises" if change > 0 else "falls"
    return f"{way} by {_figure(abs(change))} as {variable.name} goes from {low} to {high}"


def _turns(values: Values) -> list[int]:
    """Give the places of the peaks and dips, but for slight ones."""
    slight, turns = SLIGHT * np.ptp(values), []
    extreme, direction = 0, 0.0
    for place, value in enumerate(values):
        move = value - values[extreme]
        if move * direction > 0:
            extreme = place
        elif abs(move) > slight:
            turns += [extreme] if direction else []
            extreme, direction = place, math.copysign(1, move)
    return turns


def _cycle(expression: Expression, rows: Columns, place: int, variable: Input) -> str | None:
    def typical(steps: Values) -> Values:
        values = evaluate_columns(expression, {**rows, place: steps[:, None]})
        return np.asarray(np.median(values - values[0], axis=1))

    low, span = variable.low, variable.high - variable.low
    periods = [p for p in _periods(expression, rows, place, variable) if FEWEST_CYCLES * p <= span]
    if not periods:
        return None
    period = max(periods)
    wave = typical(low + period * np.linspace(0, 1, 17))
    wave -= np.linspace(0, wave[-1], len(wave))
    if np.abs(wave[8:] - wave[:9]).max() < SLIGHT * np.ptp(wave):  # as for a squared sine
        period /= 2
    cycles = f"cycles with period {period:.4g} in {variable.name}"
    whole = span // period * period
    change = typical(np.array([low, low + whole]))[1] * span / whole
    is_trend = abs(change) > np.ptp(wave) / 2
    return f"{_trend(change, variable)}, and {cycles}" if is_trend else cycles


def _periods(expression: Expression, rows: Columns, place: int, variable: Input) -> list[float]:
    """Give those of the periodic functions whose angle grows evenly, and alike in all rows."""
    steps, periods = np.linspace(variable.low, variable.high, 4), []
    for node in walk(expression):
        quarter = FUNCTIONS[node.function].turning_step if isinstance(node, Call) else 0
        if isinstance(node, Call) and quarter and place in columns_used(node):
            angles = evaluate_columns(node.arguments[0], {**rows, place: steps[:, None]})
            gains = np.diff(angles, axis=0)
            if gains.flat[0] and np.allclose(gains, gains.flat[0], rtol=1e-3, atol=0):
                periods.append(4 * quarter * (steps[1] - steps[0]) / abs(gains.flat[0]))
    return periods


def _figure(value: float, beside: float = math.inf) -> str:
    """Write three digits, or as many as it takes to show a tenth of a small difference."""
    ratio = abs(value) / beside if beside else 1.0
    digits = max(3, math.ceil(math.log10(ratio)) + 2) if 1 < ratio < math.inf else 3
    return f"{float(f'{value:.{digits}g}'):.12g}"
