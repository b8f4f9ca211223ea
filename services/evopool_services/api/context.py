"""What the routes share."""

import asyncio
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Annotated, Any, Literal, ParamSpec, TypeVar, Union

from fastapi import Depends, Path, Query, Request

from evopool_core.kinds.formulas import upgraded
from evopool_core.kinds.kind import Kind, Spec
from evopool_core.protocol.messages import RUN_PATTERN
from evopool_core.regression.data.observations import Observations
from evopool_services.api.dispatcher import Dispatcher
from evopool_services.api.errors import no_such
from evopool_services.storage import Storage
from evopool_services.storage.runs import RunRecord

HEAVY_JOBS_AT_ONCE = 2  # each may hold a whole table in memory
BYTES_BODY = {  # how a route that reads its body itself describes it
    "requestBody": {
        "required": True,
        "content": {"application/octet-stream": {"schema": {"type": "string", "format": "binary"}}},
    }
}

Arguments = ParamSpec("Arguments")
Answer = TypeVar("Answer")


@dataclass(frozen=True)
class Store:
    storage: Storage
    dispatcher: Dispatcher
    token: str = field(repr=False)
    tables: dict[str, Observations] = field(default_factory=dict)  # of the runs last looked at
    _heavy: asyncio.Semaphore = field(default_factory=lambda: asyncio.Semaphore(HEAVY_JOBS_AT_ONCE))

    async def off_loop(
        self, job: Callable[Arguments, Answer], *args: Arguments.args, **kwargs: Arguments.kwargs
    ) -> Answer:
        """Do long work in a thread, so that workers are served meanwhile."""
        async with self._heavy:
            return await asyncio.to_thread(job, *args, **kwargs)

    async def record(self, run: str) -> RunRecord:
        record = await self.storage.runs.get(run)
        if record is None:
            raise no_such("run", run)
        return record

    async def spec(self, run: str) -> Spec:
        return Spec.model_validate_json((await self.record(run)).spec)

    async def spec_of_kind(self, run: str, kind: Kind, wanted: str) -> Spec:
        """For a route that shows something that only one kind of run has."""
        spec = await self.spec(run)
        if spec.kind != kind.name:
            raise no_such(wanted, f"for run {run}, whose kind is {spec.kind}")
        return spec

    async def document(self, run: str, name: Literal["result", "model"]) -> bytes:
        """Give a stored document in today's form, which follows from the run's model file."""
        document = await self.storage.runs.document(run, name)
        if not document:
            raise no_such(name, f"for run {run}, whose kind is {(await self.spec(run)).kind}")
        model = document if name == "model" else await self.storage.runs.document(run, "model")
        return (await self.off_loop(upgraded, model)).get(name, document) if model else document


def any_of(types: Iterable[Any]) -> Any:
    """Give the union of one type from each kind of run, for the API's schema."""
    return Union[*types]


async def _store(request: Request) -> Store:
    store: Store = request.app.state.store
    return store


async def _run_id(run: Annotated[str, Path(alias="id")]) -> str:
    if not re.fullmatch(RUN_PATTERN, run):  # it becomes part of a key in Redis
        raise no_such("run", run)
    return run


Offset = Annotated[int, Query(ge=0, le=10**9)]
PageSize = Annotated[int, Query(ge=1, le=1000)]
TheStore = Annotated[Store, Depends(_store)]
RunId = Annotated[str, Depends(_run_id)]
