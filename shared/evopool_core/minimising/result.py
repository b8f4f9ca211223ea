"""What a minimisation has found, and the one object that `--json` and the HTTP API give of it."""

import math
from collections.abc import Iterator
from typing import Any, Literal, NamedTuple, Self

import msgspec
import numpy as np
from pydantic import BaseModel, ConfigDict, Field

from evopool_core import __version__
from evopool_core.errors import inert
from evopool_core.minimising.calls import Call, coordinates
from evopool_core.minimising.request import MinimiseRequest
from evopool_core.pool.pool import Ledger
from evopool_core.pool.problem import StopReason
from evopool_core.vector.domain.parameter import Value
from evopool_core.vector.domain.space import Space
from evopool_core.vector.found import Found

ON_BOUND = 1e-9  # of a range: a value so near its end lies on it
STATES_KEPT = 256  # of random generators; each process that starts adds a few
COPIES_REPEAT = (
    "The objective's processes repeat each other's random numbers, since each starts with a copy "
    "of the same generator. Give the function a parameter `call_seed`, and draw from "
    "`numpy.random.default_rng(call_seed)`."
)
_MESSAGES = {
    None: "Still running",
    "evaluations": "The budget was spent",
    "seconds": "The time was up",
    "target": "The target was reached",
    "exhausted": "Every possible point was evaluated",
    "patience": "The latest calls brought no gain",
    "callback": "Stopped by the callback",
    "error": "Stopped by an error",
    "interrupted": "Interrupted",
    "cancelled": "Cancelled",
}


class Best(msgspec.Struct, frozen=True):
    """The call with the best value as it was returned, which a resumed run makes again."""

    point: bytes
    rank: tuple[float, int, int]  # its value; then its generation and row, which settle a tie


class SearchState(msgspec.Struct):
    best: Best | None = None
    failed: int = 0
    generations: int = 0
    failure: Call | None = None  # the one that stopped the run, or else the latest
    generator_states: tuple[int, ...] = ()
    warnings: tuple[str, ...] = ()
    calls: int = 0
    last_gain: int = 0  # the count of calls then
    record: tuple[float, float] = (math.inf, math.inf)  # and the violation and the value

    def note_generators(self, states: tuple[int, ...]) -> None:
        """Take the states of the generators that a process has begun to draw from."""
        if set(states) & set(self.generator_states):
            self.warnings = (COPIES_REPEAT,)
        self.generator_states = (*self.generator_states, *states)[-STATES_KEPT:]


class Findings(NamedTuple):
    state: SearchState
    found: Found | None


class Minimum(BaseModel):
    """The best point so far, and all that is needed to repeat the run."""

    model_config = ConfigDict(frozen=True, defer_build=True)

    kind: Literal["minimising"] = "minimising"
    x: tuple[float, ...] | None = Field(description="Null until a point has been ranked.")
    fun: float | None = Field(description="Null until a value is finite.")
    fun_error: float | None = Field(None, description="With noise, the standard error of `fun`.")
    noisy: bool = Field(False, description="Whether `fun` is an estimate, since calls are noisy.")
    feasible: bool = Field(True, description="If not, `x` came nearest to the constraints.")
    parameters: dict[str, Value] = Field(description="`x` by name, with the value of a choice.")
    outputs: dict[str, float | None] = Field({}, description="Those that constraints name, at `x`.")
    standard_errors: dict[str, float | None] | None = Field(
        None, description="With residuals. One is null if the data do not limit it."
    )
    nfev: int
    failed: int = Field(description="Calls that gave no finite value.")
    nit: int = Field(description="Whole generations.")
    success: bool
    message: str
    error: str | None = Field(description="The error that stopped the run, or the last skipped.")
    warnings: tuple[str, ...] = Field((), description="What to know before trusting the result.")
    stop_reason: StopReason | None
    seconds: float
    seed: int
    batch: int | None = Field(None, description="With the seed, it repeats the run.")
    objective: str
    settings: dict[str, Any]
    version: str = __version__

    @classmethod
    def of(
        cls, objective: str, request: MinimiseRequest, ledger: Ledger, findings: Findings
    ) -> Self:
        space, (state, found), failure = request.space(), findings, findings.state.failure
        success, message = _verdict(found, request, ledger.stop_reason)
        if request.on_error == "stop" and ledger.stop_reason != "error":
            failure = None  # the run has gone on since
        settings = request.model_dump(mode="json", exclude={"seed", "known"}) | {
            "evaluations": ledger.budget.limit,
            "seconds": ledger.seconds,
            "batch": request.batch_in_force,
            "known": len(request.known[0]) if request.known else 0,
        }
        return cls(
            **_best_point(found, request, space, state.warnings),
            nfev=ledger.budget.spent,
            failed=state.failed,
            nit=state.generations,
            success=success,
            message=message,
            error=_error_text(space, failure) if failure else None,
            stop_reason=ledger.stop_reason,
            seconds=round(ledger.seconds_used, 3),
            seed=request.seed,
            batch=request.batch_in_force,
            objective=request.command or objective,
            settings=settings,
        )

    def stopped_by(self, error: str) -> Self:
        """Give the same best so far, of a run that something outside its pool has ended."""
        ending = {"stop_reason": "error", "success": False, "message": _MESSAGES["error"]}
        return self.model_copy(update=ending | {"error": error})


def finite(value: float) -> float | None:
    return value if math.isfinite(value) else None


def point_text(space: Space, point: bytes) -> str:
    """Write a point with all its digits, so that the call can be repeated."""
    named = space.by_name(coordinates(point))
    if space.named:
        return ", ".join(f"{name}={value}" for name, value in named.items())
    return f"x={list(named.values())}"


def _error_text(space: Space, call: Call) -> str:
    return inert(f"the objective {call.outcome.error} at {point_text(space, call.point)}")


def _best_point(
    found: Found | None, request: MinimiseRequest, space: Space, warnings: tuple[str, ...]
) -> dict[str, Any]:
    if found is None:
        return {"x": None, "fun": None, "parameters": {}, "feasible": False, "warnings": warnings}
    errors, groups = found.uncertainty(space)
    if found.value < math.inf:
        warnings += (*_on_bounds(found, space), *map(_entangled, groups))
    return {
        "x": found.point.tolist(),
        "fun": finite(-found.value if request.maximize else found.value),
        "fun_error": found.error,
        "noisy": found.is_noisy,
        "feasible": found.is_feasible,
        "parameters": space.by_name(found.point),
        "outputs": dict(zip(request.outputs(), map(finite, found.outputs), strict=False)),
        "standard_errors": errors and {name: finite(error) for name, error in errors.items()},
        "warnings": warnings,
    }


def _on_bounds(found: Found, space: Space) -> Iterator[str]:
    box, position = space.box, space.position(found.point)
    gaps = {"low": position - box.low, "high": box.high - position}
    is_ranged = ~box.is_choice & (box.width > 2 * box.grain)  # a switch is always at an end
    for side, gap in gaps.items():
        is_there = is_ranged & (gap <= np.maximum(box.grain / 2, ON_BOUND * box.width))
        if names := [each.name for each, there in zip(space.free, is_there, strict=True) if there]:
            where = f"the {side} bound of {_listed(names)}"
            yield f"The best point lies on {where}: a better one may lie beyond."


def _entangled(names: list[str]) -> str:
    if len(names) == 1:
        return f"The data say nothing of {_listed(names)}: it hardly changes a residual."
    return f"The data cannot tell {_listed(names)} apart: other values of them fit as well."


def _listed(names: list[str]) -> str:
    *first, last = names if len(names) <= 12 else [*names[:10], f"{len(names) - 10} more"]
    return inert(f"{', '.join(first)} and {last}" if first else last)


def _verdict(
    found: Found | None, request: MinimiseRequest, reason: StopReason | None
) -> tuple[bool, str]:
    message = _MESSAGES[reason]
    if found and found.violation:
        message = "The search ended" if reason == "exhausted" else message
        return False, f"{message}, and no point was feasible; the nearest is shown"
    if reason in (None, "error", "interrupted", "cancelled", "callback"):
        return False, message
    if found is None or found.value == math.inf:
        return False, f"{message}, and no value was finite"
    if request.target is None:
        return True, message
    if found.value <= (-request.target if request.maximize else request.target):
        return True, _MESSAGES["target"]
    return False, f"{message}, {'below' if request.maximize else 'above'} the target"
