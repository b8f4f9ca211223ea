"""Running the Lua scripts, and hearing what they announce."""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import cache
from importlib.resources import files
from typing import Any, Literal, TypeVar

from redis import exceptions
from redis.asyncio import BlockingConnectionPool, Redis
from redis.asyncio.retry import Retry
from redis.backoff import NoBackoff

from evopool_core.errors import InputError
from evopool_core.protocol.process import Outage, event

FORMAT_VERSION = 1  # of the keys in lua/common.lua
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
            with _translated_errors():
                return await registered(args=arguments)

        return call

    async def check_format(self) -> None:
        """Mark an empty database with our layout's version, and refuse any other version."""
        with _translated_errors():
            server = await self._redis.info()
        if int(str(server["redis_version"]).split(".")[0]) < OLDEST_REDIS:
            raise InputError(
                f"Redis is {server['redis_version']}, and must be {OLDEST_REDIS} or later"
            )
        if not server["aof_enabled"]:
            log.warning(event("redis_not_durable", advice="set appendonly yes, appendfsync always"))
        stored = int(await self._format_version(FORMAT_VERSION))
        if stored != FORMAT_VERSION:
            raise InputError(
                f"this Redis holds data of format version {stored}, and this evopool reads "
                f"version {FORMAT_VERSION}; upgrade evopool"
            )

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
            with suppress(StorageUnavailableError), _translated_errors():
                async with self._redis.pubsub(ignore_subscribe_messages=True) as subscription:
                    await subscription.subscribe(*by_channel)
                    while True:
                        if message := await subscription.get_message(timeout=TIMEOUT_SECONDS):
                            by_channel[message["channel"]](message["data"].decode())
            await asyncio.sleep(RETRY_SECONDS)

    async def close(self) -> None:
        await self._redis.aclose()


def flatten(parts: Mapping[str, bytes | None]) -> list[str | bytes]:
    """Lay a pool's parts out as `write_parts` in lua/common.lua takes them."""
    return [item for name, part in parts.items() for item in (name, part or b"")]


@cache
def _lua(file: str) -> str:
    return (files(__package__) / "lua" / f"{file}.lua").read_text(encoding="utf-8")


@contextmanager
def _translated_errors() -> Iterator[None]:
    try:
        yield
    except exceptions.OutOfMemoryError as error:
        raise StorageFullError(
            "Redis is out of memory; delete old runs or raise its maxmemory, and runs will go on"
        ) from error
    except (exceptions.ConnectionError, exceptions.TimeoutError, OSError) as error:
        raise StorageUnavailableError(
            f"Redis does not answer ({error}); if it keeps stopping, see whether its disk is full"
        ) from error
    except exceptions.ResponseError as error:
        if "MISCONF" in str(error):
            raise StorageFullError(
                "Redis cannot write to its disk; make room there, and runs will go on"
            ) from error
        if str(error).startswith("BUSY"):
            raise StorageUnavailableError("Redis is busy with a long script") from error
        raise
