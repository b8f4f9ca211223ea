"""What a minimisation has found, and the one object that `--json` and the HTTP API give of it."""

import math
from typing import Any, Literal, Self

import msgspec
from pydantic import BaseModel, ConfigDict, Field

from evopool_core import __version__
from evopool_core.errors import inert
from evopool_core.minimising.calls import Call, coordinates
from evopool_core.minimising.request import MinimiseRequest
from evopool_core.pool.pool import Ledger
from evopool_core.pool.problem import StopReason
from evopool_core.vector.space import Space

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
    "error": "Stopped by an error",
    "interrupted": "Interrupted",
    "cancelled": "Cancelled",
}


class Best(msgspec.Struct, frozen=True):
    point: bytes
    rank: tuple[float, int, int]  # its value; then its generation and row, which settle a tie


class SearchState(msgspec.Struct):
    best: Best | None = None
    failed: int = 0
    generations: int = 0
    failure: Call | None = None  # the one that stopped the run, or else the latest
    generator_states: tuple[int, ...] = ()
    warnings: tuple[str, ...] = ()

    def note_generators(self, states: tuple[int, ...]) -> None:
        """Take the states of the generators that a process has begun to draw from."""
        if set(states) & set(self.generator_states):
            self.warnings = (COPIES_REPEAT,)
        self.generator_states = (*self.generator_states, *states)[-STATES_KEPT:]

    @property
    def fun(self) -> float:
        return self.best.rank[0] if self.best else math.inf


class Minimum(BaseModel):
    """The best point so far, and all that is needed to repeat the run."""

    model_config = ConfigDict(frozen=True, defer_build=True)

    kind: Literal["minimising"] = "minimising"
    x: tuple[float, ...] | None = Field(description="Null until a point has been ranked.")
    fun: float | None = Field(description="Null until a value is finite.")
    parameters: dict[str, int | float] = Field(description="`x` by name.")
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
    objective: str
    settings: dict[str, Any]
    version: str = __version__

    @classmethod
    def of(
        cls, objective: str, request: MinimiseRequest, ledger: Ledger, found: SearchState
    ) -> Self:
        space, best, failure = request.space(), found.best, found.failure
        success, message = _verdict(found.fun, request.target, ledger.stop_reason)
        if request.on_error == "stop" and ledger.stop_reason != "error":
            failure = None  # the run has gone on since
        limits = {"evaluations": ledger.budget.limit, "seconds": ledger.seconds}
        return cls(
            x=coordinates(best.point).tolist() if best else None,
            fun=finite(found.fun),
            parameters=by_name(space, best.point) if best else {},
            nfev=ledger.budget.spent,
            failed=found.failed,
            nit=found.generations,
            success=success,
            message=message,
            error=_error_text(space, failure) if failure else None,
            warnings=found.warnings,
            stop_reason=ledger.stop_reason,
            seconds=round(ledger.seconds_used, 3),
            seed=request.seed,
            objective=objective,
            settings=request.model_dump(mode="json", exclude={"seed"}) | limits,
        )

    def stopped_by(self, error: str) -> Self:
        """Give the same best so far, of a run that something outside its pool has ended."""
        ending = {"stop_reason": "error", "success": False, "message": _MESSAGES["error"]}
        return self.model_copy(update=ending | {"error": error})


def finite(value: float) -> float | None:
    return value if math.isfinite(value) else None


def by_name(space: Space, point: bytes) -> dict[str, int | float]:
    pairs = zip(space.parameters, coordinates(point).tolist(), strict=True)
    return {each.name: int(value) if each.scale == "int" else value for each, value in pairs}


def point_text(space: Space, point: bytes) -> str:
    """Write a point with all its digits, so that the call can be repeated."""
    named = by_name(space, point)
    if space.named:
        return ", ".join(f"{name}={value}" for name, value in named.items())
    return f"x={list(named.values())}"


def _error_text(space: Space, call: Call) -> str:
    return inert(f"the objective {call.outcome.error} at {point_text(space, call.point)}")


def _verdict(fun: float, target: float | None, reason: StopReason | None) -> tuple[bool, str]:
    message = _MESSAGES[reason]
    if reason in (None, "error", "interrupted", "cancelled"):
        return False, message
    if fun == math.inf:
        return False, f"{message}, and no value was finite"
    if target is None:
        return True, message
    return (True, _MESSAGES["target"]) if fun <= target else (False, f"{message}, above the target")
