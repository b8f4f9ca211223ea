"""Handing tasks to workers and taking their results."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from evopool_core.protocol.messages import LEASE_SECONDS, LeaseId, WorkerStatus
from evopool_services.storage.connection import NEEDS_NO_ROOM, READS, Connection
from evopool_services.storage.offers import Need, read_offers, write_offers

LEASE_MS = round(1000 * LEASE_SECONDS)


class Grant(NamedTuple):
    lease: LeaseId
    kind: str
    prepared: str
    task: bytes
    second_copy: bool


class OpenTask(NamedTuple):
    task: bytes
    kind: str


class Expiry(NamedTuple):
    lease: LeaseId
    run_failed: bool


class Tick(NamedTuple):
    waiting: set[Need]  # what the runs need that have work for another worker
    expiries: list[Expiry]


class Leases:
    def __init__(self, connection: Connection) -> None:
        self._lease = connection.script("leases", "lease")
        self._renew = connection.script("leases", "renew")
        self._read_open_task = connection.script("leases", "read_open_task", READS)
        self._push = connection.script("leases", "push")
        self._fail = connection.script("leases", "fail")
        self._leave = connection.script("leases", "leave", NEEDS_NO_ROOM)
        self._tick = connection.script("leases", "tick")
        self._list_workers = connection.script("leases", "list_workers", READS)

    async def take(self, worker: str, offers: Mapping[str, str] | None = None) -> Grant | None:
        """Give a worker the task it holds, else the next in turn, else a straggler's copy."""
        return _grant(worker, await self._lease(worker, LEASE_MS, write_offers(offers or {})))

    async def renew(self, lease: LeaseId) -> bool:
        """Put the deadline off, or tell that the task needs no result any more."""
        return bool(await self._renew(lease.worker, lease.run, lease.task, LEASE_MS))

    async def open_task(self, lease: LeaseId) -> OpenTask | None:
        """Read a lease's task, if it still needs a result."""
        found = await self._read_open_task(lease.run, lease.task)
        return OpenTask(found[0], found[1].decode()) if found else None

    async def push(
        self, lease: LeaseId, spent: int, result: bytes | None, *, take_next: bool
    ) -> tuple[bool, Grant | None]:
        """End a lease, and tell whether its result was the first. None is one known to be late."""
        next_lease_ms = LEASE_MS if take_next else ""
        is_first, granted = await self._push(
            lease.worker, lease.run, lease.task, spent, result or b"", next_lease_ms
        )
        return bool(is_first), _grant(lease.worker, granted)

    async def fail(self, lease: LeaseId, reason: str) -> bool:
        """Count a failed attempt at a task, and tell whether that has failed its run."""
        return bool(await self._fail(lease.worker, lease.run, lease.task, reason, LEASE_MS))

    async def leave(self, worker: str) -> None:
        """Forget a worker. Its task goes back without counting as a failed attempt."""
        await self._leave(worker)

    async def tick(self) -> Tick:
        """Move the leases' clock on and take back the overdue ones. Call it twice a second."""
        waiting, expired = await self._tick()
        expiries = [
            Expiry(LeaseId(run.decode(), int(task), worker.decode()), bool(run_failed))
            for worker, run, task, run_failed in expired
        ]
        return Tick({Need.parse(need.decode()) for need in waiting}, expiries)

    async def workers(self) -> list[WorkerStatus]:
        return [_worker_status(fields) for fields in sorted(await self._list_workers())]


def _worker_status(fields: list[Any]) -> WorkerStatus:
    name, silent_ms, run, task, held_ms, offers, tasks, evaluations, rate = fields
    return WorkerStatus(
        name=name.decode(),
        silent_seconds=silent_ms / 1000,
        run=run.decode() if run else None,
        task=int(task) if run else None,
        held_seconds=held_ms / 1000 if run else None,
        tasks=int(tasks),
        evaluations=int(evaluations),
        evaluations_per_second=float(rate),
        objectives=dict(read_offers(offers)),
    )


def _grant(worker: str, fields: list[Any] | None) -> Grant | None:
    if not fields:
        return None
    run, number, kind, prepared, task, second_copy = fields
    lease = LeaseId(run.decode(), int(number), worker)
    return Grant(lease, kind.decode(), prepared.decode(), task, bool(second_copy))
