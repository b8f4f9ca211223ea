"""Idle workers' waiting room, and the tick that takes overdue tasks back."""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Mapping
from contextlib import suppress
from itertools import islice

from evopool_core.process import event
from evopool_core.protocol.messages import LEASE_WAIT_SECONDS, LeaseRequest
from evopool_services.storage import Storage
from evopool_services.storage.leases import Grant
from evopool_services.storage.offers import Need

TICK_SECONDS = 0.5

log = logging.getLogger(__name__)


class _Bell(asyncio.Event):
    def __init__(self, offers: Mapping[str, str]) -> None:
        super().__init__()
        self.offers = offers  # its worker's
        self.rung_for: Need | None = None


class Dispatcher:
    """Wakes one idle worker for each new task, so that hundreds of them do not rush at one."""

    def __init__(self, storage: Storage) -> None:
        self._storage = storage
        self._idle: dict[_Bell, None] = {}  # in order of arrival

    async def run(self) -> None:
        async with asyncio.TaskGroup() as group:
            group.create_task(self._storage.connection.listen({"tasks": self._on_tasks}))
            group.create_task(self._keep_ticking())

    async def lease(
        self, asking: LeaseRequest, has_left: Callable[[], Awaitable[bool]]
    ) -> Grant | None:
        """Wait a few seconds for a task for this worker."""
        deadline = asyncio.get_running_loop().time() + LEASE_WAIT_SECONDS
        bell = _Bell(asking.objectives)
        while not await has_left():
            bell = _Bell(asking.objectives)
            self._idle[bell] = None  # before asking, or a task that comes meanwhile goes unheard
            try:
                if grant := await self._storage.leases.take(asking.worker, asking.objectives):
                    self._pass_on(bell)
                    return grant
                with suppress(TimeoutError):
                    async with asyncio.timeout_at(deadline):
                        await bell.wait()
                if not bell.is_set():
                    return None
            finally:
                self._idle.pop(bell, None)
        self._pass_on(bell)
        return None

    def _on_tasks(self, announcement: str) -> None:
        count, _, need = announcement.partition(" ")
        self._wake(int(count), Need.parse(need))

    def _pass_on(self, bell: _Bell) -> None:
        """Wake another worker for the task that this one was woken for, and will not ask for."""
        if bell.rung_for is not None:
            self._wake(1, bell.rung_for)

    def _wake(self, count: int, need: Need) -> None:
        able = (bell for bell in self._idle if need.is_met(bell.offers))
        for bell in list(islice(able, count)):
            del self._idle[bell]
            bell.rung_for = need
            bell.set()

    async def _keep_ticking(self) -> None:
        while True:
            tick = await self._storage.connection.patiently(self._storage.leases.tick)
            for lease, run_failed in tick.expiries:
                log.warning(event("lease_expired", **lease._asdict()))
                if run_failed:
                    log.error(event("run_failed", run=lease.run, task=lease.task))
            for need in tick.waiting:
                self._wake(1, need)
            await asyncio.sleep(TICK_SECONDS)
