"""Runs that minimise an objective."""

import re
from collections.abc import Iterable, Mapping
from typing import Annotated, Self

from msgspec import msgpack, structs
from pydantic import BeforeValidator, ConfigDict, Field, model_validator

from evopool_core.errors import InputError, option
from evopool_core.kinds.kind import Arrival, Fetch, Kind, NewRun, Report, Spec
from evopool_core.minimising.calls import Call, Calling, coordinates, read_outcome
from evopool_core.minimising.command import Command
from evopool_core.minimising.problem import Minimisation, idleness_advice
from evopool_core.minimising.request import MinimiseRequest
from evopool_core.minimising.result import Minimum, finite
from evopool_core.minimising.workers import Processes, ProcessEvolver
from evopool_core.pool.pool import Pool
from evopool_core.pool.tasks import Result, Task
from evopool_core.protocol.messages import (
    LeastValue,
    Message,
    ObjectiveName,
    ObjectiveVersion,
    content_hash,
)
from evopool_core.protocol.minimising import CallRecord

CALL_COUNT_PART = "calls"
PLAIN_WORD = re.compile(r"\w[\w.+-]*")  # which no program takes for an option, a path or a command


class MinimiseRun(MinimiseRequest):
    """An objective that workers offer, and where to search for its least value."""

    model_config = ConfigDict(defer_build=False)  # FastAPI warns of a deferred body

    objective: ObjectiveName | None = Field(None, description="Give this, or `command`.")
    objective_version: ObjectiveVersion | None = Field(
        None, description="As `/v1/workers` shows it. By default, that of the run's first worker."
    )
    name: str | None = Field(None, max_length=200, description="A label for lists of runs.")

    @model_validator(mode="after")
    def _suit_workers(self) -> Self:
        if (self.objective is None) == (self.command is None):
            raise InputError(f"give either {option('objective')} or {option('command')}")
        for bound in self.bounds if self.by_name or self.command else ():
            for word in bound.choice or ():
                if isinstance(word, str) and not PLAIN_WORD.fullmatch(word):
                    raise InputError(
                        f"workers are passed only plain words, and {bound.name} has the choice "
                        f"{word!r}: use letters, digits, and after the first also . + and -"
                    )
        return self


class LeastValuePoint(Message):
    evaluations: int
    best_error: Annotated[float | None, BeforeValidator(lambda value: value and finite(value))] = (
        Field(description="The best value; null until one is finite and feasible.")
    )


def call_part(index: int) -> str:
    return f"call/{index}"


class _LoggedMinimisation(Minimisation):
    """Adds each call to the stored pool as a part of its own, and then forgets it."""

    def __init__(self, objective: str, request: MinimiseRequest) -> None:
        super().__init__(objective, request)
        self._count, self._unstored = 0, dict[str, bytes]()

    def merge(self, task: Task, result: Result) -> None:
        super().merge(task, result)
        outcome = structs.replace(read_outcome(result), trace="")
        self._unstored[call_part(self._count)] = msgpack.encode(Call(task.payload, outcome))
        self._count += 1

    def parts(self, *, changed_only: bool) -> dict[str, bytes]:
        calls, self._unstored = self._unstored, {}
        count = {CALL_COUNT_PART: msgpack.encode(self._count)}
        return super().parts(changed_only=changed_only) | calls | count

    def restore(self, parts: Mapping[str, bytes]) -> None:
        super().restore(parts)
        self._count = msgpack.decode(parts[CALL_COUNT_PART], type=int)


class Search:
    def __init__(self, objective: str, request: MinimiseRequest) -> None:
        self._objective, self._request = objective, request
        self.pool = Pool(_LoggedMinimisation(objective, request), request.budget(), request.seconds)

    def report(self) -> Report:
        found = Minimum.of(
            self._objective, self._request, self.pool.ledger, self.pool.problem.report()
        )
        best = found.model_dump(include={"fun", "fun_error", "feasible"})
        return Report(
            headline=LeastValue(**best, maximize=self._request.maximize).model_dump_json().encode(),
            result=found.model_dump_json().encode(),
            error=found.error if found.stop_reason == "error" else None,
        )


def _plan(wanted: MinimiseRun, arrival: Arrival) -> NewRun:
    request = MinimiseRequest(**wanted.model_dump(include=set(MinimiseRequest.model_fields)))
    packed = request.model_dump_json().encode()
    objective = wanted.objective or Command.parse(str(wanted.command)).name
    spec = Spec(
        kind=KIND.name,
        name=wanted.name or (wanted.command and wanted.command[:200]),
        input=content_hash(packed),
        objective=objective,
        batch=request.batch_in_force,
    )
    return NewRun(spec, packed, Search(objective, request), wanted.objective_version)


def _reopen(stored_spec: bytes, fetch: Fetch) -> Search:
    spec = Spec.model_validate_json(stored_spec)
    return Search(str(spec.objective), MinimiseRequest.model_validate_json(fetch(spec.input)))


def _evolver(data: bytes, objectives: Mapping[str, Processes]) -> ProcessEvolver:
    calling = Calling.from_bytes(data)
    if calling.objective not in objectives:
        raise LookupError(f"this worker does not offer {calling.objective}")
    return ProcessEvolver(objectives[calling.objective], calling)


def show_calls(parts: Iterable[bytes]) -> list[CallRecord]:
    calls = (msgpack.decode(part, type=Call) for part in parts)
    return [
        CallRecord(
            x=coordinates(call.point).tolist(),
            value=finite(call.outcome.value),
            seconds=call.outcome.seconds,
            error=call.outcome.error or None,
            outputs=list(map(finite, call.outcome.outputs)),
            residuals=coordinates(call.outcome.residuals).tolist() or None,
        )
        for call in calls
    ]


KIND = Kind(
    name="minimising",
    request=MinimiseRun,
    marks=("objective", "bounds"),
    plan=_plan,
    check_result=lambda task, result: read_outcome(result),
    result=Minimum,
    history_point=LeastValuePoint,
    idleness_advice=lambda spec, workers: idleness_advice(spec.batch, workers),
    reopen=_reopen,
    evolver=_evolver,
)
