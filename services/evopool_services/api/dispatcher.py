"""Idle workers' waiting room, and the tick that takes overdue tasks back."""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from contextlib import suppress

from evopool_core.protocol.messages import LEASE_WAIT_SECONDS
from evopool_core.protocol.process import event
from evopool_services.storage import Storage
from evopool_services.storage.leases import Grant

TICK_SECONDS = 0.5

log = logging.getLogger(__name__)


class Dispatcher:
    """Wakes one idle worker for each new task, so that hundreds of them do not rush at one."""

    def __init__(self, storage: Storage) -> None:
        self._storage = storage
        self._idle: dict[asyncio.Event, None] = {}  # in order of arrival

    async def run(self) -> None:
        async with asyncio.TaskGroup() as group:
            group.create_task(self._storage.connection.listen({"tasks": self._on_tasks}))
            group.create_task(self._keep_ticking())

    async def lease(self, worker: str, has_left: Callable[[], Awaitable[bool]]) -> Grant | None:
        """Wait a few seconds for a task for this worker."""
        deadline = asyncio.get_running_loop().time() + LEASE_WAIT_SECONDS
        while not await has_left():
            bell = asyncio.Event()
            self._idle[bell] = None  # before asking, or a task that comes meanwhile goes unheard
            try:
                if grant := await self._storage.leases.take(worker):
                    if bell.is_set():
                        self._wake(1)
                    return grant
                with suppress(TimeoutError):
                    async with asyncio.timeout_at(deadline):
                        await bell.wait()
                if not bell.is_set():
                    return None
            finally:
                self._idle.pop(bell, None)
        self._wake(1)  # the task that this one was woken for
        return None

    def _on_tasks(self, count: str) -> None:
        self._wake(int(count))

    def _wake(self, count: int) -> None:
        for _ in range(min(count, len(self._idle))):
            bell = next(iter(self._idle))
            del self._idle[bell]
            bell.set()

    async def _keep_ticking(self) -> None:
        while True:
            tick = await self._storage.connection.patiently(self._storage.leases.tick)
            for lease, run_failed in tick.expiries:
                log.warning(event("lease_expired", **lease._asdict()))
                if run_failed:
                    log.error(event("run_failed", run=lease.run, task=lease.task))
            if tick.work_waits:
                self._wake(1)
            await asyncio.sleep(TICK_SECONDS)
