"""Running the Lua scripts, and hearing what they announce."""

import asyncio
import logging
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from contextlib import asynccontextmanager, suppress
from functools import cache
from importlib.resources import files
from typing import Any, Literal, TypeVar

from redis import exceptions
from redis.asyncio import BlockingConnectionPool, Redis
from redis.asyncio.retry import Retry
from redis.backoff import NoBackoff

from evopool_core.errors import InputError
from evopool_core.process import Outage, event
from evopool_core.versions import Format

FORMAT = Format("store's data")  # of the keys in lua/common.lua
OLDEST_REDIS = 7  # for scripts that declare their flags
MOST_CONNECTIONS = 128
TIMEOUT_SECONDS = 5.0
RETRY_SECONDS = 0.25

# Redis refuses a script as a whole when memory is full, unless the script declares one of these.
READS = "no-writes"
NEEDS_NO_ROOM = "allow-oom"

Topic = Literal["runs", "tasks", "results"]
Script = Callable[..., Awaitable[Any]]
Answer = TypeVar("Answer")

log = logging.getLogger(__name__)


class StorageUnavailableError(Exception):
    """Redis cannot do this now. The call may have taken effect, and is safe to repeat."""


class StorageFullError(StorageUnavailableError):
    """Redis has no room. The call changed nothing."""


class Connection:
    def __init__(self, url: str) -> None:
        # The plain pool raises when it is used up; this one makes the caller wait.
        pool = BlockingConnectionPool.from_url(
            url,
            max_connections=MOST_CONNECTIONS,
            timeout=TIMEOUT_SECONDS,
            socket_timeout=TIMEOUT_SECONDS,
            socket_connect_timeout=TIMEOUT_SECONDS,
            retry=Retry(NoBackoff(), 1, (exceptions.ConnectionError,)),
            protocol=2,
        )
        self._redis = Redis.from_pool(pool)
        self._format_version = self.script("runs", "format_version", NEEDS_NO_ROOM)
        self._outage = Outage(log, "redis")

    def script(self, file: str, function: str, flags: str = "") -> Script:
        """Make a function of a file in lua/ callable."""
        entry = f"return {function}(unpack(ARGV, 1, math.min(#ARGV, 16)))"
        source = "\n".join([f"#!lua flags={flags}", _lua("common"), _lua(file), entry])
        registered = self._redis.register_script(source)

        async def call(*arguments: bytes | str | int) -> Any:
            async with self._calling():
                return await registered(args=arguments)

        return call

    async def command(self, *words: str) -> Any:
        async with self._calling():
            return await self._redis.execute_command(*words)  # type: ignore[no-untyped-call]

    async def info(self, *sections: str) -> dict[str, Any]:
        return dict(await self.command("INFO", *sections))

    async def check_server(self) -> None:
        """Refuse a Redis that waiting will not mend, and mark an empty one with our format."""
        try:
            _check_settings(await self.info())
            FORMAT.check(int(await self._format_version(FORMAT.version)))
        except StorageUnavailableError as error:
            if isinstance(error.__cause__, exceptions.AuthenticationError):
                raise InputError(str(error)) from None
            raise
        except exceptions.RedisError as error:
            raise InputError(f"the server at EVOPOOL_REDIS_URL refuses evopool: {error}") from None

    async def patiently(self, call: Callable[[], Awaitable[Answer]]) -> Answer:
        """Repeat a call until Redis takes it."""
        while True:
            try:
                answer = await call()
            except StorageUnavailableError as error:
                self._outage.began(error)
                await asyncio.sleep(RETRY_SECONDS)
            else:
                self._outage.ended()
                return answer

    async def listen(self, listeners: Mapping[Topic, Callable[[str], None]]) -> None:
        """Pass announcements on, for ever. They get lost in an outage, so listeners also poll."""
        by_channel = {f"evopool:{topic}".encode(): hear for topic, hear in listeners.items()}
        while True:
            with suppress(StorageUnavailableError):
                async with self._redis.pubsub(ignore_subscribe_messages=True) as subscription:
                    async with self._calling():
                        await subscription.subscribe(*by_channel)
                    while True:
                        async with self._calling():
                            message = await subscription.get_message(timeout=TIMEOUT_SECONDS)
                        if message:
                            by_channel[message["channel"]](message["data"].decode())
            await asyncio.sleep(RETRY_SECONDS)

    async def close(self) -> None:
        await self._redis.aclose()

    @asynccontextmanager
    async def _calling(self) -> AsyncIterator[None]:
        """Surround one call of redis-py: translate its errors, and let no cancellation get lost."""
        task = asyncio.current_task()
        assert task is not None
        cancellations = task.cancelling()
        try:
            yield
        except (exceptions.RedisError, OSError) as error:
            if _takes_no_writes(error):  # the name may lead to the new primary by now
                await self._redis.connection_pool.disconnect(inuse_connections=False)
            if outage := _as_outage(error):
                raise outage from error
            raise
        finally:
            # redis-py sends under `asyncio.wait_for`, which can swallow one on Python 3.11.
            if task.cancelling() > cancellations:
                raise asyncio.CancelledError


def flatten(parts: Mapping[str, bytes | None]) -> list[str | bytes]:
    """Lay a pool's parts out as `write_parts` in lua/common.lua takes them."""
    return [item for name, part in parts.items() for item in (name, part or b"")]


@cache
def _lua(file: str) -> str:
    return (files(__package__) / "lua" / f"{file}.lua").read_text(encoding="utf-8")


def _check_settings(server: Mapping[str, Any]) -> None:
    if int(str(server["redis_version"]).split(".")[0]) < OLDEST_REDIS:
        raise InputError(f"Redis is {server['redis_version']}, and must be {OLDEST_REDIS} or later")
    if server.get("cluster_enabled"):
        raise InputError("Redis runs in cluster mode, and must be one server: cluster-enabled no")
    if (policy := server.get("maxmemory_policy", "noeviction")) != "noeviction":
        raise InputError(
            f"Redis has maxmemory-policy {policy}, under which it drops data without a word; set "
            "it to noeviction"
        )
    if not server.get("aof_enabled"):
        log.warning(event("redis_not_durable", advice="set appendonly yes, appendfsync always"))


def _takes_no_writes(error: Exception) -> bool:
    """Tell the answers of a failover. redis-py has a class for only some of them."""
    known = isinstance(error, exceptions.ReadOnlyError | exceptions.MasterDownError)
    return known or str(error).startswith(("NOREPLICAS", "MASTERDOWN"))


def _as_outage(error: Exception) -> StorageUnavailableError | None:
    if isinstance(error, exceptions.OutOfMemoryError):
        return StorageFullError(
            "Redis is out of memory; delete old runs or raise its maxmemory, and runs will go on"
        )
    if isinstance(error, exceptions.AuthenticationError):
        return StorageUnavailableError(
            f"the password in EVOPOOL_REDIS_URL is missing or wrong; Redis says: {error}"
        )
    if isinstance(error, exceptions.ConnectionError | exceptions.TimeoutError | OSError):
        return StorageUnavailableError(
            f"Redis does not answer ({error}); if it keeps stopping, see whether its disk is full"
        )
    if "MISCONF" in str(error):
        return StorageFullError(
            "Redis cannot write to its disk; make room there, and runs will go on"
        )
    if _takes_no_writes(error) or str(error).startswith("BUSY"):
        return StorageUnavailableError(f"Redis cannot serve now: {error}")
    return None
