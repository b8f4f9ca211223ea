"""Taking what was deleted off the disk, where Redis's log keeps it until it is rewritten."""

import asyncio
import logging
from contextlib import suppress

from redis.exceptions import ResponseError

from evopool_core.process import event
from evopool_services.storage.connection import NEEDS_NO_ROOM, READS, Connection

LOOK_SECONDS = 1.0
POLL_SECONDS = 0.02
RETRY_SECONDS = 60.0

log = logging.getLogger(__name__)


class Eraser:
    """What is still to be erased is noted in Redis, so a crash only delays it."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._due = connection.script("blobs", "erasure_due", READS)
        self._note_erased = connection.script("blobs", "note_erased", NEEDS_NO_ROOM)
        self._wanted = asyncio.Event()

    async def run(self) -> None:
        while True:
            self._wanted.clear()
            try:
                await self._connection.patiently(self._erase)
            except ResponseError as error:  # some hosted servers forbid these commands
                log.warning(event("deleted_data_stays_on_disk", cause=error))
                await asyncio.sleep(RETRY_SECONDS)
            with suppress(TimeoutError):
                async with asyncio.timeout(LOOK_SECONDS):
                    await self._wanted.wait()

    async def hurry(self, seconds: float) -> None:
        """Have `run` erase now, and wait at most so long for it."""
        self._wanted.set()
        deadline = asyncio.get_running_loop().time() + seconds
        while await self._due() and asyncio.get_running_loop().time() < deadline:
            await asyncio.sleep(POLL_SECONDS)

    async def _erase(self) -> None:
        if started_ms := await self._due():
            await asyncio.sleep(0.002)  # so that all deletions of that millisecond are over
            if (await self._connection.info("persistence"))["aof_enabled"]:
                await self._write_anew("BGREWRITEAOF", "aof_last_bgrewrite_status")
            if (await self._connection.command("CONFIG", "GET", "save"))[1]:
                await self._write_anew("BGSAVE", "rdb_last_bgsave_status")
            await self._note_erased(started_ms)

    async def _write_anew(self, command: str, status: str) -> None:
        await self._when_idle()  # a file that is being written may have been begun too early
        try:
            await self._connection.command(command)
        except ResponseError as error:
            if "already in progress" not in str(error):  # another store has just asked for it
                raise
        if (await self._when_idle())[status] != "ok":
            raise ResponseError(f"{command} failed; see Redis's log")

    async def _when_idle(self) -> dict[str, object]:
        busy = ("aof_rewrite_in_progress", "aof_rewrite_scheduled", "rdb_bgsave_in_progress")
        while any(map((state := await self._connection.info("persistence")).get, busy)):
            await asyncio.sleep(POLL_SECONDS)
        return state
