"""Claiming runs, giving each a thread, and reporting on them now and then."""

import asyncio
import logging
import time
from contextlib import suppress

from evopool_core.process import event, process_name, show_life
from evopool_services.coordinator.backend import StorageHandle
from evopool_services.coordinator.owned_run import OwnedRun, Reopen
from evopool_services.storage import Storage
from evopool_services.storage.connection import StorageUnavailableError
from evopool_services.storage.ownership import Claim, RunLostError

CLAIM_SECONDS = 0.5
REPORT_SECONDS = 1.0
REPORT_SHARE = 0.1  # of one core at most, for the interim reports of all runs together
GOODBYE_SECONDS = 2.0

log = logging.getLogger(__name__)


class Coordinator:
    def __init__(self, storage: Storage, reopen: Reopen) -> None:
        self._storage, self._reopen = storage, reopen
        self._name = process_name()
        self._owned: dict[str, OwnedRun] = {}
        self._new_run = asyncio.Event()

    async def run(self) -> None:
        """Serve until cancelled, and then leave the runs to the next coordinator."""
        connection = self._storage.connection
        await connection.patiently(connection.check_server)
        log.info(event("coordinator_started", name=self._name))
        try:
            async with asyncio.TaskGroup() as group:
                group.create_task(
                    connection.listen(
                        {"runs": lambda _: self._new_run.set(), "results": self._wake}
                    )
                )
                group.create_task(self._keep_claiming())
                group.create_task(self._keep_reporting())
        finally:
            self._follow(set())
            with suppress(StorageUnavailableError, TimeoutError):
                await asyncio.wait_for(self._storage.ownership.resign(self._name), GOODBYE_SECONDS)
            log.info(event("coordinator_stopped", name=self._name))

    def _wake(self, run: str) -> None:
        if owned := self._owned.get(run):
            owned.handle.news.set()

    async def _keep_claiming(self) -> None:
        patiently, ownership = self._storage.connection.patiently, self._storage.ownership
        while True:
            self._new_run.clear()
            self._follow(await patiently(lambda: ownership.claim(self._name)))
            show_life()
            with suppress(TimeoutError):
                async with asyncio.timeout(CLAIM_SECONDS):
                    await self._new_run.wait()

    def _follow(self, claims: set[Claim]) -> None:
        """Give each claim a living thread. One that has ended early starts anew from storage."""
        for run, owned in list(self._owned.items()):
            if owned.handle.claim not in claims or not owned.thread.is_alive():
                self._owned.pop(run).handle.cut()
        for claim in claims:
            if claim.run not in self._owned:
                self._owned[claim.run] = OwnedRun(StorageHandle(self._storage, claim), self._reopen)
                self._owned[claim.run].thread.start()

    async def _keep_reporting(self) -> None:
        while True:
            await asyncio.sleep(REPORT_SECONDS)
            for run in list(self._owned):
                seconds = await self._report(run)
                await asyncio.sleep(seconds / REPORT_SHARE)

    async def _report(self, run: str) -> float:
        """Publish a run's best so far, and give the time that it took to find."""
        owned, started = self._owned.get(run), time.monotonic()
        try:
            report = await asyncio.to_thread(owned.fresh_report) if owned else None
        except Exception as error:  # the final report decides whether the run fails
            log.error(event("report_failed", run=run, cause=repr(error)))
            report = None
        seconds = time.monotonic() - started
        if owned and report:
            with suppress(RunLostError, StorageUnavailableError):
                await self._storage.ownership.publish_report(owned.handle.claim, report)
        return seconds
