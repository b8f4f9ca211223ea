"""All that the services know about runs that minimise an objective."""

from collections.abc import Callable, Iterable, Mapping
from typing import Self

from msgspec import msgpack, structs

from evopool_core.minimising.calls import Call, coordinates, read_outcome
from evopool_core.minimising.problem import Minimisation, batch_in_force
from evopool_core.minimising.request import MinimiseRequest
from evopool_core.minimising.result import Minimum, finite
from evopool_core.pool.pool import Pool
from evopool_core.pool.tasks import Result, Task
from evopool_core.protocol.messages import CallRecord, LeastValue, content_hash
from evopool_core.protocol.minima import MinimiseRun
from evopool_services.spec import Spec
from evopool_services.storage.runs import Report

CALL_COUNT_PART = "calls"


def call_part(index: int) -> str:
    return f"call/{index}"


class _LoggedMinimisation(Minimisation):
    """Adds each call to the stored pool as a part of its own, and then forgets it."""

    def __init__(self, objective: str, request: MinimiseRequest) -> None:
        super().__init__(objective, request)
        self._calls, self._unstored = 0, dict[str, bytes]()

    def merge(self, task: Task, result: Result) -> None:
        super().merge(task, result)
        outcome = structs.replace(read_outcome(result), trace="")
        self._unstored[call_part(self._calls)] = msgpack.encode(Call(task.payload, outcome))
        self._calls += 1

    def parts(self, *, changed_only: bool) -> dict[str, bytes]:
        calls, self._unstored = self._unstored, {}
        count = {CALL_COUNT_PART: msgpack.encode(self._calls)}
        return super().parts(changed_only=changed_only) | calls | count

    def restore(self, parts: Mapping[str, bytes]) -> None:
        super().restore(parts)
        self._calls = msgpack.decode(parts[CALL_COUNT_PART], type=int)


class Search:
    def __init__(self, objective: str, request: MinimiseRequest) -> None:
        self._objective, self._request = objective, request
        self.pool = Pool(_LoggedMinimisation(objective, request), request.budget(), request.seconds)

    @classmethod
    def reopen(cls, spec: Spec, fetch: Callable[[str], bytes]) -> Self:
        return cls(str(spec.objective), MinimiseRequest.model_validate_json(fetch(spec.input)))

    def report(self) -> Report:
        found = Minimum.of(
            self._objective, self._request, self.pool.ledger, self.pool.problem.report()
        )
        return Report(
            headline=LeastValue(fun=found.fun).model_dump_json().encode(),
            result=found.model_dump_json().encode(),
            model=b"",
            error=found.error if found.stop_reason == "error" else None,
        )


def plan_run(wanted: MinimiseRun) -> tuple[Spec, bytes, Search]:
    """Give a new run's spec, its input and its search."""
    request = wanted.search()
    packed = request.model_dump_json().encode()
    spec = Spec(
        kind="minimising",
        name=wanted.name,
        input=content_hash(packed),
        objective=wanted.objective,
        batch=batch_in_force(request),
    )
    return spec, packed, Search(wanted.objective, request)


def show_calls(parts: Iterable[bytes]) -> list[CallRecord]:
    calls = (msgpack.decode(part, type=Call) for part in parts)
    return [
        CallRecord(
            x=coordinates(call.point).tolist(),
            value=finite(call.outcome.value),
            seconds=call.outcome.seconds,
            error=call.outcome.error or None,
        )
        for call in calls
    ]
