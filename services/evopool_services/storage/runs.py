"""Starting, reading, stopping, extending and deleting runs."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, cast

from evopool_core.kinds.kind import Report
from evopool_core.pool.pool import LEDGER_PART
from evopool_core.protocol.messages import RunState
from evopool_services.storage.blobs import blob_name
from evopool_services.storage.connection import NEEDS_NO_ROOM, READS, Connection, flatten
from evopool_services.storage.offers import Need, read_offers

PARTS_PER_READ = 128  # so that no single script holds Redis up

# "repeated": it was so already. "full": too many live runs. "missing": no such run or dataset.
Outcome = Literal["done", "repeated", "full", "missing", "running"]


@dataclass(frozen=True)
class RunRecord:
    id: str
    ledger: bytes
    workers: int
    state: RunState
    spec: bytes
    created_ms: int
    headline: bytes
    error: str | None
    extension: bytes | None  # asked for, and not yet taken up by a coordinator
    cancelling: bool
    repeated_tasks: int
    repeated_evaluations: int
    need: Need


@dataclass(frozen=True)
class Census:
    stored_runs: int
    live_runs: int
    waiting_tasks: int
    workers: int
    busy_workers: int
    coordinators: int
    redis_memory_bytes: int
    redis_memory_limit: int  # 0 if there is none
    offers: list[Need]  # one for each objective of each worker
    counts: dict[str, int]

    @property
    def out_of_memory(self) -> bool:
        return 0 < self.redis_memory_limit < self.redis_memory_bytes


class Runs:
    def __init__(self, connection: Connection) -> None:
        self._create = connection.script("runs", "create")
        self._cancel = connection.script("runs", "cancel", NEEDS_NO_ROOM)
        self._extend = connection.script("runs", "extend")
        self._delete = connection.script("runs", "delete", NEEDS_NO_ROOM)
        self._describe = connection.script("runs", "describe", READS)
        self._describe_newest = connection.script("runs", "describe_newest", READS)
        self._read_field = connection.script("runs", "read_field", READS)
        self._part_names = connection.script("runs", "part_names", READS)
        self._read_parts = connection.script("runs", "read_parts", READS)
        self._census = connection.script("runs", "census", READS)

    async def create(
        self,
        run: str,
        *,
        spec: bytes,
        datasets: tuple[str, str],
        parts: Mapping[str, bytes],
        report: Report,
        most_live: int,
        need: Need,
        seconds_used: float = 0.0,
    ) -> Outcome:
        """Store a new run. It keeps two datasets alive: the upload, and the input made from it."""
        blobs = [blob_name("dataset", digest) for digest in datasets]
        served_ms = round(1000 * seconds_used)
        arguments = (spec, str(need), served_ms, *blobs, *report.documents, *flatten(parts))
        return _outcome(await self._create(run, most_live, *arguments))

    async def cancel(self, run: str) -> Outcome:
        """Stop handing out a run's tasks, and ask its coordinator to end it."""
        return _outcome(await self._cancel(run))

    async def extend(self, run: str, extension: bytes, *, key: str, most_live: int) -> Outcome:
        """Bring an ended run back to life, once for each `key`."""
        return _outcome(await self._extend(run, most_live, key, extension))

    async def delete(self, run: str) -> Outcome:
        """Remove a run, and the data that no other run needs."""
        return _outcome(await self._delete(run))

    async def get(self, run: str) -> RunRecord | None:
        fields = await self._describe(run, LEDGER_PART)
        return _record(fields) if fields else None

    async def newest(self, offset: int, limit: int) -> list[RunRecord]:
        described = await self._describe_newest(LEDGER_PART, offset, limit)
        return [_record(fields) for fields in described]

    async def document(self, run: str, name: Literal["result", "model"]) -> bytes | None:
        return cast(bytes | None, await self._read_field(run, name))

    async def parts(self, run: str, names: Sequence[str]) -> dict[str, bytes]:
        """Read those of the named parts that exist. A live run may change between two of them."""
        parts: dict[str, bytes | None] = {}
        for start in range(0, len(names), PARTS_PER_READ):
            batch = names[start : start + PARTS_PER_READ]
            parts.update(zip(batch, await self._read_parts(run, *batch), strict=True))
        return {name: part for name, part in parts.items() if part is not None}

    async def all_parts(self, run: str) -> dict[str, bytes]:
        return await self.parts(run, [name.decode() for name in await self._part_names(run)])

    async def census(self) -> Census:
        *gauges, offers, flat = await self._census()
        counts = {flat[at].decode(): int(flat[at + 1]) for at in range(0, len(flat), 2)}
        return Census(*gauges, read_offers(offers), counts)  # type: ignore[call-arg]


def _outcome(answer: bytes) -> Outcome:
    return cast(Outcome, answer.decode())


def _record(fields: list[Any]) -> RunRecord:
    run, ledger, workers, state, spec, created_ms, headline, error, *rest = fields
    extension, cancelling, repeated_tasks, repeated_evaluations, need = rest
    return RunRecord(
        id=run.decode(),
        ledger=ledger,
        workers=workers,
        state=state.decode(),
        spec=spec,
        created_ms=int(created_ms),
        headline=headline,
        error=error.decode() if error else None,
        extension=extension,
        cancelling=bool(cancelling),
        repeated_tasks=int(repeated_tasks or 0),
        repeated_evaluations=int(repeated_evaluations or 0),
        need=Need.parse(need.decode()),
    )
