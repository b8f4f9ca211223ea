"""What a fit has found, in the sentences and cells that the terminal and the pages share."""

import math
from collections.abc import Callable, Sequence
from itertools import pairwise
from operator import itemgetter

from evopool_core.errors import caller_spelling, printable
from evopool_core.formula.expression import columns_used, numbers_of
from evopool_core.formula.printing import to_python
from evopool_core.regression.data.observations import Observations
from evopool_core.regression.data.summary import DataSummary, Input
from evopool_core.regression.model import Model
from evopool_core.regression.model.digits import ALL_DIGITS, constant_text
from evopool_core.regression.model.result import FitResult, FrontEntry, LinearScores
from evopool_core.tables.table import counted, quoted

MOST_ROWS, MOST_NAMED_ROWS = 12, 10
LEAST_GAIN = 0.01  # among formulas that gain nothing, the longest goes first
_CLASS_SCORES = "log_loss", "auc", "accuracy"
_STOPPED = {
    None: "Still running",
    "evaluations": "The budget was spent",
    "seconds": "The time was up",
    "exact": "The fit is exact",
    "exhausted": "There was nothing to search for",
    "interrupted": "Interrupted",
    "cancelled": "Cancelled",
}


def summary_lines(data: DataSummary) -> list[str]:
    held_back = {
        "none": "none held back",
        "random": f"{data.test_rows:,} held back at random (split seed {data.split_seed})",
        "last": f"the last {data.test_rows:,} held back",
    }[data.split]
    predicted = quoted(list(data.targets)) if data.targets else repr(data.target)
    if data.classes:
        predicted = f"whether {predicted} is {quoted(list(data.classes), 'or')}"
    lines = [
        f"Predicting {predicted} from {counted(len(data.inputs), 'input')}: "
        f"{data.train_rows:,} of {data.rows:,} rows to fit, {held_back}.",
        *data.notes,
    ]
    for column in data.levels:
        names = [variable.name for variable in data.inputs if variable.column == column]
        lines.append(f"{column!r} holds labels, and became 0 or 1 in {', '.join(names)}.")
    return lines


def unit_lines(model: Model) -> list[str]:
    """Say in which units the chosen formula gives and takes its numbers."""
    result, used = model.result, (model.names[place] for place in columns_used(model.pick()[1]))
    units = ((name, result.units.get(name, "1")) for name in (result.data.target, *used))
    listed = ", ".join(f"{name} in {unit}" for name, unit in units if unit not in ("", "1", "-"))
    return [printable(f"Units: {listed}.")] if listed else []


def link_sentence(data: DataSummary) -> str:
    if data.link == "logit":
        return f"The probability of {data.classes[1]!r} is 1/(1 + exp(-log-odds))."
    return "A class's probability is exp(its score) over the sum of that for all classes."


def class_table(result: FitResult) -> list[list[str]]:
    """Give the scores on the held-back rows, or else on the fitted ones, under their headings."""
    part, held = "test" if result.data.test_rows else "train", result.data.test_rows
    rows = f"On {counted(held, 'held-back row')}" if held else "On the fitted rows"
    models = {"this model": result, "a logistic regression": result.linear}
    return [[rows, "log loss", "AUC", "accuracy"]] + [
        [name, *(error_text(getattr(own, f"{part}_{key}")) for key in _CLASS_SCORES)]
        for name, own in (models | {"the majority": result.majority}).items()
    ]


def measure_of(data: DataSummary) -> str:
    return "log loss" if data.classes else "RMSE"


def error_of(scores: FrontEntry | LinearScores, part: str) -> float | None:
    """Give the RMSE, or the loss that stands in for it, on the "train" or the "test" rows."""
    key = next(k for k in ("log_loss", "loss", "rmse") if k == "rmse" or _has(scores, k))
    error: float | None = getattr(scores, f"{part}_{key}")
    return error


def _has(scores: FrontEntry | LinearScores, key: str) -> bool:
    return getattr(scores, f"train_{key}") is not None


def ranking_measure(result: FitResult) -> str:
    return "loss" if _has(result, "loss") else measure_of(result.data)


def error_sentence(result: FitResult) -> str:
    held, both = result.data.test_rows, (result, result.linear)
    rows = f"the {counted(held, 'held-back row')}" if held else "the fitted rows"
    if result.train_loss is not None:
        own, linear = (error_text(s.test_loss if held else s.train_loss) for s in both)
        return f"On {rows} its mean loss is {own}, and a linear model's is {linear}."
    if result.train_percent is not None:
        own, linear = (percent_text(s.test_percent if held else s.train_percent) for s in both)
        return f"On {rows} it is typically off by {own}, and a linear model by {linear}."
    own, linear = (error_text(s.test_rmse if held else s.train_rmse) for s in both)
    sentence = f"On {rows} its RMSE is {own}, and a linear model's is {linear}."
    if result.typical_error is None:
        return sentence
    return f"{sentence} Apart from wild rows, it is typically off by {result.typical_error:.3g}."


def fold_lines(result: FitResult) -> list[str]:
    """Give the cross-validated error, and then what the folds agree on."""
    if (folds := result.cross_validation) is None:
        return []
    model = "a logistic regression" if result.data.classes else "a linear model"
    if folds.percent is not None:
        own, linear = map(percent_text, (folds.percent, folds.linear_percent))
        verdict = f"is typically off by {own}, and {model} by {linear}"
    else:
        measure = ranking_measure(result)
        key = measure.lower().replace(" ", "_")
        own, linear = (error_text(getattr(folds, prefix + key)) for prefix in ("", "linear_"))
        verdict = f"has the {measure} {own}, and {model} {linear}"
    start = f"Cross-validated in {counted(folds.folds, 'fold')}, the whole search"
    return [f"{start} {verdict}.", *recurrence_lines(result)]


def recurrence_lines(result: FitResult) -> list[str]:
    """Of what the chosen formula lacks, only what most folds have is worth a word."""
    if (folds := result.cross_validation) is None or is_regression(result):
        return []
    terms = {t.term: t.folds for t in folds.terms if t.chosen or 2 * t.folds > folds.folds}
    lines = []
    for kind, counts in (("column", folds.columns), ("term", terms)):
        listed = ", ".join(f"{printable(name)} ({count})" for name, count in counts.items())
        lines += [f"How many of the {folds.folds} folds have each {kind}: {listed}."] * bool(listed)
    return lines


def noise_lines(result: FitResult, data: Observations | None = None) -> list[str]:
    """Say what noise was found, and name the rows set aside: with their targets, given `data`."""
    lines, rows = [result.noise] if result.noise else [], result.outliers[:MOST_NAMED_ROWS]
    if not rows:
        return lines
    first = 0 if caller_spelling.get() == "keyword" else 1
    names = [f"row {row + first}" for row in rows]
    if data and (places := data.train.places) is not None:
        target = printable(result.data.target)
        values = [data.train.target[places == row] for row in rows]  # a sample may lack a row
        names = [
            f"{name} ({target} = {value[0]:.7g})" if len(value) else name
            for name, value in zip(names, values, strict=True)
        ]
    rest = len(result.outliers) - len(rows)
    listed = ", ".join(names) + (f" and {rest:,} more" if rest else "")
    return [*lines, f"Set aside, counting the data rows from {first}: {listed}."]


def error_columns(result: FitResult) -> dict[str, Callable[[FrontEntry | LinearScores], str]]:
    """Give each heading of a table's errors, with a way to write the cells below it."""
    columns: dict[str, Callable[[FrontEntry | LinearScores], str]] = {
        f"train {ranking_measure(result)}": lambda scores: error_text(error_of(scores, "train")),
        f"test {ranking_measure(result)}": lambda scores: error_text(error_of(scores, "test")),
    }
    if result.train_percent is not None:
        columns["train %"] = lambda scores: percent_text(scores.train_percent)
        columns["test %"] = lambda scores: percent_text(scores.test_percent)
    return {
        key: cell for key, cell in columns.items() if result.data.test_rows or "test" not in key
    }


def roles(result: FitResult, entry: FrontEntry) -> list[str]:
    """Say why an entry must be shown."""
    is_it = {
        "chosen": entry.formula == result.formula and entry in result.front,
        "simplest": entry == result.simplest != result.most_accurate,
        "most accurate": entry == result.most_accurate and not is_regression(result),
        "given": entry.given,
        "free": entry in result.starts and not entry.given,
    }
    return [role for role, holds in is_it.items() if holds]


def is_regression(result: FitResult) -> bool:
    """A form with no hole is the result whatever the preference."""
    return "form" in result.settings and not result.settings.get("holes")


def run_text(result: FitResult) -> str:
    return (
        f"{_STOPPED[result.stop_reason]}: {counted(result.evaluations, 'evaluation')} "
        f"in {result.seconds:.1f} s, seed {result.seed}."
    )


def highlights(result: FitResult) -> list[FrontEntry]:
    """Thin the front out: each time, the formula goes that gains least for its length."""

    def error(entry: FrontEntry) -> float:
        return abs(entry.train_percent or error_of(entry, "train") or 1e-300)

    def worth(step: tuple[FrontEntry, FrontEntry]) -> float:
        before, after = map(error, step)
        return (max(math.log(before) - math.log(after), 0) + LEAST_GAIN) / step[1].size ** 2

    longest = max(result.size, (result.most_accurate or result.front[-1]).size)
    shown = [entry for entry in result.front if entry.size <= longest or entry.given]
    while len(shown) > MOST_ROWS:
        if not (steps := [step for step in pairwise(shown) if not roles(result, step[1])]):
            break
        shown.remove(min(steps, key=worth)[1])
    return with_starts(result, shown)


def with_starts(result: FitResult, entries: Sequence[FrontEntry]) -> list[FrontEntry]:
    """Add the user's own formulas, which are shown whether or not they are on the front."""
    return sorted(dict.fromkeys([*entries, *result.starts]), key=lambda entry: entry.size)


def shown_formula(model: Model, entry: FrontEntry) -> str:
    return to_python(model.shown(entry), model.names)


def shown_constants(model: Model) -> dict[str, str]:
    """Give each constant with its error, by name. None has fewer digits than the formula needs."""
    numbers = zip(numbers_of(model.pick()[1]), model.digits(model.result), strict=True)
    digits = {abs(number.value): count for number, count in sorted(numbers, key=itemgetter(1))}
    return {
        constant.name: constant_text(constant, digits.get(abs(constant.value), ALL_DIGITS))
        for constant in model.result.constants
    }


def renamed_inputs(model: Model, entries: Sequence[FrontEntry]) -> list[Input]:
    """The inputs of these formulas whose names are not their columns' own."""
    used = {place for entry in entries for place in columns_used(model.expression(entry))}
    inputs = (model.result.data.inputs[place] for place in sorted(used))
    return [variable for variable in inputs if variable.name != variable.column]


def error_text(error: float | None) -> str:
    return "undefined" if error is None else f"{error:.4g}"


def percent_text(percent: float | None) -> str:
    return "undefined" if percent is None else f"{float(f'{percent:.3g}'):g}%"


def baseline_text(data: DataSummary) -> str:
    name = "a logistic regression on" if data.classes else "a linear model of"
    return f"{name} all inputs, for comparison"
