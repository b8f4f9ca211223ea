"""A loss that is a formula in the target `y` and the prediction `p`. A quantile's is one."""

import ast
import math
import re
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import msgspec
import numpy as np

from evopool_core.errors import InputError
from evopool_core.formula.definitions import FixedReader, differentiate, read_definitions
from evopool_core.formula.expression import (
    Call,
    Column,
    Expression,
    Number,
    call,
    rebuilt,
    with_columns,
)
from evopool_core.formula.functions import Function
from evopool_core.formula.parsing import nearest
from evopool_core.regression.loss import LOSSES

NAMES = ("auto", *LOSSES)
_TARGET, _PREDICTION = Column(0), Column(1)
_USUAL = {"mae": "abs(y - p)", "l1": "abs(y - p)", "absolute": "abs(y - p)"}
_USUAL |= {"mse": "squared", "l2": "squared", "huber": "robust", "median": "quantile:0.5"}


@dataclass(frozen=True)
class TypedLoss:
    text: str
    expression: Expression  # of the target and the prediction
    quantile: float | None = None

    def values(self, target: Any, predicted: Any) -> Any:
        return differentiate(np, self.expression, (target, predicted))[0]


@lru_cache(maxsize=32)
def read_loss(text: str, defined: tuple[str, ...] = ()) -> TypedLoss | None:
    """Give None for a loss that has a plain name."""
    if text in NAMES:
        return None
    reader = _LossReader("loss", text, ("y", "p"), read_definitions(defined))
    if word := re.fullmatch(r"([^\W\d]\w+)\s*(?:[:=]\s*(.*))?", text := text.strip(), re.DOTALL):
        if word[1] != "quantile":
            raise InputError(f"unknown loss {word[1]!r:.80}: {_hint(word[1])}")
        try:
            share = float(word[2] or "")
        except ValueError:
            share = math.nan
        if not 0 < share < 1:
            place = word.span(2) if word[2] else word.span(1)
            reader.fail_at(*place, "give a share between 0 and 1, as in quantile:0.9")
        miss = call("-", _TARGET, _PREDICTION)
        pinball = call("+", call("abs", miss), call("*", Number(2 * share - 1), miss))
        return TypedLoss(text, call("*", Number(0.5), pinball), share)
    return TypedLoss(text, reader.body(reader.syntax()))


def _hint(word: str) -> str:
    close = _USUAL.get(word.lower()) or nearest(word, [*NAMES, "quantile"])
    if close:
        return f"did you mean {close + ':0.9' * (close == 'quantile')!r}?"
    return f"choose from {', '.join(NAMES)} and quantile:0.9, or write a formula in y and p"


class _LossReader(FixedReader):
    def other_name(self, node: ast.Name) -> Expression:
        self.fail(node, f"{node.id} is neither y, the target, nor p, the prediction")


class Deviance(msgspec.Struct, frozen=True):
    """A typed loss less its least value, as a share of what that comes to for the best constant."""

    text: str
    defined: tuple[str, ...]
    nudge: float | None  # a prediction so far from the target has the least loss; None if that is 0
    unit: float = 1.0
    power: float = 2.0  # it grows about as this power of a residual

    @property
    def loss(self) -> TypedLoss:
        return read_loss(self.text, self.defined) or TypedLoss("", _TARGET)

    @property
    def expression(self) -> Expression:
        own = self.loss.expression
        if self.nudge is not None:
            nudged = call("+", _TARGET, Number(self.nudge))
            own = call("-", own, with_columns(own, (_TARGET, nudged)))
        return call("*", Number(1 / self.unit), own)


class ScaledLoss(msgspec.Struct, frozen=True):
    """A `Deviance` for the search, whose target is `(y - shift) / scale`."""

    deviance: Deviance
    shift: float
    scale: float
    factor: float


@lru_cache(maxsize=32)
def as_function(loss: ScaledLoss) -> Function:
    """Give it as a function of the search's target and residual, with a slope in the second."""
    target, miss = (call("*", Number(loss.scale), Column(place)) for place in range(2))
    target = call("+", target, Number(loss.shift)) if loss.shift else target
    marks = {call("-", _TARGET, _PREDICTION): Column(2), call("-", _PREDICTION, _TARGET): Column(3)}
    # In float32, the difference of a target and a prediction would lose a residual's digits.
    marked = rebuilt(loss.deviance.expression, lambda n: marks.get(n, n) if type(n) is Call else n)
    columns = target, call("-", target, miss), miss, call("neg", miss)
    body = call("*", Number(loss.factor), with_columns(marked, columns))
    return Function(
        "the loss",
        2,
        lambda m, *values: differentiate(m, body, values)[0],
        lambda m, *values: (differentiate(m, body, values, (1,))[1][1],),
    )
