"""Owning a run: only the latest claim on it can read its results and store its pool."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from evopool_core.kinds.kind import Report
from evopool_core.protocol.messages import RunState
from evopool_services.storage.blobs import Blobs, blob_name
from evopool_services.storage.connection import (
    NEEDS_NO_ROOM,
    READS,
    Connection,
    StorageUnavailableError,
    flatten,
)
from evopool_services.storage.runs import Runs

CLAIM_MS = 4000  # a coordinator that is silent for longer loses its runs
RESULTS_PER_READ = 64


class RunLostError(Exception):
    """The run has ended, is another coordinator's, or is not stored as this one left it."""


class Claim(NamedTuple):
    run: str
    fence: int


class StoredRun(NamedTuple):
    spec: bytes
    parts: dict[str, bytes]
    extension: bytes | None
    step: int  # the last commit under this claim


class Collected(NamedTuple):
    results: list[bytes]
    cancelling: bool
    served_seconds: float  # the time for which the run has had workers
    counting_seconds: float  # how much further that will go without another sign of one


class Ownership:
    def __init__(self, connection: Connection) -> None:
        self._blobs = Blobs(connection)
        self._runs = Runs(connection)
        self._claim = connection.script("ownership", "claim", NEEDS_NO_ROOM)
        self._resign = connection.script("ownership", "resign", NEEDS_NO_ROOM)
        self._load = connection.script("ownership", "load", READS)
        self._set_prepared = connection.script("ownership", "set_prepared")
        self._commit = connection.script("ownership", "commit")
        self._collect = connection.script("ownership", "collect", READS)
        self._reject = connection.script("ownership", "reject")
        self._publish_report = connection.script("ownership", "publish_report")
        self._finish = connection.script("ownership", "finish")
        self._fail = connection.script("ownership", "fail")

    async def claim(self, coordinator: str) -> set[Claim]:
        """Keep a coordinator's runs, add its share of the ownerless ones, and give them all."""
        claims = await self._claim(coordinator, CLAIM_MS)
        return {Claim(run.decode(), int(fence)) for run, fence in claims}

    async def resign(self, coordinator: str) -> None:
        await self._resign(coordinator)

    async def load(self, claim: Claim) -> StoredRun:
        names, spec, extension, step = _unless_lost(await self._load(*claim))
        parts = await self._runs.parts(claim.run, [name.decode() for name in names])
        _unless_lost(await self._load(*claim))  # so nobody wrote between two of those reads
        return StoredRun(spec, parts, extension, int(step))

    async def share_data(self, claim: Claim, data: bytes) -> None:
        """Store what workers need besides a task. This comes before the first commit."""
        digest = await self._blobs.put("prepared", data)
        if not _unless_lost(
            await self._set_prepared(*claim, blob_name("prepared", digest), digest)
        ):
            raise StorageUnavailableError("the prepared data was deleted with another run")

    async def commit(
        self, claim: Claim, step: int, tasks_out: range, changes: Mapping[str, bytes | None]
    ) -> None:
        """Store a pool's changes, and queue its new tasks. Each commit is the next step."""
        arguments = (step, tasks_out.start, tasks_out.stop, *flatten(changes))
        _unless_lost(await self._commit(*claim, *arguments))

    async def collect(
        self, claim: Claim, step: int, first: int, across_gaps: bool = False
    ) -> Collected:
        """Read some results from task `first` on, in order."""
        arguments = (step, first, RESULTS_PER_READ, int(across_gaps))
        answer = _unless_lost(await self._collect(*claim, *arguments))
        results, cancelling, served_ms, counting_ms = answer
        return Collected(results, bool(cancelling), served_ms / 1000, counting_ms / 1000)

    async def reject(self, claim: Claim, task: int, reason: str) -> None:
        """Drop a stored result and have its task done again. It counts as a failed attempt."""
        _unless_lost(await self._reject(*claim, task, reason))

    async def publish_report(self, claim: Claim, report: Report) -> None:
        _unless_lost(await self._publish_report(*claim, *report.documents))

    async def finish(self, claim: Claim, state: RunState, seconds: float, report: Report) -> None:
        arguments = (state, round(1000 * seconds), *report.documents, report.error or "")
        _unless_lost(await self._finish(*claim, *arguments))

    async def fail(self, claim: Claim, reason: str) -> None:
        await self._fail(*claim, reason)


def _unless_lost(answer: Any) -> Any:
    if answer is None:
        raise RunLostError
    return answer
