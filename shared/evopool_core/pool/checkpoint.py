"""A run in one piece of bytes, and a file that is kept up to date with it."""

import os
import time
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Protocol, Self

import msgspec
from msgspec import msgpack
from msgspec.structs import replace

from evopool_core.errors import InputError
from evopool_core.files import write_whole

FORMAT_VERSION = 2
_START = b"evopool-checkpoint "  # then the version and a CRC-32 of the rest, in one line
SHORTEST_INTERVAL_SECONDS = 1.0
TIME_SHARE = 0.02  # the most that saving takes of a run's time


class Checkpoint(msgspec.Struct, frozen=True):
    data_hash: str
    request: str  # JSON of what the pool was made from
    workers: int
    parts: dict[str, bytes]
    version: int = FORMAT_VERSION  # of the format that the parts are in
    first_version: int = FORMAT_VERSION  # that the run began in. It keeps that version's rules.

    def to_bytes(self) -> bytes:
        body = msgpack.encode(self)
        return b"%s%d %d\n%s" % (_START, self.version, zlib.crc32(body), body)

    @classmethod
    def from_bytes(cls, content: bytes) -> Self:
        line, _, body = content.partition(b"\n")
        if not line.startswith(_START):
            raise InputError("the file given as a checkpoint is none, and is left as it is")
        version, _, checksum = line.removeprefix(_START)[:40].partition(b" ")
        if version.isdigit() and int(version) > FORMAT_VERSION:
            raise InputError(
                f"the checkpoint has format version {int(version)}, and this evopool reads up to "
                f"version {FORMAT_VERSION}: upgrade evopool"
            )
        if checksum != b"%d" % zlib.crc32(body):
            raise InputError("the checkpoint is damaged")
        try:
            stored = msgpack.decode(body, type=cls)
        except msgspec.DecodeError as error:
            raise InputError(f"the checkpoint is damaged: {error}") from None
        return replace(stored, version=1, first_version=1) if version == b"1" else stored


class Savable(Protocol):
    def to_bytes(self) -> bytes: ...


class CheckpointFile:
    """A full disk costs the checkpoint its freshness, not the run."""

    def __init__(self, path: Path, warn: Callable[[str], None]) -> None:
        self._path, self._warn = path.absolute(), warn
        self._next_time = 0.0
        self._failing = False

    def read(self) -> bytes:
        return self._path.read_bytes() if self._path.exists() else b""

    def load(self) -> Checkpoint | None:
        content = self.read()
        return Checkpoint.from_bytes(content) if content else None

    def save(self, take: Callable[[], Savable], *, now: bool) -> None:
        """Save if it is time."""
        started = time.monotonic()
        if not now and started < self._next_time:
            return
        try:
            write_whole(self._path, [take().to_bytes()])
            self._failing = False
        except OSError as error:
            self._fail(error)
        pause = max(SHORTEST_INTERVAL_SECONDS, (time.monotonic() - started) / TIME_SHARE)
        self._next_time = time.monotonic() + pause

    def append(self, more: bytes, *, sync: bool) -> None:
        """Add to what was saved last. With `sync`, not even a power cut loses it."""
        if not self._failing:
            try:
                with self._path.open("ab", buffering=0) as file:
                    file.write(more)
                    if sync:
                        os.fsync(file.fileno())
            except OSError as error:
                self._fail(error)

    def _fail(self, error: OSError) -> None:
        if not self._failing:
            self._warn(f"Could not save the checkpoint, and will keep trying: {error}")
        self._failing = True
