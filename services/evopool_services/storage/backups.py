"""All runs in one ZIP file, which any cluster can take in while it runs."""

import zlib
from typing import IO, cast
from zipfile import BadZipFile, ZipFile

from msgspec import msgpack

from evopool_core.errors import InputError
from evopool_services.storage.blobs import Blobs, Shelf
from evopool_services.storage.connection import (
    FORMAT,
    READS,
    Connection,
    StorageUnavailableError,
)

FORMAT_MEMBER = "evopool-format"  # written last, so only a whole backup has it
RUNS_FOLDER = "runs/"

RunCopy = tuple[list[str], list[list[bytes]]]  # its blobs' names, and its hashes laid flat


class Backups:
    def __init__(self, connection: Connection) -> None:
        self._blobs = Blobs(connection)
        self._list_runs = connection.script("backups", "list_runs", READS)
        self._copy_out = connection.script("backups", "copy_out", READS)
        self._copy_in = connection.script("backups", "copy_in")

    async def write(self, file: IO[bytes]) -> int:
        """Write every run with its data, and give their number."""
        with ZipFile(file, "w") as archive:
            saved = [
                await self._write_run(archive, run.decode()) for run in await self._list_runs()
            ]
            archive.writestr(FORMAT_MEMBER, str(FORMAT.version))
        return sum(saved)

    async def restore(self, file: IO[bytes]) -> tuple[int, int]:
        """Add the runs that are not here. Give their number, and the number in the backup."""
        with _whole_archive(file) as archive:
            members = [name for name in archive.namelist() if name.startswith(RUNS_FOLDER)]
            return sum([await self._restore_run(archive, name) for name in members]), len(members)

    async def _write_run(self, archive: ZipFile, run: str) -> bool:
        """Tell whether the run was written. It is not if it has been deleted meanwhile."""
        if not (copy := await self._copy_out(run)):
            return False
        blobs = [name.decode() for name in copy[0]]
        for blob in blobs:
            if _member(blob) not in archive.NameToInfo:
                shelf, digest = blob.split(":")
                content = await self._blobs.get(shelf, digest)
                if content is None:
                    return False
                archive.writestr(_member(blob), content)
        archive.writestr(RUNS_FOLDER + run, msgpack.encode((blobs, copy[1])))
        return True

    async def _restore_run(self, archive: ZipFile, member: str) -> bool:
        blobs, hashes = msgpack.decode(archive.read(member), type=RunCopy)
        for blob in blobs:
            await self._blobs.put(cast(Shelf, blob.split(":")[0]), archive.read(_member(blob)))
        triples: list[int | bytes] = []
        for number, flat in enumerate(hashes, 1):
            for at in range(0, len(flat), 2):
                triples += number, flat[at], flat[at + 1]
        outcome = await self._copy_in(member.removeprefix(RUNS_FOLDER), " ".join(blobs), *triples)
        if outcome == b"missing":
            raise StorageUnavailableError("a table was deleted while it was restored; try again")
        return bool(outcome == b"done")


def _member(blob: str) -> str:
    return blob.replace(":", "/")


def _whole_archive(file: IO[bytes]) -> ZipFile:
    try:
        archive = ZipFile(file)
        if archive.testzip() is None:
            FORMAT.check(int(archive.read(FORMAT_MEMBER)))
            return archive
    except (BadZipFile, KeyError, EOFError, zlib.error):
        pass
    raise InputError("that is no backup of evopool's, or it is cut short or damaged")
